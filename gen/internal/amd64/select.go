package amd64

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/x86"

	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/codegen/mach"
	"github.com/weft/weft/internal/compile/lane"
)

// Instructions by the size of what they move.
var (
	integerLoads  = map[int]any{1: x86.MOVBQZX, 2: x86.MOVWQZX, 4: x86.MOVLQZX, 8: x86.MOVQ}
	integerStores = map[int]any{1: x86.MOVB, 2: x86.MOVW, 4: x86.MOVL, 8: x86.MOVQ}
	broadcasts    = map[int]any{1: x86.VPBROADCASTB, 2: x86.VPBROADCASTW, 4: x86.VPBROADCASTD, 8: x86.VPBROADCASTQ}
	inserts       = map[int]any{1: x86.VPINSRB, 2: x86.VPINSRW, 4: x86.VPINSRD, 8: x86.VPINSRQ}
	lowMoves      = map[int]any{4: x86.VMOVD, 8: x86.VMOVQ}
	maskMoves     = map[int]any{1: x86.KMOVB, 2: x86.KMOVW, 4: x86.KMOVD, 8: x86.KMOVQ}
)

// Instructions by the types in memory and in the register.
var (
	wideningLoads = map[[2]lane.Type]any{
		{lane.I8, lane.I64}: x86.VPMOVSXBQ, {lane.I16, lane.I64}: x86.VPMOVSXWQ, {lane.I32, lane.I64}: x86.VPMOVSXDQ,
		{lane.U8, lane.I64}: x86.VPMOVZXBQ, {lane.U16, lane.I64}: x86.VPMOVZXWQ, {lane.U32, lane.I64}: x86.VPMOVZXDQ,
		{lane.U8, lane.I32}: x86.VPMOVZXBD, {lane.U16, lane.I32}: x86.VPMOVZXWD, {lane.F32, lane.F64}: x86.VCVTPS2PD,
	}
	narrowingStores = map[[2]lane.Type]any{
		{lane.I8, lane.I64}: x86.VPMOVQB, {lane.I16, lane.I64}: x86.VPMOVQW, {lane.I32, lane.I64}: x86.VPMOVQD,
		{lane.I8, lane.I32}: x86.VPMOVDB, {lane.I16, lane.I32}: x86.VPMOVDW,
	}
)

var integerOps = map[lane.Op]any{
	lane.Add: x86.ADDQ, lane.Sub: x86.SUBQ, lane.Mul: x86.IMULQ, lane.And: x86.ANDQ, lane.Or: x86.ORQ, lane.Xor: x86.XORQ,
	lane.Shl: x86.SHLQ, lane.Shr: x86.SHRQ, lane.Popcount: x86.POPCNTQ, ir.TrailingZeros: x86.TZCNTQ,
}

// Return implements mach.Selector.
func (e *Emitter) Return(result *mach.Reg) {
	e.add(x86.MOVQ, e.read(result), operand.NewParamAddr("ret", 8*len(e.params)))
	e.leave()
}

// Value implements mach.Selector.
func (e *Emitter) Value(in *ir.Instr, args []*mach.Reg) *mach.Reg {
	size := in.Type.Bytes()
	switch in.Kind {
	case ir.Constant:
		return e.constant(mach.ConstantBytes(in, e.vectorBytes()))
	case ir.Declare:
		variable := mach.NewReg(args[0].Class)
		e.Move(variable, args[0])
		return variable
	case ir.Locate:
		return e.result(mach.General, x86.LEAQ, e.address(in.Address))
	case ir.Load:
		return e.load(in)
	case ir.Splat:
		if len(args) == 0 {
			return e.result(mach.Vector, broadcasts[size], e.address(in.Address))
		}
		return e.result(mach.Vector, broadcasts[size], e.read(e.partial(mach.Vector, 16, x86.VMOVQ, e.read(args[0]))).low(16))
	case ir.ToBits:
		return e.toBits(size, args)
	case ir.FromBits:
		return e.result(mach.Predicate, x86.KMOVQ, e.read(args[0]))
	case ir.Compress:
		return e.compress(size, args[0], args[1])
	case ir.Insert:
		return e.insert(in, args)
	case ir.Join:
		joined := args[0]
		for i, block := range args[1:] {
			joined = e.result(mach.Vector, e.pick(x86.VINSERTI128, x86.VINSERTI32X4), operand.U8(i+1), e.read(block).low(16), e.read(joined))
		}
		return joined
	}
	return e.Lookup(in.Op, in.Type)(e, in, args)
}

// Integer implements mach.Selector.
func (e *Emitter) Integer(in *ir.Instr) *mach.Reg {
	first := e.Reg(in.Args[0])
	if len(in.Args) == 1 {
		return e.result(mach.General, integerOps[in.Op], e.read(first))
	}
	second := e.integer(in.Args[1])
	if in.Op == lane.Shl || in.Op == lane.Shr {
		if !in.Args[1].Immediate {
			return e.result(mach.General, map[lane.Op]any{lane.Shl: x86.SHLXQ, lane.Shr: x86.SHRXQ}[in.Op], second, e.read(first))
		}
		second = operand.U8(in.Args[1].Imm)
	}
	result := first
	if in.Dst != in.Args[0] {
		result = mach.NewReg(mach.General)
		e.Move(result, first)
	}
	e.add(integerOps[in.Op], second, e.change(result))
	return result
}

func (e *Emitter) load(in *ir.Instr) *mach.Reg {
	at := e.address(in.Address)
	switch {
	case in.Dst.Class == ir.Block:
		return e.partial(mach.Vector, 16, e.unalignedMove(), at)
	case in.Dst.Class != ir.Vector:
		return e.result(mach.General, integerLoads[in.Stored.Bytes()], at)
	case in.Stored != in.Type:
		return e.result(mach.Vector, wideningLoads[[2]lane.Type{in.Stored, in.Type}], at)
	}
	return e.result(mach.Vector, e.unalignedMove(), at)
}

// Store implements mach.Selector.
func (e *Emitter) Store(in *ir.Instr) {
	v, at := e.read(e.Reg(in.Args[0])), e.address(in.Address)
	narrowBytes := e.vectorBytes() / in.Type.Bytes() * in.Stored.Bytes()
	switch class := in.Args[0].Class; {
	case class == ir.Int:
		e.add(integerStores[in.Stored.Bytes()], v.low(in.Stored.Bytes()), at)
	case class == ir.Block:
		e.add(e.unalignedMove(), v.low(16), at)
	case in.Stored == in.Type:
		e.add(e.unalignedMove(), v, at)
	case in.Stored == lane.F32:
		singles := e.partial(mach.Vector, narrowBytes, e.pick(x86.VCVTPD2PSY, x86.VCVTPD2PS), v)
		e.add(e.unalignedMove(), e.read(singles).low(narrowBytes), at)
	case e.Wide:
		e.add(narrowingStores[[2]lane.Type{in.Stored, in.Type}], v, at)
	default:
		packed := e.read(e.packLowBytes(v, in.Type.Bytes(), in.Stored.Bytes())).low(16)
		if narrowBytes == 16 {
			e.add(x86.VMOVDQU, packed, at)
		} else {
			e.add(lowMoves[narrowBytes], packed, at)
		}
	}
}

// packLowBytes narrows lanes on AVX2, whose byte shuffle cannot cross the middle of a register.
func (e *Emitter) packLowBytes(v register, from, to int) *mach.Reg {
	const zero = 0x80
	shuffle := make([]byte, 32)
	for i := range shuffle {
		shuffle[i] = zero
	}
	for i := range 32 / from * to {
		source := i/to*from + i%to
		shuffle[source/16*16+i] = byte(source % 16)
	}
	halves := e.result(mach.Vector, x86.VPSHUFB, e.read(e.constant(shuffle)), v)
	upper := e.partial(mach.Vector, 16, x86.VEXTRACTI128, operand.U8(1), e.read(halves))
	return e.partial(mach.Vector, 16, x86.VPOR, e.read(upper).low(16), e.read(halves).low(16))
}

func (e *Emitter) toBits(size int, masks []*mach.Reg) *mach.Reg {
	pack := func(constructor any, low, high *mach.Reg) *mach.Reg {
		return e.result(mach.Vector, constructor, e.read(high), e.read(low))
	}
	// The packs work in each half of a register, so a permutation then puts the lanes in order.
	bytes := masks[0]
	switch {
	case e.Wide:
		return e.partial(mach.General, max(4, 8/size), maskMoves[8/size], e.read(masks[0]))
	case size == 8:
		return e.partial(mach.General, 4, x86.VMOVMSKPD, e.read(masks[0]))
	case size == 4 && len(masks) == 1:
		return e.partial(mach.General, 4, x86.VMOVMSKPS, e.read(masks[0]))
	case size == 4:
		order := make([]byte, 32)
		for i := range 8 {
			order[4*i] = byte(i/2 + i%2*4)
		}
		bytes = pack(x86.VPACKSSWB, pack(x86.VPACKSSDW, masks[0], masks[1]), pack(x86.VPACKSSDW, masks[2], masks[3]))
		bytes = e.result(mach.Vector, x86.VPERMD, e.read(bytes), e.read(e.constant(order)))
	case size == 2:
		bytes = e.result(mach.Vector, x86.VPERMQ, operand.U8(0b11_01_10_00), e.read(pack(x86.VPACKSSWB, masks[0], masks[1])))
	}
	return e.partial(mach.General, 4, x86.VPMOVMSKB, e.read(bytes))
}

func (e *Emitter) compress(size int, v, bits *mach.Reg) *mach.Reg {
	if e.Wide {
		chosen := e.result(mach.Predicate, x86.KMOVQ, e.read(bits))
		return e.result(mach.Vector, map[int]any{4: x86.VPCOMPRESSD_Z, 8: x86.VPCOMPRESSQ_Z}[size], e.read(v), e.read(chosen))
	}
	table := e.code.Once("compress", func() *mach.Reg {
		return e.result(mach.General, x86.LEAQ, e.table(mach.CompressTable(32/size, size/4, 8)))
	})
	order := e.result(mach.Vector, x86.VPMOVZXBD, memory{base: table, index: bits, scale: 8})
	return e.result(mach.Vector, x86.VPERMD, e.read(v), e.read(order))
}

func (e *Emitter) insert(in *ir.Instr, block []*mach.Reg) *mach.Reg {
	size, at := in.Type.Bytes(), e.address(in.Address)
	if len(block) == 0 {
		if in.Imm == 0 && size >= 4 {
			return e.partial(mach.Vector, 16, lowMoves[size], at)
		}
		block = []*mach.Reg{e.constant(make([]byte, e.vectorBytes()))}
	}
	return e.partial(mach.Vector, 16, inserts[size], operand.U8(in.Imm), at, e.read(block[0]).low(16))
}
