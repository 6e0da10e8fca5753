package join

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/base/panics"
	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/compute"
	"github.com/weft/weft/internal/exec/conform"
	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/numbered"
	"github.com/weft/weft/internal/exec/sorted"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join/internal/pipeline"
	"github.com/weft/weft/operators/join/internal/schedule"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/runtime/pool"
)

// ErrClosed is what a probe gets that starts after Prepared.Close.
var ErrClosed = errors.New("the prepared join is closed")

// Prepared is the right side of a join, read and indexed once. Any number of goroutines may probe it at once.
type Prepared struct {
	join  *Join
	left  *arrow.Schema
	env   operators.Env
	chunk *pipeline.Chunk
	// free releases the right side.
	free func()

	mu      sync.Mutex
	idle    []*prober
	probing int
	closed  bool
}

// prober is what one caller of Probe uses at a time.
type prober struct {
	worker    *pipeline.Worker
	projector *compute.Projector
}

// Prepare reads right, which must fit in memory, for left rows of the given schema to probe.
// The join's type is Inner, Left, LeftSemi, LeftAnti or LeftMark. ctx governs only this call.
func Prepare(ctx context.Context, env operators.Env, left *arrow.Schema, right operators.Source, options Options) (*Prepared, error) {
	if left == nil || right == nil {
		return nil, errors.New("a prepared join needs the left input's schema and the right input, and one is nil")
	}
	if options.Build == BuildLeft {
		return nil, errors.New("a prepared join holds its right side; swap the inputs to hold the other")
	}
	if options.Sorted {
		return nil, errors.New("a prepared join holds all of its right side, so it cannot be sorted; it notices order by itself")
	}
	if options.Per == PerRight {
		return nil, errors.New("a prepared join cannot give a row for each right row: that needs all left rows at once")
	}
	options.Build, env.Spill = BuildRight, nil
	// The wrapper hides that the stand-in for the left side has no rows.
	j, err := New(struct{ operators.Source }{operators.FromBatches(left)}, right, options)
	if err != nil {
		return nil, err
	}
	if j.needsAllProbeRows() {
		return nil, fmt.Errorf("a %s join cannot be prepared: it gives right rows only once all left rows are known", options.Type)
	}
	r := j.newRun(ctx, env, max(1, env.Threads))
	if err := r.loadAhead(ctx, func() error { return r.chunk.Chooser.Anticipate(r.ctx) }); err != nil {
		r.free()
		return nil, err
	}
	return &Prepared{join: j, left: left, env: env, chunk: r.chunk, free: r.free}, nil
}

// loadAhead loads the build side on the caller's goroutine, with no probe side to follow, and then calls then.
func (r *run) loadAhead(ctx context.Context, then func() error) error {
	stop := r.scheduler.Watch(ctx)
	for _, step := range []func() error{r.shared.ReserveScratch, r.load, then} {
		if r.ctx.Err() == nil && ctx.Err() == nil {
			_ = r.scheduler.Guarded(step)
		}
	}
	if !stop() || ctx.Err() != nil {
		r.scheduler.Fail(context.Cause(ctx))
	}
	return context.Cause(r.ctx)
}

// Schema returns the schema of the output.
func (p *Prepared) Schema() *arrow.Schema { return p.join.Schema() }

// Stats sums the figures of all probes.
func (p *Prepared) Stats() Stats { return p.join.Stats() }

// Probe joins left rows with the prepared side, on the caller's goroutine, and yields the output.
// A batch is valid until the loop's body ends, unless it is retained. An error is the last thing yielded,
// and does not affect other probes. Left rows are numbered within this batch.
func (p *Prepared) Probe(ctx context.Context, left arrow.RecordBatch) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		w, err := p.enter()
		if err != nil {
			yield(nil, err)
			return
		}
		// A worker that stops within a task is not used again.
		var reusable *prober
		defer func() { p.leave(reusable) }()
		err = p.probe(ctx, w, left, func(batch arrow.RecordBatch) error {
			if !yield(batch, nil) {
				return errLoopEnded
			}
			return nil
		})
		if err == nil {
			reusable = w
		} else if err != errLoopEnded {
			yield(nil, err)
		}
	}
}

var errLoopEnded = errors.New("the caller left its loop")

func (p *Prepared) probe(ctx context.Context, w *prober, left arrow.RecordBatch, use func(arrow.RecordBatch) error) error {
	read, err := p.asRead(left)
	if err != nil {
		return err
	}
	defer read.Release()
	return p.chunk.Build.Run.InSlices(ctx, expr.Left, read, func(slice arrow.RecordBatch) error { return p.probeSlice(ctx, w, slice, use) })
}

// probeSlice turns weft's panics into errors, and lets those of the caller's loop pass.
func (p *Prepared) probeSlice(ctx context.Context, w *prober, slice arrow.RecordBatch, use func(arrow.RecordBatch) error) error {
	build := p.chunk.Build
	var job *pipeline.Job
	err := panics.Catch(func() error {
		probe, err := build.NewProbe(ctx, build.Run.ProbeMemory.Reserve, slice)
		if err == nil {
			job, err = p.chunk.Job(ctx, probe, nil, 1)
		}
		return err
	})
	if errors.Is(err, pool.ErrExhausted) && slice.NumRows() > 1 {
		return state.InHalves(slice, func(half arrow.RecordBatch) error { return p.probeSlice(ctx, w, half, use) })
	}
	if err != nil {
		return err
	}
	p.join.counts.AddProbe(slice.NumRows(), int64(build.Rows))
	if p.join.order != nil {
		return p.inOrder(ctx, w, job, use)
	}
	return schedule.Inline(ctx, w.worker, job, func(batch arrow.RecordBatch) error {
		if w.projector != nil {
			return p.yieldAll(ctx, w, &oneBatch{batch}, use)
		}
		p.join.counts.OutputRows.Add(batch.NumRows())
		return use(batch)
	})
}

func (p *Prepared) inOrder(ctx context.Context, w *prober, job *pipeline.Job, use func(arrow.RecordBatch) error) error {
	account := p.env.Pool.Consumer("join order")
	defer account.Close()
	sorter := sorted.New(p.env, p.join.order, account, math.MaxInt64)
	err := schedule.Inline(ctx, w.worker, job, func(batch arrow.RecordBatch) error { return sorter.Add(ctx, batch) })
	if err != nil {
		return errors.Join(err, sorter.Close())
	}
	return p.yieldAll(ctx, w, sorter, use)
}

// yieldAll passes use the output for some of the layout's rows, and closes their stream.
func (p *Prepared) yieldAll(ctx context.Context, w *prober, rows operators.Stream, use func(arrow.RecordBatch) error) error {
	stream := p.join.after(p.env, rows, w.projector)
	// Without a spill, closing cannot fail.
	defer func() { _ = stream.Close() }()
	for {
		batch, err := stream.Next(ctx)
		if err == io.EOF {
			return nil
		}
		if err == nil {
			err = release.After(batch, use)
		}
		if err != nil {
			return err
		}
	}
}

// oneBatch is the stream of a batch that it borrows.
type oneBatch struct{ batch arrow.RecordBatch }

func (*oneBatch) Close() error { return nil }

func (s *oneBatch) Next(context.Context) (arrow.RecordBatch, error) {
	batch := s.batch
	if batch == nil {
		return nil, io.EOF
	}
	s.batch = nil
	batch.Retain()
	return batch, nil
}

// asRead returns a probe's batch as the join would read it from its left input. The caller releases the result.
func (p *Prepared) asRead(left arrow.RecordBatch) (read arrow.RecordBatch, _ error) {
	if err := conform.Batch(p.left, left); err != nil {
		return nil, err
	}
	j := p.join
	if !j.numbered[expr.Left] {
		left.Retain()
		return left, nil
	}
	err := panics.Catch(func() error {
		used := j.hoisted.Columns[expr.Left]
		numbers := numbered.Column(p.env.Pool, 0, int(left.NumRows()))
		defer numbers.Release()
		columns := append(filter.Pick(left.Columns(), used[:len(used)-1]), numbers)
		read = array.NewRecordBatch(j.inputs[expr.Left].Schema(), columns, left.NumRows())
		return nil
	})
	return read, err
}

func (p *Prepared) enter() (*prober, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, ErrClosed
	}
	p.probing++
	if len(p.idle) == 0 {
		return &prober{pipeline.NewWorker(p.chunk.Build.Run, p.join.layout), p.join.newProjector(p.env)}, nil
	}
	last := len(p.idle) - 1
	w := p.idle[last]
	p.idle = slices.Delete(p.idle, last, last+1)
	return w, nil
}

func (p *Prepared) leave(reusable *prober) {
	p.mu.Lock()
	// A burst of callers does not leave its scratch memory behind for good.
	if reusable != nil && !p.closed && len(p.idle) < 4*p.chunk.Build.Run.Threads {
		p.idle = append(p.idle, reusable)
	}
	p.probing--
	isLast := p.closed && p.probing == 0
	p.mu.Unlock()
	if isLast {
		p.release()
	}
}

// release also drops the index, so that a host which keeps a closed Prepared keeps no memory.
func (p *Prepared) release() {
	p.chunk = nil
	p.free()
}

// Close does not wait: probes that are under way finish, and the last of them frees the memory.
// It is harmless a second time.
func (p *Prepared) Close() error {
	p.mu.Lock()
	isLast := !p.closed && p.probing == 0
	p.closed, p.idle = true, nil
	p.mu.Unlock()
	if isLast {
		p.release()
	}
	return p.env.Pool.Err()
}
