package shape

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft/internal/compile/lane"
)

// addEqual reports whether a condition is an equality of integers or of truth values.
func (s *Shape) addEqual(g *lane.Graph, c *lane.Node) bool {
	if c.Op == lane.Or {
		return s.addNotDistinct(g, c.Args[0], c.Args[1])
	}
	p, ok := equality(g, c)
	if ok {
		s.Equal = append(s.Equal, p)
	}
	return ok
}

func equality(g *lane.Graph, c *lane.Node) (_ Pair, ok bool) {
	switch {
	case c.Op == lane.Eq && c.Args[0].Type == lane.I64:
		return across(c.Args[0], c.Args[1])
	case c.Op == lane.Not && c.Args[0].Op == lane.Xor:
		p, ok := across(c.Args[0].Args[0], c.Args[0].Args[1])
		return p.choose(g, g.Int(1), Pair{g.Int(0), g.Int(0)}), ok
	}
	return Pair{}, false
}

// choose gives one value where each side's mask is set, and that side's other value elsewhere.
func (masks Pair) choose(g *lane.Graph, value *lane.Node, others Pair) Pair {
	return Pair{g.Select(masks.Build, value, others.Build), g.Select(masks.Probe, value, others.Probe)}
}

// addNotDistinct takes an equality of values that are not NULL, or else two NULLs, for two equalities.
func (s *Shape) addNotDistinct(g *lane.Graph, neither, both *lane.Node) bool {
	if both.Op != lane.And {
		return false
	}
	null, ok := across(both.Args[0], both.Args[1])
	parts := conjuncts(g, neither)
	rest := slices.DeleteFunc(slices.Clone(parts), func(c *lane.Node) bool { return c == g.Not(null.Build) || c == g.Not(null.Probe) })
	if !ok || len(parts) != 3 || len(rest) != 1 {
		return false
	}
	values, ok := equality(g, rest[0])
	if ok {
		s.Equal = append(s.Equal, null.choose(g, g.Int(values.Build.Range.Lo), values), null.choose(g, g.Int(1), Pair{g.Int(0), g.Int(0)}))
	}
	return ok
}

// The multipliers are drawn anew in each process, so that no data can be made to crowd a table.
var multipliers = [2]int64{rand.Int64() | 1<<62 | 1, rand.Int64() | 1<<61 | 1}

// mix turns different integers into different ones whose high bits look random, and 0 into 0.
func mix(g *lane.Graph, x *lane.Node) *lane.Node {
	for _, multiplier := range multipliers {
		x = g.Op(lane.Mul, g.Op(lane.Xor, x, g.Op(lane.Shr, x, g.Int(32))), g.Int(multiplier))
	}
	return x
}

// encode makes the code of the rows that are able to match. Where it can, it packs the keys into one integer,
// so that equal codes need no test.
func (s *Shape) encode(g *lane.Graph, able Pair) {
	packs := s.packs()
	s.Exact = s.Exact && packs
	codeOf := func(able *lane.Node, side func(Pair) *lane.Node) *lane.Node {
		code := g.Int(0)
		for _, p := range s.Equal {
			value, r := side(p), p.Build.Range
			if !packs {
				code = mix(g, g.Op(lane.Add, code, value))
				continue
			}
			able = g.All(able, g.Not(g.Less(value, g.Int(r.Lo))), g.Not(g.Less(g.Int(r.Hi), value)))
			code = g.Op(lane.Add, g.Op(lane.Mul, code, g.Int(int64(r.Span()+1))), g.Op(lane.Sub, value, g.Int(r.Lo)))
		}
		switch {
		case len(s.Equal) == 0:
			code = g.Int(1)
		case packs:
			code = mix(g, g.Op(lane.Add, code, g.Int(1)))
		default:
			code = g.Op(lane.Or, code, g.Int(1))
		}
		return g.Select(able, code, g.Int(0))
	}
	s.Code = Pair{codeOf(able.Build, func(p Pair) *lane.Node { return p.Build }), codeOf(able.Probe, func(p Pair) *lane.Node { return p.Probe })}
}

// packs reports whether there are fewer than 2^64 combinations of the build side's keys.
func (s *Shape) packs() bool {
	combinations := uint64(1)
	for _, p := range s.Equal {
		var over uint64
		if over, combinations = bits.Mul64(combinations, p.Build.Range.Span()+1); over != 0 || combinations == 0 {
			return false
		}
	}
	return true
}
