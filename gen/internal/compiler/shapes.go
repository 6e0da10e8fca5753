package compiler

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strings"

	"github.com/weft/weft/internal/compile/lane"
)

var (
	ints    = lane.Ints
	doubles = []lane.Type{lane.F64}
	floats  = []lane.Type{lane.F32, lane.F64}
	// The language computes in float64, so float32 lanes serve only to compare and to choose.
	arithmetic = append(slices.Clone(ints), lane.F64)
	numbers    = slices.Concat(ints, floats)
	longs      = []lane.Type{lane.I64}
)

// stockShapes lists the expressions that get a kernel, in each of some types. A name that starts with v is a vector:
// a value for each build row, or the result of an earlier kernel. One with s is a scalar: a probe row's value,
// or a constant. One with m is a vector of truth values. Any kernel can invert a mask that it gives.
var stockShapes = []struct {
	types  []lane.Type
	shapes []string
}{
	// Every operation on vectors alone, and a scalar made a vector, can cover any predicate.
	{numbers, []string{"s", "-v", "abs(v)", "min(v, v2)", "max(v, v2)", "choose(m, v, v2)", "v < v2", "v == v2"}},
	{floats, []string{"v <= v2"}},
	{arithmetic, []string{"v + v2", "v - v2", "v * v2", "square(v)"}},
	{ints, []string{"v & v2", "v | v2", "v ^ v2", "v << v2", "v >> v2", "popcount(v)", "mulhi(v, v2)", "withsign(v, v2)"}},
	{longs, []string{"v", "v / v2", "v % v2", "tofloat(v)"}},
	{doubles, []string{
		"v", "div(v, v2)", "v % v2", "sqrt(v)", "floor(v)", "ceil(v)", "trunc(v)", "toint(v)", "pow(v, v2)", "atan2(v, v2)",
	}},
	{[]lane.Type{lane.Mask}, []string{"s", "v", "v & v2", "v | v2", "v ^ v2", "v & s", "v | s", "v & !v2"}},
	{[]lane.Type{lane.I8, lane.I16, lane.I32, lane.U8, lane.U16, lane.U32}, []string{"i64(v)"}},
	{longs, []string{"i8(v)", "i16(v)", "i32(v)"}},
	{[]lane.Type{lane.F32}, []string{"f64(v)"}},
	{doubles, []string{"f32(v)"}},

	// A build row's value against a probe row's.
	{numbers, []string{"v < s", "s < v", "v == s"}},
	{floats, []string{"v <= s", "s <= v"}},
	{arithmetic, []string{"v + s", "v - s", "s - v", "v * s", "min(v, s)", "max(v, s)"}},
	{ints, []string{"v & s", "v | s", "v ^ s"}},
	{doubles, []string{"div(v, s)", "div(s, v)"}},

	// Division by a constant, without and with signs.
	{ints, []string{"mulhi(v, s) >> s2", "v - (mulhi(v, s)>>s2)*s3", "withsign(abs(v)-(mulhi(abs(v), s)>>s2)*s3, v)"}},

	// Two tests at once: ranges, overlaps, and a key with a bound.
	{slices.Concat(ints, doubles), []string{"v < s && s2 < v2", "v < s && v2 < s2", "s < v && s2 < v2"}},
	{doubles, []string{"v <= s && s2 <= v2"}},

	// Operate, then compare.
	{arithmetic, []string{"v+s < s2", "s2 < v+s", "v*s < s2", "s2 < v*s"}},
	{ints, []string{"v&s == s2", "popcount(v^s) < s2", "s2 < popcount(v&s)"}},
	{doubles, []string{"v-s < s2", "s2 < v-s", "s-v < s2", "s2 < s-v", "abs(v-s) < s2", "abs(v-s) <= s2"}},

	// Sums of products and of distances, in any number of dimensions.
	{slices.Concat(ints[2:], doubles), []string{
		"v*s + v2", "v*s + v2*s2", "v*s+v2 < s2", "s2 < v*s+v2",
		"square(v-s)", "square(v-s) + v2", "square(v-s) + square(v2-s2)", "square(v-s)+v2 < s2",
		"abs(v-s)", "abs(v-s) + v2",
	}},

	// The curves of the language's table, such as sin and exp.
	{doubles, curveShapes()},
}

func curveShapes() (shapes []string) {
	for _, op := range lane.Arithmetic(lane.F64) {
		if op.Curve() != nil {
			shapes = append(shapes, op.String()+"(v)")
		}
	}
	return shapes
}

var operators = map[token.Token]lane.Op{
	token.ADD: lane.Add, token.SUB: lane.Sub, token.MUL: lane.Mul, token.QUO: lane.Quo, token.REM: lane.Rem,
	token.AND: lane.And, token.OR: lane.Or, token.XOR: lane.Xor, token.SHL: lane.Shl, token.SHR: lane.Shr,
	token.LAND: lane.And, token.LOR: lane.Or, token.LSS: lane.Lt, token.LEQ: lane.Le, token.EQL: lane.Eq,
}

// shapeReader turns an expression of stockShapes into steps.
type shapeReader struct {
	operands lane.Type
	shape    lane.Shape
	known    map[string]int
	err      error
}

func readShape(text string, operands lane.Type) (lane.Shape, error) {
	tree, err := parser.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	r := &shapeReader{operands: operands, known: map[string]int{}}
	r.read(tree)
	return r.shape, r.err
}

func (r *shapeReader) read(tree ast.Expr) int {
	switch e := tree.(type) {
	case *ast.ParenExpr:
		return r.read(e.X)
	case *ast.Ident:
		step := lane.Step{Op: lane.Input, Type: r.operands, Scalar: strings.HasPrefix(e.Name, "s")}
		if strings.HasPrefix(e.Name, "m") {
			step.Type = lane.Mask
		}
		return r.add(e.Name, step)
	case *ast.UnaryExpr:
		if op, known := map[token.Token]lane.Op{token.SUB: lane.Neg, token.NOT: lane.Not}[e.Op]; known {
			return r.apply(op, e.X)
		}
	case *ast.BinaryExpr:
		if op, known := operators[e.Op]; known {
			return r.apply(op, e.X, e.Y)
		}
	case *ast.CallExpr:
		name := fmt.Sprint(e.Fun)
		if to, known := lane.TypeNamed(name); known {
			return r.add(name, lane.Step{Op: lane.Convert, Type: to, Args: []int{r.read(e.Args[0])}})
		}
		if op, known := lane.OpNamed(name); known {
			return r.apply(op, e.Args...)
		}
	}
	r.err = fmt.Errorf("the part at column %d is not an operation on lanes", tree.Pos())
	return r.add("", lane.Step{})
}

func (r *shapeReader) apply(op lane.Op, args ...ast.Expr) int {
	step := lane.Step{Op: op}
	for _, arg := range args {
		step.Args = append(step.Args, r.read(arg))
	}
	step.Type = op.Result(r.shape[step.Args[len(args)-1]].Type)
	return r.add(fmt.Sprint(op, step.Args), step)
}

func (r *shapeReader) add(key string, step lane.Step) int {
	if _, seen := r.known[key]; !seen {
		r.known[key] = len(r.shape)
		r.shape = append(r.shape, step)
	}
	return r.known[key]
}

// shapeName reads as operations, operands and type: addLtVSSI32.
func shapeName(shape lane.Shape) string {
	var operations, operands string
	for _, step := range shape {
		switch {
		case step.Op == lane.Convert:
			operations += "To" + title(step.Type.String())
		case step.Op != lane.Input:
			operations += title(step.Op.String())
		case step.Scalar:
			operands += "S"
		default:
			operands += "V"
		}
	}
	if operations == "" {
		operations = "Copy"
	}
	last := shape[0].Type
	for _, step := range shape {
		if step.Op == lane.Input {
			last = step.Type
		}
	}
	return untitle(operations) + operands + title(last.String())
}

func title(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

func untitle(word string) string { return strings.ToLower(word[:1]) + word[1:] }
