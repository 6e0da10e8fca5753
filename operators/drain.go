package operators

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/panics"
	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/runs"
)

// Drain runs source in env.Threads partitions. It calls use with each batch that has rows, from the partition's
// own goroutine, and then releases the batch. The first error or panic stops the run, and is returned.
// Every stream is closed by the time that Drain returns.
func Drain(ctx context.Context, env Env, source Source, use func(arrow.RecordBatch) error) error {
	run, err := openRun(ctx, env, source)
	if err != nil {
		return err
	}
	return run.drain(use)
}

// run is the open partitions of a source. Each stream belongs to one goroutine, which closes it. Partitions may
// wait for each other, so a failing one cancels the context that they share before it closes its stream.
type run struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc // its first cause is the run's error
	streams []Stream
	// closeErrors has an entry for each stream.
	closeErrors []error
}

func openRun(ctx context.Context, env Env, source Source) (*run, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	partitions := max(env.Threads, 1)
	r := &run{closeErrors: make([]error, partitions)}
	r.ctx, r.cancel = context.WithCancelCause(runs.New(ctx))
	for partition := range partitions {
		err := panics.Catch(func() error {
			stream, err := source.Open(r.ctx, env, partition, partitions)
			if err == nil {
				r.streams = append(r.streams, stream)
			}
			return err
		})
		if err != nil {
			r.cancel(err)
			return nil, r.drain(nil)
		}
	}
	return r, nil
}

func (r *run) drain(use func(arrow.RecordBatch) error) error {
	defer r.cancel(nil)
	var partitions sync.WaitGroup
	for i, stream := range r.streams {
		partitions.Go(func() {
			// This error stands only if the goroutine ends without returning.
			err := errors.New("a partition's goroutine was ended by runtime.Goexit")
			defer func() {
				r.fail(err)
				r.closeErrors[i] = panics.Catch(stream.Close)
				r.fail(r.closeErrors[i])
			}()
			err = panics.Catch(func() error { return r.pull(stream, use) })
		})
	}
	partitions.Wait()
	return context.Cause(r.ctx)
}

func (r *run) fail(err error) {
	if err != nil {
		r.cancel(err)
	}
}

// pull reads a stream until it ends or the run is cancelled.
func (r *run) pull(stream Stream, use func(arrow.RecordBatch) error) error {
	for r.ctx.Err() == nil {
		batch, err := stream.Next(r.ctx)
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		if batch.NumRows() == 0 {
			batch.Release()
		} else if err := release.After(batch, use); err != nil {
			return err
		}
	}
	return nil
}
