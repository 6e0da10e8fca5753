package scan

import (
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/flow"
)

// window is a stream of all rows in order. A goroutine decodes each of the next few tasks.
type window struct {
	run     *run
	ctx     context.Context
	cancel  context.CancelFunc
	workers []*worker
	err     error
	closed  bool
	// waitingBytes is how far one task may get ahead of the reader.
	waitingBytes int64
}

type worker struct {
	task    *task
	batches chan arrow.RecordBatch
	err     error // set before batches is closed
}

func newWindow(r *run) *window {
	w := &window{run: r}
	w.ctx, w.cancel = context.WithCancel(r.background)
	if threads := int64(r.env.Threads); flow.HasEagerReader(r.background) {
		w.waitingBytes = r.part(eagerShare, threads*maxEagerBytes) / threads
	}
	return w
}

func (w *window) fill() {
	for len(w.workers) < w.run.env.Threads {
		t := w.run.take(windowBatches, w.waitingBytes)
		if t == nil {
			return
		}
		// The worker has one more batch in hand while it waits.
		started := &worker{task: t, batches: make(chan arrow.RecordBatch, t.budget.Batches-1)}
		w.workers = append(w.workers, started)
		go started.decode(w.ctx, w.run)
	}
}

func (w *worker) decode(ctx context.Context, r *run) {
	defer close(w.batches)
	w.err = errors.New("a scan's goroutine was ended by runtime.Goexit")
	for {
		r.busy.Add(1)
		batch, err := w.task.next(ctx)
		if r.busy.Add(-1); err != nil {
			w.err = err
			return
		}
		w.batches <- batch // Close receives whatever Next does not.
	}
}

func (w *window) Next(ctx context.Context) (arrow.RecordBatch, error) {
	for w.err == nil {
		if w.fill(); len(w.workers) == 0 {
			return nil, io.EOF
		}
		first := w.workers[0]
		select {
		case <-ctx.Done():
			w.err = context.Cause(ctx)
		case batch, more := <-first.batches:
			if more {
				return batch, nil
			}
			w.run.finish(first.task)
			if w.workers = w.workers[1:]; first.err != io.EOF {
				w.err = first.err
			}
		}
	}
	w.cancel()
	return nil, w.err
}

func (w *window) Close() error {
	if w.closed {
		return nil
	}
	w.cancel()
	for _, stopped := range w.workers {
		for batch := range stopped.batches {
			batch.Release()
		}
		w.run.finish(stopped.task)
	}
	w.run.leave()
	w.workers, w.err, w.closed = nil, io.EOF, true
	return nil
}
