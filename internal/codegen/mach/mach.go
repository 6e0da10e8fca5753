// Package mach holds machine instructions on virtual registers, and gives those real ones.
// The assembly back ends share it.
package mach

import "github.com/weft/weft/internal/codegen/ir"

// Class is a register file.
type Class uint8

// The classes.
const (
	General Class = iota
	Vector
	Predicate
	classes
)

// Reg is a virtual register.
type Reg struct {
	Class Class

	first, last int
	cost        float64
	seen        bool
	hint        *Reg
	number      int
	slot        int
	spilled     bool
}

// Number is the real register, while an instruction is being written.
func (r *Reg) Number() int { return r.number }

// Inst is an instruction. A register that it changes in place is in both lists.
type Inst struct {
	Reads, Writes []*Reg
	// Copy marks a plain move, which is dropped if both ends get one register.
	Copy bool
	// Write puts the instruction out, once registers have their numbers.
	Write func()

	depth     int
	loopStart *Inst
}

// Func is a list of instructions, after a prologue of constants.
type Func struct {
	// Lines are the result of Write.
	Lines []Line

	prologue, body []*Inst
	depth          int
	inPrologue     bool
	constants      map[string]*Reg
	values         map[*ir.Value]*Reg
}

// NewReg makes a virtual register.
func NewReg(class Class) *Reg { return &Reg{Class: class} }

// Add appends an instruction.
func (f *Func) Add(in *Inst) {
	if f.inPrologue {
		f.prologue = append(f.prologue, in)
		return
	}
	in.depth = f.depth
	f.body = append(f.body, in)
}

// Once returns the register that load fills in the prologue, the first time that a key is asked for.
func (f *Func) Once(key string, load func() *Reg) *Reg {
	if f.constants[key] == nil {
		if f.constants == nil {
			f.constants = map[string]*Reg{}
		}
		outer := f.inPrologue
		f.inPrologue = true
		f.constants[key] = load()
		f.inPrologue = outer
	}
	return f.constants[key]
}

// Loop marks what body adds, its closing branch included, as run many times.
func (f *Func) Loop(body func()) {
	start := &Inst{}
	f.Add(start)
	f.depth++
	body()
	f.depth--
	f.Add(&Inst{loopStart: start})
}
