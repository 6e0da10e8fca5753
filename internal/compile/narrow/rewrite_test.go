package narrow_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/narrow"
)

func TestEveryDivisionIn8Bits(t *testing.T) {
	for _, dividends := range [][]int64{between(-128, 127), between(0, 127)} {
		for d := int64(-128); d <= 127; d++ {
			for _, op := range []lane.Op{lane.Quo, lane.Rem} {
				if d == 0 {
					continue
				}
				// The same operation on the build side alone stays 64 bits wide, so a wrong result is unequal to it.
				p := newPairs(dividends, []int64{0})
				narrowed := p.Op(op, p.Raw(lane.Add, lane.I64, p.build, p.probe), p.Int(d))
				widest := p.check(t, p.Equal(narrowed, p.Raw(op, lane.I64, p.build, p.Int(d))))
				if dividends[0] == 0 && d > 1 && widest > lane.I8 && !narrowed.OneSided() {
					t.Errorf("%v by %d takes %v lanes", op, d, widest)
				}
			}
		}
	}
}

type generator struct {
	*rand.Rand
	*pairs
}

// constant is small, or near a power of two.
func (g generator) constant() int64 {
	if g.IntN(2) == 0 {
		return g.Int64N(40) - 12
	}
	return int64(1-2*g.IntN(2))<<g.IntN(1<<(3+g.IntN(4))) + g.Int64N(5) - 2
}

func (g generator) values() []int64 {
	a, b := g.constant(), g.constant()
	if g.IntN(3) == 0 {
		b = a + g.Int64N(300)
	}
	lo, span := min(a, b), uint64(max(a, b))-uint64(min(a, b))
	values := []int64{a, b}
	for range 8 {
		values = append(values, lo+int64(g.Uint64N(max(span, 1))))
	}
	return values
}

func (g generator) number(depth int) *lane.Node {
	if depth == 0 {
		return []*lane.Node{g.build, g.probe, g.build, g.probe, g.pairs.Int(g.constant())}[g.IntN(5)]
	}
	ops := []lane.Op{
		lane.Add, lane.Sub, lane.Mul, lane.Min, lane.Max, lane.And, lane.Or, lane.Xor, lane.Neg, lane.Abs, lane.Square,
		lane.Popcount, lane.Shl, lane.Shr, lane.Quo, lane.Rem, lane.Rem, lane.Select,
	}
	op, a, b := ops[g.IntN(len(ops))], g.number(depth-1), g.number(g.IntN(depth))
	switch op {
	case lane.Neg, lane.Abs, lane.Square, lane.Popcount:
		return g.Op(op, a)
	case lane.Select:
		return g.Select(g.predicate(depth-1), a, b)
	case lane.Shl, lane.Shr:
		b = g.Op(lane.And, b, g.pairs.Int(1<<g.IntN(7)-1))
	case lane.Quo, lane.Rem:
		if g.IntN(4) > 0 {
			b = g.pairs.Int(g.constant())
		}
		b = g.Select(g.Equal(b, g.pairs.Int(0)), g.pairs.Int(1), b)
	}
	return g.Op(op, a, b)
}

func (g generator) predicate(depth int) *lane.Node {
	if depth > 0 && g.IntN(4) == 0 {
		combine := []func(...*lane.Node) *lane.Node{g.All, g.Any}[g.IntN(2)]
		return g.Not(combine(g.predicate(depth-1), g.predicate(depth-1), g.predicate(0)))
	}
	compare := []func(a, b *lane.Node) *lane.Node{g.Less, g.AtMost, g.Equal}[g.IntN(3)]
	return compare(g.number(depth), g.number(g.IntN(depth+1)))
}

func TestRandomPredicatesKeepTheirValue(t *testing.T) {
	widths := map[lane.Type]int{}
	for seed := range uint64(10_000) {
		g := generator{Rand: rand.New(rand.NewPCG(seed, 2))}
		g.pairs = newPairs(g.values(), g.values())
		widths[g.check(t, g.predicate(1+g.IntN(3)))]++
	}
	for _, width := range lane.Ints {
		if widths[width] < 100 {
			t.Errorf("only %d predicates ran in %v lanes", widths[width], width)
		}
	}
}

func TestWideDivisionsAtTheEdgesOfEachWidth(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(3, 3))}
	for range 3000 {
		d, most := g.constant(), int64(math.MaxInt64)>>g.IntN(56)
		if d == 0 {
			continue
		}
		multiple := most / d * d
		dividends := []int64{0, 1, most, multiple, max(multiple-1, 0), g.Int64N(most)}
		if g.IntN(2) == 0 {
			dividends = append(dividends, -most-1, -multiple, 1-multiple)
		}
		p := newPairs(dividends, []int64{0})
		x := p.Raw(lane.Add, lane.I64, p.build, p.probe)
		for _, op := range []lane.Op{lane.Quo, lane.Rem} {
			for _, v := range dividends {
				result := map[lane.Op]int64{lane.Quo: v / d, lane.Rem: v % d}[op]
				p.check(t, p.Equal(p.Op(op, x, p.Int(d)), p.Int(result)))
				p.check(t, p.Less(p.Op(op, x, p.Int(d)), p.Int(result)))
			}
		}
	}
}

func TestTwoTestsThatNarrowToOne(t *testing.T) {
	p := newPairs(between(0, 9), between(0, 9))
	indivisible := func(d int64) *lane.Node {
		return p.Not(p.Equal(p.Op(lane.Rem, p.Op(lane.Add, p.build, p.probe), p.Int(d)), p.Int(0)))
	}
	p.check(t, p.Not(p.All(indivisible(3), indivisible(-3))))
}

func TestACongruenceTakesOnlyTheDivisorsBits(t *testing.T) {
	const far = 1 << 50
	for d, want := range map[int64]lane.Type{7: lane.I8, -60: lane.I8, 1000: lane.I16, 86_400: lane.I32} {
		for _, least := range []int64{-far, 3 * far} {
			p := newPairs(append(between(least, least+130), least+far), append(between(-65, 65), -far, far, least/d*d%far))
			for _, sum := range []*lane.Node{
				p.Op(lane.Add, p.build, p.probe), p.Op(lane.Sub, p.build, p.probe), p.Op(lane.Sub, p.Op(lane.Add, p.build, p.probe), p.Int(5)),
				p.Op(lane.Sub, p.Op(lane.Sub, p.Int(5*far), p.probe), p.build),
			} {
				for _, remainder := range []int64{0, 3, -3} {
					widest := p.check(t, p.Equal(p.Op(lane.Rem, sum, p.Int(d)), p.Int(remainder)))
					if remainder == 0 && widest != want {
						t.Errorf("divisibility by %d takes %v lanes", d, widest)
					}
				}
			}
		}
	}
}

func TestCountsOfBitsCompareInBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for _, mask := range []int64{-1, math.MaxInt64, 1<<20 - 1} {
		words := []int64{0, mask}
		for range 10 {
			words = append(words, int64(random.Uint64())&mask)
		}
		p := newPairs(words, words)
		count := func(op lane.Op, a, b *lane.Node) *lane.Node { return p.Op(lane.Popcount, p.Op(op, a, b)) }
		one := count(lane.Xor, p.probe, p.build)
		three := p.Op(lane.Add, p.Op(lane.Add, one, count(lane.Or, p.build, p.probe)), one)
		for _, sum := range []*lane.Node{one, count(lane.And, p.build, p.probe), three} {
			for _, limit := range []*lane.Node{p.Int(1), p.Int(sum.Range.Hi / 2), p.Int(sum.Range.Hi - 1), p.Op(lane.Popcount, p.probe)} {
				for _, test := range []*lane.Node{p.Less(sum, limit), p.Less(limit, sum), p.Equal(sum, limit)} {
					p.check(t, test)
					program := cover.OverPairs(catalog, narrow.Bytewise(&p.Graph, test))
					if slices.ContainsFunc(program.Vectors, func(v *lane.Node) bool { return v.Type != lane.I8 }) {
						t.Errorf("words of %x run as %v", mask, program.Kernels())
					}
				}
			}
		}
	}
}
