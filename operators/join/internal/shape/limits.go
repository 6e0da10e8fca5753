package shape

import "github.com/weft/weft/internal/compile/lane"

// inequality says that lesser is below greater, or if it is closed, not above.
type inequality struct {
	lesser, greater *lane.Node
	closed          bool
}

// inequalityOf reads a condition as one in which NaN is the greatest float.
func inequalityOf(c *lane.Node) (_ inequality, ok bool) {
	compares := func(n *lane.Node) bool { return n.Op == lane.Lt || n.Op == lane.Le }
	switch {
	case compares(c):
		return inequality{c.Args[0], c.Args[1], c.Op == lane.Le}, !c.Args[1].Range.NaN
	case c.Op == lane.Not && compares(c.Args[0]):
		c = c.Args[0]
		return inequality{c.Args[1], c.Args[0], c.Op == lane.Lt}, !c.Args[1].Range.NaN
	}
	return inequality{}, false
}

// addLimits adds those that follow from a condition, and reports whether they say all that it does.
func (s *Shape) addLimits(g *lane.Graph, c *lane.Node) (exact bool) {
	q, ok := inequalityOf(c)
	if !ok {
		return false
	}
	if p, direct := across(q.lesser, q.greater); direct {
		s.Limits = append(s.Limits, Limit{Pair: p, Upper: p.Build == q.lesser, Closed: q.closed})
		return true
	}
	if q.lesser.Op == lane.Abs {
		s.addDifference(g, q.lesser.Args[0], g.Op(lane.Neg, q.greater), false)
		q.lesser = q.lesser.Args[0]
	}
	s.addDifference(g, q.lesser, q.greater, true)
	s.addDifference(g, q.greater, q.lesser, false)
	return false
}

// addDifference takes a bound on a difference of floats. That is rounded, so the limit is a little wider.
func (s *Shape) addDifference(g *lane.Graph, difference, bound *lane.Node, upper bool) {
	if difference.Op != lane.Sub || difference.Type != lane.F64 || !difference.Range.Finite() || bound.Sides&lane.Build != 0 {
		return
	}
	p, ok := across(difference.Args[0], difference.Args[1])
	if !ok {
		return
	}
	if p.Build != difference.Args[0] {
		bound, upper = g.Op(lane.Neg, bound), !upper
	}
	rounding := -0x1p-50
	if upper {
		rounding = -rounding
	}
	size := g.Op(lane.Add, g.Op(lane.Abs, p.Probe), g.Op(lane.Abs, bound))
	p.Probe = g.Op(lane.Add, g.Op(lane.Add, p.Probe, bound), g.Op(lane.Mul, size, g.Float(rounding)))
	if p.Probe.Range.Finite() {
		s.Limits = append(s.Limits, Limit{Pair: p, Upper: upper, Closed: true})
	}
}
