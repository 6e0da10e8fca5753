package join

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/runtime/pool"
)

// run is one pass over a join's inputs.
type run struct {
	scheduler
	*Join
	env     operators.Env
	catalog *cover.Catalog
	threads int
	budget  budget
	// A run that is one of several independent ones reads only its own partition of the probe side.
	probePartition, probePartitions int

	probeMemory, outputMemory, scratchMemory *pool.Consumer

	// The build side is in held while it fits. Once it is spilled, held is the chunk that is loaded, if any.
	held      *held
	spilled   *spilled
	buildRows atomic.Int64

	// probeTurn is nil unless memory is tight. Then no probe batch is asked for until admitProbe closes it.
	probeTurn chan struct{}
	admitOnce sync.Once
}

func newRun(ctx context.Context, j *Join, env operators.Env, threads int) *run {
	r := &run{
		Join: j, env: env, threads: threads, budget: newBudget(j, env, threads),
		catalog:     withCompiled(cover.CatalogOf(env.Kernels), j.options.Compiled, env.Kernels.ISA),
		probeMemory: env.Pool.Consumer("join probe side"), outputMemory: env.Pool.Consumer("join output"),
		scratchMemory: env.Pool.Consumer("join scratch"),
	}
	r.init(ctx, r.makeWorker)
	return r
}

func (r *run) drive() {
	defer r.finish()
	defer func() {
		r.quiesce()
		r.free()
		// A host's hook or allocator may have panicked after the last reservation.
		_ = r.guarded(r.env.Pool.Err)
	}()
	_ = r.guarded(r.joinInputs)
}

// free is for when no worker runs any more. Each step is tried, since a host's hook may panic in any.
func (r *run) free() {
	for _, step := range []func(){r.freeHeld, r.spilled.close, r.probeMemory.Close, r.outputMemory.Close, r.scratchMemory.Close} {
		_ = r.guarded(func() error {
			step()
			return nil
		})
	}
}

func (r *run) freeHeld() {
	if h := r.held; h != nil {
		r.held = nil
		h.free()
	}
}

func (r *run) joinInputs() error {
	if err := r.reserveScratch(); err != nil {
		return err
	}
	loaded := make(chan struct{})
	if r.budget.tight {
		r.probeTurn = make(chan struct{})
	}
	err := r.together(2, func(i int) error {
		if i == 0 {
			defer close(loaded)
			defer r.admitProbe()
			return r.guarded(r.load)
		}
		return r.readProbe(loaded)
	})
	switch {
	case err != nil:
		return err
	case r.spilled != nil:
		return r.spilled.joinChunks()
	}
	return r.endHeld()
}

// admitProbe is called once the build side is loaded, and earlier if its source proves to take little memory.
// One that holds a page of each of many columns may leave no room for a second.
func (r *run) admitProbe() {
	if r.probeTurn != nil {
		r.admitOnce.Do(func() { close(r.probeTurn) })
	}
}

func (r *run) readProbe(loaded <-chan struct{}) error {
	// The probe side's first batches are decoded while the build side is, unless its bounds can spare reading some.
	source := r.inputs[r.probe]
	// Independent partitions may not all have those, and must split one and the same source.
	if len(r.bounded) > 0 && r.probePartitions <= 1 {
		// After a failure it is still opened and closed, since a source may wait for all of its readers.
		if <-loaded; r.ctx.Err() == nil {
			source = r.withinBuildBounds()
		}
	}
	return r.read(r.probe, source, func(batch arrow.RecordBatch) error {
		if <-loaded; r.ctx.Err() != nil {
			return context.Cause(r.ctx)
		}
		if r.counts.addProbe(batch.NumRows(), r.buildRows.Load()); r.spilled != nil {
			return r.spilled.collect(r.probe, batch)
		}
		return r.probeHeld(batch)
	})
}

func (r *run) probeHeld(batch arrow.RecordBatch) error {
	p, err := r.newProbeBatch(r.held, batch.Schema(), batch)
	if errors.Is(err, pool.ErrExhausted) && batch.NumRows() > 1 {
		return inHalves(batch, r.probeHeld)
	}
	if err != nil {
		return err
	}
	return r.queue(p)
}

// endHeld waits until every probe row has met the build rows in memory, and then gives those that stand alone.
func (r *run) endHeld() error {
	h := r.held
	if err := r.waitForJobs(0); err != nil || r.options.Type.loneRows(r.build) == noRows || h.rows == 0 {
		return err
	}
	if h.index != nil {
		if err := h.index.mergeMarks(); err != nil {
			return err
		}
	}
	r.submit(h.loneJob())
	return r.waitForJobs(0)
}

// together runs n functions at once. The first error or panic fails the run.
func (r *run) together(n int, work func(i int) error) error {
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { _ = r.guarded(func() error { return work(i) }) })
	}
	group.Wait()
	return context.Cause(r.ctx)
}

// share does n short pieces of work on up to so many threads. It stops at the first error, but fails nothing.
func (r *run) share(n, threads int, work func(i int) error) error {
	var (
		next   atomic.Int64
		failed atomic.Pointer[error]
	)
	loop := func(int) error {
		for i := int(next.Add(1)) - 1; i < n && r.ctx.Err() == nil && failed.Load() == nil; i = int(next.Add(1)) - 1 {
			if err := work(i); err != nil {
				failed.CompareAndSwap(nil, &err)
			}
		}
		return nil
	}
	if threads = min(n, threads); threads > 1 {
		_ = r.together(threads, loop)
	} else {
		_ = loop(0)
	}
	if err := failed.Load(); err != nil && r.ctx.Err() == nil {
		return *err
	}
	return context.Cause(r.ctx)
}

// eachOf shares work that cannot fail among the run's threads.
func (r *run) eachOf(n int, work func(i int)) error {
	return r.share(n, r.threads, func(i int) error {
		work(i)
		return nil
	})
}
