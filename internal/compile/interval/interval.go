// Package interval decides a predicate for a whole tile, a run of build rows, from the least and greatest values in it.
//
// It does so by rewriting. From build - probe < 5 it makes two expressions on the tile's bounds:
//
//	May:  lowest(build) - probe < 5     if this is false, no row of the tile matches
//	Must: highest(build) - probe < 5    if this is true, every row does
//
// These are ordinary expressions on lanes, with a lane for each tile, so the same kernels run them. NULL and errors
// need no rules here, since lowering has made masks of them. An operation without a rule is bounded by its Range.
package interval

import (
	"math"

	"github.com/weft/weft/internal/compile/lane"
)

// Truth bounds a mask: Must is set if it holds for all rows of the tile, and May is set if it holds for any.
type Truth struct{ Must, May *lane.Node }

// Interval bounds a number. Lo and Hi are never NaN, and say nothing of the values that are.
type Interval struct {
	Lo, Hi *lane.Node
	// NaN is set if a value may be NaN, and Real if one may be something else.
	NaN, Real *lane.Node
}

// Evaluator bounds expressions of one graph.
type Evaluator struct {
	*lane.Graph
	truths    map[*lane.Node]Truth
	intervals map[*lane.Node]Interval
	inputs    Inputs // nil for tiles
}

// New returns an Evaluator.
func New(g *lane.Graph) *Evaluator {
	return &Evaluator{Graph: g, truths: map[*lane.Node]Truth{}, intervals: map[*lane.Node]Interval{}}
}

// Inputs bounds the lane.Input nodes of an expression.
type Inputs interface {
	Truth(*lane.Node) Truth
	Interval(*lane.Node) Interval
}

// OverInputs returns an Evaluator for rows of which only the columns have known bounds, as in a file's statistics.
func OverInputs(g *lane.Graph, inputs Inputs) *Evaluator {
	e := New(g)
	e.inputs = inputs
	return e
}

// Truth bounds a mask.
func (e *Evaluator) Truth(n *lane.Node) Truth {
	t, known := e.truths[n]
	if !known {
		t = e.truth(n)
		e.truths[n] = t
	}
	return t
}

func (e *Evaluator) truth(n *lane.Node) Truth {
	switch {
	case n.Sides&lane.Build == 0:
		return Truth{n, n}
	case e.inputs != nil && n.Op == lane.Input:
		return e.inputs.Truth(n)
	case e.inputs == nil && n.Sides == lane.Build:
		return Truth{e.Bound(lane.Lowest, n), e.Bound(lane.Highest, n)}
	case n.Op.Compares():
		return e.comparison(n)
	}
	a, b := e.Truth(n.Args[0]), e.Truth(n.Args[len(n.Args)-1])
	switch n.Op {
	case lane.Not:
		return Truth{e.Not(a.May), e.Not(a.Must)}
	case lane.And:
		return Truth{e.All(a.Must, b.Must), e.All(a.May, b.May)}
	case lane.Or:
		return Truth{e.Any(a.Must, b.Must), e.Any(a.May, b.May)}
	case lane.Xor:
		return Truth{
			Must: e.Any(e.All(a.Must, e.Not(b.May)), e.All(e.Not(a.May), b.Must)),
			May:  e.Any(e.All(a.May, e.Not(b.Must)), e.All(e.Not(a.Must), b.May)),
		}
	}
	return Truth{Must: e.Bool(false), May: e.Bool(true)}
}

func (e *Evaluator) comparison(n *lane.Node) Truth {
	a, b := e.Interval(n.Args[0]), e.Interval(n.Args[1])
	var t Truth
	switch {
	case n.Args[0] == n.Args[1]:
		t = Truth{e.Bool(n.Op != lane.Lt), e.Bool(n.Op != lane.Lt)}
	case n.Op == lane.Lt:
		t = Truth{e.Less(a.Hi, b.Lo), e.Less(a.Lo, b.Hi)}
	case n.Op == lane.Le:
		t = Truth{e.AtMost(a.Hi, b.Lo), e.AtMost(a.Lo, b.Hi)}
	default:
		t = Truth{e.All(e.AtMost(a.Hi, b.Lo), e.AtMost(b.Hi, a.Lo)), e.All(e.AtMost(a.Lo, b.Hi), e.AtMost(b.Lo, a.Hi))}
	}
	return Truth{e.All(t.Must, e.Not(a.NaN), e.Not(b.NaN)), e.All(t.May, a.Real, b.Real)}
}

// Interval bounds an I64 or an F64.
func (e *Evaluator) Interval(n *lane.Node) Interval {
	v, known := e.intervals[n]
	if !known {
		v = e.interval(n)
		e.intervals[n] = v
	}
	return v
}

// Least is a lower bound of a number in the order that has NaN greatest.
func (e *Evaluator) Least(n *lane.Node) *lane.Node {
	v := e.Interval(n)
	if n.Type != lane.F64 {
		return v.Lo
	}
	return e.Select(v.Real, v.Lo, e.Float(math.NaN()))
}

func (e *Evaluator) interval(n *lane.Node) Interval {
	if e.inputs != nil && n.Op == lane.Input {
		return e.inputs.Interval(n)
	}
	if n.OneSided() && (e.inputs == nil || n.Sides&lane.Build == 0) {
		nan := e.Truth(e.IsNaN(n))
		v := Interval{Lo: e.ordered(n, 0), NaN: nan.May, Real: e.Not(nan.Must)}
		if v.Hi = v.Lo; n.Sides == lane.Build {
			v.Lo, v.Hi = e.Bound(lane.Lowest, n), e.Bound(lane.Highest, n)
		}
		return v
	}
	if !Follows(n) {
		v := Interval{Lo: e.Int(n.Range.Lo), Hi: e.Int(n.Range.Hi), NaN: e.Bool(n.Range.NaN), Real: e.Bool(true)}
		if n.Type == lane.F64 {
			v.Lo, v.Hi = e.Float(n.Range.Min), e.Float(n.Range.Max)
		}
		return v
	}
	if n.Op == lane.Select {
		return e.choice(e.Truth(n.Args[0]), e.Interval(n.Args[1]), e.Interval(n.Args[2]))
	}
	a, b := e.Interval(n.Args[0]), e.Interval(n.Args[len(n.Args)-1])
	c := &calculation{Evaluator: e, of: n, overflow: e.Bool(false)}
	v := Interval{NaN: e.Any(a.NaN, b.NaN, c.makesNaN(a, b)), Real: e.All(a.Real, b.Real)}
	if n.Op == lane.Pow { // pow(NaN, 0) and pow(1, NaN) are 1.
		v.Real = e.Bool(true)
	}
	v.Lo, v.Hi = ruleOf(n.Op)(c, a, b)
	if n.Wraps {
		v.Lo, v.Hi = e.Select(c.overflow, e.Int(n.Range.Lo), v.Lo), e.Select(c.overflow, e.Int(n.Range.Hi), v.Hi)
	}
	return v
}

// Follows reports whether the bounds of a number depend on those of its operands. Otherwise they are its Range.
func Follows(n *lane.Node) bool {
	first, last := n.Args[0].Range, n.Args[len(n.Args)-1].Range
	switch n.Op {
	case lane.Quo:
		return last.Lo > 0
	case lane.Shr:
		return first.Lo >= 0 && last.Lo == last.Hi
	case lane.Min, lane.Max:
		return !n.Range.NaN
	}
	return n.Op == lane.Select || ruleOf(n.Op) != nil
}

// ordered replaces NaN by a number, so that the result can serve as a bound.
func (e *Evaluator) ordered(x *lane.Node, instead float64) *lane.Node {
	return e.Select(e.IsNaN(x), e.Float(instead), x)
}

func (e *Evaluator) choice(condition Truth, a, b Interval) Interval {
	pick := func(a, b, either *lane.Node) *lane.Node {
		if condition.Must == condition.May {
			return e.Select(condition.Must, a, b)
		}
		return e.Select(condition.Must, a, e.Select(condition.May, either, b))
	}
	return Interval{
		Lo: pick(a.Lo, b.Lo, e.extreme(lane.Min, a.Lo, b.Lo)), Hi: pick(a.Hi, b.Hi, e.extreme(lane.Max, a.Hi, b.Hi)),
		NaN: pick(a.NaN, b.NaN, e.Any(a.NaN, b.NaN)), Real: pick(a.Real, b.Real, e.Any(a.Real, b.Real)),
	}
}

func (e *Evaluator) extreme(op lane.Op, a, b *lane.Node) *lane.Node {
	if a == b {
		return a
	}
	return e.Op(op, a, b)
}
