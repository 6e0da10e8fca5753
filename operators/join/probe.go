package join

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/keys"
)

// probeBatch is one batch of the probe side, while it meets the build side.
type probeBatch struct {
	*keys.Side
	held  *held
	plan  *plan
	rows  int
	marks *marks // nil unless the join gives probe rows on their own
	bytes int64
}

func (r *run) newProbeBatch(h *held, batch arrow.RecordBatch) (*probeBatch, error) {
	k, bytes, err := r.keysOf(r.probe, batch, r.probeMemory)
	if err != nil {
		return nil, err
	}
	k.Encode(h.orders)
	p := &probeBatch{Side: keys.NewSide(r.hoisted, r.catalog, r.inputs[r.probe].Schema()), held: h, rows: int(batch.NumRows()), bytes: bytes}
	if r.options.Type.loneRows(r.probe) != noRows {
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
	p.plan = h.planFor(p)
	j := p.nestedLoopJob()
	if j.free = p.free; p.marks != nil {
		j.last = func(w *worker) { w.giveLone(r.probe, p.Table, p.marks, 0, p.rows) }
	}
	r.counts.probeRows.Add(batch.NumRows())
	r.submit(j)
	queued = true
	return r.waitForJobs(r.threads)
}
