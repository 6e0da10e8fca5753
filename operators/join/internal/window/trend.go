package window

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/expr"
)

// trend says that a value depends on one side through a key alone, and rises (1) or falls (-1) with it.
// The zero trend says nothing.
type trend struct {
	key       *expr.Node
	direction int
}

func (t trend) of(key *expr.Node) bool {
	return t.key != nil && key != nil && t.key.String() == key.String()
}

func (t trend) times(direction int) trend { return trend{t.key, t.direction * direction} }

// trendOf peels off the operations that keep or reverse the order of a side's values. What remains is the key.
func trendOf(n *expr.Node, side expr.Side) trend {
	if !n.Uses(side) {
		return trend{}
	}
	for i, arg := range n.Args {
		if direction := directionIn(n, i, side); direction != 0 && arg.Uses(side) {
			return trendOf(arg, side).times(direction)
		}
	}
	if kind := n.Type.Kind; n.Uses(side.Other()) || !kind.Exact() && kind != expr.Float && kind != expr.Text {
		return trend{}
	}
	return trend{n, 1}
}

// directionIn says how n moves with its i-th operand, if no other operand depends on the side. It is 0 if that is unknown.
func directionIn(n *expr.Node, i int, side expr.Side) int {
	switch n.Op {
	case expr.OpRescale, expr.OpToFloat:
		return 1
	case expr.OpNeg:
		return -1
	}
	if len(n.Args) != 2 || n.Args[1-i].Uses(side) {
		return 0
	}
	switch other := n.Args[1-i]; {
	case n.Op == expr.OpAdd, n.Op == expr.OpSub && i == 0:
		return 1
	case n.Op == expr.OpSub:
		return -1
	case other.Op != expr.OpConst:
	case n.Op == expr.OpMul, n.Op == expr.OpDiv && i == 0:
		if f := other.Value.Float; !math.IsInf(f, 0) && !math.IsNaN(f) {
			return cmp.Or(cmp.Compare(f, 0), cmp.Compare(other.Value.Int, 0))
		}
	case n.Op == expr.OpAddInterval && i == 0 && n.Type.Kind == expr.Timestamp && other.Value.Months == 0:
		return 1
	}
	return 0
}

// comparison is a < b or a <= b, with the trends of a - b by side. Once it is FALSE, it stays so as a rising key grows.
type comparison struct {
	test   *expr.Node
	trends [2]trend
	// equal says that it is half of an equality, and loose that it holds for more pairs than the one that was written.
	equal, loose bool
}

// comparisonsOf returns comparisons across sides that all hold where a conjunct does, or nil.
func comparisonsOf(n *expr.Node) []comparison {
	if n.Op != expr.OpEq && n.Op != expr.OpLt && n.Op != expr.OpLe || !n.Uses(expr.Left) || !n.Uses(expr.Right) {
		return nil
	}
	switch a, b := n.Args[0], n.Args[1]; {
	case n.Op == expr.OpEq:
		both := []comparison{newComparison(expr.OpLe, a, b), newComparison(expr.OpLe, b, a)}
		both[0].equal, both[1].equal = true, true
		return both
	case hasSign(a):
		return []comparison{newComparison(n.Op, a.Args[0], b), newComparison(n.Op, negated(a), b)}
	default:
		return []comparison{newComparison(n.Op, a, b)}
	}
}

func newComparison(op expr.Op, a, b *expr.Node) comparison {
	least, greatest := withoutMonths(a, slices.Min), withoutMonths(b, slices.Max)
	c := comparison{test: compared(op, least, greatest), loose: least != a || greatest != b}
	a, b = least, greatest
	for side := range expr.Side(2) {
		switch {
		case !b.Uses(side):
			c.trends[side] = trendOf(a, side)
		case !a.Uses(side):
			c.trends[side] = trendOf(b, side).times(-1)
		}
	}
	return c
}

// withoutMonths makes a step of some months one of the fewest or the most days that those can have.
// Months do not keep the order, as the last days of a long one all move to the last of a short one.
func withoutMonths(n *expr.Node, pick func([]int64) int64) *expr.Node {
	if n.Op != expr.OpAddInterval || n.Type.Kind != expr.Timestamp || n.Args[1].Op != expr.OpConst || n.Args[1].Value.Months == 0 {
		return n
	}
	step := *n.Args[1]
	months := int64(step.Value.Months)
	days := int64(step.Value.Days) + pick([]int64{28 * months, 31 * months})
	if days != int64(int32(days)) {
		return n
	}
	step.Value.Months, step.Value.Days = 0, int32(days)
	return n.WithArgs([]*expr.Node{n.Args[0], step.WithArgs(nil)})
}

// isBetween reports whether the comparison reads just two keys, and sets them against each other.
func (c *comparison) isBetween(keys [2]*expr.Node) bool { return opposed(c.trends, keys) }

func opposed(trends [2]trend, keys [2]*expr.Node) bool {
	return trends[0].of(keys[0]) && trends[1].of(keys[1]) && trends[0].direction != trends[1].direction
}

func keysOf(trends [2]trend) [2]*expr.Node { return [2]*expr.Node{trends[0].key, trends[1].key} }

// hasSign reports whether n is abs of a number.
func hasSign(n *expr.Node) bool {
	return n.Op == expr.OpAbs && (n.Type.Kind.Exact() || n.Type.Kind == expr.Float)
}

// negated turns abs(x) into -x.
func negated(abs *expr.Node) *expr.Node {
	changed := *abs
	changed.Op = expr.OpNeg
	return changed.WithArgs(abs.Args)
}

func compared(op expr.Op, a, b *expr.Node) *expr.Node {
	n := expr.Node{Op: op, Type: expr.Type{Kind: expr.Bool}}
	return n.WithArgs([]*expr.Node{a, b})
}
