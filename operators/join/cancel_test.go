package join_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

// untilEnd pulls a stream in the background, and leaves it open.
func untilEnd(ctx context.Context, stream operators.Stream) <-chan error {
	end := make(chan error, 1)
	go func() {
		for {
			batch, err := stream.Next(ctx)
			if err != nil {
				end <- err
				return
			}
			batch.Release()
		}
	}()
	return end
}

func inBackground(work func() error) <-chan error {
	end := make(chan error, 1)
	go func() { end <- work() }()
	return end
}

// hasEnded checks what has happened once every goroutine is parked.
func (r *rig) hasEnded(what string, end <-chan error, want error) {
	r.Helper()
	synctest.Wait()
	select {
	case err := <-end:
		if !errors.Is(err, want) {
			r.Errorf("%s ended with %v, want %v", what, err, want)
		}
	default:
		r.Errorf("%s is still waiting", what)
	}
}

func (r *rig) isWaiting(what string, end <-chan error) {
	r.Helper()
	if synctest.Wait(); len(end) > 0 {
		r.Fatalf("%s did not wait: %v", what, <-end)
	}
}

func spilling(on string) join.Options {
	return spillIn(smallChunk, join.Options{On: on, Type: join.Full})
}

// The driver is stuck at a gate that ignores the context, as a disk or a host's read may be.
func TestClosingWakesParkedPartitions(t *testing.T) {
	for _, at := range []struct {
		name, on, call string
		chunks         int64
	}{
		{"the build input", opaque, "build", 0}, {"the probe input", opaque, "probe", 0}, {"partitioning", routed, "read", 0},
		{"a chunk load", opaque, "read", 0}, {"the replay", opaque, "read", 1}, {"a later chunk", opaque, "read", 2},
	} {
		bubble(t, at.name, func(r *rig) {
			var (
				j           *join.Join
				gate        = make(chan struct{})
				stuck, late atomic.Int64
				opened      atomic.Bool
			)
			before := func(call string) error {
				if opened.Load() && (call == "read" || call == "write" || call == at.call) {
					late.Add(1)
				} else if call == at.call && j.Stats().Chunks == at.chunks {
					stuck.Add(1)
					<-gate
				}
				return nil
			}
			input := func(source operators.Source, name string) operators.Source {
				return r.watch(source, func(_ context.Context, call string) error {
					return before(map[string]string{"Next": name}[call])
				})
			}
			left, right := r.smallInputs()
			r, isFreed := r.hooked(r.TempDir(), before)
			j = r.join(input(left, "probe"), input(right, "build"), spilling(at.on))
			streams := r.openAll(r.Context(), j)
			peers := []<-chan error{untilEnd(r.Context(), streams[1]), untilEnd(r.Context(), streams[2])}
			if r.isWaiting("a peer", peers[0]); stuck.Load() == 0 {
				r.Fatal("the join never came to the gate")
			}
			r.hasEnded("Close before the first batch", inBackground(streams[0].Close), nil)
			for _, peer := range peers {
				r.hasEnded("a peer", peer, join.ErrClosedEarly)
			}
			r.hasEnded("a peer's Close", inBackground(streams[1].Close), nil)
			last := inBackground(streams[2].Close)
			r.isWaiting("the last Close", last)
			stats := j.Stats()
			opened.Store(true)
			close(gate)
			r.hasEnded("the last Close", last, nil)
			if j.Stats() != stats || late.Load() != 0 {
				r.Errorf("the run went on from %+v to %+v, with %d more reads and writes", stats, j.Stats(), late.Load())
			}
			isFreed("while the join lives")
			runtime.KeepAlive(j)
		})
	}
}

func TestAChunkLoadStopsBetweenPieces(t *testing.T) {
	bubble(t, "many pieces", func(r *rig) {
		var reads atomic.Int64
		gate, side := make(chan struct{}), r.source(2, counting("k", 400))
		r, isFreed := r.hooked(r.TempDir(), func(call string) error {
			if call == "read" {
				reads.Add(1)
				<-gate
			}
			return nil
		})
		stream := r.open(r.Context(), r.join(side, side, spillIn(3*smallChunk, join.Options{On: opaque})), 0)
		synctest.Wait()
		closed, before := inBackground(stream.Close), reads.Load()
		r.isWaiting("the last Close", closed)
		close(gate)
		if r.hasEnded("the last Close", closed, nil); before == 0 || reads.Load() != before {
			r.Errorf("%d pieces were read, and %d of them before Close", reads.Load(), before)
		}
		isFreed("after Close")
	})
}

func TestTheContextOfAPartitionThatHasEndedCancelsNothing(t *testing.T) {
	bubble(t, "still open", func(r *rig) {
		left, right := r.smallInputs()
		j := r.join(left, right, join.Options{On: routed})
		ctx, cancel := context.WithCancel(r.Context())
		first, second := r.open(ctx, j, 0), r.open(r.Context(), j, 1)
		r.hasEnded("the first partition", untilEnd(ctx, first), io.EOF)
		cancel()
		synctest.Wait()
		r.hasEnded("the second partition", untilEnd(r.Context(), second), io.EOF)
		r.must(errors.Join(first.Close(), second.Close()))
	})
}

func TestAChunkStaysWhileAPartitionIsInIt(t *testing.T) {
	bubble(t, "closed by a peer", func(r *rig) {
		gate, options := make(chan struct{}), spilling("sum(l.id, r.id) = 1")
		options.Functions = withSum("", func(_ [][]expr.Value, out []expr.Value) error {
			<-gate
			clear(out)
			return nil
		}).Functions
		left, right := r.smallInputs()
		r, isFreed := r.hooked(r.TempDir(), func(string) error { return nil })
		streams := r.openAll(r.Context(), r.join(left, right, options))
		busy := untilEnd(r.Context(), streams[1])
		r.isWaiting("the busy partition", busy)
		r.hasEnded("Close", inBackground(streams[0].Close), nil)
		if r.env.Pool.Used() == 0 {
			r.Error("the chunk was freed under a partition")
		}
		close(gate)
		r.hasEnded("the busy partition", busy, join.ErrClosedEarly)
		isFreed("with two partitions still open")
		r.must(errors.Join(streams[1].Close(), streams[2].Close()))
	})
}

func TestAPartitionThatFinishesCancelsNothing(t *testing.T) {
	bubble(t, "spilled", func(r *rig) {
		left, right := r.smallInputs()
		want, err := r.collect(r.Context(), r.join(left, right, join.Options{On: routed, Type: join.Full}))
		r.must(err)
		r, isFreed := r.hooked(r.TempDir(), func(string) error { return nil })
		j := r.join(left, right, spilling(routed))
		ctx, cancel := context.WithCancel(r.Context())
		first, second := r.open(ctx, j, 0), r.open(r.Context(), j, 1)
		got, ends := inTurns(ctx, first)
		cancel()
		synctest.Wait()
		isFreed("with a partition still open")
		rest, later := inTurns(r.Context(), second, r.open(r.Context(), j, 2))
		r.allAre(append(ends, later...), io.EOF)
		r.sameRows("the rows", append(got, rest...), want)
	})
}

// counted is cancelled when it has been looked at so many times.
type counted struct {
	context.Context
	cancel context.CancelFunc
	looks  atomic.Int64
}

func (c *counted) Err() error {
	if c.looks.Add(-1) == 0 {
		c.cancel()
	}
	return c.Context.Err()
}

func TestAJoinThatGivesNothingStopsSoon(t *testing.T) {
	const rows, looks, pairsPerLook = 8000, 20, 1 << 16
	r := newRig(t, weft.WithThreads(1)).onEnv()
	side := r.source(rows, series("v", rows, func(row int) int64 { return 2 * int64(row) }))
	for _, buildMemory := range []int64{0, 100 << 10} {
		j := r.join(side, side, join.Options{On: "(l.v + r.v) % 1000 = 1", BuildMemory: buildMemory})
		ctx := &counted{}
		ctx.Context, ctx.cancel = context.WithCancel(t.Context())
		ctx.looks.Store(looks)
		_, ends := inTurns(ctx, r.open(t.Context(), j, 0))
		r.allAre(ends, context.Canceled)
		if tested := j.Stats().PairsTested; tested == 0 || tested > looks*pairsPerLook {
			t.Errorf("%d pairs were tested in %d looks at the context", tested, looks)
		}
	}
}

func TestNoFailurePassesForTheEnd(t *testing.T) {
	for _, build := range bothBuilds {
		for name, fail := range map[string]func() error{
			"io.EOF": func() error { return io.EOF },
			"Goexit": func() error { runtime.Goexit(); return nil },
		} {
			for _, where := range []string{"Open", "a function"} {
				bubble(t, fmt.Sprint(name, " in ", where, ", holding ", build), func(r *rig) {
					left, right := r.smallInputs()
					options := withSum("sum(l.id, r.id) = 1", func([][]expr.Value, []expr.Value) error { return fail() })
					if options.Build = build; where == "Open" {
						options.On, left = routed, r.watch(left, func(context.Context, string) error { return fail() })
					}
					streams := r.openAll(r.Context(), r.join(left, right, options))
					untilEnd(r.Context(), streams[0])
					synctest.Wait()
					if _, err := streams[1].Next(r.Context()); err == nil || errors.Is(err, io.EOF) {
						r.Errorf("a peer got %v", err)
					}
					r.must(errors.Join(streams[0].Close(), streams[1].Close(), streams[2].Close()))
				})
			}
		}
	}
}
