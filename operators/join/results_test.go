package join_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
	"github.com/weft/weft/runtime/pool"
)

// neighbours matches left row i with the right rows i, i+1 and i+2. It passes v through a host's function, same.
const neighbours = "r.v BETWEEN l.v AND l.v + 2"

// results has a join for each way to make output, and its rows for a left row.
var results = map[string]struct {
	options join.Options
	want    func(v int) []string
}{
	"computed": {
		join.Options{Select: "l.v, same(r.v - l.v) AS gap", Having: "gap > 1"},
		func(v int) []string { return []string{fmt.Sprint(v, ",2")} },
	},
	"totals": {
		join.Options{Per: join.PerLeft, Select: "l.v, sum(same(r.v - l.v)), arg_max('#' || r.v, r.v)"},
		func(v int) []string { return []string{fmt.Sprint(v, ",3,#", v+2)} },
	},
	"groups": {
		join.Options{Per: join.PerLeft, Select: "l.v, string_agg(same(r.v - l.v), ''), median(r.v)::INT"},
		func(v int) []string { return []string{fmt.Sprint(v, ",012,", v+1)} },
	},
	"nearest": {
		join.Options{Nearest: "same(abs(r.v - l.v - 1)) DESC", Ties: join.TiesAll, Select: "r.v, match_rank()"},
		func(v int) []string { return []string{fmt.Sprint(v, ",1"), fmt.Sprint(v+2, ",2")} },
	},
	"pairs": {
		join.Options{Select: "same(r.v)"},
		func(v int) []string { return []string{fmt.Sprint(v), fmt.Sprint(v + 1), fmt.Sprint(v + 2)} },
	},
}

// neighbourJoin calls before each time that it calls same.
func (r *rig) neighbourJoin(rows int, options join.Options, before func() error) *join.Join {
	integer := expr.Type{Kind: expr.Int, Bits: 64}
	options.On, options.Functions = neighbours, []*expr.Function{{
		Name: "same", Params: []expr.Type{integer}, Result: integer,
		Call: func(args [][]expr.Value, out []expr.Value) error {
			copy(out, args[0])
			return before()
		},
	}}
	return r.join(r.source(500, counting("v", rows)), r.source(500, counting("v", rows+2)), options)
}

// eachResult runs a test for each of the results: in any order, and in order with either side held.
func eachResult(t *testing.T, limit int64, test func(r *rig, options join.Options, want func(int) []string)) {
	for name, result := range results {
		for _, build := range []join.Build{join.BuildAuto, join.BuildLeft, join.BuildRight} {
			t.Run(fmt.Sprint(name, "/", build), func(t *testing.T) {
				folder := t.TempDir()
				r := newRig(t, weft.WithMemoryLimit(limit), weft.WithSpill(folder, 0))
				result.options.Build, result.options.Ordered = build, build != join.BuildAuto
				test(r, result.options, result.want)
				if files, _ := os.ReadDir(folder); len(files) > 0 || r.env.Spill.Used() > 0 {
					t.Errorf("%d files and %d spilled bytes are left", len(files), r.env.Spill.Used())
				}
			})
		}
	}
}

func TestResultsPastTheMemoryLimit(t *testing.T) {
	const rows = 12_000
	eachResult(t, 2*join.MinMemory, func(r *rig, options join.Options, ofRow func(int) []string) {
		j := r.neighbourJoin(rows, options, func() error { return nil })
		got, err := r.collect(r.Context(), j)
		r.must(err)
		var want []string
		for v := range rows {
			want = append(want, ofRow(v)...)
		}
		if r.sameRows(options, got, want); options.Ordered && !slices.Equal(got, want) {
			r.Error("the rows are out of order")
		}
		if j.Stats().Chunks < 2 {
			r.Error("the build side has not spilled")
		}
	})
}

func TestResultsEndOnCancellationAndFailure(t *testing.T) {
	stop := errors.New("stop")
	for _, limit := range []int64{0, 2 * join.MinMemory} {
		eachResult(t, limit, func(r *rig, options join.Options, _ func(int) []string) {
			const rows = 8000
			for _, cancels := range []bool{true, false} {
				ctx, cancel := context.WithCancelCause(r.Context())
				var calls atomic.Int64
				_, err := r.collect(ctx, r.neighbourJoin(rows, options, func() error {
					if calls.Add(1) < 3 {
						return nil
					}
					if cancels {
						cancel(stop)
						return nil
					}
					return stop
				}))
				if cancel(nil); !errors.Is(err, stop) {
					r.Errorf("cancelled %t: got %v", cancels, err)
				}
			}
			// The host gives up at its first batch.
			j := r.neighbourJoin(rows, options, func() error { return nil })
			if err := operators.Drain(r.Context(), r.env, j, func(arrow.RecordBatch) error { return stop }); !errors.Is(err, stop) {
				r.Errorf("got %v", err)
			}
		})
	}
}

// A few long texts of the right side become many, one for each left row.
func TestLongTextsInResultsAreCounted(t *testing.T) {
	const rows, length = 600, 10_000
	long := strings.Repeat("x", length)
	for _, options := range []join.Options{
		{Per: join.PerLeft, Select: "max(r.s)"},
		{Per: join.PerLeft, Select: "arg_min(r.s, r.v)"},
		{Per: join.PerLeft, Select: "min(r.s || l.v)"},
		{Nearest: "r.s || l.v", Select: "r.s"},
	} {
		r := newRig(t, weft.WithMemoryLimit(8<<20), weft.WithThreads(1))
		options.On = "l.v >= r.v"
		j := r.join(r.source(rows, counting("v", rows)), r.source(2, counting("v", 2), col("s", texts, long, long)), options)
		got := 0
		r.must(operators.Drain(r.Context(), r.env, j, func(batch arrow.RecordBatch) error {
			for row := range int(batch.NumRows()) {
				if got++; !strings.HasPrefix(batch.Column(0).ValueStr(row), long) {
					t.Fatalf("%s: row %d is wrong", options.Select, got)
				}
			}
			return nil
		}))
		// All rows in one task would take 6 MB, and tasks that count nothing reserve nothing.
		if scratch := r.env.Pool.Peaks()["join scratch"]; got != rows || scratch > 2<<20 || scratch <= idleScratch(t) {
			t.Errorf("%s: %d rows, with %d bytes of scratch", options.Select, got, scratch)
		}
	}
}

func idleScratch(t *testing.T) int64 {
	r := newRig(t, weft.WithMemoryLimit(8<<20), weft.WithThreads(1))
	side := r.source(1, counting("v", 1))
	_, err := r.collect(r.Context(), r.join(side, side, join.Options{On: "l.v = r.v"}))
	r.must(err)
	return r.env.Pool.Peaks()["join scratch"]
}

func TestOneRowsValuesMustFit(t *testing.T) {
	for _, aggregate := range []string{"median(r.v)", "list(r.v)", "count(DISTINCT r.v)", "string_agg(r.v)"} {
		r := newRig(t, weft.WithMemoryLimit(2*join.MinMemory))
		j := r.join(r.source(1, counting("v", 1)), r.source(2000, counting("v", 80_000)), join.Options{On: "l.v <= r.v", Per: join.PerLeft, Select: aggregate})
		if _, err := r.collect(r.Context(), j); !errors.Is(err, pool.ErrExhausted) || !strings.Contains(err.Error(), "the matches of one row") {
			t.Errorf("%s: got %v", aggregate, err)
		}
	}
}
