package join_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
	"github.com/weft/weft/runtime/pool"
)

func (r *rig) prepare(left *arrow.Schema, right operators.Source, options join.Options) *join.Prepared {
	r.Helper()
	p, err := join.Prepare(r.Context(), r.env, left, right, options)
	r.must(err)
	r.Cleanup(func() { r.must(p.Close()) })
	return p
}

func probe(ctx context.Context, p *join.Prepared, left arrow.RecordBatch) (rows []string, _ error) {
	for batch, err := range p.Probe(ctx, left) {
		if err != nil {
			return rows, err
		}
		rows = append(rows, spell(batch)...)
	}
	return rows, nil
}

// lookupColumns has a few rows of the kinds that need the wider of a prepared join's plans, if odd is set.
func lookupColumns(seed uint64, rows int, odd bool) []column {
	random := rand.New(rand.NewPCG(seed, 0))
	columns := []column{counting("id", rows), col("a", int64s), col("b", int64s), col("x", float64s), col("s", texts)}
	for row := range rows {
		a := random.Int64N(20_000)
		values := []any{a, a + random.Int64N(30), random.Float64() * 100, fmt.Sprint("a rather long key ", random.IntN(3000), " of text")}
		if odd && row%97 == 0 {
			values = [][]any{{nil, nil, nil, nil}, {int64(1) << 62, int64(1) << 62, math.NaN(), ""}, {a, nil, math.Inf(-1), "z"}}[row%3]
		}
		for i, value := range values {
			columns[i+1].values, columns[i+1].Nullable = append(columns[i+1].values, value), true
		}
	}
	return columns
}

func TestProbesFromManyGoroutinesGiveTheRowsOfOneJoin(t *testing.T) {
	r := newRig(t)
	right := r.source(700, lookupColumns(1, 2000, true)...)
	schema, batches := r.batches(1, lookupColumns(2, 20, true)...)
	for seed, rows := range []int{50, 1100} {
		for _, odd := range []bool{false, true} {
			_, more := r.batches(rows, lookupColumns(uint64(3+seed), rows, odd)...)
			batches = append(batches, more...)
		}
	}
	var cases []join.Options
	for _, on := range []string{
		"l.a BETWEEN r.a AND r.b", "l.s = r.s", "abs(l.x - r.x) < 0.01", "(l.a // 2 + r.b // 2) % 1999 = 0", "l.a = r.a OR l.s = r.s",
	} {
		for _, kind := range []join.Type{join.Inner, join.Left, join.LeftSemi, join.LeftAnti, join.LeftMark} {
			cases = append(cases, join.Options{On: on, Type: kind})
		}
		cases = append(cases, join.Options{On: on, Type: join.LeftMark, NullAware: true},
			join.Options{On: on, Type: join.Left, Nearest: "abs(l.id - r.id)"})
	}
	for _, options := range cases {
		if options.Type <= join.Left {
			options.Select = "l.id, l.a, r.id"
		}
		reference := options
		reference.Strategy = join.NestedLoop
		want, err := r.collect(t.Context(), r.join(operators.FromBatches(schema, batches...), right, reference))
		r.must(err)
		var (
			p     = r.prepare(schema, right, options)
			mu    sync.Mutex
			got   []string
			group sync.WaitGroup
		)
		for _, batch := range batches {
			group.Go(func() {
				rows, err := probe(t.Context(), p, batch)
				mu.Lock()
				defer mu.Unlock()
				if got = append(got, rows...); err != nil {
					t.Errorf("%+v: %v", options, err)
				}
			})
		}
		group.Wait()
		r.sameRows(options, got, want)
		if stats := p.Stats(); !strings.Contains(options.On, "%") && !options.NullAware && options.Nearest == "" && stats.PrunedShare < 0.8 {
			t.Errorf("%+v: %+v", options, stats)
		}
		r.must(p.Close())
	}
}

func TestAProbeThatEndsEarlyLeavesTheOthersAlone(t *testing.T) {
	r := newRig(t)
	const rows = 30_000
	schema, batches := r.batches(3, col("v", int64s, 1, 2, 3, 1, 2, int64(math.MaxInt64)))
	good, overflowing := batches[0], batches[1]
	_, others := r.batches(1, col("v", texts, "1"))
	p := r.prepare(schema, r.source(rows, counting("w", rows)), join.Options{On: "l.v + r.w > 0"})
	// Code that is compiled for a probe stays until Close.
	for _, batch := range batches {
		_, _ = probe(t.Context(), p, batch)
	}
	held := r.env.Pool.Used()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	var mistake *expr.Error
	for name, ended := range map[string]func() bool{
		"break": func() bool {
			for range p.Probe(t.Context(), good) {
				return true
			}
			return false
		},
		"panic": func() (passed bool) {
			defer func() { passed = recover() == "the host's own" }()
			for range p.Probe(t.Context(), good) {
				panic("the host's own")
			}
			return false
		},
		"cancel":       func() bool { _, err := probe(cancelled, p, good); return errors.Is(err, context.Canceled) },
		"overflow":     func() bool { _, err := probe(t.Context(), p, overflowing); return errors.As(err, &mistake) },
		"other schema": func() bool { _, err := probe(t.Context(), p, others[0]); return err != nil },
	} {
		if !ended() {
			t.Errorf("%s: the probe did not end that way", name)
		}
		got, err := probe(t.Context(), p, good)
		if r.must(err); len(got) != 3*rows || r.env.Pool.Used() != held {
			t.Errorf("after %s: %d rows, and %d bytes reserved for %d", name, len(got), r.env.Pool.Used(), held)
		}
	}
}

func TestClosingAPreparedJoinLetsProbesUnderWayFinish(t *testing.T) {
	r := newRig(t)
	const rows = 30_000
	schema, batches := r.batches(3, counting("v", 3))
	p := r.prepare(schema, r.source(rows, counting("w", rows)), join.Options{On: "l.v + r.w >= 0"})
	var got int64
	for batch, err := range p.Probe(t.Context(), batches[0]) {
		r.must(errors.Join(err, p.Close()))
		if got += batch.NumRows(); r.env.Pool.Used() == 0 {
			t.Error("the build side is not accounted while a probe holds it")
		}
	}
	if _, err := probe(t.Context(), p, batches[0]); got != 3*rows || !errors.Is(err, join.ErrClosed) || r.env.Pool.Used() != 0 {
		t.Errorf("%d rows, then %v, with %d bytes reserved", got, err, r.env.Pool.Used())
	}
}

func TestPrepareRefuses(t *testing.T) {
	r := newRig(t, weft.WithMemoryLimit(1<<20))
	small, large := r.source(10, counting("v", 10)), r.source(10_000, counting("v", 200_000))
	for _, options := range []join.Options{{Type: join.Right}, {Type: join.Full}, {Type: join.RightSemi}, {Build: join.BuildLeft}} {
		options.On = "l.v = r.v"
		if _, err := join.Prepare(t.Context(), r.env, small.Schema(), small, options); err == nil || !strings.Contains(err.Error(), "prepared") {
			t.Errorf("%+v: %v", options, err)
		}
	}
	if _, err := join.Prepare(t.Context(), r.env, small.Schema(), large, join.Options{On: "l.v = r.v"}); !errors.Is(err, pool.ErrExhausted) {
		t.Errorf("past the limit: %v", err)
	}
	if _, err := join.Prepare(t.Context(), r.env, nil, small, join.Options{On: "true"}); err == nil {
		t.Error("a nil schema was taken")
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := join.Prepare(cancelled, r.env, small.Schema(), small, join.Options{On: "l.v = r.v"}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func TestAnEmptySideCanBePrepared(t *testing.T) {
	r := newRig(t)
	schema, batches := r.batches(2, counting("v", 2))
	got, err := probe(t.Context(), r.prepare(schema, operators.FromBatches(schema), join.Options{On: "l.v < r.v", Type: join.Left}), batches[0])
	r.must(err)
	r.sameRows("left", got, []string{"0,-", "1,-"})
}

func TestAProbeIsHalvedWhereLittleMemoryIsLeft(t *testing.T) {
	const rows, left = 5000, 8 << 10
	r := newRig(t, weft.WithMemoryLimit(4<<20))
	schema, batches := r.batches(rows, counting("v", rows))
	p := r.prepare(schema, r.source(10, counting("w", 10)), join.Options{On: "l.v % 10 = r.w"})
	other := r.env.Pool.Consumer("other probes")
	defer other.Close()
	r.must(other.Reserve(r.env.Pool.Available() - left))
	got, err := probe(t.Context(), p, batches[0])
	if r.must(err); len(got) != rows {
		t.Errorf("got %d rows", len(got))
	}
}
