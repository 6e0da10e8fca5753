package shape

import (
	"slices"

	"github.com/weft/weft/internal/compile/interval"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/exec/kdtree"
	"github.com/weft/weft/operators/join/internal/tester"
)

// Points is a distance in two or three dimensions, by which a plan ranks, or that it bounds.
type Points struct {
	// Axes are floats.
	Axes []Pair
	// Reach is the greatest square of a distance that may match. It is nil if there is no such bound.
	Reach *lane.Node
	// Ranks is nil unless the nearest points are the best matches. It says how far their distances tell them apart.
	Ranks *lower.Ball
}

// BuildAxes lists the build side's coordinates. There are none of nil.
func (p *Points) BuildAxes() []*lane.Node {
	if p == nil {
		return nil
	}
	return Builds(p.Axes)
}

// pointsOf looks at a rank, which may be nil, and at some conditions.
func pointsOf(g *lane.Graph, conditions []*lane.Node, rank *tester.Rank) (p *Points) {
	if ball := ballOf(g, rank); ball != nil {
		if axes := axesOf(g, ball.Squared); axes != nil {
			p = &Points{Axes: axes, Ranks: ball}
		}
	}
	for _, c := range conditions {
		q, ok := inequalityOf(c)
		if !ok || q.greater.Sides&lane.Build != 0 {
			continue
		}
		switch axes := axesOf(g, q.lesser); {
		case axes != nil && p == nil:
			return &Points{Axes: axes, Reach: asFloat(g, q.greater)}
		case axes != nil && slices.Equal(axes, p.Axes):
			p.Reach = asFloat(g, q.greater)
		}
	}
	return p
}

// hasRival reports whether a plan may narrow a row's matches more by other values, which an order of the points alone
// would scatter. A lone inequality or rank on those does not, as it leaves a fair share of the rows. A window does.
func (p *Points) hasRival(g *lane.Graph, plan *tester.Plan, conditions []*lane.Node) bool {
	isAxis := func(n *lane.Node) bool { return slices.Contains(p.BuildAxes(), asFloat(g, n)) }
	ends := 0
	count := func(d interval.Dimensions, oneEnded bool) {
		d = d.Among(plan.Dimensions)
		switch values := slices.Concat(d.Equal, d.Ordered); {
		case len(values) == 0 || slices.ContainsFunc(values, isAxis):
		case oneEnded:
			ends++
		default:
			ends += 2
		}
	}
	for _, c := range conditions {
		q, compares := inequalityOf(c)
		count(interval.DimensionsOf(c), compares && q.lesser.OneSided() && q.greater.OneSided())
	}
	if rank := plan.Wanted.Rank; rank != nil && p.Ranks == nil {
		count(interval.DimensionsOf(g.Bool(true), rank.Best), rank.Best.OneSided())
	}
	return ends > 1
}

// ballOf takes a distance in integers for a sum of squares too, which axesOf will check.
func ballOf(g *lane.Graph, rank *tester.Rank) *lower.Ball {
	switch {
	case rank == nil || rank.Descending:
		return nil
	case rank.Best.Type == lane.I64:
		return &lower.Ball{Squared: rank.Best, Relative: Rounding.Relative, Absolute: g.Float(0), Floor: g.Float(-1)}
	}
	return rank.Ball
}

// axesOf returns nil unless a number is the sum of two or three squared differences.
func axesOf(g *lane.Graph, sum *lane.Node) (axes []Pair) {
	var add func(n *lane.Node, depth int) bool
	add = func(n *lane.Node, depth int) bool {
		switch {
		case n.Wraps || n.OneSided():
			return false
		case n.Op == lane.ToFloat:
			return add(n.Args[0], depth)
		case n.Op == lane.Add && depth < 2:
			return add(n.Args[0], depth+1) && add(n.Args[1], depth+1)
		case n.Op != lane.Square:
			return false
		}
		for n = n.Args[0]; n.Op == lane.ToFloat || n.Op == lane.Abs && !n.Wraps; {
			n = n.Args[0]
		}
		if n.Op != lane.Sub || n.Wraps {
			return false
		}
		p, ok := across(n.Args[0], n.Args[1])
		axes = append(axes, Pair{asFloat(g, p.Build), asFloat(g, p.Probe)})
		return ok && isCoordinate(p.Build) && isCoordinate(p.Probe)
	}
	if !add(sum, 0) || len(axes) < 2 || len(axes) > 3 {
		return nil
	}
	return axes
}

// isCoordinate reports whether a float of moderate size holds each of a number's values exactly.
func isCoordinate(n *lane.Node) bool {
	if n.Type == lane.I64 {
		return n.Range.Within(-1<<53, 1<<53)
	}
	return n.Range.Finite() && max(n.Range.Max, -n.Range.Min) < kdtree.Largest
}

func asFloat(g *lane.Graph, n *lane.Node) *lane.Node {
	if n.Type == lane.I64 {
		return g.Op(lane.ToFloat, n)
	}
	return n
}
