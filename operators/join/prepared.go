package join

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/panics"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/runtime/pool"
)

// ErrClosed is what a probe gets that starts after Prepared.Close.
var ErrClosed = errors.New("the prepared join is closed")

// Prepared is the right side of a join, read and indexed once. Any number of goroutines may probe it at once.
type Prepared struct {
	base *run
	left *arrow.Schema
	// The plans are made in advance, so that no probe waits for another. The second is right for any rows.
	plans [2]*plan

	mu      sync.Mutex
	idle    []*worker
	probing int
	closed  bool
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
	options.Build, env.Spill = BuildRight, nil
	// The wrapper hides that the stand-in for the left side has no rows.
	j, err := New(struct{ operators.Source }{operators.FromBatches(left)}, right, options)
	if err != nil {
		return nil, err
	}
	if options.needsMarks(expr.Right) {
		return nil, fmt.Errorf("a %s join cannot be prepared: it gives right rows only once all left rows are known", options.Type)
	}
	p := &Prepared{left: left, base: newRun(ctx, j, env, max(1, env.Threads))}
	r := p.base
	unwatch := r.watch(ctx)
	_ = r.guarded(func() error { return errors.Join(context.Cause(ctx), r.reserveScratch()) })
	_ = r.guarded(r.load)
	_ = r.guarded(p.makePlans)
	if !unwatch() {
		r.fail(context.Cause(ctx))
	}
	if r.ctx.Err() != nil {
		r.free()
		return nil, context.Cause(r.ctx)
	}
	return p, nil
}

func (p *Prepared) makePlans() error {
	r, h := p.base, p.base.held
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	for i, facts := range [...][]lower.Facts{r.hoisted.OrdinaryRows(), r.hoisted.AnyRows()} {
		for input := range facts {
			// Text is ordered by all of the build rows, so no codes tie.
			facts[input].Ties = false
		}
		h.Facts(facts)
		made := h.newPlan(facts)
		made.strips, p.plans[i] = newStrips(h.rows), made
		if strategy := r.options.Strategy; h.rows > 0 && (strategy == Indexed || strategy == Auto && made.dimensions.Any()) {
			var err error
			if made.pruning, err = h.newPrunings(made); err != nil {
				return err
			}
		}
	}
	return nil
}

// Schema returns the schema of the output.
func (p *Prepared) Schema() *arrow.Schema { return p.base.Schema() }

// Stats sums the figures of all probes.
func (p *Prepared) Stats() Stats { return p.base.Stats() }

// Probe joins left rows with the prepared side, on the caller's goroutine, and yields the output in no particular order.
// A batch is valid until the loop's body ends, unless it is retained. An error is the last thing yielded,
// and does not affect other probes. With RowNumbers, left_row counts within this batch.
func (p *Prepared) Probe(ctx context.Context, left arrow.RecordBatch) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		w, err := p.enter()
		if err != nil {
			yield(nil, err)
			return
		}
		// A worker that stops within a task is not used again.
		var reusable *worker
		defer func() { p.leave(reusable) }()
		w.run.ctx = ctx
		read, err := p.asRead(left)
		if err == nil {
			err = w.run.inSlices(expr.Left, read, func(slice arrow.RecordBatch) error { return p.probeSlice(w, slice, yield) })
		}
		switch {
		case err == nil:
			w.run.ctx, reusable = nil, w
		case err != errLoopEnded:
			yield(nil, err)
		}
	}
}

var errLoopEnded = errors.New("the caller left its loop")

// probeSlice turns weft's panics into errors, and lets those of the caller's loop pass.
func (p *Prepared) probeSlice(w *worker, slice arrow.RecordBatch, yield func(arrow.RecordBatch, error) bool) error {
	var j *job
	err := panics.Catch(func() (err error) {
		j, err = p.jobFor(w, slice)
		return err
	})
	if errors.Is(err, pool.ErrExhausted) && slice.NumRows() > 1 {
		return inHalves(slice, func(half arrow.RecordBatch) error { return p.probeSlice(w, half, yield) })
	}
	if err != nil {
		return err
	}
	defer func() { j.free() }()
	for task := range j.tasks {
		for w.assign(j, task); w.hasWork(); {
			var batch arrow.RecordBatch
			err := panics.Catch(func() (err error) {
				batch, err = w.advance(w.run.ctx)
				return err
			})
			if err == nil && batch != nil {
				err = yieldAndRelease(batch, yield)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func yieldAndRelease(batch arrow.RecordBatch, yield func(arrow.RecordBatch, error) bool) error {
	defer batch.Release()
	if !yield(batch, nil) {
		return errLoopEnded
	}
	return nil
}

func (p *Prepared) jobFor(w *worker, slice arrow.RecordBatch) (j *job, err error) {
	r, h := w.run, p.base.held
	b, err := r.newProbeBatch(h, slice.Schema(), slice)
	if err != nil {
		return nil, err
	}
	defer freeUnless(&j, b.free)
	if b.plan = p.plans[0]; !b.Within(b.plan.facts) {
		b.plan = p.plans[1]
	}
	// For a few rows, a trial would cost more than the index could lose.
	const rowsWorthTrial = 1024
	b.pruning = b.plan.pruning
	if b.pruning != nil && b.rows >= rowsWorthTrial && r.options.Strategy == Auto && !w.tryPruning(b).pays(b) {
		b.pruning = nil
	}
	r.counts.addProbe(slice.NumRows(), int64(h.rows))
	return r.jobOf(b, 1), nil
}

// enter lends a worker with a run of its own, so that it follows its caller's context.
func (p *Prepared) enter() (*worker, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, ErrClosed
	}
	if p.probing++; len(p.idle) > 0 {
		return remove(&p.idle, p.idle[len(p.idle)-1]), nil
	}
	base := p.base
	r := &run{
		Join: base.Join, env: base.env, catalog: base.catalog, threads: base.threads, budget: base.budget,
		probeMemory: base.probeMemory, outputMemory: base.outputMemory,
	}
	r.changed.L = &r.mu
	return r.makeWorker(), nil
}

func (p *Prepared) leave(reusable *worker) {
	p.mu.Lock()
	// A burst of callers does not leave its scratch memory behind for good.
	if reusable != nil && !p.closed && len(p.idle) < 4*p.base.threads {
		p.idle = append(p.idle, reusable)
	}
	p.probing--
	isLast := p.closed && p.probing == 0
	p.mu.Unlock()
	if isLast {
		p.base.free()
	}
}

// Close does not wait: probes that are under way finish, and the last of them frees the memory.
// It is harmless a second time.
func (p *Prepared) Close() error {
	p.mu.Lock()
	isLast := !p.closed && p.probing == 0
	p.closed, p.idle = true, nil
	p.mu.Unlock()
	if isLast {
		p.base.free()
	}
	return p.base.env.Pool.Err()
}
