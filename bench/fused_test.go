package bench

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/kerneltest/fused"
	"github.com/weft/weft/kernels"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

const joinedRows = 8192

// shapes has points in the unit cube, boxes from (x, y) to (x2, y2) with sides up to 0.1, integers below 1000,
// and hashes of 63 bits.
func shapes(seed uint64) operators.Source {
	var fields []arrow.Field
	for _, name := range strings.Fields("x y z w x2 y2") {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Float64})
	}
	for _, name := range strings.Fields("i j k") {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int32})
	}
	fields = append(fields, arrow.Field{Name: "g", Type: arrow.PrimitiveTypes.Int64}, arrow.Field{Name: "h", Type: arrow.PrimitiveTypes.Int64})
	builder, random := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil)), rand.New(rand.NewPCG(seed, 1))
	for range joinedRows {
		x, y := random.Float64(), random.Float64()
		floats := []float64{x, y, random.Float64(), random.Float64(), x + random.Float64()/10, y + random.Float64()/10}
		for i, value := range floats {
			builder.Field(i).(*array.Float64Builder).Append(value)
		}
		for _, column := range builder.Fields()[len(floats):] {
			if small, is := column.(*array.Int32Builder); is {
				small.Append(random.Int32N(1000))
			} else {
				column.(*array.Int64Builder).Append(random.Int64())
			}
		}
	}
	return operators.FromBatches(builder.Schema(), builder.NewRecordBatch())
}

// BenchmarkFusedJoin counts the matches of whole nested-loop joins on one thread. It times in turns the stock kernels,
// those compiled at run time, any of weftgen's, and a bare loop with one addition for each operation in the predicate's
// narrowest lanes. WEFT_ISA picks the variant.
func BenchmarkFusedJoin(b *testing.B) {
	left, right := shapes(1), shapes(2)
	contend := func(b *testing.B, jit string, options join.Options) (_ *entrant, stats join.Stats) {
		b.Setenv("WEFT_JIT", jit)
		env, err := weft.NewEnv(weft.WithThreads(1), weft.WithRecycling())
		check(b, err)
		options.Strategy, options.NoColumns = join.NestedLoop, true
		e := enter(func(times int) {
			for range times {
				j, err := join.New(left, right, options)
				check(b, err)
				check(b, operators.Drain(b.Context(), env, j, func(arrow.RecordBatch) error { return nil }))
				stats = j.Stats()
			}
		})
		return e, stats
	}
	text := func(on string) *kernels.Predicate { return &kernels.Predicate{Text: on} }
	for _, p := range []struct {
		name string
		*kernels.Predicate
		// laneBytes is that of one lane, times the number of operations on both sides.
		laneBytes int
	}{
		{"distance-2d", fused.Distance2D, 6 * 4}, {"distance-3d", fused.Distance3D, 9 * 4}, {"dot", fused.Dot, 8 * 4},
		{"overlap", fused.Overlap, 7 * 4}, {"iou", fused.IoU, 12 * 4}, {"manhattan", fused.Manhattan, 9 * 2}, {"either", fused.Either, 2 + 8*4},
		{"cross", text("abs(l.x * r.y - l.y * r.x) + abs(l.y * r.z - l.z * r.y) < 0.002"), 10 * 4},
		{"hamming", text("bit_count(xor(l.g, r.g)) + bit_count(xor(l.h, r.h)) <= 44"), 6 * 8},
		{"wave", text("sin(9 * l.x * r.x) + cos(9 * l.y * r.y) > 1.99"), 6 * 4},
	} {
		b.Run("predicate="+p.name, func(b *testing.B) {
			stock, want := contend(b, "off", join.Options{On: p.Text})
			compiled, got := contend(b, "auto", join.Options{On: p.Text})
			if got.OutputRows != want.OutputRows {
				b.Fatalf("compiled at run time: %+v, and stock: %+v", got, want)
			}
			entrants := map[string]*entrant{"run-time": compiled}
			if p.Variants != nil {
				if entrants["weftgen"], got = contend(b, "off", join.Options{Compiled: p.Predicate}); got.OutputRows != want.OutputRows || got.PairsFused != got.PairsTested {
					b.Fatalf("from weftgen: %+v, and stock: %+v", got, want)
				}
			}
			env, err := weft.NewEnv()
			check(b, err)
			bare := ceilings(env.Kernels.ISA, effort{computed: joinedRows * p.laneBytes, passes: joinedRows})["of-adds"]
			for b.Loop() {
				for _, e := range []*entrant{stock, compiled, entrants["weftgen"], bare} {
					if e != nil {
						e.turn()
					}
				}
			}
			for name, e := range entrants {
				b.ReportMetric(stock.best/e.best, name+"-ratio")
			}
			if bare != nil {
				b.ReportMetric(bare.best/compiled.best, "of-adds")
			}
		})
	}
}

func reportRate(b *testing.B, each int, unit string) {
	// A coarse clock may not have moved during a single call.
	b.ReportMetric(float64(b.N)*float64(each)/max(b.Elapsed().Seconds(), 1e-9), unit)
}
