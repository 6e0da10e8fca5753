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

// shapes has points in the unit cube, boxes from (x, y) to (x2, y2) with sides up to 0.1, and integers below 1000.
func shapes(seed uint64) operators.Source {
	var fields []arrow.Field
	for _, name := range strings.Fields("x y z w x2 y2") {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Float64})
	}
	for _, name := range strings.Fields("i j k") {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int32})
	}
	builder, random := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil)), rand.New(rand.NewPCG(seed, 1))
	for range joinedRows {
		x, y := random.Float64(), random.Float64()
		floats := []float64{x, y, random.Float64(), random.Float64(), x + random.Float64()/10, y + random.Float64()/10}
		for i, value := range floats {
			builder.Field(i).(*array.Float64Builder).Append(value)
		}
		for _, column := range builder.Fields()[len(floats):] {
			column.(*array.Int32Builder).Append(random.Int32N(1000))
		}
	}
	return operators.FromBatches(builder.Schema(), builder.NewRecordBatch())
}

// BenchmarkFusedJoin counts the matches of whole nested-loop joins on one thread, with weftgen's kernels and
// with the stock ones. WEFT_ISA picks the variant.
func BenchmarkFusedJoin(b *testing.B) {
	env, err := weft.NewEnv(weft.WithThreads(1), weft.WithRecycling())
	check(b, err)
	left, right := shapes(1), shapes(2)
	run := func(b *testing.B, options join.Options) join.Stats {
		options.Strategy, options.NoColumns = join.NestedLoop, true
		j, err := join.New(left, right, options)
		check(b, err)
		check(b, operators.Drain(b.Context(), env, j, func(arrow.RecordBatch) error { return nil }))
		return j.Stats()
	}
	for _, p := range []struct {
		name string
		*kernels.Predicate
	}{
		{"distance-2d", fused.Distance2D}, {"distance-3d", fused.Distance3D}, {"dot", fused.Dot}, {"overlap", fused.Overlap},
		{"iou", fused.IoU}, {"manhattan", fused.Manhattan}, {"either", fused.Either},
	} {
		b.Run("predicate="+p.name, func(b *testing.B) {
			on, compiled := join.Options{On: p.Text}, join.Options{Compiled: p.Predicate}
			if want, got := run(b, on), run(b, compiled); got.OutputRows != want.OutputRows || got.PairsFused != got.PairsTested {
				b.Fatalf("compiled: %+v, and on: %+v", got, want)
			}
			for i, options := range []join.Options{on, compiled} {
				b.Run([]string{"by=on", "by=compiled"}[i], func(b *testing.B) {
					for b.Loop() {
						run(b, options)
					}
					reportRate(b, joinedRows*joinedRows, "pairs/s")
				})
			}
		})
	}
}

func reportRate(b *testing.B, each int, unit string) {
	// A coarse clock may not have moved during a single call.
	b.ReportMetric(float64(b.N)*float64(each)/max(b.Elapsed().Seconds(), 1e-9), unit)
}
