package shape

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/exec/tileorder"
)

// addEqual reports whether a condition is an equality of the two sides.
func (s *Shape) addEqual(g *lane.Graph, c *lane.Node) bool {
	p, ok := equality(g, c)
	if ok {
		s.addKey(p)
	}
	return ok || c.Op == lane.Or && s.addNotDistinct(g, c.Args[0], c.Args[1])
}

func (s *Shape) addKey(p Pair) {
	if p.Build.Type == lane.F64 {
		s.Floats = append(s.Floats, p)
	} else {
		s.Equal = append(s.Equal, p)
	}
}

// equality finds one in which NaN equals NaN. It makes integers of truth values.
func equality(g *lane.Graph, c *lane.Node) (_ Pair, ok bool) {
	switch {
	case c.Op == lane.Eq:
		return acrossIf(!c.Args[0].Range.NaN || !c.Args[1].Range.NaN, c)
	case c.Op == lane.Or && c.Args[0].Op == lane.Eq && c.Args[0].Args[0].Type == lane.F64:
		same := c.Args[0]
		return acrossIf(c.Args[1] == g.All(g.IsNaN(same.Args[0]), g.IsNaN(same.Args[1])), same)
	case c.Op == lane.Not && c.Args[0].Op == lane.Xor:
		p, ok := acrossIf(true, c.Args[0])
		return p.asIntegers(g), ok
	}
	return Pair{}, false
}

func acrossIf(holds bool, n *lane.Node) (_ Pair, ok bool) {
	p, ok := across(n.Args[0], n.Args[1])
	return p, ok && holds
}

func (masks Pair) asIntegers(g *lane.Graph) Pair {
	return masks.choose(g, g.Int(1), Pair{g.Int(0), g.Int(0)})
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
		// Range.Lo is 0 in a float.
		s.addKey(null.choose(g, g.Const(values.Build.Type, values.Build.Range.Lo), values))
		s.addKey(null.asIntegers(g))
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
func (s *Shape) encode(g *lane.Graph, able Pair, buildRows int) {
	combinations := s.combinations()
	packs := combinations > 0
	// An array of so many takes less than a hash table would, if no key repeats.
	if packs && len(s.Floats) == 0 && combinations <= 3*uint64(min(buildRows, math.MaxInt32/4))+1 {
		s.Dense = int(combinations) + 1
	}
	s.Exact = s.Exact && packs && !s.floatsCollide()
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
		case len(s.Equal) == 0 || s.Dense > 0:
			code = g.Op(lane.Add, code, g.Int(1))
		case packs:
			code = mix(g, g.Op(lane.Add, code, g.Int(1)))
		default:
			code = g.Op(lane.Or, code, g.Int(1))
		}
		return g.Select(able, code, g.Int(0))
	}
	s.Code = Pair{codeOf(able.Build, func(p Pair) *lane.Node { return p.Build }), codeOf(able.Probe, func(p Pair) *lane.Node { return p.Probe })}
}

// combinations counts those of the build side's keys. It returns 0 for 2^64 or more.
func (s *Shape) combinations() uint64 {
	combinations := uint64(1)
	for _, p := range s.Equal {
		var over uint64
		if over, combinations = bits.Mul64(combinations, p.Build.Range.Span()+1); over != 0 {
			return 0
		}
	}
	return combinations
}

// floatsCollide reports whether there is more than a lone float, which has a code to itself.
func (s *Shape) floatsCollide() bool { return len(s.Floats) > 0 && len(s.Floats)+len(s.Equal) > 1 }

// AddFloats mixes the values of one of Floats into the codes of some rows. Lanes cannot read a float's bits.
func (s *Shape) AddFloats(codes []uint64, floats []float64) {
	var least uint64
	if s.floatsCollide() {
		least = 1
	}
	for i, code := range codes {
		if code == 0 {
			continue
		}
		// A lone float meets the code 1, and is never ordered as the least integer, so that this is not 0.
		code = code - 1 + uint64(tileorder.Ordered(floats[i])) ^ 1<<63
		for _, multiplier := range multipliers {
			code = (code ^ code>>32) * uint64(multiplier)
		}
		codes[i] = code | least
	}
}
