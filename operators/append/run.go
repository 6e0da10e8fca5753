package append

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/base/eof"
	"github.com/weft/weft/internal/base/panics"
	"github.com/weft/weft/internal/exec/runs"
	"github.com/weft/weft/operators"
)

// A run's members claim partitions of children from a plan, one at a time. The claimant alone reads and closes
// one; those of an opened child that nobody has claimed are closed by whoever stops the run. A member waits for
// its own child, or for another member to finish opening it, and never for another member to be read: with nothing
// left to claim it ends. So a host may pull partitions at once, in turns, or one after another.
// The waits of a gather are in gather.go.

var (
	errClosed = fmt.Errorf("the append was closed before its end: %w", context.Canceled)
	errGoexit = errors.New("a child of the append ended its goroutine with runtime.Goexit")
)

type run struct {
	env    operators.Env
	schema *arrow.Schema
	ctx    context.Context
	cancel context.CancelCauseFunc // its first cause is the run's error

	mu   sync.Mutex
	plan plan
}

// newRun keeps only the values of ctx, which belongs to one partition of a run that may outlive it.
func (a *Append) newRun(ctx context.Context, env operators.Env, p plan) *run {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	return &run{env: env, schema: a.Schema(), ctx: ctx, cancel: func(cause error) { cancel(eof.Unexpected(cause)) }, plan: p}
}

// part is a claimed partition of a child.
type part struct {
	task   *task
	number int // in task.streams
}

func (r *run) open(t *task) error {
	t.opening.Do(func() {
		ctx := runs.New(r.ctx)
		t.err = errGoexit // stands only if the goroutine ends without returning
		t.err = panics.Catch(func() error {
			t.relabel = !t.Source.Schema().Equal(r.schema)
			for i := range t.count {
				stream, err := t.Source.Open(ctx, r.env, t.first+i, t.partitions)
				if err != nil {
					return err
				}
				t.streams = append(t.streams, stream)
			}
			return nil
		})
	})
	return eof.Unexpected(t.err)
}

// read returns the part's next batch that has rows, or io.EOF.
func (r *run) read(p *part) (batch arrow.RecordBatch, err error) {
	if err := r.open(p.task); err != nil {
		return nil, err
	}
	for r.ctx.Err() == nil {
		err = panics.Catch(func() (err error) {
			batch, err = p.task.streams[p.number].Next(r.ctx)
			if err == nil && p.task.relabel {
				defer batch.Release()
				batch = array.NewRecordBatch(r.schema, batch.Columns(), batch.NumRows())
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if batch.NumRows() > 0 {
			return batch, nil
		}
		batch.Release()
	}
	return nil, context.Cause(r.ctx)
}

func (r *run) close(p *part) error {
	_ = r.open(p.task) // waits for the member that is opening it, which reports any error
	r.mu.Lock()
	p.task.active--
	r.mu.Unlock()
	if p.number >= len(p.task.streams) {
		return nil
	}
	stream := p.task.streams[p.number]
	p.task.streams[p.number] = nil
	return panics.Catch(stream.Close)
}

// stop cancels the run, and closes the partitions that no member has claimed.
func (r *run) stop(cause error) (err error) {
	r.cancel(cause)
	r.mu.Lock()
	parts := r.plan.takeBegun()
	r.mu.Unlock()
	for _, p := range parts {
		err = errors.Join(err, r.close(p))
	}
	return err
}

// watch makes the end of ctx stop the run, until it is told not to.
func (r *run) watch(ctx context.Context) (unwatch func() bool) {
	cancel := func() { r.cancel(context.Cause(ctx)) }
	if ctx.Err() != nil {
		cancel()
	}
	return context.AfterFunc(ctx, cancel)
}

// member is the leader or a worker. As a Stream it gives the batches that it reads itself.
type member struct {
	run     *run
	role    role
	current *part
	ended   bool
}

func (m *member) Next(ctx context.Context) (arrow.RecordBatch, error) {
	if m.ended {
		return nil, io.EOF
	}
	defer m.run.watch(ctx)()
	for m.run.ctx.Err() == nil {
		// A stop empties the plan, which must not pass for its end.
		if !m.claim() && m.run.ctx.Err() == nil {
			m.ended = true
			return nil, io.EOF
		}
		if batch := m.step(); batch != nil {
			return batch, nil
		}
	}
	return nil, context.Cause(m.run.ctx)
}

// claim reports whether the member has a part to read, taking one if need be.
func (m *member) claim() bool {
	if m.current == nil {
		m.run.mu.Lock()
		defer m.run.mu.Unlock()
		m.current = m.run.plan.take(m.role)
	}
	return m.current != nil
}

// step returns a batch of the current part. It returns nil after closing the part at its end, or failing the run.
func (m *member) step() arrow.RecordBatch {
	if m.current == nil {
		return nil
	}
	batch, err := m.run.read(m.current)
	if err == io.EOF {
		err = m.drop()
	}
	if err != nil {
		m.run.cancel(err)
	}
	return batch
}

func (m *member) drop() error {
	p := m.current
	if p == nil {
		return nil
	}
	m.current = nil
	return m.run.close(p)
}

func (m *member) Close() error {
	if m.ended {
		return nil
	}
	return errors.Join(m.run.stop(errClosed), m.drop())
}
