package interval

import (
	"math"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/expr"
)

// The rules here are for functions from Go's library. Their results are not rounded exactly, so each bound gets slack.

var curveRules = map[expr.Course]rule{expr.Rising: monotonic, expr.Falling: monotonic, expr.Wave: wave, expr.Branches: branch}

// widened moves two bounds apart by lane.Slack.
func (c *calculation) widened(lo, hi *lane.Node) (*lane.Node, *lane.Node) {
	margin := func(x *lane.Node) *lane.Node {
		return c.Op(lane.Add, c.Op(lane.Mul, c.Op(lane.Abs, x), c.Float(lane.Slack)), c.Float(lane.Slack))
	}
	return c.ordered(c.Op(lane.Sub, lo, margin(lo)), math.Inf(-1)), c.ordered(c.Op(lane.Add, hi, margin(hi)), math.Inf(1))
}

// onlyWhere gives up the bounds outside a mask, for the range of the result.
func (c *calculation) onlyWhere(valid, lo, hi *lane.Node) (*lane.Node, *lane.Node) {
	lo, hi = c.widened(lo, hi)
	return c.Select(valid, lo, c.Float(c.of.Range.Min)), c.Select(valid, hi, c.Float(c.of.Range.Max))
}

func monotonic(c *calculation, a, _ Interval) (lo, hi *lane.Node) {
	curve := c.of.Op.Curve()
	inDomain := func(x *lane.Node) *lane.Node {
		if first := curve.Domain[0]; x.Range.Min < first {
			x = c.Op(lane.Max, x, c.Float(first))
		}
		if last := curve.Domain[1]; x.Range.Max > last {
			x = c.Op(lane.Min, x, c.Float(last))
		}
		return x
	}
	if curve.Course == expr.Falling {
		a.Lo, a.Hi = a.Hi, a.Lo
	}
	return c.widened(c.lower(inDomain(a.Lo)), c.upper(inDomain(a.Hi)))
}

// wave relies on a slope of at most 1: no value is further from that in the middle than its operand is.
func wave(c *calculation, a, _ Interval) (lo, hi *lane.Node) {
	half := c.Float(0.5)
	middle := c.Op(lane.Add, c.Op(lane.Mul, a.Lo, half), c.Op(lane.Mul, a.Hi, half))
	reach := c.Op(lane.Add, c.Op(lane.Max, c.Op(lane.Sub, a.Hi, middle), c.Op(lane.Sub, middle, a.Lo)), c.Float(lane.Slack))
	value := c.Op(c.of.Op, middle)
	return c.Op(lane.Max, c.ordered(c.Op(lane.Sub, value, reach), -2), c.Float(-1-lane.Slack)),
		c.Op(lane.Min, c.ordered(c.Op(lane.Add, value, reach), 2), c.Float(1+lane.Slack))
}

// branch bounds a tangent between two poles. Ends that are less than π apart have a pole between them exactly if the
// value at the lower end is the greater. Very near a pole the error may pass the slack, so there it gives up.
func branch(c *calculation, a, _ Interval) (lo, hi *lane.Node) {
	const widest, steepest = 3, 1e6
	lo, hi = c.lower(a.Lo), c.upper(a.Hi)
	isShort := c.Less(c.Op(lane.Sub, a.Hi, a.Lo), c.Float(widest))
	return c.onlyWhere(c.All(isShort, c.AtMost(lo, hi), c.Less(c.Float(-steepest), lo), c.Less(hi, c.Float(steepest))), lo, hi)
}

// power is monotonic in each operand where the base is positive, or where it may be zero and the exponent is positive.
func power(c *calculation, base, exponent Interval) (lo, hi *lane.Node) {
	zero := c.Float(0)
	lo, hi = corners(c, base, exponent)
	regular := c.Any(c.Less(zero, base.Lo), c.All(c.AtMost(zero, base.Lo), c.Less(zero, exponent.Lo)))
	return c.onlyWhere(c.All(regular, c.Not(base.NaN), c.Not(exponent.NaN)), lo, hi)
}

// angle has its extremes at the corners of a box, unless that touches the origin or the jump from π to -π.
func angle(c *calculation, y, x Interval) (lo, hi *lane.Node) {
	// Where y/x underflows, math.Atan2 takes a negative y for a positive one. Below this it cannot.
	const clearlyNegative = -1e-14
	lo, hi = corners(c, y, x)
	return c.onlyWhere(c.Any(c.Less(c.Float(0), x.Lo), c.Less(c.Float(0), y.Lo), c.Less(y.Hi, c.Float(clearlyNegative))), lo, hi)
}
