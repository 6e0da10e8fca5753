package append_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/internal/testing/streamtest"
	"github.com/weft/weft/operators"
	parallel "github.com/weft/weft/operators/append"
	"github.com/weft/weft/operators/join"
	"github.com/weft/weft/runtime/pool"
)

type counter = streamtest.Counter

var errBroken = errors.New("broken")

func newEnv(t *testing.T, threads int, limit int64) operators.Env {
	env := operators.Env{Kernels: kernels.Scalar(), Pool: pool.New(limit, pool.WithRecycling(true)), Threads: threads}
	t.Cleanup(func() {
		if used := env.Pool.Used(); used != 0 {
			t.Errorf("%d bytes are still reserved", used)
		}
	})
	return env
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func finish(t *testing.T, stream operators.Stream) []int64 {
	t.Helper()
	values, err := streamtest.Rest(t.Context(), stream)
	if err = errors.Join(err, stream.Close()); err != nil {
		t.Fatal(err)
	}
	return values
}

func untilCancelled(ctx context.Context, _ int) error {
	<-ctx.Done()
	return context.Cause(ctx)
}

// stuck returns children that wait in their first read, so that a test can see who took what.
func stuck(t *testing.T, children ...parallel.Child) ([]parallel.Child, func() []int) {
	var mu sync.Mutex
	readers := make([]int, len(children))
	for i := range children {
		children[i].Source = (&counter{Batches: 100, Rows: 1, Before: func(ctx context.Context, _ int) error {
			mu.Lock()
			readers[i]++
			mu.Unlock()
			return untilCancelled(ctx, 0)
		}}).Watch(t)
	}
	return children, func() []int {
		synctest.Wait()
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(readers)
	}
}

func TestWhoTakesWhat(t *testing.T) {
	single := func(cost float64) parallel.Child { return parallel.Child{Cost: cost} }
	partial := func(workers int) parallel.Child { return parallel.Child{Kind: parallel.Partial, Workers: workers} }
	leaderOnly := parallel.Child{Kind: parallel.LeaderOnly}
	for name, c := range map[string]struct {
		children            []parallel.Child
		threads, workers    int
		byWorkers, byLeader []int
	}{
		"costliest first":        {[]parallel.Child{single(1), single(9), partial(0), single(5), leaderOnly}, 8, 2, []int{0, 1, 0, 1, 0}, []int{0, 1, 0, 1, 1}},
		"spread over partial":    {[]parallel.Child{partial(0), partial(0), single(0)}, 8, 5, []int{2, 2, 1}, []int{3, 2, 1}},
		"the most asked for":     {[]parallel.Child{partial(2), partial(4)}, 8, 0, []int{2, 2}, []int{3, 2}},
		"raised for singles":     {[]parallel.Child{partial(1), single(0), single(0), single(0)}, 8, 0, []int{0, 1, 1, 1}, []int{1, 1, 1, 1}},
		"at most the threads":    {[]parallel.Child{single(4), single(3), single(2), single(1)}, 2, 0, []int{1, 1, 0, 0}, []int{1, 1, 0, 1}},
		"none on one thread":     {[]parallel.Child{partial(4)}, 1, 0, []int{0}, []int{1}},
		"the leader does it all": {[]parallel.Child{single(1), leaderOnly}, 8, parallel.NoWorkers, []int{0, 0}, []int{0, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				children, readers := stuck(t, c.children...)
				stream := must(parallel.New(children, parallel.Options{Workers: c.workers})).Gather(t.Context(), newEnv(t, c.threads, 0))
				if got := readers(); !slices.Equal(got, c.byWorkers) {
					t.Errorf("the workers read %v, want %v", got, c.byWorkers)
				}
				ctx, cancel := context.WithCancelCause(t.Context())
				go func() {
					if got := readers(); !slices.Equal(got, c.byLeader) {
						t.Errorf("with the leader they read %v, want %v", got, c.byLeader)
					}
					cancel(errBroken)
				}()
				if _, err := stream.Next(ctx); !errors.Is(err, errBroken) {
					t.Errorf("got %v, want the context's cause", err)
				}
				if err := stream.Close(); err != nil {
					t.Error(err)
				}
			})
		})
	}
}

func TestLeaderOnlyStaysOnTheCallersGoroutine(t *testing.T) {
	goroutine := func() string {
		stack := make([]byte, 64)
		return strings.Fields(string(stack[:runtime.Stack(stack, false)]))[1]
	}
	caller := goroutine()
	own := (&counter{Batches: 50, Rows: 1, Before: func(context.Context, int) error {
		if goroutine() != caller {
			return errors.New("a worker read the leader's child")
		}
		return nil
	}}).Watch(t)
	children := []parallel.Child{{Source: (&counter{Batches: 50, Rows: 1}).Watch(t)}, {Source: own, Kind: parallel.LeaderOnly}}
	for _, ordered := range []bool{false, true} {
		stream := must(parallel.New(children, parallel.Options{Ordered: ordered, Workers: 4})).Gather(t.Context(), newEnv(t, 4, 0))
		if rows := len(finish(t, stream)); rows != 100 {
			t.Errorf("got %d rows", rows)
		}
	}
}

func TestOrderIsKeptInBoundedMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit, batchBytes = 1 << 20, 16 << 10
		env := newEnv(t, 4, limit)
		var children []parallel.Child
		var counters []*counter
		var want []int64
		for range 40 {
			c := (&counter{First: int64(len(want)), Batches: 3, Rows: batchBytes / 16}).Watch(t)
			children, counters, want = append(children, parallel.Child{Source: c, Kind: parallel.Partial}), append(counters, c), append(want, c.Values()...)
		}
		stream := must(must(parallel.New(children, parallel.Options{Ordered: true})).Open(t.Context(), env, 0, 4))
		synctest.Wait()
		var ahead int64
		for _, c := range counters {
			ahead += c.Made.Load()
		}
		if most := int64(limit/8/batchBytes + env.Threads); ahead < 4 || ahead > most {
			t.Errorf("the workers are %d batches ahead, want 4 to %d", ahead, most)
		}
		if !slices.Equal(finish(t, stream), want) {
			t.Error("the order is wrong")
		}
		if peak := env.Pool.Peak(); peak == 0 || peak > limit/8 {
			t.Errorf("%d bytes were reserved", peak)
		}
	})
}

func TestAFailureStopsAllChildren(t *testing.T) {
	for want, broken := range map[string]*counter{
		"cannot open": {OpenErr: errors.New("cannot open")},
		"cannot read": {Batches: 1, Before: func(context.Context, int) error { return errors.New("cannot read") }},
		"cannot shut": {CloseErr: errors.New("cannot shut")},
		"out of luck": {Batches: 1, Before: func(context.Context, int) error { panic("out of luck") }},
		"Goexit":      {Batches: 1, Before: func(context.Context, int) error { runtime.Goexit(); return nil }},
	} {
		synctest.Test(t, func(t *testing.T) {
			children, _ := stuck(t, parallel.Child{Kind: parallel.LeaderOnly}, parallel.Child{Kind: parallel.Partial}, parallel.Child{})
			children = append(children, parallel.Child{Source: broken.Watch(t)})
			stream := must(parallel.New(children, parallel.Options{})).Gather(t.Context(), newEnv(t, 4, 0))
			if _, err := stream.Next(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
			if err := stream.Close(); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAnEarlyCloseFailsTheOtherPartitions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		children, _ := stuck(t, parallel.Child{Kind: parallel.Partial})
		source, env := must(parallel.New(children, parallel.Options{})), newEnv(t, 2, 0)
		first, second := must(source.Open(t.Context(), env, 0, 2)), must(source.Open(t.Context(), env, 1, 2))
		go func() {
			synctest.Wait()
			if err := first.Close(); err != nil {
				t.Error(err)
			}
		}()
		if _, err := second.Next(t.Context()); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		if err := second.Close(); err != nil {
			t.Error(err)
		}
		synctest.Wait()
	})
}

func TestAsTheProbeSideOfAJoin(t *testing.T) {
	var children []parallel.Child
	for i, kind := range []parallel.Kind{parallel.Single, parallel.Partial, parallel.LeaderOnly} {
		children = append(children, parallel.Child{Kind: kind, Source: (&counter{First: int64(100 * i), Batches: 10, Rows: 10}).Watch(t)})
	}
	build := (&counter{Batches: 10, Rows: 100}).Watch(t)
	joined := must(join.New(must(parallel.New(children, parallel.Options{})), build, join.Options{On: "l.v = r.w", Build: join.BuildRight}))
	if err := operators.Drain(t.Context(), newEnv(t, 3, 0), joined, func(arrow.RecordBatch) error { return nil }); err != nil {
		t.Fatal(err)
	}
	if rows, made := joined.Stats().OutputRows, build.Made.Load(); rows != 150 || made != 10 {
		t.Errorf("got %d rows, from %d build batches", rows, made)
	}
}

func TestNarrow(t *testing.T) {
	source := must(parallel.New([]parallel.Child{{Source: (&counter{Batches: 1, Rows: 3}).Watch(t)}}, parallel.Options{}))
	if got := finish(t, must(source.Narrow([]int{1}, operators.Condition{}).Open(t.Context(), newEnv(t, 1, 0), 0, 1))); !slices.Equal(got, []int64{0, 2, 4}) {
		t.Errorf("got %v", got)
	}
}

func TestMistakes(t *testing.T) {
	good := parallel.Child{Source: &counter{}}
	other := operators.FromBatches(arrow.NewSchema([]arrow.Field{streamtest.Schema.Field(0), {Name: "w", Type: arrow.BinaryTypes.String}}, nil))
	for want, children := range map[string][]parallel.Child{
		"at least one child": nil,
		"has no source":      {{}, good},
		"unknown kind":       {{Source: good.Source, Kind: 9}},
		`column "w" of utf8`: {good, {Source: other}},
	} {
		if _, err := parallel.New(children, parallel.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRandomSchedules(t *testing.T) {
	for seed := range uint64(600) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { randomSchedule(t, rand.New(rand.NewPCG(seed, 1))) })
		})
	}
}

func randomSchedule(t *testing.T, r *rand.Rand) {
	env := newEnv(t, 1+r.IntN(4), []int64{0, 1, 20 << 10, 1 << 20}[r.IntN(4)])
	env.Independent = r.IntN(4) == 0
	options := parallel.Options{Workers: r.IntN(5) - 1, Ordered: r.IntN(3) == 0}
	var children []parallel.Child
	var want []int64
	fails, quits := false, r.IntN(5) == 0
	for range 1 + r.IntN(6) {
		c := (&counter{First: int64(len(want)), Batches: r.IntN(12), Rows: 1 + r.IntN(50), Gaps: r.IntN(2) == 0}).Watch(t)
		if at := r.IntN(100); at < c.Batches {
			fails, c.Before = true, func(_ context.Context, batch int) error {
				if batch == at {
					return errBroken
				}
				return nil
			}
		} else if at == 99 && !env.Independent {
			fails, c.OpenErr = true, errBroken
		}
		children, want = append(children, parallel.Child{Source: c, Kind: parallel.Kind(r.IntN(3)), Cost: r.Float64()}), append(want, c.Values()...)
	}
	source := must(parallel.New(children, options))
	var streams []operators.Stream
	gathered := r.IntN(3) == 0
	if gathered {
		streams = append(streams, source.Gather(t.Context(), env))
	}
	for p := 0; !gathered && p < env.Threads; p++ {
		if env.Independent {
			source = must(parallel.New(children, options)) // as on another machine
		}
		streams = append(streams, must(source.Open(t.Context(), env, p, env.Threads)))
	}

	var mu sync.Mutex
	var got []int64
	var failure error
	pull := func(r *rand.Rand, streams []operators.Stream) {
		for len(streams) > 0 {
			i := r.IntN(len(streams))
			values, err := streamtest.Take(t.Context(), streams[i])
			mu.Lock()
			if got = append(got, values...); err != io.EOF {
				failure = errors.Join(failure, err)
			}
			mu.Unlock()
			if err != nil || quits && r.IntN(8) == 0 {
				if err := streams[i].Close(); err != nil {
					t.Error(err)
				}
				streams = slices.Delete(streams, i, i+1)
			}
		}
	}
	var pullers sync.WaitGroup
	for some := range slices.Chunk(streams, 1+r.IntN(len(streams))) {
		own := rand.New(rand.NewPCG(r.Uint64(), 2))
		pullers.Go(func() { pull(own, some) })
	}
	pullers.Wait()

	if inOrder := options.Ordered || !gathered && env.Threads == 1; !inOrder {
		slices.Sort(got)
	} else if !slices.Equal(got, want[:len(got)]) {
		t.Fatal("the order is wrong")
	}
	if !quits && (fails != errors.Is(failure, errBroken) || !fails && (failure != nil || !slices.Equal(got, want))) {
		t.Fatalf("got %d of %d rows and %v; a failure was due: %v", len(got), len(want), failure, fails)
	}
}
