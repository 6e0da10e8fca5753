package lower

import (
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/expr"
)

// Lanes hold an infinite date or timestamp as a column does, at the end of its range. So comparing and choosing need
// no rule for it. Arithmetic leaves it in doubt, and an enclosure then settles most pairs. For data that stays away
// from the ends, all of these masks fold away.

// infinities says where a time is infinity, and where it is -infinity.
type infinities struct{ plus, minus *lane.Node }

// atEnds looks only at the lanes of v, whether they are in doubt or not.
func (l *Lowering) atEnds(v Number) infinities {
	if v.infinity == 0 {
		return infinities{l.Bool(false), l.Bool(false)}
	}
	return infinities{plus: l.Less(l.Int(v.infinity-1), v.Lanes), minus: l.Less(v.Lanes, l.Int(1-v.infinity))}
}

func (l *Lowering) infinitiesOf(v Number) infinities {
	ends := l.atEnds(v)
	return infinities{l.All(l.Not(v.Doubt), ends.plus), l.All(l.Not(v.Doubt), ends.minus)}
}

// finite puts the infinite lanes of a value in doubt.
func (l *Lowering) finite(v Number) Number {
	ends := l.atEnds(v)
	return l.doubting(v, ends.plus, ends.minus)
}

// finiteArithmetic puts the result of n in doubt where an operand is infinite, or the result would be taken for that.
func (l *Lowering) finiteArithmetic(n *expr.Node, result Number, args []Number) Number {
	if n.Type.Kind == expr.Int { // The days between two dates are those between their lanes.
		return result
	}
	for _, arg := range args {
		ends := l.atEnds(arg)
		result = l.doubting(result, ends.plus, ends.minus)
	}
	result.infinity = expr.StoredInfinity(n.Type)
	return l.finite(result)
}

// combineInfinities gives those of a result, and the lanes in which only the exact evaluator knows them.
func (l *Lowering) combineInfinities(op lane.Op, a, b infinities) (result infinities, doubt *lane.Node) {
	switch op {
	case lane.Neg:
		return infinities{a.minus, a.plus}, l.Bool(false)
	case lane.Abs:
		return infinities{l.Any(a.plus, a.minus), l.Bool(false)}, l.Bool(false)
	case lane.Mul:
		return infinities{l.Bool(false), l.Bool(false)}, l.Any(a.plus, a.minus, b.plus, b.minus)
	case lane.Sub:
		b.plus, b.minus = b.minus, b.plus
	}
	result = infinities{l.Any(a.plus, b.plus), l.Any(a.minus, b.minus)}
	return result, l.All(result.plus, result.minus)
}

// orInfinite replaces a bound of an enclosure where the value is infinite.
func (l *Lowering) orInfinite(bound *lane.Node, where infinities) *lane.Node {
	return l.Select(where.plus, l.Float(expr.Infinity), l.Select(where.minus, l.Float(-expr.Infinity), bound))
}
