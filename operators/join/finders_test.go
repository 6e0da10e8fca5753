package join_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

// events has repeated times, which rise or not, and NULLs among its keys.
func (r *rig) events(random *rand.Rand, id string, rows int, rising bool) operators.Source {
	var k, s, t, x, y []any
	for row := range rows {
		key, time := random.IntN(40), random.IntN(3*rows)
		if rising {
			time = row / 2 * 6
		}
		k, s = append(k, anyOf[any](random, key, key, key, nil)), append(s, fmt.Sprintf("%d is a text of many bytes", random.IntN(rows)))
		t, x, y = append(t, time), append(x, 60*random.Float64()), append(y, 60*random.Float64())
	}
	return r.source(1000, col("k", int64s, k...), col("s", texts, s...), col("t", int64s, t...), col("x", float64s, x...), col("y", float64s, y...), counting(id, rows))
}

func TestEachShapeGetsItsFinder(t *testing.T) {
	const rows, distance = 3000, "sqrt(pow(l.x - r.x, 2) + pow(l.y - r.y, 2))"
	r, random := newRig(t, weft.WithThreads(2)), rand.New(rand.NewPCG(7, 7))
	for i, c := range []struct {
		join.Options
		finder string
		// tested is the most pairs for a probe row.
		tested int64
	}{
		{join.Options{On: "l.s = r.s"}, "hash table on order(r.s)", 0},
		{join.Options{On: "floor(l.x * 99) = floor(r.x * 99)", Type: join.Full}, "hash table", 0},
		{join.Options{On: "l.k IS NOT DISTINCT FROM r.k AND l.t = r.t AND l.x < r.x"}, "hash table", 1},
		{join.Options{On: "l.k = r.k + 20", Type: join.LeftMark, NullAware: true}, "the pairs that are NULL", 64},
		{join.Options{On: "r.t BETWEEN l.t - 500 AND l.t", Per: join.PerLeft, Select: "i, count(r.k), sum(r.k), max(r.x), min(r.s)"}, "merge on r.t", 0},
		{join.Options{On: "l.t < r.t + r.k AND r.t < l.t + l.k", Type: join.Right}, "merge on", 30},
		{join.Options{On: "abs(l.x - r.x) <= 0.02"}, "merge on r.x", 4},
		{join.Options{On: "r.t <= l.t", Nearest: "l.t - r.t", Type: join.Left}, "as-of merge, backward", 0},
		{join.Options{On: "l.k = r.k AND r.t < l.t AND l.t - r.t < 900", Nearest: "r.t DESC", Ties: join.TiesLast, Type: join.Full}, "as-of merge, backward", 0},
		{join.Options{On: "r.t > l.t", Nearest: "r.t - l.t", Ties: join.TiesLast}, "as-of merge, forward", 0},
		{join.Options{On: "r.x >= l.x AND r.x - l.x < 0.1", Nearest: "r.x - l.x", K: 2}, "as-of merge, forward", 8},
		{join.Options{On: "l.k = r.k", Nearest: "abs(l.t - r.t)", K: 3, Ties: join.TiesAll}, "as-of merge, nearest either way", 0},
		{join.Options{On: "(l.t + r.t) % 4 = 0", Nearest: "abs(l.x - r.x), r.y"}, "as-of merge, nearest either way", 40},
		{join.Options{On: distance + " < 1"}, "k-d tree", 4},
		{join.Options{On: distance + " < 9", Type: join.LeftSemi, Select: "i"}, "k-d tree", 160},
		{join.Options{On: "true", Nearest: distance, K: 5, Select: "i, j, match_rank()"}, "k-d tree", 0},
		{join.Options{On: "l.k = r.k AND l.i <> r.j", Nearest: distance, Type: join.Right}, "k-d tree", 5},
		{join.Options{On: "haversine_km(l.x, l.y, r.x, r.y) < 90", Nearest: "haversine_km(l.x, l.y, r.x, r.y)"}, "k-d tree", 5},
	} {
		left, right := r.events(random, "i", rows, i%3 < 2), r.events(random, "j", rows, i%3 == 1)
		c.Build, c.Strategy = join.BuildRight, join.Indexed
		text, err := r.join(left, right, c.Options).Explain(t.Context(), r.env)
		if err != nil || !strings.Contains(text, c.finder) {
			t.Errorf("%s, nearest by %q, has no %s: %v\n%s", c.On, c.Nearest, c.finder, err, text)
		}
		if c.Select == "" && c.Type != join.LeftMark {
			c.Select = "i, j"
		}
		j := r.join(left, right, c.Options)
		got, err := r.collect(t.Context(), j)
		r.must(err)
		if tested := j.Stats().PairsTested; tested > c.tested*rows || len(got) < rows/200 {
			t.Errorf("%s, nearest by %q, tests %d pairs for %d rows", c.On, c.Nearest, tested, len(got))
		}
		c.Strategy = join.NestedLoop
		want, err := r.collect(t.Context(), r.join(left, right, c.Options))
		r.must(err)
		r.sameRows(c.On, got, want)
	}
}

// oddRows has ordinary numbers, and in one row of so many, numbers at the ends of their types.
func (r *rig) oddRows(random *rand.Rand, id string, rows, oneIn int) operators.Source {
	var n, f, x, y []any
	draw := func(ordinary any, odd ...any) any {
		if random.IntN(oneIn) > 0 {
			return ordinary
		}
		return anyOf(random, odd...)
	}
	for range rows {
		n = append(n, draw(random.IntN(rows), nil, math.MinInt64, math.MinInt64+1, math.MaxInt64-1, math.MaxInt64))
		f = append(f, draw(float64(random.IntN(90))/8, nil, math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 5e-324, -math.MaxFloat64))
		x, y = append(x, draw(40*random.Float64(), nil, 0, 1e-170, 1e17)), append(y, draw(float64(random.IntN(40)), 0, 5e-324))
	}
	return r.source(rows/3, col("n", int64s, n...), col("f", float64s, f...), col("x", float64s, x...), col("y", float64s, y...), counting(id, rows))
}

func TestFindersAgreeWithALoopOnOddNumbers(t *testing.T) {
	const squares = "pow(l.x - r.x, 2) + pow(l.y - r.y, 2)"
	r, random := newRig(t), rand.New(rand.NewPCG(8, 8))
	left := r.oddRows(random, "i", 150, 4)
	for _, right := range []operators.Source{r.oddRows(random, "j", 384, 4), r.oddRows(random, "j", 320, 1<<30)} {
		for _, c := range []join.Options{
			{On: "l.f = r.f"},
			{On: "l.n IS NOT DISTINCT FROM r.n"},
			{On: "l.f IS NOT DISTINCT FROM r.f AND l.n <= r.n"},
			{On: "l.y = r.y AND r.f > l.f"},
			{On: "abs(l.x - r.x) <= l.f AND l.y = r.y"},
			{On: squares + " < l.f"},
			{On: "sqrt(" + squares + ") <= l.f", Nearest: squares, K: 2},
			{On: "haversine_km(l.y, l.y * 2, r.y, r.y * 3) < l.f * 50"},
			{On: "true", Nearest: "sqrt(" + squares + ")", Ties: join.TiesLast},
			{On: "true", Nearest: "least(sqrt(" + squares + "), 0.5)"},
			{On: "(l.i + r.j) % 9 = 0", Nearest: squares, K: 3},
			{On: "r.n <= l.n", Nearest: "r.n DESC"},
			{On: "r.n > l.n", Nearest: "r.n", K: 2, Ties: join.TiesLast},
			{On: "r.n < l.n AND r.n > 0", Nearest: "l.n - r.n", Ties: join.TiesAll},
			{On: "r.f >= l.f", Nearest: "r.f", Ties: join.TiesLast},
			{On: "r.x <= l.x", Nearest: "l.x - r.x"},
			{On: "true", Nearest: "pow(l.x - r.x, 2)", K: 2},
			{On: "l.y = r.y OR l.f = r.f", Nearest: "abs(l.x - r.x)", K: 2},
		} {
			c.Build, c.Strategy = join.BuildRight, join.NestedLoop
			want, _, err := r.digest(left, right, c)
			r.must(err)
			c.Strategy = join.Indexed
			if got, _, err := r.digest(left, right, c); got != want || err != nil {
				t.Errorf("%s, nearest by %q: got %v, want %v: %v", c.On, c.Nearest, got, want, err)
			}
		}
	}
}

func TestPointsDoNotHideANarrowWindowOnAnotherValue(t *testing.T) {
	const probes, builds, distance = 300, 60_000, "sqrt(pow(l.x - r.x, 2) + pow(l.y - r.y, 2))"
	r, random := newRig(t), rand.New(rand.NewPCG(9, 9))
	left, right := r.events(random, "i", probes, false), r.events(random, "j", builds, false)
	for _, c := range []join.Options{
		{On: distance + " < 30 AND abs(l.t * 200 - r.t) < 20"},
		{On: "r.t BETWEEN l.t * 200 AND l.t * 200 + 20", Nearest: distance},
		{On: distance + " < 30", Nearest: "abs(l.t * 200 - r.t)"},
		{On: distance + " < 30 AND r.t <= l.t * 200", Nearest: "r.t DESC"},
	} {
		c.Build, c.Strategy = join.BuildRight, join.Indexed
		_, stats, err := r.digest(left, right, c)
		if r.must(err); stats.PairsTested > probes*builds/10 {
			t.Errorf("%s, nearest by %q, tests %d pairs a row", c.On, c.Nearest, stats.PairsTested/probes)
		}
	}
}
