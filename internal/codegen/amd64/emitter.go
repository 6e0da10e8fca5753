// Package amd64 is the AVX2 and AVX-512 back end. It names instructions and orders their operands as Go's assembler does.
package amd64

import (
	"slices"

	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/codegen/mach"
	"github.com/weft/weft/internal/compile/lane"
)

// Variant is one of the instruction sets. It is a mach.Backend.
type Variant struct {
	Wide     bool // AVX-512
	Lookup   func(lane.Op, lane.Type) Lowering
	Sequence func(lane.Op) ir.Sequence
}

// Target implements mach.Backend.
func (v Variant) Target() ir.Target {
	t := ir.Target{Name: "avx2", VectorBytes: 32, Registers: 16, Sequence: v.Sequence}
	t.Has = func(op lane.Op, t lane.Type) bool { return v.Lookup(op, t) != nil }
	t.MaskVectors = func(t lane.Type) int {
		if !v.Wide && (t.Bytes() == 2 || t.Bytes() == 4) {
			return t.Bytes()
		}
		return 1
	}
	if v.Wide {
		t.Name, t.VectorBytes, t.Registers, t.MaskRegisters = "avx512", 64, 32, true
	}
	return t
}

// Translate implements mach.Backend.
func (v Variant) Translate(kernel *ir.Func, data *mach.Data) mach.Listing {
	e := &Emitter{Variant: v, data: data, params: kernel.Params}
	e.code.Translate(kernel.Body, e)
	if kernel.Result == "" {
		e.leave()
	}
	frameBytes := e.code.Write(e.machine())
	return mach.Listing{Lines: e.code.Lines, FrameBytes: frameBytes}
}

// SpareRegister is never allocated, as a shared library's access to a table overwrites it.
// Code that is made at run time has its arguments and its frame there.
const SpareRegister = 15

func (e *Emitter) machine() mach.Machine {
	vectors := make([]int, e.Target().Registers)
	for i := range vectors {
		vectors[i] = i
	}
	moves := [...]string{mach.General: "MOVQ", mach.Vector: e.unalignedMove(), mach.Predicate: "KMOVQ"}
	slot := func(at int) mach.Arg {
		return mach.Arg{Operand: mach.Operand{Kind: mach.Slot, Format: "m", Value: int64(at)}}
	}
	return mach.Machine{
		// Left out: SP, BP, R14 (the goroutine) and the spare one.
		Registers: [...][]int{{0, 1, 2, 3, 6, 7, 8, 9, 10, 11, 12, 13}, vectors, {1, 2, 3, 4, 5, 6, 7}},
		SlotBytes: [...]int{8, e.vectorBytes(), 8},
		Spill:     func(r *mach.Reg, at int) { e.code.Put(moves[r.Class], e.read(r), slot(at)) },
		Fill:      func(r *mach.Reg, at int) { e.code.Put(moves[r.Class], slot(at), e.read(r)) },
	}
}

// Emitter translates one kernel.
type Emitter struct {
	Variant
	code   mach.Func
	data   *mach.Data
	params []*ir.Value
}

func (e *Emitter) vectorBytes() int {
	if e.Wide {
		return 64
	}
	return 32
}

// registerFormats is by a register's size in bytes. A mask register is "k".
var registerFormats = [...]string{1: "r1", 2: "r2", 4: "r4", 8: "r8", 16: "x", 32: "y", 64: "z"}

func (e *Emitter) read(r *mach.Reg) mach.Arg {
	format := [...]string{mach.General: "r8", mach.Vector: registerFormats[e.vectorBytes()], mach.Predicate: "k"}[r.Class]
	return mach.Arg{Operand: mach.Operand{Format: format}, Reg: r, Reads: true}
}

// low names only the low bytes of a register.
func low(r mach.Arg, bytes int) mach.Arg {
	r.Format = registerFormats[bytes]
	return r
}

func memory(base, index *mach.Reg, scale, offset int) mach.Arg {
	if index == nil {
		scale = 0
	}
	return mach.Arg{Operand: mach.Operand{Kind: mach.Memory, Format: "m", Scale: scale, Value: int64(offset)}, Reg: base, IndexReg: index, Reads: true}
}

func imm8[T int | int64 | uint8](value T) mach.Arg {
	return mach.Arg{Operand: mach.Operand{Kind: mach.Immediate, Format: "i8", Value: int64(value)}}
}

func imm32(value int64) mach.Arg {
	return mach.Arg{Operand: mach.Operand{Kind: mach.Immediate, Format: "i32", Value: value}}
}

func param(name string, number int) mach.Arg {
	return mach.Arg{Operand: mach.Operand{Kind: mach.Param, Format: "m", Name: name, Value: int64(8 * number)}}
}

// result appends an instruction whose last operand is a new register.
func (e *Emitter) result(class mach.Class, name string, operands ...mach.Arg) *mach.Reg {
	r := mach.NewReg(class)
	e.code.Emit(name, append(slices.Clip(operands), e.read(r).Set())...)
	return r
}

// partial is result for an instruction that names only the low bytes of its register.
func (e *Emitter) partial(class mach.Class, bytes int, name string, operands ...mach.Arg) *mach.Reg {
	r := mach.NewReg(class)
	e.code.Emit(name, append(slices.Clip(operands), low(e.read(r), bytes).Set())...)
	return r
}

// pick returns the AVX2 or the AVX-512 spelling.
func (e *Emitter) pick(avx2, avx512 string) string {
	if e.Wide {
		return avx512
	}
	return avx2
}

func (e *Emitter) unalignedMove() string { return e.pick("VMOVDQU", "VMOVDQU64") }

// Move implements mach.Selector.
func (e *Emitter) Move(to, from *mach.Reg) {
	name := "MOVQ"
	if to.Class == mach.Vector {
		name = e.unalignedMove()
	}
	e.code.Emit(name, e.read(from), e.read(to).Set()).Copy = true
}

func (e *Emitter) table(bytes []byte) mach.Arg { return e.data.Arg("m", bytes) }

func (e *Emitter) constant(bytes []byte) *mach.Reg {
	return e.code.Once(string(bytes), func() *mach.Reg {
		if word := bytes[:8]; slices.Equal(bytes, slices.Repeat(word, len(bytes)/8)) {
			return e.result(mach.Vector, "VPBROADCASTQ", e.table(word))
		}
		return e.result(mach.Vector, e.unalignedMove(), e.table(bytes))
	})
}

// Reg returns the register that holds a value.
func (e *Emitter) Reg(v *ir.Value) *mach.Reg {
	if v.Immediate {
		return e.result(mach.General, "MOVQ", imm32(v.Imm))
	}
	if i := slices.Index(e.params, v); i >= 0 {
		return e.code.Once(v.Name, func() *mach.Reg { return e.result(mach.General, "MOVQ", param(v.Name, i)) })
	}
	return e.code.RegOf(v)
}

// integer returns an operand that may be immediate.
func (e *Emitter) integer(v *ir.Value) mach.Arg {
	if v.Immediate {
		return imm32(v.Imm)
	}
	return e.read(e.Reg(v))
}

func (e *Emitter) address(at ir.Address) mach.Arg {
	scale, offset := at.Bytes()
	base := e.Reg(at.Base)
	if at.Index == nil {
		return memory(base, nil, 0, offset)
	}
	return memory(base, e.Reg(at.Index), scale, offset)
}

func (e *Emitter) leave() {
	e.code.Emit("VZEROUPPER")
	e.code.Emit("RET")
}

// Jump implements mach.Selector.
func (e *Emitter) Jump(label string) { e.code.Emit("JMP", mach.LabelArg(label)) }

// Branch implements mach.Selector.
func (e *Emitter) Branch(condition ir.Condition, wanted bool, label string) {
	jumps := map[bool]string{true: "JNE", false: "JEQ"}
	if first := e.read(e.Reg(condition[0])); len(condition) == 1 {
		e.code.Emit("TESTQ", first, first)
	} else {
		e.code.Emit("CMPQ", first, e.integer(condition[1]))
		jumps = map[bool]string{true: "JLT", false: "JGE"}
	}
	e.code.Emit(jumps[wanted], mach.LabelArg(label))
}
