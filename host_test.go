package weft_test

import (
	"iter"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"go.uber.org/goleak"

	"github.com/weft/weft"
	"github.com/weft/weft/runtime/pool"
)

var counting = arrow.NewSchema([]arrow.Field{{Name: "v", Type: arrow.PrimitiveTypes.Int64}}, nil)

// watchfulHost fails its test if memory, a reservation or a goroutine outlives it.
type watchfulHost struct {
	allocator *memory.CheckedAllocator
	reserved  atomic.Int64
}

func newWatchfulHost(t *testing.T) *watchfulHost {
	h, earlier := &watchfulHost{allocator: memory.NewCheckedAllocator(memory.NewGoAllocator())}, goleak.IgnoreCurrent()
	t.Cleanup(func() {
		if allocated, reserved := h.allocator.CurrentAlloc(), h.reserved.Load(); allocated != 0 || reserved != 0 {
			t.Errorf("%d bytes are still allocated, and %d reserved", allocated, reserved)
		}
		goleak.VerifyNone(t, earlier)
	})
	return h
}

func (h *watchfulHost) options(more ...weft.Option) []weft.Option {
	return append([]weft.Option{weft.WithThreads(3), weft.WithAllocator(h.allocator), weft.WithMemoryHooks(pool.Hooks{
		Reserve: func(_ string, bytes int64) error {
			h.reserved.Add(bytes)
			return nil
		},
		Release: func(_ string, bytes int64) { h.reserved.Add(-bytes) },
	})}, more...)
}

// batch returns rows whose v counts up from first.
func (h *watchfulHost) batch(first, rows int64) arrow.RecordBatch {
	builder := array.NewRecordBuilder(h.allocator, counting)
	defer builder.Release()
	for v := range rows {
		builder.Field(0).(*array.Int64Builder).Append(first + v)
	}
	return builder.NewRecordBatch()
}

// batches returns rows from 0 on, which last until the test ends.
func (h *watchfulHost) batches(t *testing.T, count, rows int64) (batches []arrow.RecordBatch) {
	for i := range count {
		batches = append(batches, h.batch(i*rows, rows))
		t.Cleanup(batches[i].Release)
	}
	return batches
}

// readerOf borrows the batches, so it need not be released.
func readerOf(schema *arrow.Schema, batches ...arrow.RecordBatch) array.RecordReader {
	return &borrowingReader{schema: schema, rest: batches}
}

type borrowingReader struct {
	schema  *arrow.Schema
	current arrow.RecordBatch
	rest    []arrow.RecordBatch
	err     error
}

func (r *borrowingReader) Retain()                        {}
func (r *borrowingReader) Release()                       {}
func (r *borrowingReader) Schema() *arrow.Schema          { return r.schema }
func (r *borrowingReader) RecordBatch() arrow.RecordBatch { return r.current }
func (r *borrowingReader) Record() arrow.RecordBatch      { return r.current }
func (r *borrowingReader) Err() error                     { return r.err }

func (r *borrowingReader) Next() bool {
	if len(r.rest) == 0 {
		return false
	}
	r.current, r.rest = r.rest[0], r.rest[1:]
	return true
}

func eachBatch(batches iter.Seq2[arrow.RecordBatch, error], use func(arrow.RecordBatch) error) error {
	for batch, err := range batches {
		if err == nil {
			err = use(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func ignore(arrow.RecordBatch) error { return nil }

func countInto(rows *int64) func(arrow.RecordBatch) error {
	return func(batch arrow.RecordBatch) error {
		*rows += batch.NumRows()
		return nil
	}
}
