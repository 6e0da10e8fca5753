package mach

import "github.com/weft/weft/internal/codegen/ir"

// Line is an instruction on real registers, or a label. A printer makes assembly of it, and an encoder bytes.
type Line struct {
	// Name is empty for a label, which is then the one operand.
	Name     string
	Operands []Operand
}

// Kind is what an Operand stands for.
type Kind uint8

// The kinds.
const (
	Register Kind = iota
	// Memory is at Value from the register Number, and unless Scale is 0, Scale times the register Index.
	Memory
	// Immediate is Value. A Literal is its Format alone.
	Immediate
	Literal
	Label
	// Table is Data.Tables[Value].
	Table
	// Param is at Value among the function's arguments, and Slot at Value in its frame.
	Param
	Slot
)

// Operand is one of a Line's.
type Operand struct {
	Kind Kind
	// Format is the back end's word for the operand's size and shape. With the Line's name, those tell its form.
	Format               string
	Number, Index, Scale int
	Value                int64
	// Name is that of a label or a parameter.
	Name string
}

// Form names the instruction's encoding.
func (l Line) Form() string {
	var room [64]byte
	form := append(room[:0], l.Name...)
	for _, o := range l.Operands {
		form = append(append(form, ' '), o.Format...)
	}
	return string(form)
}

// Arg is an Operand whose registers are still virtual.
type Arg struct {
	Operand
	Reg, IndexReg *Reg
	Reads, Writes bool
}

// Set returns the register as one that is only written.
func (a Arg) Set() Arg {
	a.Reads, a.Writes = false, true
	return a
}

// Changed returns the register as one that is written too.
func (a Arg) Changed() Arg {
	a.Writes = true
	return a
}

// Emit appends an instruction.
func (f *Func) Emit(name string, args ...Arg) *Inst {
	in := &Inst{Write: func() { f.Put(name, args...) }}
	for _, a := range args {
		if a.Reads {
			in.Reads = append(in.Reads, a.Reg)
		}
		if a.IndexReg != nil {
			in.Reads = append(in.Reads, a.IndexReg)
		}
		if a.Writes {
			in.Writes = append(in.Writes, a.Reg)
		}
	}
	f.Add(in)
	return in
}

// Put appends to Lines. It is for when registers have their numbers.
func (f *Func) Put(name string, args ...Arg) {
	operands := make([]Operand, len(args))
	for i, a := range args {
		if operands[i] = a.Operand; a.Reg != nil {
			operands[i].Number = a.Reg.number
		}
		if a.IndexReg != nil {
			operands[i].Index = a.IndexReg.number
		}
	}
	f.Lines = append(f.Lines, Line{name, operands})
}

// LabelArg names a place in the code.
func LabelArg(name string) Arg {
	return Arg{Operand: Operand{Kind: Label, Format: "label", Name: name}}
}

func (f *Func) label(name string) { f.Emit("", LabelArg(name)) }

// Listing is a kernel in one architecture's instructions.
type Listing struct {
	Lines      []Line
	FrameBytes int
}

// Backend turns kernels into the instructions of one target.
type Backend interface {
	// Target describes it to the IR's builder.
	Target() ir.Target
	// Translate adds the kernel's constant tables to data.
	Translate(kernel *ir.Func, data *Data) Listing
}
