// Package scalar is the portable back end: it writes kernels as Go, through jennifer.
package scalar

import (
	"fmt"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/codegen/optable"
	"github.com/weft/weft/internal/compile/lane"
)

// Backend writes the functions of one Go file.
type Backend struct {
	// Prefix keeps the file's helper functions apart from those of others in its package.
	Prefix string

	helpers map[string]bool
}

// Target describes scalar code to the IR's builder.
func (b *Backend) Target() ir.Target {
	return ir.Target{
		Name:        "scalar",
		MaskVectors: func(lane.Type) int { return 1 },
		Has:         func(op lane.Op, t lane.Type) bool { return lookup(op, t) != nil },
		Sequence:    optable.Sequence,
	}
}

// Declaration is a kernel's comment and signature, which is all that assembly needs.
func Declaration(kernel *ir.Func, directives ...string) *jen.Statement {
	s := jen.Comment(kernel.Name + " " + kernel.Doc).Line()
	for _, directive := range directives {
		s.Comment("//").Line().Comment(directive).Line()
	}
	s.Func().Id(kernel.Name).ParamsFunc(func(g *jen.Group) {
		for i, p := range kernel.Params {
			switch {
			case i+1 < len(kernel.Params) && kernel.Params[i+1].Class == p.Class:
				g.Id(p.Name)
			case p.Class == ir.Pointer:
				g.Id(p.Name).Qual("unsafe", "Pointer")
			default:
				g.Id(p.Name).Int()
			}
		}
	})
	return s.Id(kernel.Result)
}

// Func translates a kernel.
func (b *Backend) Func(kernel *ir.Func) *jen.Statement {
	f := &function{Backend: b, params: kernel.Params, result: kernel.Result, uses: map[*ir.Value]int{}, code: map[*ir.Value]term{}}
	f.countUses(kernel.Body)
	return Declaration(kernel).Block(f.block(kernel.Body)...)
}

// term is an expression. One with an operator needs parentheses inside another.
type term struct {
	*jen.Statement
	compound bool
}

type function struct {
	*Backend
	params []*ir.Value
	result string
	uses   map[*ir.Value]int
	code   map[*ir.Value]term
	named  int
}

func operands(in *ir.Instr) []*ir.Value {
	return append(slices.Clone(in.Args), in.Address.Base, in.Address.Index)
}

func (f *function) countUses(body []*ir.Instr) {
	for _, in := range body {
		for _, v := range operands(in) {
			f.uses[v]++
		}
		f.countUses(in.Body)
		f.countUses(in.Else)
	}
}

func hasEffect(in *ir.Instr) bool {
	return in.Dst == nil || in.Kind == ir.Assign || in.Kind == ir.Compute && in.Dst == in.Args[0]
}

// inlinable reports whether the first instruction's result is used once, before anything can change it.
func (f *function) inlinable(rest []*ir.Instr) bool {
	v := rest[0].Dst
	if f.uses[v] != 1 || rest[0].Kind == ir.Declare {
		return false
	}
	for _, in := range rest[1:] {
		if slices.Contains(operands(in), v) {
			return in.Kind != ir.While
		}
		if hasEffect(in) {
			break
		}
	}
	return false
}

func (f *function) block(body []*ir.Instr) (statements []jen.Code) {
	for i, in := range body {
		switch {
		case hasEffect(in):
			statements = append(statements, f.statement(in))
		case f.inlinable(body[i:]):
			f.code[in.Dst] = f.expression(in)
		default:
			name := in.Dst.Name
			if name == "" {
				f.named++
				name = fmt.Sprint("t", f.named)
			}
			statements = append(statements, jen.Id(name).Op(":=").Add(f.expression(in).Statement))
			f.code[in.Dst] = term{Statement: jen.Id(name)}
		}
	}
	return statements
}

func (f *function) bare(v *ir.Value) *jen.Statement {
	switch {
	case v.Immediate:
		return jen.Lit(int(v.Imm))
	case !slices.Contains(f.params, v):
		return jen.Add(f.code[v].Statement)
	case v.Class == ir.Int:
		return jen.Int64().Call(jen.Id(v.Name))
	}
	return jen.Id(v.Name)
}

func (f *function) operand(v *ir.Value) *jen.Statement {
	if f.code[v].compound {
		return jen.Parens(f.bare(v))
	}
	return f.bare(v)
}

func (f *function) statement(in *ir.Instr) jen.Code {
	switch in.Kind {
	case ir.Store:
		v := f.bare(in.Args[0])
		if in.Args[0].Class == ir.Block {
			return f.memory(blockType(), in.Address).Op("=").Add(v)
		}
		if in.Args[0].Class == ir.Int || in.Stored != in.Type {
			v = goType(in.Stored).Call(v)
		}
		return f.memory(goType(in.Stored), in.Address).Op("=").Add(v)
	case ir.Assign:
		return f.bare(in.Dst).Op("=").Add(f.bare(in.Args[0]))
	case ir.Compute:
		return f.bare(in.Dst).Op(integerOperators[in.Op] + "=").Add(f.bare(in.Args[1]))
	case ir.Return:
		return jen.Return(jen.Id(f.result).Call(f.bare(in.Args[0])))
	}
	condition := f.bare(in.Args[0]).Op("!=").Lit(0)
	if len(in.Args) == 2 {
		condition = f.bare(in.Args[0]).Op("<").Add(f.bare(in.Args[1]))
	}
	if in.Kind == ir.While {
		return jen.For(condition).Block(f.block(in.Body)...)
	}
	choice := jen.If(condition).Block(f.block(in.Body)...)
	if in.Else != nil {
		choice.Else().Block(f.block(in.Else)...)
	}
	return choice
}
