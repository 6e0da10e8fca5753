package operators

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

var errClosed = fmt.Errorf("the reader was closed before its end: %w", context.Canceled)

// Reader is an array.RecordReader over all the partitions of a Source, which run in the background, each at most
// one batch ahead. One goroutine at a time uses it; to stop it from another, cancel its context.
type Reader struct {
	schema     *arrow.Schema
	feed       *feed
	references atomic.Int64
	cleanup    runtime.Cleanup

	current arrow.RecordBatch
	err     error
}

// feed is a run that hands its batches to a Reader. It does not point back, so an abandoned Reader can be collected.
type feed struct {
	*run
	batches chan arrow.RecordBatch // closed when every stream is
	outcome error                  // set before batches is closed
}

var _ array.RecordReader = (*Reader)(nil)

// NewReader starts source in env.Threads partitions. Release or Close the reader to stop and free them.
// Failing that, the garbage collector does so. With several partitions, batches come in no fixed order. None is empty.
func NewReader(ctx context.Context, env Env, source Source) (*Reader, error) {
	schema := source.Schema()
	run, err := openRun(ctx, env, source)
	if err != nil {
		return nil, err
	}
	f := &feed{run: run, batches: make(chan arrow.RecordBatch)}
	go func() {
		defer close(f.batches)
		f.outcome = f.drain(f.offer)
	}()
	r := &Reader{schema: schema, feed: f}
	r.references.Store(1)
	r.cleanup = runtime.AddCleanup(r, f.cancel, errClosed)
	return r, nil
}

func (f *feed) offer(batch arrow.RecordBatch) error {
	batch.Retain()
	select {
	case f.batches <- batch:
		return nil
	case <-f.ctx.Done():
		batch.Release()
		return context.Cause(f.ctx)
	}
}

// Schema returns the schema of every batch.
func (r *Reader) Schema() *arrow.Schema { return r.schema }

// Next waits for a batch. After false, Err tells the end from a failure, and every partition is closed.
func (r *Reader) Next() bool {
	r.releaseCurrent()
	batch, more := <-r.feed.batches
	if !more {
		r.err = r.feed.outcome
	}
	r.current = batch
	return more
}

// RecordBatch returns the current batch, which is valid until the next call of Next or Close unless it is retained.
func (r *Reader) RecordBatch() arrow.RecordBatch { return r.current }

// Record is the former name of RecordBatch.
//
// Deprecated: Use RecordBatch.
func (r *Reader) Record() arrow.RecordBatch { return r.current }

// Err returns why Next gave false: nil at the end of the rows, else the first failure or the context's cause.
func (r *Reader) Err() error { return r.err }

// Retain adds a reference to the reader.
func (r *Reader) Retain() { r.references.Add(1) }

// Release drops a reference, and closes the reader with the last one.
func (r *Reader) Release() {
	if r.references.Add(-1) == 0 {
		_ = r.Close() // Release has no way to report; a host that wants the error calls Close.
	}
}

// Close stops the partitions, waits for them, and returns any errors of closing their streams.
// It may be called more than once, and before or after Release.
func (r *Reader) Close() error {
	r.releaseCurrent()
	r.cleanup.Stop()
	r.feed.cancel(errClosed)
	for batch := range r.feed.batches {
		batch.Release()
	}
	return errors.Join(r.feed.closeErrors...)
}

func (r *Reader) releaseCurrent() {
	if r.current != nil {
		r.current.Release()
		r.current = nil
	}
}
