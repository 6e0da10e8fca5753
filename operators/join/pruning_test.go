package join_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/operators/join"
)

const (
	squaredDistance = "(l.x - r.x) * (l.x - r.x) + (l.y - r.y) * (l.y - r.y)"
	haversine       = "12742 * asin(sqrt(pow(sin(radians(l.y * 60 - r.y * 60) / 2), 2) + " +
		"cos(radians(l.y * 60)) * cos(radians(r.y * 60)) * pow(sin(radians(l.x * 90 - r.x * 90) / 2), 2)))"
)

// family is a kind of join that must test at most so many pairs for each probe row, however many rows are held.
type family struct {
	name    string
	pairs   int64
	options join.Options
}

func prunedFamilies() []family {
	on := func(name string, pairs int64, on string) family { return family{name, pairs, join.Options{On: on}} }
	nearest := func(name string, pairs int64, on, distance string) family {
		return family{name, pairs, join.Options{On: on, Nearest: distance, Type: join.Left}}
	}
	families := []family{
		on("point in range", 200, "l.v BETWEEN r.v AND r.hi"),
		on("overlap", 200, "l.v <= r.hi AND r.v <= l.hi"),
		on("overlap with long intervals", 600, "l.v <= r.far AND r.v <= l.far"),
		on("band", 200, "l.v BETWEEN r.v - 10 AND r.v + 10"),
		on("band by abs", 200, "abs(l.v - r.v) <= 10"),
		on("band of floats with NaN", 400, "abs(l.odd - r.odd) <= 10"),
		on("two inequalities", 1500, "l.v < r.v AND l.w > r.w"),
		on("range within few keys", 200, "l.few = r.few AND l.v BETWEEN r.v AND r.hi"),
		on("range within many keys", 200, "l.many = r.many AND l.v BETWEEN r.v - 9000 AND r.v"),
		on("equal integers", 200, "l.v = r.v"),
		on("equal long text", 200, "l.url = r.url"),
		on("two equal columns", 200, "l.few = r.few AND l.many = r.many"),
		on("equal with NULLs", 200, "l.n = r.n"),
		on("not distinct", 200, "l.n IS NOT DISTINCT FROM r.n"),
		on("either range", 300, "l.v BETWEEN r.v AND r.hi OR l.w BETWEEN r.w AND r.w + 10"),
		on("either key", 300, "l.v = r.v OR l.url = r.url OR l.n = r.n"),
		on("either range within a key", 300, "l.few = r.few AND (abs(l.v - r.v) < 5 OR abs(l.w - r.w) < 5)"),
		on("boxes", 400, "abs(l.x - r.x) < 0.005 AND abs(l.y - r.y) < 0.005"),
		on("cubes", 600, "l.x BETWEEN r.x AND r.x + 0.02 AND l.y BETWEEN r.y AND r.y + 0.02 AND l.z BETWEEN r.z AND r.z + 0.02"),
		on("distance in a plane", 400, "sqrt("+squaredDistance+") < 0.005"),
		on("distance in space", 600, squaredDistance+" + pow(l.z - r.z, 2) < 0.0004"),
		on("haversine", 600, haversine+" < 30"),
		on("prefix", 200, "starts_with(l.url, r.prefix)"),
		on("equal wide decimals", 200, "l.wide = r.wide"),
		on("band of wide decimals", 200, "l.wide BETWEEN r.wide - 5 AND r.wide + 5"),
		on("gap of wide decimals", 200, "abs(l.wide - r.wide) < 5"),
		on("mixed time units", 200, "l.t_s BETWEEN r.t_ns - INTERVAL '10 seconds' AND r.t_ns"),
		on("gap of mixed time units", 200, "abs(l.t_s - r.t_ns) < INTERVAL '10 seconds'"),
		on("one inequality", 200, "l.v > r.v"),
		nearest("as-of", 200, "r.v <= l.v", "l.v - r.v"),
		nearest("as-of by key", 300, "l.few = r.few AND r.t_ns <= l.t_s", "l.t_s - r.t_ns"),
		nearest("nearest neighbour", 400, "true", squaredDistance),
		nearest("nearest on a sphere", 800, "true", haversine),
		nearest("nearest with NULLs", 200, "true", "abs(l.n - r.n)"),
		nearest("nearest with NaN", 250, "true", "abs(l.odd - r.odd)"),
		nearest("nearest with massive ties", 300, "true", "abs(l.few - r.few)"),
		nearest("nearest wide decimal", 250, "true", "abs(l.wide - r.wide)"),
		nearest("latest by key", 200, "l.few = r.few", "-r.v"),
		nearest("first match", 300, "l.few = r.few", "0"),
		{"single", 200, join.Options{On: "l.v = r.j", Single: true}},
	}
	for _, t := range allTypes[join.LeftSemi:] {
		families = append(families,
			family{t.String() + " on a range", 200, join.Options{Type: t, On: "l.v BETWEEN r.v AND r.hi"}},
			family{t.String() + " on inequalities", 200, join.Options{Type: t, On: "l.v > r.v AND l.w > r.w"}},
			family{t.String() + " null-aware", 200, join.Options{Type: t, On: "l.n = r.n", NullAware: true}})
	}
	return families
}

func TestEachFamilyIsPruned(t *testing.T) {
	const rows = 20_000
	table := recipe{rows: rows, rowsEach: 8192, span: 10 * rows, oddShare: 0.05}
	left := table.source("i")
	table.seed++
	right := table.source("j")
	for _, f := range prunedFamilies() {
		t.Run(f.name, func(t *testing.T) {
			r, options := newRig(t), f.options
			options.NoColumns = true
			var counts []int64
			for _, options.Build = range bothBuilds {
				got, stats, err := r.digest(left, right, options)
				r.must(err)
				t.Logf("build %v: %s, %d pairs a row", options.Build, stats.Strategy, stats.PairsTested/rows)
				if counts = append(counts, got.rows); stats.PairsTested > f.pairs*rows || got.rows != counts[0] {
					t.Errorf("build %v: want at most %d pairs a row and %d rows, got %+v", options.Build, f.pairs, counts[0], stats)
				}
			}
		})
	}
}

func TestAutoKeepsTheNestedLoopWhereBoundsDoNotPrune(t *testing.T) {
	r := newRig(t)
	table := recipe{rows: 5000, rowsEach: 5000, span: 1 << 20, plain: true}
	left := table.source("i")
	table.seed++
	right := table.source("j")
	for _, on := range []string{
		"(l.v + r.v) % 1000 = 0", "bit_count(xor(l.v, r.v)) < 3", "l.v & r.v = 0", "l.v <> r.v AND (l.w * r.w) % 97 = 1",
		"l.v = r.v OR (l.w + r.w) % 1000 = 0",
	} {
		for _, build := range bothBuilds {
			_, stats, err := r.digest(left, right, join.Options{On: on, Build: build, NoColumns: true})
			if r.must(err); stats.Strategy != "nested-loop" || stats.PrunedShare != 0 {
				t.Errorf("%s, build %v: %+v", on, build, stats)
			}
		}
	}
}

var (
	largeSeeds     = flag.Uint64("seeds", 20, "how many pairs of large random tables to join")
	firstLargeSeed = flag.Uint64("seed", 0, "the first seed of those")
)

func anyOf[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// The held side has two levels of tiles above its rows, and for every tenth seed three.
func TestIndexedEqualsNestedLoop(t *testing.T) {
	if testing.Short() {
		*largeSeeds = min(*largeSeeds, 4)
	}
	cheap := []string{
		"l.v BETWEEN r.v AND r.hi", "l.v <= r.far AND r.v <= l.far", "l.n = r.n", "l.n > r.n", "l.odd >= r.odd", "l.odd = r.odd",
		"l.n IS NOT DISTINCT FROM r.n", "l.few = r.few AND l.n < r.n", "l.v < r.v AND l.w > r.w", "NOT (l.n < r.n OR l.odd > r.w)",
		"abs(l.odd - r.odd) < 10 OR l.w = r.w", squaredDistance + " < 0.001", "l.n = r.n AND l.few = r.few", "l.n > 5 OR r.n < 5",
	}
	costly := []string{
		"l.url < r.url AND l.hi > r.v", "starts_with(l.url, r.prefix)", "l.wide BETWEEN r.wide - 5 AND r.wide + 5", haversine + " < 200",
		"abs(l.t_s - r.t_ns) < INTERVAL '10 seconds'", "l.many = r.many AND (l.v + r.v) % 3 = 0", "l.odd / r.odd > 2",
		"CASE WHEN l.few < r.few THEN l.n - r.n ELSE r.v - l.w END BETWEEN 0 AND 20",
	}
	distances := []string{"abs(l.n - r.n)", "l.odd - r.odd", "abs(l.few - r.few)", squaredDistance, "-r.v", "l.v", "abs(l.v - r.v) // 100"}
	for seed := *firstLargeSeed; seed < *firstLargeSeed+*largeSeeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 3))
			r := newRig(t, weft.WithThreads(1+random.IntN(4)), weft.WithISA(anyOf(random, weft.ISAs()...)))
			rows, predicates := [2]int{anyOf(random, 4097, 4160, 8192, 4097+random.IntN(6000)), anyOf(random, 1, 40, 150)}, append(costly, cheap...)
			if seed%10 == 9 {
				rows, predicates = [2]int{1<<18 + anyOf(random, 1, 64, 5000), 7}, cheap
			}
			build, span := anyOf(random, bothBuilds...), anyOf[int64](random, 10, 3000, 300_000)
			if build == join.BuildRight {
				rows[0], rows[1] = rows[1], rows[0]
			}
			table := func(rows int) recipe {
				return recipe{
					seed: random.Uint64(), rows: rows, rowsEach: anyOf(random, 33+rows/50, 4096, rows), span: span,
					sorted: random.IntN(3) == 0, plain: seed%10 == 9, oddShare: anyOf(random, 0, 0.001, 0.1, 0.7),
				}
			}
			left, right := table(rows[0]).source("i"), table(rows[1]).source("j")
			var joins []join.Options
			for _, t := range allTypes {
				joins = append(joins, join.Options{Type: t, NullAware: t >= join.LeftSemi && random.IntN(2) == 0})
			}
			joins = append(joins, join.Options{Single: true}, join.Options{Type: join.Left, Nearest: anyOf(random, distances...)})
			for _, options := range joins {
				options.On, options.Build, options.NoColumns = anyOf(random, predicates...), build, random.IntN(4) == 0
				options.Strategy = join.NestedLoop
				want, _, wantErr := r.digest(left, right, options)
				options.Strategy = join.Indexed
				got, _, err := r.digest(left, right, options)
				if errors.Is(wantErr, join.ErrSecondMatch) && errors.Is(err, join.ErrSecondMatch) {
					continue
				}
				if cmp.Or(err, wantErr) != nil || got != want {
					t.Errorf("%+v:\n got %+v, %v\nwant %+v, %v", options, got, err, want, wantErr)
				}
			}
		})
	}
}
