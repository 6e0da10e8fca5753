package interval

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/compile/lane"
)

// calculation bounds one operation. IEEE rounding never reverses the order of two results, so for floats as for
// integers, the operation on the operands' bounds gives bounds.
type calculation struct {
	*Evaluator
	of *lane.Node
	// overflow is set where an integer bound may have wrapped.
	overflow *lane.Node
}

type rule func(c *calculation, a, b Interval) (lo, hi *lane.Node)

var rules = map[lane.Op]rule{
	lane.Add: rising, lane.Min: rising, lane.Max: rising, lane.Shr: rising,
	lane.ToFloat: rising, lane.Floor: rising, lane.Ceil: rising, lane.Trunc: rising,
	lane.Mul: corners, lane.Quo: corners, lane.Div: quotient,
	lane.Pow: power, lane.Atan2: angle,
	lane.Sub: func(c *calculation, a, b Interval) (lo, hi *lane.Node) {
		return c.lower(a.Lo, b.Hi), c.upper(a.Hi, b.Lo)
	},
	lane.Neg: func(c *calculation, a, _ Interval) (lo, hi *lane.Node) { return c.negated(a.Hi), c.negated(a.Lo) },
	lane.Abs: magnitude,
	lane.ToInt: func(c *calculation, a, _ Interval) (lo, hi *lane.Node) {
		whole := func(x *lane.Node) *lane.Node {
			return c.Op(lane.Trunc, c.Op(lane.Min, c.Op(lane.Max, x, c.Float(-lane.MostToInt)), c.Float(lane.MostToInt)))
		}
		return c.lower(whole(a.Lo)), c.upper(whole(a.Hi))
	},
	lane.Square: func(c *calculation, a, b Interval) (lo, hi *lane.Node) {
		lo, hi = magnitude(c, a, b)
		return c.lower(lo), c.upper(hi)
	},
	lane.Sqrt: func(c *calculation, a, _ Interval) (lo, hi *lane.Node) {
		return c.lower(c.Op(lane.Max, a.Lo, c.Float(0))), c.upper(c.Op(lane.Max, a.Hi, c.Float(0)))
	},
}

// ruleOf returns nil for an operation without a rule. Its bounds are then its Range.
func ruleOf(op lane.Op) rule {
	if curve := op.Curve(); curve != nil {
		return curveRules[curve.Course]
	}
	return rules[op]
}

func (c *calculation) apply(op lane.Op, args ...*lane.Node) *lane.Node {
	result := c.Op(op, args...)
	if c.of.Wraps && !slices.Contains(args, result) {
		c.overflow = c.Any(c.overflow, c.MayOverflow(result))
	}
	return result
}

// lower and upper apply the operation to bounds. Where that gives NaN, as ∞ - ∞ does, they bound nothing.
func (c *calculation) lower(args ...*lane.Node) *lane.Node {
	return c.ordered(c.apply(c.of.Op, args[:len(c.of.Args)]...), math.Inf(-1))
}

func (c *calculation) upper(args ...*lane.Node) *lane.Node {
	return c.ordered(c.apply(c.of.Op, args[:len(c.of.Args)]...), math.Inf(1))
}

func (c *calculation) negated(x *lane.Node) *lane.Node {
	if x.Op == lane.Sub && !x.Wraps {
		return c.apply(lane.Sub, x.Args[1], x.Args[0])
	}
	return c.apply(lane.Neg, x)
}

func rising(c *calculation, a, b Interval) (lo, hi *lane.Node) {
	return c.lower(a.Lo, b.Lo), c.upper(a.Hi, b.Hi)
}

// corners is for an operation that is monotonic in each operand while the other stays fixed.
func corners(c *calculation, a, b Interval) (lo, hi *lane.Node) {
	natural := func(v Interval) bool { return v.Lo.Range.Lo >= 0 && v.Lo.Range.Min >= 0 }
	if c.of.Op == lane.Mul && natural(a) && natural(b) {
		return rising(c, a, b)
	}
	for _, x := range slices.Compact([]*lane.Node{a.Lo, a.Hi}) {
		for _, y := range slices.Compact([]*lane.Node{b.Lo, b.Hi}) {
			if lo == nil {
				lo, hi = c.lower(x, y), c.upper(x, y)
			} else {
				lo, hi = c.extreme(lane.Min, lo, c.lower(x, y)), c.extreme(lane.Max, hi, c.upper(x, y))
			}
		}
	}
	return lo, hi
}

func (c *calculation) holdsZero(v Interval) *lane.Node {
	if v.Lo.Range.Min > 0 || v.Hi.Range.Max < 0 {
		return c.Bool(false)
	}
	return c.All(c.AtMost(v.Lo, c.Float(0)), c.AtMost(c.Float(0), v.Hi))
}

func quotient(c *calculation, a, b Interval) (lo, hi *lane.Node) {
	lo, hi = corners(c, a, b)
	return c.Select(c.holdsZero(b), c.Float(math.Inf(-1)), lo), c.Select(c.holdsZero(b), c.Float(math.Inf(1)), hi)
}

func magnitude(c *calculation, a, _ Interval) (lo, hi *lane.Node) {
	zero := c.Const(a.Lo.Type, 0)
	return c.Op(lane.Max, c.Op(lane.Max, a.Lo, c.negated(a.Hi)), zero), c.Op(lane.Max, c.negated(a.Lo), a.Hi)
}

// makesNaN is set where the operation may give NaN for operands that are not.
func (c *calculation) makesNaN(a, b Interval) *lane.Node {
	beyond := func(v Interval, lo, hi float64) *lane.Node {
		below, above := c.Bool(false), c.Bool(false)
		if v.Lo.Range.Min < lo {
			below = c.Less(v.Lo, c.Float(lo))
		}
		if v.Hi.Range.Max > hi {
			above = c.Less(c.Float(hi), v.Hi)
		}
		return c.Any(below, above)
	}
	infinite := func(v Interval) *lane.Node { return beyond(v, -math.MaxFloat64, math.MaxFloat64) }
	if !c.of.Range.NaN {
		return c.Bool(false)
	}
	if curve := c.of.Op.Curve(); curve != nil {
		return beyond(a, curve.Domain[0], curve.Domain[1])
	}
	switch c.of.Op {
	case lane.Neg, lane.Abs, lane.Square, lane.Floor, lane.Ceil, lane.Trunc, lane.Atan2:
		return c.Bool(false)
	case lane.Add, lane.Sub, lane.Mul:
		return c.Any(infinite(a), infinite(b))
	case lane.Div:
		return c.Any(infinite(a), c.holdsZero(b))
	case lane.Sqrt, lane.Pow:
		return beyond(a, 0, math.Inf(1))
	}
	return c.Bool(true)
}
