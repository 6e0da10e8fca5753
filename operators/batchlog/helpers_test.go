package batchlog_test

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/streamtest"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/batchlog"
)

type counter = streamtest.Counter

// large is a number of rows whose batches are not coalesced, and largeBytes their size.
const large, largeBytes = 2048, 2048 * 16

var errBroken = errors.New("broken")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is a log that must leave nothing behind once its scans are closed.
type fixture struct {
	*testing.T
	*batchlog.Log
	env operators.Env
}

func newFixture(t *testing.T, body operators.Source, limit int64, options batchlog.Options) *fixture {
	dir := t.TempDir()
	f := &fixture{t, must(batchlog.New(body, options)), must(weft.NewEnv(weft.WithThreads(1), weft.WithMemoryLimit(limit), weft.WithSpill(dir, 0)))}
	store := f.env.Spill
	t.Cleanup(func() {
		if memory, disk, files := f.env.Pool.Used(), store.Used(), must(os.ReadDir(dir)); memory != 0 || disk != 0 || len(files) > 0 {
			t.Errorf("%d bytes of memory, %d of disk and %d files are left", memory, disk, len(files))
		}
	})
	return f
}

func (f *fixture) scan(where string, columns ...int) *batchlog.Scan {
	return must(f.Scan(batchlog.ScanOptions{Where: where, Columns: columns}))
}

func (f *fixture) open(scan operators.Source) operators.Stream {
	return must(scan.Open(f.Context(), f.env, 0, 1))
}

func (f *fixture) take(stream operators.Stream) []int64 {
	return must(streamtest.Take(f.Context(), stream))
}

func (f *fixture) shut(streams ...operators.Stream) {
	f.Helper()
	for _, stream := range streams {
		if err := stream.Close(); err != nil {
			f.Error(err)
		}
	}
}

// expect reads a stream to its end, in any order, and closes it.
func (f *fixture) expect(stream operators.Stream, want []int64) {
	f.Helper()
	got, err := streamtest.Rest(f.Context(), stream)
	if slices.Sort(got); err != nil || !slices.Equal(got, want) {
		f.Errorf("got %d rows and %v, want %d rows", len(got), err, len(want))
	}
	f.shut(stream)
}

func only(values []int64, keep func(int64) bool) []int64 {
	return slices.DeleteFunc(values, func(v int64) bool { return !keep(v) })
}

// coupled deals the batches of one input to its partitions in turns, through channels of capacity 1.
// It can be run once.
type coupled struct {
	*counter
	start sync.Once
	lanes []chan arrow.RecordBatch
	err   error // set before the lanes are closed
}

func (c *coupled) Open(ctx context.Context, env operators.Env, partition, partitions int) (operators.Stream, error) {
	c.start.Do(func() {
		for range partitions {
			c.lanes = append(c.lanes, make(chan arrow.RecordBatch, 1))
		}
		go c.deal(ctx, must(c.counter.Open(ctx, env, 0, 1)))
	})
	return lane{c, c.lanes[partition]}, nil
}

func (c *coupled) deal(ctx context.Context, input operators.Stream) {
	for i := 0; c.err == nil; i++ {
		var batch arrow.RecordBatch
		if batch, c.err = input.Next(ctx); c.err == nil {
			select {
			case c.lanes[i%len(c.lanes)] <- batch:
			case <-ctx.Done():
				batch.Release()
				c.err = io.ErrClosedPipe
			}
		}
	}
	_ = input.Close()
	for _, each := range c.lanes {
		close(each)
	}
}

type lane struct {
	*coupled
	batches chan arrow.RecordBatch
}

func (l lane) Next(context.Context) (arrow.RecordBatch, error) {
	if batch, more := <-l.batches; more {
		return batch, nil
	}
	return nil, l.err
}

func (l lane) Close() error {
	for batch := range l.batches {
		batch.Release()
	}
	return nil
}
