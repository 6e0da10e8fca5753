package mach

import (
	"fmt"

	"github.com/weft/weft/internal/codegen/ir"
)

// Selector picks one architecture's instructions.
type Selector interface {
	// Reg returns the register of an immediate, of a parameter, or else what Func.RegOf does.
	Reg(v *ir.Value) *Reg
	// Integer computes in general registers, and Value gives the result of any other instruction that has one.
	Integer(in *ir.Instr) *Reg
	Value(in *ir.Instr, args []*Reg) *Reg
	Move(to, from *Reg)
	Store(in *ir.Instr)
	Prefetch(at ir.Address)
	Return(result *Reg)
	Jump(label string)
	// Branch jumps if the condition is as wanted.
	Branch(condition ir.Condition, wanted bool, label string)
}

// Translate lays a kernel's loops and choices out as branches.
func (f *Func) Translate(body []*ir.Instr, s Selector) {
	f.values = map[*ir.Value]*Reg{}
	labels := 0
	var walk func([]*ir.Instr)
	walk = func(body []*ir.Instr) {
		for _, in := range body {
			if in.Kind != ir.While && in.Kind != ir.If {
				f.pick(in, s)
				continue
			}
			labels++
			loop, otherwise, done := fmt.Sprint("loop", labels), fmt.Sprint("else", labels), fmt.Sprint("done", labels)
			switch {
			case in.Kind == ir.While:
				if in.Imm == 0 {
					s.Branch(in.Args, false, done)
				}
				f.Loop(func() {
					f.label(loop)
					walk(in.Body)
					s.Branch(in.Args, true, loop)
				})
			case in.Else == nil:
				s.Branch(in.Args, false, done)
				walk(in.Body)
			default:
				s.Branch(in.Args, false, otherwise)
				walk(in.Body)
				s.Jump(done)
				f.label(otherwise)
				walk(in.Else)
			}
			if in.Imm == 0 {
				f.label(done)
			}
		}
	}
	walk(body)
}

// pick has s select every instruction but While and If.
func (f *Func) pick(in *ir.Instr, s Selector) {
	switch {
	case in.Kind == ir.Store:
		s.Store(in)
	case in.Kind == ir.Prefetch:
		s.Prefetch(in.Address)
	case in.Kind == ir.Assign:
		s.Move(s.Reg(in.Dst), s.Reg(in.Args[0]))
	case in.Kind == ir.Return:
		s.Return(s.Reg(in.Args[0]))
	case in.Kind == ir.Compute && in.Dst.Class == ir.Int:
		f.values[in.Dst] = s.Integer(in)
	default:
		args := make([]*Reg, len(in.Args))
		for i, arg := range in.Args {
			args[i] = s.Reg(arg)
		}
		f.values[in.Dst] = s.Value(in, args)
	}
}

// RegOf returns the register of a value that has been computed.
func (f *Func) RegOf(v *ir.Value) *Reg { return f.values[v] }

// Data collects the constant tables of an assembly file.
type Data struct {
	Tables [][]byte
	index  map[string]int
}

// Arg returns the operand for a table, which it adds if it is new.
func (d *Data) Arg(format string, bytes []byte) Arg {
	i, known := d.index[string(bytes)]
	if !known {
		if d.index == nil {
			d.index = map[string]int{}
		}
		i = len(d.Tables)
		d.index[string(bytes)] = i
		d.Tables = append(d.Tables, bytes)
	}
	return Arg{Operand: Operand{Kind: Table, Format: format, Value: int64(i)}}
}

// TableName is the symbol of Data.Tables[i].
func TableName(i int) string { return fmt.Sprint("table", i) }

// ConstantBytes spells out the vector that an ir.Constant stands for.
func ConstantBytes(in *ir.Instr, vectorBytes int) []byte {
	if in.Bytes != nil {
		return in.Bytes
	}
	bytes := make([]byte, vectorBytes)
	for i := range bytes {
		bytes[i] = byte(in.Imm >> (i % max(1, in.Type.Bytes()) * 8))
	}
	return bytes
}

// CompressTable lists, for each choice among lanes, the positions of the chosen lanes' parts, in rows of rowBytes.
func CompressTable(lanes, partsPerLane, rowBytes int) []byte {
	table := make([]byte, rowBytes<<lanes)
	for choice := range 1 << lanes {
		row := table[choice*rowBytes:][:0]
		for part := range lanes * partsPerLane {
			if choice>>(part/partsPerLane)&1 == 1 {
				row = append(row, byte(part))
			}
		}
	}
	return table
}
