package amd64

import (
	"reflect"
	"slices"

	avo "github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	"github.com/mmcloughlin/avo/x86"

	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/codegen/mach"
)

// Emitter translates one kernel.
type Emitter struct {
	Variant
	code   mach.Func
	out    *avo.Function
	data   *mach.Data
	params []*ir.Value
	err    error
}

// register is an operand: the low bytes of a virtual register.
type register struct {
	*mach.Reg
	bytes         int
	reads, writes bool
}

type memory struct {
	base, index   *mach.Reg
	scale, offset int
}

func (e *Emitter) vectorBytes() int {
	if e.Wide {
		return 64
	}
	return 32
}

func (e *Emitter) read(r *mach.Reg) register {
	if r.Class == mach.Vector {
		return register{Reg: r, bytes: e.vectorBytes(), reads: true}
	}
	return register{Reg: r, bytes: 8, reads: true}
}

func (e *Emitter) change(r *mach.Reg) register {
	o := e.read(r)
	o.writes = true
	return o
}

func (e *Emitter) set(r *mach.Reg) register {
	o := e.change(r)
	o.reads = false
	return o
}

func (r register) low(bytes int) register {
	r.bytes = bytes
	return r
}

var specs = map[int]reg.Spec{1: reg.S8, 2: reg.S16, 4: reg.S32, 8: reg.S64, 16: reg.S128, 32: reg.S256, 64: reg.S512}

func (r register) physical() reg.Register {
	kind := [...]reg.Kind{mach.General: reg.KindGP, mach.Vector: reg.KindVector, mach.Predicate: reg.KindOpmask}[r.Class]
	return reg.LookupPhysical(kind, reg.Index(r.Number()), specs[r.bytes])
}

// add appends an instruction. constructor is a function of avo's x86 package.
func (e *Emitter) add(constructor any, operands ...any) *mach.Inst {
	in := &mach.Inst{Write: func() { e.write(constructor, operands...) }}
	for _, o := range operands {
		switch o := o.(type) {
		case register:
			if o.reads {
				in.Reads = append(in.Reads, o.Reg)
			}
			if o.writes {
				in.Writes = append(in.Writes, o.Reg)
			}
		case memory:
			if in.Reads = append(in.Reads, o.base); o.index != nil {
				in.Reads = append(in.Reads, o.index)
			}
		}
	}
	e.code.Add(in)
	return in
}

// result appends an instruction whose last operand is a new register.
func (e *Emitter) result(class mach.Class, constructor any, operands ...any) *mach.Reg {
	r := mach.NewReg(class)
	e.add(constructor, append(slices.Clip(operands), e.set(r))...)
	return r
}

// partial is result for an instruction that names only the low bytes of its register.
func (e *Emitter) partial(class mach.Class, bytes int, constructor any, operands ...any) *mach.Reg {
	r := mach.NewReg(class)
	e.add(constructor, append(slices.Clip(operands), e.set(r).low(bytes))...)
	return r
}

func (e *Emitter) write(constructor any, operands ...any) {
	args := make([]reflect.Value, len(operands))
	for i, o := range operands {
		switch typed := o.(type) {
		case register:
			o = typed.physical()
		case memory:
			m := operand.Mem{Base: e.read(typed.base).physical(), Disp: typed.offset}
			if typed.index != nil {
				m = m.Idx(e.read(typed.index).physical(), uint8(typed.scale))
			}
			o = m
		}
		args[i] = reflect.ValueOf(o)
	}
	// avo's constructors differ in their number of parameters, so the table cannot give them one type.
	results := reflect.ValueOf(constructor).Call(args)
	if err, failed := results[1].Interface().(error); failed {
		e.err = err
		return
	}
	e.out.AddInstruction(results[0].Interface().(*avo.Instruction))
}

// pick returns the AVX2 or the AVX-512 spelling.
func (e *Emitter) pick(avx2, avx512 any) any {
	if e.Wide {
		return avx512
	}
	return avx2
}

func (e *Emitter) unalignedMove() any { return e.pick(x86.VMOVDQU, x86.VMOVDQU64) }

// Move implements mach.Selector.
func (e *Emitter) Move(to, from *mach.Reg) {
	constructor := any(x86.MOVQ)
	if to.Class == mach.Vector {
		constructor = e.unalignedMove()
	}
	e.add(constructor, e.read(from), e.set(to)).Copy = true
}

func (e *Emitter) table(bytes []byte) operand.Mem {
	return operand.NewDataAddr(operand.NewStaticSymbol(e.data.Symbol(bytes)), 0)
}

func (e *Emitter) constant(bytes []byte) *mach.Reg {
	return e.code.Once(string(bytes), func() *mach.Reg {
		if word := bytes[:8]; slices.Equal(bytes, slices.Repeat(word, len(bytes)/8)) {
			return e.result(mach.Vector, x86.VPBROADCASTQ, e.table(word))
		}
		return e.result(mach.Vector, e.unalignedMove(), e.table(bytes))
	})
}

// Reg returns the register that holds a value.
func (e *Emitter) Reg(v *ir.Value) *mach.Reg {
	if v.Immediate {
		return e.result(mach.General, x86.MOVQ, operand.I32(v.Imm))
	}
	if i := slices.Index(e.params, v); i >= 0 {
		return e.code.Once(v.Name, func() *mach.Reg {
			return e.result(mach.General, x86.MOVQ, operand.NewParamAddr(v.Name, 8*i))
		})
	}
	return e.code.RegOf(v)
}

// integer returns an operand that may be immediate.
func (e *Emitter) integer(v *ir.Value) any {
	if v.Immediate {
		return operand.I32(v.Imm)
	}
	return e.read(e.Reg(v))
}

func (e *Emitter) address(at ir.Address) memory {
	m := memory{base: e.Reg(at.Base)}
	if m.scale, m.offset = at.Bytes(); at.Index != nil {
		m.index = e.Reg(at.Index)
	}
	return m
}

func (e *Emitter) leave() {
	e.add(x86.VZEROUPPER)
	e.add(x86.RET)
}

// Label implements mach.Selector.
func (e *Emitter) Label(name string) {
	e.code.Add(&mach.Inst{Write: func() { e.out.AddLabel(avo.Label(name)) }})
}

// Jump implements mach.Selector.
func (e *Emitter) Jump(label string) { e.add(x86.JMP, operand.LabelRef(label)) }

// Branch implements mach.Selector.
func (e *Emitter) Branch(condition ir.Condition, wanted bool, label string) {
	jumps := map[bool]any{true: x86.JNE, false: x86.JEQ}
	if first := e.read(e.Reg(condition[0])); len(condition) == 1 {
		e.add(x86.TESTQ, first, first)
	} else {
		e.add(x86.CMPQ, first, e.integer(condition[1]))
		jumps = map[bool]any{true: x86.JLT, false: x86.JGE}
	}
	e.add(jumps[wanted], operand.LabelRef(label))
}
