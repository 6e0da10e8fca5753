package join

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/runtime/pool"
)

// probeBatch is some rows of the probe side, while they meet the build rows in memory.
type probeBatch struct {
	*keys.Side
	held    *held
	plan    *plan
	pruning *pruning // nil for a nested loop
	// sweptRows is the length of a task if the walk sweeps, and otherwise 0.
	sweptRows int
	rows      int
	marks     *marks // nil unless needed
	bytes     int64
	// replay is set if the build side is spilled, so that the rows may have other chunks to meet.
	replay *replay
}

func (r *run) newProbeBatch(h *held, schema *arrow.Schema, batches ...arrow.RecordBatch) (_ *probeBatch, err error) {
	p := &probeBatch{Side: keys.NewSide(r.hoisted, r.catalog, schema), held: h}
	defer freeUnless(&p.rows, p.free)
	for _, batch := range batches {
		k, err := keys.NewBatch(r.ctx, r.env.Kernels, r.hoisted, r.probe, batch)
		if err != nil {
			return nil, err
		}
		bytes := gather.BatchBytes(batch) + k.Bytes() + batch.NumRows()*r.budget.probeRow
		if err := r.reserveProbe(bytes); err != nil {
			return nil, err
		}
		p.bytes += bytes
		k.Encode(h.orders)
		if err := p.Append(batch, k); err != nil {
			return nil, err
		}
	}
	if p.rows = p.Table.NumRows(); r.options.needsMarks(r.probe) {
		p.marks = newMarks(p.rows)
	}
	return p, nil
}

// freeUnless is deferred by a function that sets done once it can no longer fail or panic.
func freeUnless[T comparable](done *T, free func()) {
	var unset T
	if *done == unset {
		free()
	}
}

// reserveProbe waits for the batches that are queued to end, if that is what it takes.
func (r *run) reserveProbe(bytes int64) error {
	err := r.probeMemory.Reserve(bytes)
	if errors.Is(err, pool.ErrExhausted) {
		if err = r.waitForJobs(0); err == nil {
			err = r.probeMemory.Reserve(bytes)
		}
	}
	return err
}

func (p *probeBatch) free() {
	defer p.held.run.probeMemory.Release(p.bytes)
	if p.Table.Release(); p.replay != nil {
		p.replay.free()
	}
}

// queue makes a job of a probe batch, which it then owns, and waits until there is room for the next.
func (r *run) queue(p *probeBatch) error {
	queued := false
	defer freeUnless(&queued, p.free)
	if err := p.held.prepare(p); err != nil {
		return err
	}
	// Several tasks for each thread keep them level.
	j := r.jobOf(p, 4*r.threads)
	room := min(int64(r.threads), r.budget.probe/p.bytes)
	r.submit(j)
	queued = true
	return r.waitForJobs(int(room))
}

// jobOf cuts a batch that has its plan into tasks: at least so many, if it has the rows.
func (r *run) jobOf(p *probeBatch, tasks int) *job {
	rowsEach := ceilDiv(p.rows, tasks)
	j := p.nestedLoopJob(rowsEach)
	if p.pruning != nil {
		j = p.indexedJob(rowsEach)
	}
	if j.free = p.free; p.replay != nil {
		j.last = p.replay.lastSteps()
	}
	if r.options.Type.loneRows(r.probe) != noRows {
		j.last = append(j.last, func(w *worker) error {
			var final bitset.Set
			if p.replay != nil {
				final = p.replay.final
			}
			return w.giveLone(r.probe, p.Table, p.marks, 0, p.rows, final)
		})
	}
	r.counts.addBatch(p)
	return j
}
