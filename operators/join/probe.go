package join

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/keys"
)

// probeBatch is one batch of the probe side, while it meets the build side.
type probeBatch struct {
	*keys.Side
	held    *held
	plan    *plan
	pruning *pruning // nil for a nested loop
	rows    int
	marks   *marks // nil unless needed
	bytes   int64
}

func (r *run) newProbeBatch(h *held, batch arrow.RecordBatch) (*probeBatch, error) {
	k, bytes, err := r.keysOf(r.probe, batch, r.probeMemory)
	if err != nil {
		return nil, err
	}
	k.Encode(h.orders)
	p := &probeBatch{Side: keys.NewSide(r.hoisted, r.catalog, r.inputs[r.probe].Schema()), held: h, rows: int(batch.NumRows()), bytes: bytes}
	if r.options.needsMarks(r.probe) {
		p.marks = newMarks(p.rows)
	}
	return p, p.Append(batch, k)
}

func (p *probeBatch) free() {
	p.Table.Release()
	p.held.run.probeMemory.Release(p.bytes)
}

// queueProbe makes a job of a probe batch, and waits until the queue has room for the next.
func (r *run) queueProbe(h *held, batch arrow.RecordBatch) error {
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	p, err := r.newProbeBatch(h, batch)
	if err != nil {
		return err
	}
	queued := false
	defer func() {
		if !queued {
			p.free()
		}
	}()
	if err := h.prepare(p); err != nil {
		return err
	}
	j := p.nestedLoopJob()
	if p.pruning != nil {
		j = p.indexedJob()
	}
	if j.free = p.free; r.options.Type.loneRows(r.probe) != noRows {
		j.last = func(w *worker) { w.giveLone(r.probe, p.Table, p.marks, 0, p.rows) }
	}
	r.counts.addProbe(p)
	r.submit(j)
	queued = true
	return r.waitForJobs(r.threads)
}
