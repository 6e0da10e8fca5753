package lane

import "math"

// IsNaN is true where a float is NaN.
func (g *Graph) IsNaN(x *Node) *Node {
	if !x.Range.NaN || x.Op == Const {
		return g.Bool(x.Range.NaN)
	}
	return g.Not(g.Raw(Eq, Mask, x, x))
}

// Less is a < b. It is false if either is NaN.
func (g *Graph) Less(a, b *Node) *Node {
	switch {
	case a.Type == Mask:
		return g.All(g.Not(a), b)
	case a.Type == F64 && (a.Op == Const && b.Op == Const || a.isNaN() || b.isNaN()):
		return g.Bool(a.Op == b.Op && a.Float64() < b.Float64())
	case a.Type == F64:
		return g.Raw(Lt, Mask, a, b)
	case a.Range.Hi < b.Range.Lo || a.Range.Lo >= b.Range.Hi || a == b:
		return g.Bool(a.Range.Hi < b.Range.Lo)
	case separableDistance(a) && b.OneSided():
		return g.All(g.Less(a.Args[0], b), g.Less(g.Op(Neg, a.Args[0]), b))
	case separableDistance(b) && a.OneSided():
		return g.Any(g.Less(a, b.Args[0]), g.Less(a, g.Op(Neg, b.Args[0])))
	}
	a, b = g.separate(a, b)
	return g.Raw(Lt, Mask, a, b)
}

// AtMost is a <= b. It is false if either is NaN. Where it can it becomes a Less, which more kernels have.
func (g *Graph) AtMost(a, b *Node) *Node {
	if a.Type == F64 {
		switch {
		case a.Op == Const && b.Op == Const || a.isNaN() || b.isNaN():
			return g.Bool(a.Op == b.Op && a.Float64() <= b.Float64())
		case b.Op == Const && b.Range.Finite():
			return g.Less(a, g.Float(math.Nextafter(b.Float64(), math.Inf(1))))
		case a.Op == Const && a.Range.Finite():
			return g.Less(g.Float(math.Nextafter(a.Float64(), math.Inf(-1))), b)
		}
		return g.Raw(Le, Mask, a, b)
	}
	if a.Type == I64 {
		switch {
		case b.Sides&Build == 0 && b.Range.Hi < math.MaxInt64:
			return g.Less(a, g.Op(Add, b, g.Int(1)))
		case a.Sides&Build == 0 && a.Range.Lo > math.MinInt64:
			return g.Less(g.Op(Add, a, g.Int(-1)), b)
		}
	}
	return g.Not(g.Less(b, a))
}

// Equal is a == b. It is false if either is NaN.
func (g *Graph) Equal(a, b *Node) *Node {
	switch {
	case a.Type == Mask:
		return g.Not(g.Differ(a, b))
	case a.Type == F64:
	case a == b || a.Range.Hi < b.Range.Lo || a.Range.Lo > b.Range.Hi:
		return g.Bool(a == b)
	case a.Range.Span() == 0 && b.Range.Span() == 0:
		return g.Bool(true)
	default:
		a, b = g.separate(a, b)
	}
	return g.Raw(Eq, Mask, a, b)
}

// Term is one side's part of a sum.
type Term struct {
	*Node
	Negated bool
}

// maxTerms keeps a sum whose parts are shared from being spelled out at great length.
const maxTerms = 32

// Terms spells an integer as a sum of one-sided values, if it is one.
func Terms(n *Node) (terms []Term, ok bool) {
	var collect func(n *Node, negated bool) bool
	collect = func(n *Node, negated bool) bool {
		switch {
		case n.OneSided():
			terms = append(terms, Term{n, negated})
			return len(terms) <= maxTerms
		case n.Wraps:
			return false
		case n.Op == Neg:
			return collect(n.Args[0], !negated)
		case n.Op == Add || n.Op == Sub:
			return collect(n.Args[0], negated) && collect(n.Args[1], negated != (n.Op == Sub))
		}
		return false
	}
	ok = collect(n, false)
	return terms, ok
}

func separableDistance(n *Node) bool {
	if n.Op != Abs || n.OneSided() || n.Wraps {
		return false
	}
	_, separable := Terms(n.Args[0])
	return separable
}

// separate moves the terms of two compared sums so that one has the build side's, and the other the rest.
// All arithmetic is then done once a row.
func (g *Graph) separate(a, b *Node) (*Node, *Node) {
	left, leftOK := Terms(a)
	right, rightOK := Terms(b)
	if a.OneSided() && b.OneSided() || !leftOK || !rightOK {
		return a, b
	}
	for _, term := range right {
		left = append(left, Term{term.Node, !term.Negated})
	}
	// The comparison is now of the sum of left with zero.
	var build, rest []Term
	for _, term := range left {
		if term.Sides == Build {
			build = append(build, term)
		} else {
			rest = append(rest, term)
		}
	}
	buildLeft := !build[0].Negated
	buildSum, restSum := g.sum(build, !buildLeft), g.sum(rest, buildLeft)
	switch {
	case buildSum == nil || restSum == nil:
		return a, b
	case buildLeft:
		return buildSum, restSum
	}
	return restSum, buildSum
}

// sum adds terms up, or returns nil if that may overflow.
func (g *Graph) sum(terms []Term, negated bool) *Node {
	total := g.Int(0)
	for _, term := range terms {
		switch {
		case term.Negated == negated:
			total = g.Op(Add, total, term.Node)
		case total.Is(0):
			total = g.Op(Neg, term.Node)
		default:
			total = g.Op(Sub, total, term.Node)
		}
		if total.Wraps && total != term.Node {
			return nil
		}
	}
	return total
}
