package expr

import (
	"math"
	"math/big"
)

// DuckDB stores an infinite date or timestamp as the greatest value of its column, whatever the unit, and the negative
// of that for -infinity. Exact values have no greatest, since a change of unit may take them beyond 64 bits. So here
// infinity is a number that no finite time can reach, and comparisons need no rule for it.

const infinityBits = 400

// Infinity is the size of an infinite time, as a float.
const Infinity = 0x1p400

var (
	plusInfinity  = Value{Big: new(big.Int).Lsh(big.NewInt(1), infinityBits)}
	minusInfinity = subtract(Value{}, plusInfinity)
)

// StoredInfinity is the integer that stands for infinity in a column of a type, or 0 if there is none.
func StoredInfinity(t Type) int64 {
	switch t.Kind {
	case Date:
		return math.MaxInt32
	case Timestamp:
		return math.MaxInt64
	}
	return 0
}

// FromStored gives the exact value of what a column holds. The few integers beyond the stored infinities are infinite
// too, and keep their order.
func FromStored(v Value, t Type) Value {
	switch end := StoredInfinity(t); {
	case end == 0 || v.Big != nil || v.Int > -end && v.Int < end:
		return v
	case v.Int == end:
		return plusInfinity
	case v.Int > 0:
		return add(plusInfinity, Value{Int: v.Int - end})
	default:
		return add(minusInfinity, Value{Int: v.Int + end})
	}
}

// ToStored is the inverse of FromStored. It reports false for a finite date or timestamp that no column can hold.
func ToStored(v Value, t Type) (Value, bool) {
	switch end := StoredInfinity(t); {
	case end == 0:
		return v, true
	case infiniteSign(&v) > 0:
		return add(subtract(v, plusInfinity), Value{Int: end}), true
	case infiniteSign(&v) < 0:
		return add(subtract(v, minusInfinity), Value{Int: -end}), true
	default:
		return v, v.Big == nil && v.Int > -end && v.Int < end
	}
}

// infiniteSign is 0 for a finite time.
func infiniteSign(v *Value) int {
	if v.Big == nil || v.Big.BitLen() <= infinityBits {
		return 0
	}
	return v.Big.Sign()
}

// infinity returns that of a sign, or zero.
func infinity(sign int) Value {
	switch {
	case sign > 0:
		return plusInfinity
	case sign < 0:
		return minusInfinity
	}
	return Value{}
}

func parseInfinity(text string) (Value, bool) {
	switch text {
	case "infinity", "+infinity", "inf", "+inf":
		return plusInfinity, true
	case "-infinity", "-inf":
		return minusInfinity, true
	}
	return Value{}, false
}

// hasInfinite reports whether an operand of n is an infinite time.
func (n *Node) hasInfinite(x, y *Value) bool {
	return (infiniteSign(x) != 0 || infiniteSign(y) != 0) && isTemporal(n.Args[0].Type.Kind)
}

// onInfinite is the arithmetic of n where hasInfinite holds. Opposite infinities cancel, so that a - b >= 0 where a >= b.
func (e *Evaluator) onInfinite(n *Node, x, y *Value) Value {
	switch {
	case n.Type.Kind == Int: // the days between two dates
		a, _ := ToStored(*x, n.Args[0].Type)
		b, _ := ToStored(*y, n.Args[1].Type)
		return e.limited(n, subtract(a, b), x, y)
	case n.Op == OpAdd:
		return infinity(infiniteSign(x) + infiniteSign(y))
	case n.Op == OpSub:
		return infinity(infiniteSign(x) - infiniteSign(y))
	case n.Op == OpMul:
		return infinity(signOf(x) * signOf(y))
	}
	return e.failed(n, x, y)
}
