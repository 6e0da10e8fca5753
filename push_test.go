package weft_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft"
	"github.com/weft/weft/operators/join"
	"github.com/weft/weft/runtime/pool"
	"github.com/weft/weft/runtime/spill"
)

func (h *watchfulHost) pusher(t *testing.T, on string, emit func(arrow.RecordBatch) error, options ...weft.Option) *weft.Pusher {
	t.Helper()
	p, err := weft.NewPusher(t.Context(), counting, counting, weft.JoinOptions{On: on}, emit, h.options(options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := p.Close(); err != nil {
			t.Error(err)
		}
	})
	return p
}

func (h *watchfulHost) push(push func(arrow.RecordBatch) error, first, rows int64) error {
	batch := h.batch(first, rows)
	defer batch.Release()
	return push(batch)
}

func TestEarlyProbeBatchesStayWithinTheLimit(t *testing.T) {
	const limit, batches, batchRows = 2 * join.MinMemory, 20, 20_000
	for name, c := range map[string]struct {
		option weft.Option
		want   error
	}{
		"spilled":  {weft.WithSpill(t.TempDir(), 0), nil},
		"quota":    {weft.WithSpill(t.TempDir(), limit), spill.ErrQuota},
		"no spill": {weft.WithoutSpill(), pool.ErrExhausted},
	} {
		t.Run(name, func(t *testing.T) {
			var rows int64
			h := newWatchfulHost(t)
			p := h.pusher(t, "l.v % 100 = r.v", countInto(&rows), weft.WithMemoryLimit(limit), c.option)
			err := h.push(p.PushLeft, 0, 100)
			for i := int64(0); i < batches && err == nil; i++ {
				if err = h.push(p.PushLeft, i*batchRows, batchRows); h.allocator.CurrentAlloc() > limit {
					t.Fatalf("%d bytes are held", h.allocator.CurrentAlloc())
				}
			}
			if !errors.Is(err, c.want) {
				t.Fatalf("got %v, want %v", err, c.want)
			}
			err = errors.Join(p.EndLeft(), h.push(p.PushRight, 0, 50), p.Finish())
			if !errors.Is(err, c.want) || err == nil && rows != (100+batches*batchRows)/2 {
				t.Errorf("got %d rows and %v", rows, err)
			}
		})
	}
}

// The bubble fails the test if a call, or the join between calls, waits for ever.
func TestAPusherRestsBetweenCallsAndClosesAfterAny(t *testing.T) {
	for calls := range 8 {
		h := newWatchfulHost(t)
		synctest.Test(t, func(t *testing.T) {
			var rows int64
			p := h.pusher(t, "true", countInto(&rows))
			left := func() error { return h.push(p.PushLeft, 0, 500) }
			right := func() error { return h.push(p.PushRight, 0, 500) }
			for _, call := range []func() error{left, right, p.EndRight, left, left, p.EndLeft, p.Finish}[:calls] {
				if err := call(); err != nil {
					t.Fatal(err)
				}
				before := rows
				if synctest.Wait(); rows != before || h.allocator.CurrentAlloc() > 4<<20 {
					t.Errorf("between calls, %d rows were emitted and %d bytes are held", rows-before, h.allocator.CurrentAlloc())
				}
			}
			if err := p.Close(); err != nil || h.allocator.CurrentAlloc() != 0 || h.reserved.Load() != 0 {
				t.Errorf("Close after %d calls gives %v, and leaves %d bytes", calls, err, h.allocator.CurrentAlloc())
			}
			if err := p.Finish(); !errors.Is(err, context.Canceled) || calls == 7 && rows != 3*500*500 {
				t.Errorf("after Close, got %v and %d rows", err, rows)
			}
		})
	}
}

func TestEmitMayCloseOrPanic(t *testing.T) {
	for _, panics := range []bool{false, true} {
		h := newWatchfulHost(t)
		var p *weft.Pusher
		p = h.pusher(t, "true", func(arrow.RecordBatch) error {
			if panics {
				panic("the host's")
			}
			return p.Close()
		})
		func() {
			defer func() {
				if got := recover(); (got != nil) != panics {
					t.Errorf("recovered %v", got)
				}
			}()
			if err := errors.Join(h.push(p.PushLeft, 0, 500), h.push(p.PushRight, 0, 500), p.Finish()); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		}()
		if p.Finish() == nil {
			t.Error("a join that lost rows has finished")
		}
	}
}

func TestGoroutinesShareAPusher(t *testing.T) {
	var rows int64
	h := newWatchfulHost(t)
	p := h.pusher(t, "l.v = r.v", countInto(&rows))
	var pushers sync.WaitGroup
	for i := range int64(8) {
		pushers.Go(func() { _ = h.push(p.PushLeft, i*100, 100) })
		pushers.Go(func() { _ = h.push(p.PushRight, i*100, 100) })
	}
	pushers.Wait()
	if err := p.Finish(); err != nil || rows != 800 {
		t.Errorf("got %d rows and %v", rows, err)
	}
}

func TestAPusherRefusesWhatItCannotJoin(t *testing.T) {
	h := newWatchfulHost(t)
	for want, misuse := range map[string]func(*weft.Pusher) error{
		"after the end of the left": func(p *weft.Pusher) error { return errors.Join(p.EndLeft(), h.push(p.PushLeft, 0, 1)) },
		"a batch is nil":            func(p *weft.Pusher) error { return p.PushLeft(nil) },
		"right input: a batch has 0": func(p *weft.Pusher) error {
			return p.PushRight(array.NewRecordBatch(arrow.NewSchema(nil, nil), nil, 1))
		},
	} {
		p := h.pusher(t, "true", ignore)
		for _, err := range []error{misuse(p), p.Finish()} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}

func TestAPushFromEmitIsAnErrorAndNoDeadlock(t *testing.T) {
	h := newWatchfulHost(t)
	var p *weft.Pusher
	p = h.pusher(t, "true", func(batch arrow.RecordBatch) error {
		_ = h.push(p.PushLeft, 0, 1)
		return nil
	})
	err := errors.Join(h.push(p.PushLeft, 0, 5), h.push(p.PushRight, 0, 5), p.Finish())
	if err == nil || !strings.Contains(err.Error(), "emit pushed to its own join") {
		t.Errorf("got %v", err)
	}
}
