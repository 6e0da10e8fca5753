// Package shape finds in a plan what a specialist would join on: equal keys, limits on an ordered key, and points.
// It reads lanes, where the spellings of a predicate have become alike.
package shape

import (
	"slices"

	"github.com/weft/weft/internal/compile/interval"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/operators/join/internal/tester"
)

// Pair is a value of each side. Probe may be a constant.
type Pair struct{ Build, Probe *lane.Node }

// Builds lists the build side's values.
func Builds(pairs []Pair) (values []*lane.Node) {
	for _, p := range pairs {
		values = append(values, p.Build)
	}
	return values
}

// Limit bounds a build-side value. Floats compare as in tileorder.Ordered.
type Limit struct {
	Pair
	// Upper says that Build is below Probe, and otherwise it is above. Closed lets them be equal too.
	Upper, Closed bool
}

// Shape is some conditions that every pair meets which may match or fail.
type Shape struct {
	// Equal has the integers that must be equal, and Floats the floats.
	Equal, Floats []Pair
	// Code, once AddFloats has seen it, is equal where all of those are. It is 0 for a row that can match nothing.
	Code Pair
	// Dense, unless it is 0, is above every code. Otherwise codes look random.
	Dense  int
	Limits []Limit
	// Key, unless it is nil, is the value to sort by.
	Key *lane.Node
	// Course is set if the plan ranks by how far Key is from some value. Points stands in for both.
	Course *Course
	Points *Points
	// Rest is what bounds may say of the pairs that have one code.
	Rest interval.Dimensions
	// Exact says that every pair which has one code, and keeps to the limits, is a match.
	Exact bool
}

// Of returns nil if the plan is one for the tree of bounds alone. It adds nodes to the plan's graph.
func Of(build *state.Build, plan *tester.Plan) *Shape {
	g := build.Compiler.Graph
	if plan.Masks.Null != nil {
		// NULL pairs lie outside any group or limit.
		return nil
	}
	s := &Shape{Exact: plan.Masks.Maybe == nil}
	able := Pair{g.Bool(true), g.Bool(true)}
	var rest []*lane.Node
	for _, c := range conjuncts(g, plan.Candidates) {
		switch {
		case c.Sides == lane.Build:
			able.Build = g.All(able.Build, c)
		case c.OneSided():
			able.Probe = g.All(able.Probe, c)
		case !s.addEqual(g, c):
			rest = append(rest, c)
			s.Exact = s.addLimits(g, c) && s.Exact
		}
	}
	s.encode(g, able, build.Rows)
	s.Rest = interval.DimensionsOf(g.All(rest...), plan.Ranked()...).Among(plan.Dimensions)
	rank := plan.Wanted.Rank
	if rank != nil && !passesOver(g, rank) {
		rank = nil
	}
	if p := pointsOf(g, rest, rank); p != nil && !p.hasRival(g, plan, rest) {
		s.Points = p
		return s
	}
	if len(s.Rest.Masks)+len(s.Rest.Equal) == 0 {
		s.Course = courseOf(g, rank)
		s.Key = s.bestKey()
	}
	if s.Key == nil && !s.Hashes() {
		return nil
	}
	return s
}

// Hashes reports whether there are equal keys.
func (s *Shape) Hashes() bool { return len(s.Equal)+len(s.Floats) > 0 }

// passesOver reports whether a pair may be left out merely for being too far.
func passesOver(g *lane.Graph, rank *tester.Rank) bool {
	return rank.MayFail.Never() && !slices.ContainsFunc(conjuncts(g, g.Not(rank.Null)), func(c *lane.Node) bool { return !c.OneSided() })
}

// conjuncts lists masks that are all set exactly where one is.
func conjuncts(g *lane.Graph, mask *lane.Node) (parts []*lane.Node) {
	seen := map[*lane.Node]bool{}
	var add func(*lane.Node)
	add = func(n *lane.Node) {
		if seen[n] {
			return
		}
		switch seen[n] = true; {
		case !n.OneSided() && n.Op == lane.And:
			add(n.Args[0])
			add(n.Args[1])
		case !n.OneSided() && n.Op == lane.Not && n.Args[0].Op == lane.Or:
			add(g.Not(n.Args[0].Args[0]))
			add(g.Not(n.Args[0].Args[1]))
		default:
			parts = append(parts, n)
		}
	}
	add(mask)
	return parts
}

// across sorts two values by side, if one is the build side's and the other has nothing of that.
func across(a, b *lane.Node) (_ Pair, ok bool) {
	if a.Sides != lane.Build {
		a, b = b, a
	}
	return Pair{a, b}, a.Sides == lane.Build && b.Sides&lane.Build == 0
}

// bestKey prefers the key that ranks, and then one that is limited both ways.
func (s *Shape) bestKey() *lane.Node {
	if s.Course != nil {
		return s.Course.Build
	}
	for _, a := range s.Limits {
		if slices.ContainsFunc(s.Limits, func(b Limit) bool { return a.Build == b.Build && a.Upper != b.Upper }) {
			return a.Build
		}
	}
	if len(s.Limits) == 0 {
		return nil
	}
	return s.Limits[0].Build
}

// SharesIndex reports whether two shapes, which may be nil, want the build rows in one order.
func SharesIndex(a, b *Shape) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Code.Build == b.Code.Build && a.Key == b.Key &&
		slices.Equal(Builds(a.Floats), Builds(b.Floats)) && slices.Equal(a.Points.BuildAxes(), b.Points.BuildAxes())
}
