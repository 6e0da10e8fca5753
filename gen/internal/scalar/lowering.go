package scalar

import (
	"reflect"
	"runtime"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/codegen/optable"
	"github.com/weft/weft/internal/compile/lane"
)

type operation struct {
	*function
	t    lane.Type
	args []*ir.Value
}

// Lowering spells one operation in Go.
type Lowering func(operation) term

// lookup returns nil if Go has no spelling for an operation. The language's curves have no other lowering.
func lookup(op lane.Op, t lane.Type) Lowering {
	if curve := op.Curve(); curve != nil {
		return byFunction(curve.F)
	}
	switch s := optable.Scalar(op, t); {
	case s == nil:
		return nil
	case s.Manner == optable.HighHalf:
		return highHalf
	case s.Manner == optable.Conversion:
		to, _ := lane.TypeNamed(s.Name)
		return byConversion(to)
	default:
		return map[optable.Manner]func(string) Lowering{
			optable.Operator: byOperator, optable.Comparison: byComparison, optable.Shift: byShift,
			optable.Math: byMath, optable.OnBits: onBits, optable.Helper: byHelper,
		}[s.Manner](s.Name)
	}
}

func (o operation) arguments() (args []jen.Code) {
	for _, arg := range o.args {
		args = append(args, o.bare(arg))
	}
	return args
}

// byOperator lowers to one of Go's operators.
func byOperator(operator string) Lowering {
	return func(o operation) term {
		if len(o.args) == 1 {
			return term{jen.Op(operator).Add(o.operand(o.args[0])), true}
		}
		code := o.operand(o.args[0]).Op(operator).Add(o.operand(o.args[1]))
		if o.t.IsFloat() {
			// The conversion rounds, which stops the compiler from fusing a product with a sum.
			return term{Statement: goType(o.t).Call(code)}
		}
		return term{code, true}
	}
}

// byComparison lowers to an operator whose result is a mask.
func byComparison(operator string) Lowering {
	return func(o operation) term {
		return term{Statement: o.helper("bit").Call(o.bare(o.args[0]).Op(operator).Add(o.bare(o.args[1])))}
	}
}

// byShift lowers to a shift of the unsigned value. Masking the count spares Go's test for a long one.
func byShift(operator string) Lowering {
	return func(o operation) term {
		count := o.operand(o.args[1])
		if !o.args[1].Immediate {
			count = jen.Parens(count.Op("&").Lit(o.t.Bits() - 1))
		}
		return term{Statement: goType(o.t).Call(unsignedType(o.t).Call(o.bare(o.args[0])).Op(operator).Add(count))}
	}
}

// byConversion lowers to a conversion to a type.
func byConversion(to lane.Type) Lowering {
	return func(o operation) term { return term{Statement: goType(to).Call(o.arguments()...)} }
}

// byFunction lowers to a call of an exported function.
func byFunction(f func(float64) float64) Lowering {
	name := runtime.FuncForPC(reflect.ValueOf(f).Pointer()).Name()
	dot := strings.LastIndex(name, ".")
	return func(o operation) term {
		return term{Statement: jen.Qual(name[:dot], name[dot+1:]).Call(o.arguments()...)}
	}
}

// byMath lowers to a function of package math.
func byMath(name string) Lowering {
	return func(o operation) term {
		if o.t == lane.F32 {
			return term{Statement: jen.Float32().Call(jen.Qual("math", name).Call(jen.Float64().Call(o.arguments()...)))}
		}
		return term{Statement: jen.Qual("math", name).Call(o.arguments()...)}
	}
}

// onBits lowers to a function of package math/bits.
func onBits(name string) Lowering {
	return func(o operation) term {
		bits := jen.Uint64().Call(unsignedType(o.t).Call(o.arguments()...))
		return term{Statement: goType(o.t).Call(jen.Qual("math/bits", name+"64").Call(bits))}
	}
}

// byHelper lowers to one of the file's helper functions, or else to the built-in function of that name.
func byHelper(name string) Lowering {
	return func(o operation) term {
		if helperBodies[name] == nil {
			return term{Statement: jen.Id(name).Call(o.arguments()...)}
		}
		return term{Statement: o.helper(name).Call(o.arguments()...)}
	}
}

// highHalf lowers MulHi on lanes of up to 32 bits.
func highHalf(o operation) term {
	wide := func(v *ir.Value) *jen.Statement { return jen.Uint64().Call(unsignedType(o.t).Call(o.bare(v))) }
	return term{Statement: goType(o.t).Call(wide(o.args[0]).Op("*").Add(wide(o.args[1])).Op(">>").Lit(o.t.Bits()))}
}

var helperBodies = map[string]func(name string) *jen.Statement{
	"word": func(name string) *jen.Statement {
		return jen.Const().Id(name).Op("=").Int64().Call(jen.Qual("unsafe", "Sizeof").Call(jen.Uintptr().Call(jen.Lit(0))))
	},
	"bit": func(name string) *jen.Statement {
		return jen.Func().Id(name).Params(jen.Id("holds").Bool()).Int64().Block(
			jen.If(jen.Id("holds")).Block(jen.Return(jen.Lit(1))), jen.Return(jen.Lit(0)))
	},
	"choose": func(name string) *jen.Statement {
		return jen.Func().Id(name).Types(jen.Id("T").Any()).Params(jen.Id("mask").Int64(), jen.Id("a"), jen.Id("b").Id("T")).Id("T").Block(
			jen.If(jen.Id("mask").Op("!=").Lit(0)).Block(jen.Return(jen.Id("a"))), jen.Return(jen.Id("b")))
	},
	"high": func(name string) *jen.Statement {
		product := jen.Qual("math/bits", "Mul64").Call(jen.Uint64().Call(jen.Id("a")), jen.Uint64().Call(jen.Id("b")))
		return jen.Func().Id(name).Params(jen.Id("a"), jen.Id("b").Int64()).Int64().Block(
			jen.List(jen.Id("hi"), jen.Id("_")).Op(":=").Add(product), jen.Return(jen.Int64().Call(jen.Id("hi"))))
	},
}

func (b *Backend) helperName(name string) string {
	if b.Prefix == "" {
		return name
	}
	return b.Prefix + strings.ToUpper(name[:1]) + name[1:]
}

func (b *Backend) helper(name string) *jen.Statement {
	if b.helpers == nil {
		b.helpers = map[string]bool{}
	}
	b.helpers[name] = true
	return jen.Id(b.helperName(name))
}

// Helpers declares what the functions translated so far rely on.
func (b *Backend) Helpers() (declarations []*jen.Statement) {
	for _, name := range []string{"word", "bit", "choose", "high"} {
		if b.helpers[name] {
			declarations = append(declarations, helperBodies[name](b.helperName(name)))
		}
	}
	return declarations
}
