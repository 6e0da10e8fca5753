package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

// scattered has rows in random order, whose density is the same for any number of them: a line has ten units
// for each row, a plane has one, and a key has a hundred rows.
func scattered(seed uint64, rows int64) operators.Source {
	const batchRows = 1 << 16
	var fields []arrow.Field
	for _, name := range []string{"v", "hi", "w", "few", "many"} {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64})
	}
	fields = append(fields, arrow.Field{Name: "x", Type: arrow.PrimitiveTypes.Float64}, arrow.Field{Name: "y", Type: arrow.PrimitiveTypes.Float64})
	builder, random := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil)), rand.New(rand.NewPCG(seed, 1))
	var batches []arrow.RecordBatch
	for row := range rows {
		v := random.Int64N(10 * rows)
		integers := []int64{v, v + random.Int64N(20), random.Int64N(10 * rows), random.Int64N(8), random.Int64N(rows / 100)}
		for i, value := range integers {
			builder.Field(i).(*array.Int64Builder).Append(value)
		}
		for _, column := range builder.Fields()[len(integers):] {
			column.(*array.Float64Builder).Append(random.Float64() * math.Sqrt(float64(rows)))
		}
		if (row+1)%batchRows == 0 || row+1 == rows {
			batches = append(batches, builder.NewRecordBatch())
		}
	}
	return operators.FromBatches(builder.Schema(), batches...)
}

// contender is a join, with what its runs have taken.
type contender struct {
	left, right operators.Source
	options     join.Options

	elapsed time.Duration
	peak    int64
	stats   join.Stats
}

// alternate runs joins in turns, so that a change in the machine's load bears on them alike.
func alternate(b *testing.B, contenders ...*contender) {
	for b.Loop() {
		for _, c := range contenders {
			env, err := weft.NewEnv(weft.WithRecycling())
			check(b, err)
			start := time.Now()
			j, err := join.New(c.left, c.right, c.options)
			check(b, err)
			check(b, operators.Drain(b.Context(), env, j, func(arrow.RecordBatch) error { return nil }))
			c.elapsed, c.peak, c.stats = c.elapsed+time.Since(start), max(c.peak, env.Pool.Peak()), j.Stats()
		}
	}
}

func reportRatio[T ~int64](b *testing.B, over, under T, unit string) {
	b.ReportMetric(float64(over)/float64(max(under, 1)), unit)
}

// BenchmarkScaling reports how time, the pool's peak, the pairs tested and the output grow from 100,000 rows
// a side to a million.
func BenchmarkScaling(b *testing.B) {
	const rows, squaredDistance = 100_000, "(l.x - r.x) * (l.x - r.x) + (l.y - r.y) * (l.y - r.y)"
	small, large := contender{left: scattered(1, rows), right: scattered(2, rows)}, contender{left: scattered(3, 10*rows), right: scattered(4, 10*rows)}
	for _, family := range []struct {
		name string
		join.Options
	}{
		{"equal", join.Options{On: "l.v = r.v"}},
		{"equal-repeated", join.Options{On: "l.many = r.many", NoColumns: true}},
		{"point-in-range", join.Options{On: "l.v BETWEEN r.v AND r.hi"}},
		{"overlap", join.Options{On: "l.v <= r.hi AND r.v <= l.hi"}},
		{"band", join.Options{On: "abs(l.v - r.v) <= 5"}},
		{"few-keys", join.Options{On: "l.few = r.few AND l.v BETWEEN r.v - 80 AND r.v"}},
		{"many-keys", join.Options{On: "l.many = r.many AND l.v < r.v", Type: join.LeftSemi}},
		{"either", join.Options{On: "l.v BETWEEN r.v AND r.hi OR l.w BETWEEN r.w AND r.w + 10"}},
		{"distance", join.Options{On: squaredDistance + " < 0.5"}},
		{"box", join.Options{On: "abs(l.x - r.x) < 0.6 AND abs(l.y - r.y) < 0.6"}},
		{"count", join.Options{On: "l.v > r.v", NoColumns: true}},
		{"anti", join.Options{On: "l.v BETWEEN r.v AND r.hi", Type: join.LeftAnti}},
		{"as-of", join.Options{On: "l.few = r.few AND r.v <= l.v", Nearest: "l.v - r.v"}},
		{"nearest", join.Options{On: "true", Nearest: squaredDistance}},
	} {
		b.Run("predicate="+family.name, func(b *testing.B) {
			small, large := small, large
			small.options, large.options = family.Options, family.Options
			alternate(b, &small, &large)
			reportRatio(b, large.elapsed, small.elapsed, "time-ratio")
			reportRatio(b, large.peak, small.peak, "peak-ratio")
			reportRatio(b, large.stats.PairsTested, small.stats.PairsTested, "tested-ratio")
			reportRatio(b, large.stats.OutputRows, small.stats.OutputRows, "output-ratio")
		})
	}
}

// BenchmarkFallback reports Auto's time over NestedLoop's where bounds do not prune. The first predicates give
// an index nothing to order by. For the others, Auto may build one and find it useless.
func BenchmarkFallback(b *testing.B) {
	for _, rows := range []int64{3000, 30_000} {
		left, right := scattered(1, rows), scattered(2, rows)
		for _, p := range []struct{ name, on string }{
			{"remainder", "(l.v + r.v) % 1000 = 0"},
			{"hamming", "bit_count(xor(l.v, r.v)) < 3"},
			{"equal-or-opaque", "l.v = r.v OR (l.w + r.w) % 1000 = 0"},
			{"loose-range", "l.v > r.v - 100000000 AND l.x < r.x + 1000 AND (l.w + r.w) % 1000 = 0"},
		} {
			b.Run(fmt.Sprintf("rows=%d/predicate=%s", rows, p.name), func(b *testing.B) {
				auto := contender{left: left, right: right, options: join.Options{On: p.on, NoColumns: true}}
				nested := auto
				nested.options.Strategy = join.NestedLoop
				alternate(b, &auto, &nested)
				reportRatio(b, auto.elapsed, nested.elapsed, "time-ratio")
			})
		}
	}
}
