package lane

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/expr"
)

// operation is what is known of an Op.
type operation struct {
	name string
	// operands is their number, for an operation from numbers to a number of the same type. It is 0 for the others.
	operands int
	// onInts and onFloats say whether a Graph computes it in I64 and in F64.
	onInts, onFloats bool
	curve            *expr.Curve
}

var operations = withCurves([]operation{
	Input: {name: "input"}, Const: {name: "const"}, Lowest: {name: "lowest"}, Highest: {name: "highest"},
	Convert: {name: "convert"}, Bits: {name: "bits"}, ToFloat: {name: "tofloat"}, ToInt: {name: "toint"},

	Add: onNumbers("add", 2), Sub: onNumbers("sub", 2), Mul: onNumbers("mul", 2), Square: onNumbers("square", 1),
	Neg: onNumbers("neg", 1), Abs: onNumbers("abs", 1), Min: onNumbers("min", 2), Max: onNumbers("max", 2),
	Quo: onInts("quo", 2), Rem: onNumbers("rem", 2),
	// Only narrowing makes these two.
	MulHi: {name: "mulhi"}, WithSign: {name: "withsign"},

	And: onInts("and", 2), Or: onInts("or", 2), Xor: onInts("xor", 2), Not: {name: "not"},
	Shl: onInts("shl", 2), Shr: onInts("shr", 2), Popcount: onInts("popcount", 1),

	Div: onFloats("div", 2), Sqrt: onFloats("sqrt", 1), Pow: onFloats("pow", 2), Atan2: onFloats("atan2", 2),
	Floor: onFloats("floor", 1), Ceil: onFloats("ceil", 1), Trunc: onFloats("trunc", 1),

	Lt: {name: "lt"}, Le: {name: "le"}, Eq: {name: "eq"}, Select: {name: "choose"},
})

func onNumbers(name string, operands int) operation {
	return operation{name: name, operands: operands, onInts: true, onFloats: true}
}

func onInts(name string, operands int) operation {
	return operation{name: name, operands: operands, onInts: true}
}

func onFloats(name string, operands int) operation {
	return operation{name: name, operands: operands, onFloats: true}
}

func withCurves(table []operation) []operation {
	table = table[:firstCurve]
	for _, row := range expr.Operations() {
		if row.Curve != nil {
			table = append(table, operation{name: row.Name, operands: 1, onFloats: true, curve: row.Curve})
		}
	}
	return table
}

func (op Op) row() operation {
	if int(op) < len(operations) {
		return operations[op]
	}
	return operation{name: fmt.Sprint("op", int(op))}
}

func (op Op) String() string { return op.row().name }

// OpNamed is the inverse of Op.String.
func OpNamed(name string) (Op, bool) {
	i := slices.IndexFunc(operations, func(o operation) bool { return o.name == name })
	return Op(max(i, 0)), i >= 0
}

// Curve returns the function of the language that op computes, if it is one of the curves, or else nil.
func (op Op) Curve() *expr.Curve { return op.row().curve }

// Operands is the number that an operation of Arithmetic takes.
func (op Op) Operands() int { return op.row().operands }

// Computes reports whether op gives a number of a type, I64 or F64, from numbers of that type.
func (op Op) Computes(t Type) bool {
	return t == I64 && op.row().onInts || t == F64 && op.row().onFloats
}

// Arithmetic lists the operations that compute a type.
func Arithmetic(t Type) (ops []Op) {
	for op := range Op(len(operations)) {
		if op.Computes(t) {
			ops = append(ops, op)
		}
	}
	return ops
}
