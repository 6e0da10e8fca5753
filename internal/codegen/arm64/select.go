package arm64

import (
	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/codegen/mach"
	"github.com/weft/weft/internal/compile/lane"
)

// Instructions by the size of what they move.
var (
	integerLoads  = map[int]string{1: "MOVBU", 2: "MOVHU", 4: "MOVWU", 8: "MOVD"}
	integerStores = map[int]string{1: "MOVB", 2: "MOVH", 4: "MOVW", 8: "MOVD"}
	vectorMoves   = map[int]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}
)

var integerOps = map[lane.Op]string{
	lane.Add: "ADD", lane.Sub: "SUB", lane.Mul: "MUL",
	lane.And: "AND", lane.Or: "ORR", lane.Xor: "EOR", lane.Shl: "LSL", lane.Shr: "LSR",
}

// Return implements mach.Selector.
func (e *Emitter) Return(result *mach.Reg) {
	e.code.Emit("MOVD", whole(result), param("ret", len(e.params)))
	e.code.Emit("RET")
}

// Value implements mach.Selector.
func (e *Emitter) Value(in *ir.Instr, args []*mach.Reg) *mach.Reg {
	size := in.Type.Bytes()
	switch in.Kind {
	case ir.Constant:
		return e.constant(mach.ConstantBytes(in, 16))
	case ir.Declare:
		return e.copyOf(args[0])
	case ir.Locate:
		return e.pointer(in.Address)
	case ir.Load:
		return e.load(in)
	case ir.Splat:
		result := mach.NewReg(mach.Vector)
		if len(args) == 0 {
			e.code.Emit("VLD1R", within("(", whole(e.pointer(in.Address)), ")"), within("[", full(result, size), "]").Set())
		} else {
			e.code.Emit("VDUP", whole(args[0]), full(result, size).Set())
		}
		return result
	case ir.ToBits:
		return e.toBits(size, args)
	case ir.Compress:
		table := e.code.Once("compress", func() *mach.Reg { return e.table(mach.CompressTable(16/size, size, 16)) })
		order := e.result(mach.Vector, "FMOVQ", within("(", whole(e.indexed(table, args[1], 16)), ")"))
		return TableLookup(e, in, []*mach.Reg{args[0], order})
	case ir.Insert:
		if len(args) == 0 {
			args = []*mach.Reg{e.constant(make([]byte, 16))}
		}
		block := e.copyOf(args[0])
		e.code.Emit("VLD1", within("(", whole(e.pointer(in.Address)), ")"), element(block, size, int(in.Imm)).Changed())
		return block
	case ir.Join:
		return args[0]
	}
	return e.Lookup(in.Op, in.Type)(e, in, args)
}

// Integer implements mach.Selector.
func (e *Emitter) Integer(in *ir.Instr) *mach.Reg {
	first := e.Reg(in.Args[0])
	switch in.Op {
	case ir.TrailingZeros:
		return e.result(mach.General, "CLZ", whole(e.result(mach.General, "RBIT", whole(first))))
	case lane.Popcount:
		counts := e.apply("cnt", 1, e.result(mach.Vector, "FMOVD", whole(first)))
		return e.addBytes(counts, 8, 1)
	}
	result := first
	if in.Dst != in.Args[0] {
		result = mach.NewReg(mach.General)
	}
	second := e.integer(in.Args[1])
	if in.Op == lane.Add && in.Args[1].Immediate {
		second = addend(in.Args[1].Imm)
	}
	e.code.Emit(integerOps[in.Op], second, whole(first), whole(result).Set())
	return result
}

// addBytes sums each run of bytes, and returns the first few sums as one integer.
func (e *Emitter) addBytes(v *mach.Reg, run, sums int) *mach.Reg {
	for ; run > 1; run /= 2 {
		v = e.apply("addp", 1, v, v)
	}
	return e.result(mach.General, "VMOV", element(v, sums, 0))
}

func (e *Emitter) load(in *ir.Instr) *mach.Reg {
	at, size := e.address(in.Address), in.Stored.Bytes()
	switch in.Dst.Class {
	case ir.Block:
		return e.result(mach.Vector, "FMOVQ", at)
	case ir.Int, ir.Pointer:
		return e.result(mach.General, integerLoads[size], at)
	}
	var v *mach.Reg
	if bytes := 16 / in.Type.Bytes() * size; bytes == 2 {
		v = e.result(mach.Vector, "FMOVD", whole(e.result(mach.General, "MOVHU", at)))
	} else {
		v = e.result(mach.Vector, vectorMoves[bytes], at)
	}
	extend := "sxtl"
	if in.Stored.IsUnsigned() {
		extend = "uxtl"
	} else if in.Stored.IsFloat() {
		extend = "fcvtl"
	}
	for ; size < in.Type.Bytes(); size *= 2 {
		v = e.widen(extend, size, v)
	}
	return v
}

// Prefetch implements mach.Selector.
func (e *Emitter) Prefetch(at ir.Address) {
	e.code.Emit("PRFM", within("(", whole(e.pointer(at)), ")"), mach.Arg{Operand: mach.Operand{Kind: mach.Literal, Format: "PLDL1KEEP"}})
}

// Store implements mach.Selector.
func (e *Emitter) Store(in *ir.Instr) {
	v := e.Reg(in.Args[0])
	if in.Args[0].Class == ir.Int {
		e.code.Emit(integerStores[in.Stored.Bytes()], whole(v), e.address(in.Address))
		return
	}
	bytes, shorten := 16, "xtn"
	if in.Stored.IsFloat() {
		shorten = "fcvtn"
	}
	for size := in.Type.Bytes(); size > in.Stored.Bytes(); size, bytes = size/2, bytes/2 {
		v = e.narrow(shorten, size, v)
	}
	if bytes == 2 {
		e.code.Emit("MOVH", whole(e.result(mach.General, "VMOV", element(v, 2, 0))), e.address(in.Address))
	} else {
		e.code.Emit(vectorMoves[bytes], whole(v), e.address(in.Address))
	}
}

// toBits narrows the masks to one byte a lane, gives each byte its own bit, and adds them up.
func (e *Emitter) toBits(size int, masks []*mach.Reg) *mach.Reg {
	weights := make([]byte, 16)
	for i := range 16 / size * len(masks) {
		weights[i] = 1 << (i % 8)
	}
	for ; size > 1; size /= 2 {
		var halved []*mach.Reg
		for i := 0; i < len(masks); i += 2 {
			halved = append(halved, e.apply("uzp1", size/2, masks[i], masks[min(i+1, len(masks)-1)]))
		}
		masks = halved
	}
	return e.addBytes(e.apply("and", 1, masks[0], e.constant(weights)), 8, 2)
}
