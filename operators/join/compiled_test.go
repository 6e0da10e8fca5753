package join_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/kerneltest/fused"
	"github.com/weft/weft/kernels"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

// scattered has the columns of kerneltest/fused, with small values. Some of the later rows have odd ones,
// so that a join changes kernels on its way.
func (r *rig) scattered(seed uint64, oddFloats, oddInts []any) operators.Source {
	const rows = 90
	random, columns := rand.New(rand.NewPCG(seed, 0)), []column{counting("id", rows)}
	for _, name := range strings.Fields("x y x2 y2 i j k") {
		dtype, odd, values := arrow.PrimitiveTypes.Float64, oddFloats, make([]any, rows)
		if strings.Contains("ijk", name) {
			dtype, odd = arrow.PrimitiveTypes.Int64, oddInts
		}
		for row := range values {
			switch {
			case len(odd) > 0 && row >= rows/3 && random.IntN(5) == 0:
				values[row] = odd[random.IntN(len(odd))]
			case dtype.ID() == arrow.INT64:
				values[row] = random.IntN(120)
			default:
				values[row] = random.Float64()/10 + float64(len(name)-1)/20
			}
		}
		columns = append(columns, col(name, dtype, values...))
	}
	return r.source(rows/3, columns...)
}

func TestCompiledGivesTheRowsOfOn(t *testing.T) {
	specials := []any{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 1e300}
	for _, isa := range weft.ISAs() {
		for name, data := range map[string]struct {
			floats, ints []any
			beyond       bool
		}{
			"plain":    {},
			"NULL":     {floats: []any{nil}, ints: []any{nil}},
			"extremes": {floats: specials, ints: []any{math.MinInt32, math.MaxInt32}},
			"both":     {floats: append([]any{nil}, specials...), ints: []any{nil, math.MinInt32}},
			"beyond":   {floats: specials, ints: []any{nil, int64(1) << 60, int64(-1) << 60}, beyond: true},
		} {
			t.Run(isa+"/"+name, func(t *testing.T) {
				r := newRig(t, weft.WithISA(isa))
				left, right := r.scattered(1, data.floats, data.ints), r.scattered(2, data.floats, data.ints)
				for _, p := range []*kernels.Predicate{fused.Distance2D, fused.Overlap, fused.IoU, fused.Manhattan, fused.Either} {
					r.expectFused(left, right, p, !data.beyond || !strings.Contains(p.Left, "int32"))
				}
			})
		}
	}
}

func (r *rig) expectFused(left, right operators.Source, p *kernels.Predicate, covered bool) {
	r.Helper()
	for _, options := range []join.Options{{Select: "l.id, r.id AS other"}, {Type: join.LeftAnti}, {Type: join.RightMark, NullAware: true}} {
		options.On = p.Text
		plain := r.join(left, right, options)
		want, err := r.collect(r.Context(), plain)
		r.must(err)
		if stats := plain.Stats(); stats.PairsFused != 0 || options.Type == join.Inner && len(want) == 0 {
			r.Fatalf("%s without its kernels: %+v", p.Text, stats)
		}
		options.On, options.Compiled = "", p
		r.expect(left, right, options, want)
		options.Strategy = join.NestedLoop
		for _, options.Build = range bothBuilds {
			j := r.join(left, right, options)
			got, err := r.collect(r.Context(), j)
			r.must(err)
			r.sameRows(options, got, want)
			if stats := j.Stats(); covered && !options.NullAware && (stats.PairsFused != stats.PairsTested || stats.PairsFused == 0) {
				r.Errorf("%s, as a %s join, is not all fused: %+v", p.Text, options.Type, stats)
			}
		}
	}
}

func TestCompiledReportsAnOverflowBeyondItsAssumptions(t *testing.T) {
	r := newRig(t)
	left, right := r.scattered(1, nil, []any{int64(math.MaxInt64)}), r.scattered(2, nil, []any{int64(math.MinInt64)})
	for _, build := range bothBuilds {
		_, err := r.collect(t.Context(), r.join(left, right, join.Options{Compiled: fused.Manhattan, Build: build}))
		if err == nil || !strings.Contains(err.Error(), "overflow") {
			t.Errorf("holding %s: got %v", build, err)
		}
	}
}

func TestCompiledRefusesOtherColumns(t *testing.T) {
	r := newRig(t)
	doubles := arrow.PrimitiveTypes.Float64
	good := r.source(1, col("x", doubles, 1), col("y", doubles, 1))
	for _, dtype := range []arrow.DataType{arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String} {
		bad := r.source(1, col("x", doubles, 1), col("y", dtype, 1))
		for want, sides := range map[string][2]operators.Source{`left column "y"`: {bad, good}, `right column "y"`: {good, bad}} {
			if _, err := join.New(sides[0], sides[1], join.Options{Compiled: fused.Distance2D}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want an error about the %s", dtype, err, want)
			}
		}
	}
	if _, err := join.New(good, r.source(1, col("x", doubles, 1)), join.Options{Compiled: fused.Distance2D}); err == nil {
		t.Error("a missing column was accepted")
	}
	if _, err := join.New(good, good, join.Options{Compiled: fused.Distance2D, On: "l.x < r.x"}); err == nil {
		t.Error("two predicates were accepted")
	}
}

func TestCompiledKernelsServeASpillAndAPreparedSide(t *testing.T) {
	r := newRig(t, weft.WithSpill(t.TempDir(), 0))
	left, right := r.scattered(1, []any{nil}, []any{nil}), r.scattered(2, []any{nil}, []any{nil})
	for _, p := range []*kernels.Predicate{fused.Distance2D, fused.Overlap, fused.Manhattan} {
		options := join.Options{On: p.Text, Type: join.Left, Select: "l.id, r.id AS other", Build: join.BuildRight}
		want, err := r.collect(t.Context(), r.join(left, right, options))
		r.must(err)
		options.On, options.Compiled = "", p
		for _, options.Strategy = range []join.Strategy{join.NestedLoop, join.Indexed} {
			options.BuildMemory = 4 << 10
			spilled := r.join(left, right, options)
			got, err := r.collect(t.Context(), spilled)
			r.must(err)
			r.sameRows(options, got, want)

			prepared, err := join.Prepare(t.Context(), r.env, left.Schema(), right, options)
			r.must(err)
			got = nil
			single := r.env
			single.Threads = 1
			r.must(operators.Drain(t.Context(), single, left, func(batch arrow.RecordBatch) error {
				for out, err := range prepared.Probe(t.Context(), batch) {
					if err != nil {
						return err
					}
					got = append(got, spell(out)...)
				}
				return nil
			}))
			r.must(prepared.Close())
			r.sameRows(options, got, want)
			if spilled.Stats().Chunks < 2 || spilled.Stats().PairsFused == 0 {
				t.Errorf("%s, spilled: %+v", p.Text, spilled.Stats())
			}
			if prepared.Stats().PairsFused == 0 {
				t.Errorf("%s, prepared: %+v", p.Text, prepared.Stats())
			}
		}
	}
}
