package expr

import (
	"math"
	"math/bits"
	"strings"
	"unicode/utf8"
)

// In this file an operand may share memory with out, so each row is read before it is written.

// each applies f to the rows where no operand is NULL or an error.
func each(a, b vector, out []Value, f func(x, y *Value) Value) {
	for i := range out {
		if x, y := a.at(i), b.at(i); !passAbsent(x, y, &out[i]) {
			out[i] = f(x, y)
		}
	}
}

var floatFunctions = map[Op]func(float64) float64{
	OpNeg: func(x float64) float64 { return -x },
	OpAbs: math.Abs, OpSqrt: math.Sqrt, OpFloor: math.Floor, OpCeil: math.Ceil,
	OpSin: math.Sin, OpCos: math.Cos, OpAsin: math.Asin,
}

func (e *Evaluator) unary(n *Node, a vector, out []Value) {
	from := &n.Args[0].Type
	apply := func(f func(x, _ *Value) Value) { each(a, a, out, f) }
	if f := floatFunctions[n.Op]; f != nil && from.Kind == Float {
		apply(func(x, _ *Value) Value { return Value{Float: f(x.Float)} })
		return
	}
	switch n.Op {
	case OpIsNull:
		for i := range out {
			if x := a.at(i); x.Err != nil {
				out[i] = Value{Err: x.Err}
			} else {
				out[i] = truth(x.Null)
			}
		}
	case OpNot:
		apply(func(x, _ *Value) Value { return truth(x.Int == 0) })
	case OpNeg, OpAbs:
		apply(func(x, _ *Value) Value {
			result := *x
			if n.Op == OpNeg || signOf(x) < 0 {
				result = subtract(Value{}, *x)
			}
			if n.hasInfinite(x, x) {
				return result
			}
			return e.limited(n, result, x)
		})
	case OpFloor, OpCeil:
		unit := powerOfTen(from.Scale)
		apply(func(x, _ *Value) Value {
			whole, rest := floorDivide(*x, unit)
			return add(whole, truth(n.Op == OpCeil && signOf(&rest) != 0))
		})
	case OpBitCount:
		apply(func(x, _ *Value) Value { return Value{Int: int64(bits.OnesCount64(lowBits(x)))} })
	case OpRescale:
		apply(func(x, _ *Value) Value {
			if n.hasInfinite(x, x) {
				return infinity(signOf(x))
			}
			return multiply(*x, n.Value)
		})
	case OpToFloat:
		apply(func(x, _ *Value) Value { return Value{Float: nearestFloat(x, from.Scale)} })
	case OpCast:
		apply(func(x, _ *Value) Value {
			if v, ok := castValue(*x, *from, n.Type); ok {
				return v
			}
			return e.failed(n, x)
		})
	case OpLength:
		apply(func(x, _ *Value) Value { return Value{Int: int64(utf8.RuneCountInString(x.Text))} })
	case OpByteLength:
		apply(func(x, _ *Value) Value { return Value{Int: int64(len(x.Text))} })
	case OpMaskLength:
		apply(func(x, _ *Value) Value { return maskLength(x) })
	case OpNetworkStart:
		apply(func(x, _ *Value) Value { return networkStart(x) })
	case OpNetworkEnd:
		apply(func(x, _ *Value) Value { return networkEnd(x) })
	case OpLower:
		apply(func(x, _ *Value) Value { return Value{Text: e.lower(x.Text)} })
	}
}

func (e *Evaluator) binary(n *Node, a, b vector, out []Value) {
	switch n.Op {
	case OpEq, OpLt, OpLe, OpSame:
		compareVectors(n, a, b, out)
	case OpBitAnd, OpBitOr, OpBitXor, OpShl, OpShr:
		bitwise(n.Op, n.Type.Unsigned, a, b, out)
	case OpStartsWith:
		each(a, b, out, func(x, y *Value) Value { return truth(strings.HasPrefix(x.Text, y.Text)) })
	case OpContains:
		each(a, b, out, func(x, y *Value) Value { return truth(strings.Contains(x.Text, y.Text)) })
	case OpLike:
		fixed := n.known().pattern
		each(a, b, out, func(x, y *Value) Value {
			if fixed != nil {
				return truth(fixed.matches(x.Text))
			}
			e.pattern.compile(y.Text)
			return truth(e.pattern.matches(x.Text))
		})
	case OpAddInterval, OpMulInterval:
		each(a, b, out, func(x, y *Value) Value {
			if n.hasInfinite(x, y) && n.Op == OpAddInterval {
				return e.onInfinite(n, x, y)
			}
			if n.Type.Kind != Interval {
				return e.limited(n, moveByInterval(*x, n.Type, *y), x, y)
			}
			if v, ok := combineInterval(n.Op, *x, *y); ok {
				return v
			}
			return e.failed(n, x, y)
		})
	default:
		if n.Type.Kind == Float {
			floatArithmetic(n.Op, a, b, out)
		} else {
			e.exactArithmetic(n, a, b, out)
		}
	}
}

func (e *Evaluator) exactArithmetic(n *Node, a, b vector, out []Value) {
	op := n.Op
	for i := range out {
		x, y := a.at(i), b.at(i)
		if passAbsent(x, y, &out[i]) {
			continue
		}
		var result int64
		var fits bool
		switch {
		case x.Big != nil || y.Big != nil:
		case op == OpAdd:
			result, fits = add64(x.Int, y.Int)
		case op == OpSub:
			result, fits = subtract64(x.Int, y.Int)
		case op == OpMul:
			result, fits = multiply64(x.Int, y.Int)
		case y.Int == 0 || y.Int == -1:
		case op == OpQuo:
			result, fits = x.Int/y.Int, true
		default:
			result, fits = x.Int%y.Int, true
		}
		switch {
		case fits:
			out[i] = Value{Int: result}
		case n.Type.Kind == Int && x.Big == nil && y.Big == nil && op != OpQuo && op != OpRem:
			out[i] = e.failed(n, x, y)
		case n.hasInfinite(x, y):
			out[i] = e.onInfinite(n, x, y)
		default:
			out[i] = e.limited(n, wideArithmetic(op, *x, *y), x, y)
		}
	}
}

func wideArithmetic(op Op, x, y Value) Value {
	switch {
	case op == OpAdd:
		return add(x, y)
	case op == OpSub:
		return subtract(x, y)
	case op == OpMul:
		return multiply(x, y)
	case signOf(&y) == 0:
		return Value{Null: true}
	}
	quotient, rest := divide(x, y)
	if op == OpQuo {
		return quotient
	}
	return rest
}

func floatArithmetic(op Op, a, b vector, out []Value) {
	for i := range out {
		if passAbsent(a.at(i), b.at(i), &out[i]) {
			continue
		}
		x, y := a.at(i).Float, b.at(i).Float
		switch {
		case op == OpAdd:
			x += y
		case op == OpSub:
			x -= y
		case op == OpMul:
			x = float64(x * y) // the conversion forbids fusing
		case op == OpDiv:
			x /= y
		case op == OpPow:
			x = math.Pow(x, y)
		case y == 0:
			out[i] = Value{Null: true}
			continue
		case op == OpQuo:
			x = math.Trunc(x / y)
		default:
			x = math.Mod(x, y)
		}
		out[i] = Value{Float: x}
	}
}

func bitwise(op Op, unsigned bool, a, b vector, out []Value) {
	for i := range out {
		if passAbsent(a.at(i), b.at(i), &out[i]) {
			continue
		}
		x, y := lowBits(a.at(i)), lowBits(b.at(i))
		switch {
		case op == OpBitAnd:
			x &= y
		case op == OpBitOr:
			x |= y
		case op == OpBitXor:
			x ^= y
		case y > 63:
			x = 0
		case op == OpShl:
			x <<= y
		case unsigned:
			x >>= y
		default:
			x = uint64(int64(x) >> y)
		}
		if unsigned {
			out[i] = fromUint(x)
		} else {
			out[i] = Value{Int: int64(x)}
		}
	}
}

// orderOf returns the comparison of a kind, which gives -1, 0 or 1.
func orderOf(kind Kind) func(x, y *Value) int {
	switch kind {
	case Float:
		return func(x, y *Value) int { return compareFloats(x.Float, y.Float) }
	case Text:
		return func(x, y *Value) int { return strings.Compare(x.Text, y.Text) }
	case Interval:
		return func(x, y *Value) int {
			a, b := intervalLength(*x), intervalLength(*y)
			return compareExact(&a, &b)
		}
	}
	return compareExact
}

func compareVectors(n *Node, a, b vector, out []Value) {
	// answers is indexed by the order, plus one.
	answers := [3]int64{truth(n.Op == OpLt || n.Op == OpLe).Int, truth(n.Op != OpLt).Int, 0}
	left, right := &n.Args[0].Type, &n.Args[1].Type
	if left.Kind == Float && right.Kind != Float {
		a, b, left, right = b, a, right, left
		answers[0], answers[2] = answers[2], answers[0]
	}
	mixed := left.Kind != Float && right.Kind == Float
	for i := range out {
		x, y := a.at(i), b.at(i)
		var order int
		switch {
		case n.Op == OpSame && (x.Null || y.Null) && x.Err == nil && y.Err == nil:
			out[i] = truth(x.Null == y.Null)
			continue
		case passAbsent(x, y, &out[i]):
			continue
		case mixed:
			order = compareMixed(x, left.Scale, y.Float)
		case left.Kind == Float:
			order = compareFloats(x.Float, y.Float)
		case left.Kind == Text:
			order = strings.Compare(x.Text, y.Text)
		default:
			order = compareExact(x, y)
		}
		out[i] = Value{Int: answers[order+1]}
	}
}
