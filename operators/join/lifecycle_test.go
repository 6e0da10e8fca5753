package join_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
	"github.com/weft/weft/runtime/pool"
)

// watched is a source that calls a function before each Open, Next and Close, and counts its open streams.
type watched struct {
	operators.Source
	before func(ctx context.Context, call string) error
	open   atomic.Int64
}

type watchedStream struct {
	operators.Stream
	of *watched
}

func (r *rig) watch(source operators.Source, before func(ctx context.Context, call string) error) *watched {
	w := &watched{Source: source, before: before}
	r.Cleanup(func() {
		if open := w.open.Load(); open != 0 {
			r.Errorf("%d streams of an input were not closed once", open)
		}
	})
	return w
}

func (w *watched) Open(ctx context.Context, env operators.Env, partition, partitions int) (operators.Stream, error) {
	if err := w.before(ctx, "Open"); err != nil {
		return nil, err
	}
	stream, err := w.Source.Open(ctx, env, partition, partitions)
	w.open.Add(1)
	return watchedStream{stream, w}, err
}

func (s watchedStream) Next(ctx context.Context) (arrow.RecordBatch, error) {
	if err := s.of.before(ctx, "Next"); err != nil {
		return nil, err
	}
	return s.Stream.Next(ctx)
}

func (s watchedStream) Close() error {
	s.of.open.Add(-1)
	return errors.Join(s.Stream.Close(), s.of.before(context.Background(), "Close"))
}

func (r *rig) open(ctx context.Context, j *join.Join, partition int) operators.Stream {
	stream, err := j.Open(ctx, r.env, partition, r.env.Threads)
	r.must(err)
	return stream
}

func (r *rig) openAll(ctx context.Context, j *join.Join) (streams []operators.Stream) {
	for partition := range r.env.Threads {
		streams = append(streams, r.open(ctx, j, partition))
	}
	return streams
}

// inTurns takes a batch from each stream in turn, and closes one as soon as it ends.
func inTurns(ctx context.Context, streams ...operators.Stream) (rows []string, ends []error) {
	for len(streams) > 0 {
		stream := streams[0]
		streams = streams[1:]
		batch, err := stream.Next(ctx)
		if err != nil {
			ends = append(ends, errors.Join(err, stream.Close()))
			continue
		}
		rows, streams = append(rows, spell(batch)...), append(streams, stream)
		batch.Release()
	}
	return rows, ends
}

func (r *rig) allAre(ends []error, want error) {
	r.Helper()
	for _, err := range ends {
		if !errors.Is(err, want) {
			r.Errorf("a partition ended with %v, want %v", err, want)
		}
	}
}

// bubble runs a test in which a deadlock is a failure, not a wait.
func bubble(t *testing.T, name string, test func(r *rig)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(newRig(t)) }) })
}

const triangleRows = 400

// triangle is a full join whose probe batches each give several output batches.
func (r *rig) triangle(build join.Build) (j *join.Join, want []string) {
	for i := range triangleRows {
		for k := range i {
			want = append(want, fmt.Sprint(k, ",", i))
		}
	}
	side := r.source(triangleRows/2, counting("v", triangleRows))
	return r.join(side, side, join.Options{On: "l.v < r.v", Type: join.Full, Build: build}), append(want, "-,0", fmt.Sprint(triangleRows-1, ",-"))
}

func TestPartitionsMayBePulledInAnyWay(t *testing.T) {
	for _, build := range bothBuilds {
		bubble(t, build.String(), func(r *rig) {
			j, want := r.triangle(build)
			got, err := r.collect(r.Context(), j)
			r.must(err)
			r.sameRows("at once", got, want)

			got, ends := inTurns(r.Context(), r.openAll(r.Context(), j)...)
			r.allAre(ends, io.EOF)
			r.sameRows("in turns", got, want)

			got = nil
			for partition := range r.env.Threads {
				rows, ends := inTurns(r.Context(), r.open(r.Context(), j, partition))
				r.allAre(ends, io.EOF)
				got = append(got, rows...)
			}
			r.sameRows("one after another", got, want)

			streams := r.openAll(r.Context(), j)
			batch, err := streams[0].Next(r.Context())
			r.must(err)
			defer batch.Release()
			got, ends = inTurns(r.Context(), streams[1:]...)
			rest, end := inTurns(r.Context(), streams[0])
			r.allAre(append(ends, end...), io.EOF)
			r.sameRows("with one left half way", append(append(got, rest...), spell(batch)...), want)
		})
	}
}

func TestClosingEarlyStopsEveryPartition(t *testing.T) {
	for pulled := range 3 {
		bubble(t, fmt.Sprint("after ", pulled), func(r *rig) {
			j, want := r.triangle(join.BuildRight)
			streams := r.openAll(r.Context(), j)
			for _, stream := range streams[:pulled] {
				batch, err := stream.Next(r.Context())
				r.must(err)
				batch.Release()
			}
			synctest.Wait()
			r.must(streams[0].Close())
			r.must(streams[0].Close())
			_, ends := inTurns(r.Context(), streams[1:]...)
			r.allAre(ends, join.ErrClosedEarly)

			got, err := r.collect(r.Context(), j)
			r.must(err)
			r.sameRows("the next run", got, want)
		})
	}
}

func TestCancelling(t *testing.T) {
	cause := errors.New("no longer wanted")
	for _, whose := range []string{"Open", "Next"} {
		contexts := func(r *rig) (open, next context.Context, cancel context.CancelCauseFunc) {
			ctx, cancel := context.WithCancelCause(r.Context())
			if whose == "Open" {
				return ctx, r.Context(), cancel
			}
			return r.Context(), ctx, cancel
		}
		bubble(t, whose+" between batches", func(r *rig) {
			open, next, cancel := contexts(r)
			j, _ := r.triangle(join.BuildRight)
			streams := r.openAll(open, j)
			batch, err := streams[0].Next(next)
			r.must(err)
			batch.Release()
			cancel(cause)
			synctest.Wait()
			_, ends := inTurns(next, streams...)
			r.allAre(ends, cause)
		})
		for _, build := range bothBuilds {
			bubble(t, fmt.Sprintf("%s while the left stalls and the %s is held", whose, build), func(r *rig) {
				open, next, cancel := contexts(r)
				side := r.source(10, counting("v", 100))
				stalled := r.watch(side, func(ctx context.Context, call string) error {
					if call == "Next" {
						<-ctx.Done()
					}
					return ctx.Err()
				})
				streams := r.openAll(open, r.join(stalled, side, join.Options{On: "l.v < r.v", Build: build}))
				go func() {
					synctest.Wait()
					cancel(cause)
				}()
				_, ends := inTurns(next, streams...)
				r.allAre(ends, cause)
			})
		}
	}
}

func TestAFailingInputFailsTheJoin(t *testing.T) {
	broken := errors.New("the disk is gone")
	for _, build := range bothBuilds {
		for _, at := range []struct {
			call string
			nth  int64
		}{{"Open", 1}, {"Open", 3}, {"Next", 1}, {"Next", 8}, {"Close", 2}} {
			for _, panics := range []bool{false, true} {
				bubble(t, fmt.Sprint(build, at, panics), func(r *rig) {
					var calls atomic.Int64
					side := r.source(10, counting("v", 100))
					failing := r.watch(side, func(_ context.Context, call string) error {
						if call != at.call || calls.Add(1) != at.nth {
							return nil
						}
						if panics {
							panic(broken)
						}
						return broken
					})
					sound := r.watch(side, func(context.Context, string) error { return nil })
					j := r.join(failing, sound, join.Options{On: "l.v < r.v", Type: join.Full, Build: build})
					_, ends := inTurns(r.Context(), r.openAll(r.Context(), j)...)
					r.allAre(ends, broken)
				})
			}
		}
	}
}

// relabelled promises a schema that its batches do not have.
type relabelled struct {
	operators.Source
	schema *arrow.Schema
}

func (s relabelled) Schema() *arrow.Schema { return s.schema }

func TestABatchOfAnotherTypeIsRefused(t *testing.T) {
	r := newRig(t)
	numbers := r.source(2, counting("v", 3))
	wrong := relabelled{r.source(2, col("v", arrow.PrimitiveTypes.Int8, 1, 2, 3)), numbers.Schema()}
	for _, build := range bothBuilds {
		_, err := r.collect(t.Context(), r.join(wrong, numbers, join.Options{On: "l.v < r.v", Build: build}))
		if err == nil || !strings.Contains(err.Error(), "int8") {
			t.Errorf("holding the %s side: got %v", build, err)
		}
	}
}

func TestALimitGivesAllRowsOrAnError(t *testing.T) {
	for limit := int64(64); limit <= 4<<20; limit *= 4 {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			r := newRig(t, weft.WithMemoryLimit(limit))
			j, want := r.triangle(join.BuildRight)
			got, err := r.collect(t.Context(), j)
			switch holdsInput := limit >= 8*triangleRows; {
			case err == nil && holdsInput:
				r.sameRows(limit, got, want)
			case !errors.Is(err, pool.ErrExhausted) || !strings.Contains(err.Error(), "join") || limit >= 1<<20:
				t.Errorf("got %v", err)
			}
		})
	}
}
