package lower

import (
	"math"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/expr"
)

// int64Digits is the number of decimal digits that an int64 always holds.
const int64Digits = 18

// castsInLanes takes the casts between integers, and those of a pair's number to an exact one. One side's other casts
// are left to the exact evaluator, which has no doubts.
func castsInLanes(n *expr.Node) bool {
	from, to := n.Args[0].Type, n.Type
	return castsInteger(n) ||
		paired(n) && isNumeric(from) && isNumeric(to) && to.Kind != expr.Float && max(to.Scale-from.Scale, from.Scale-to.Scale) <= int64Digits
}

func castsInteger(n *expr.Node) bool {
	from := n.Args[0].Type.Kind
	return n.Op == expr.OpCast && n.Type.Kind == expr.Int && (from == expr.Int || from == expr.Bool)
}

func (l *Lowering) cast(n *expr.Node, args []Number) Number {
	v, from, to := args[0], n.Args[0].Type, n.Type
	switch {
	case v.Lanes.Type == lane.Mask:
		return l.Signed(v)
	case castsInteger(n) && to.Unsigned && bitsOf(to) == 64:
		return l.doubting(v, l.All(l.Not(v.big), l.Less(v.Lanes, l.Int(0))))
	case from.Kind == expr.Float:
		v = l.wholeNumber(v, to)
	case to.Scale >= from.Scale:
		v = arithmetic(lane.Mul)(l, n, []Number{v, l.plain(l.Int(powerOfTen(to.Scale - from.Scale)))})
	default:
		unit := powerOfTen(from.Scale - to.Scale)
		v = l.divided(n, v, unit, -unit/2, unit/2)
	}
	lo, hi := limitsOf(to)
	outside := l.Any(l.Less(v.Lanes, l.Int(lo)), l.Less(l.Int(hi), v.Lanes))
	if n.Op == expr.OpTryCast {
		v.Null = l.Any(v.Null, outside)
		return v
	}
	return l.doubting(v, outside)
}

func powerOfTen(digits int) int64 { return int64(math.Pow10(digits)) }

func bitsOf(t expr.Type) int {
	if t.Bits == 0 {
		return 64
	}
	return t.Bits
}

// limitsOf returns the least and the greatest int64 that an Int or a Decimal holds.
func limitsOf(t expr.Type) (lo, hi int64) {
	switch bits := bitsOf(t); {
	case t.Kind == expr.Decimal && t.Precision > 0 && t.Precision <= int64Digits:
		return 1 - powerOfTen(t.Precision), powerOfTen(t.Precision) - 1
	case t.Kind == expr.Decimal:
		return math.MinInt64, math.MaxInt64
	case t.Unsigned:
		return 0, math.MaxInt64 >> (63 - min(bits, 63))
	default:
		return -1 << (bits - 1), math.MaxInt64 >> (64 - bits)
	}
}

// divided moves an integer by one amount if it is negative and by another if not, and then divides, towards zero.
func (l *Lowering) divided(n *expr.Node, v Number, unit, ifNegative, otherwise int64) Number {
	move := l.plain(l.Select(l.Less(v.Lanes, l.Int(0)), l.Int(ifNegative), l.Int(otherwise)))
	v = arithmetic(lane.Add)(l, n, []Number{v, move})
	v.Lanes = l.Op(lane.Quo, v.Lanes, l.Int(unit))
	return v
}

// wholeNumber rounds a float as a cast does: a half to the even integer, but to a decimal away from zero.
func (l *Lowering) wholeNumber(v Number, to expr.Type) Number {
	// Adding rounder leaves no bits for a fraction.
	const rounder, most = 0x1.8p52, lane.MostToInt / 2
	x := v.Lanes
	if to.Kind == expr.Decimal {
		x = l.Op(lane.Mul, x, l.Float(math.Pow10(to.Scale)))
	}
	lo, hi := max(x.Range.Min, -most), min(x.Range.Max, most)
	if x.Range.NaN || lo == -most || hi == most {
		small := l.Less(l.Op(lane.Abs, x), l.Float(most))
		v, x, lo, hi = l.doubting(v, l.Not(small)), l.Select(small, x, l.Float(0)), min(lo, 0), max(hi, 0)
	}
	if to.Kind == expr.Decimal {
		round, _ := lane.OpNamed("round")
		x = l.Op(round, x)
	} else {
		x = l.Op(lane.Sub, l.Op(lane.Add, x, l.Float(rounder)), l.Float(rounder))
	}
	// These limits change no lane, but tell its range.
	v.Lanes = l.clamped(l.Op(lane.ToInt, x), int64(lo)-1, int64(hi)+1)
	return v
}

// roundsInLanes takes floor and ceil of a float, and of a pair's decimal.
func roundsInLanes(n *expr.Node) bool {
	return n.Type.Kind == expr.Float || paired(n) && n.Args[0].Type.Scale <= int64Digits
}

func rounding(op lane.Op) rule {
	return func(l *Lowering, n *expr.Node, args []Number) Number {
		if n.Type.Kind == expr.Float {
			return l.apply(op, args)
		}
		unit := powerOfTen(n.Args[0].Type.Scale)
		if op == lane.Floor {
			return l.divided(n, args[0], unit, 1-unit, 0)
		}
		return l.divided(n, args[0], unit, 0, unit-1)
	}
}
