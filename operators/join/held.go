package join

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/keys"
	"github.com/weft/weft/internal/lane"
	"github.com/weft/weft/internal/lower"
	"github.com/weft/weft/runtime/pool"
)

// held is the build side in memory.
type held struct {
	*keys.Side
	run    *run
	memory *pool.Consumer
	rows   int
	orders []*keys.Order
	facts  []lower.Facts
	marks  *marks // nil unless needed

	mu    sync.Mutex
	graph lane.Graph
	plan  *plan
	index *index
	trier *worker
	// probeRows is how many have been seen so far.
	probeRows int64
}

func (r *run) newHeld() *held {
	return &held{Side: keys.NewSide(r.hoisted, r.catalog, r.inputs[r.build].Schema()), run: r, memory: r.buildMemory}
}

func (h *held) free() { h.Table.Release() }

// reserveSpare reserves memory that the join can do without, unless that leaves too little for probe and output batches.
func (h *held) reserveSpare(bytes int64) bool {
	p := h.run.env.Pool
	return (p.Limit() == 0 || p.Used()+bytes <= p.Limit()/4*3) && h.memory.Reserve(bytes) == nil
}

// load reads the build side.
func (r *run) load(h *held) error {
	err := r.read(r.build, buildSliceRows, func(batch arrow.RecordBatch) error {
		k, _, err := r.keysOf(r.build, batch, h.memory)
		if err != nil {
			return err
		}
		r.counts.buildRows.Add(batch.NumRows())
		h.mu.Lock()
		defer h.mu.Unlock()
		return h.Append(batch, k)
	})
	if err != nil {
		return err
	}
	return h.complete()
}

// complete does what needs all of the build side's rows.
func (h *held) complete() (err error) {
	r := h.run
	h.rows = h.Table.NumRows()
	if h.orders, err = h.Orders(r.ctx, h.memory.Reserve); err != nil {
		return err
	}
	if err := r.eachOf(len(h.Batches), func(i int) { h.Batches[i].Encode(h.orders) }); err != nil {
		return err
	}
	h.facts = make([]lower.Facts, len(r.hoisted.Inputs))
	h.Facts(h.facts)
	if r.options.needsMarks(r.build) {
		if err := h.memory.Reserve(marksBytes(h.rows)); err != nil {
			return err
		}
		h.marks = newMarks(h.rows)
	}
	return nil
}

// eachOf shares n short pieces of work among the run's threads.
func (r *run) eachOf(n int, work func(i int)) error {
	var next atomic.Int64
	loop := func(int) error {
		for i := int(next.Add(1)) - 1; i < n && r.ctx.Err() == nil; i = int(next.Add(1)) - 1 {
			work(i)
		}
		return context.Cause(r.ctx)
	}
	if min(n, r.threads) <= 1 {
		return loop(0)
	}
	return r.together(min(n, r.threads), loop)
}

// loneJob gives the build rows that stand on their own.
func (h *held) loneJob() *job {
	return &job{
		tasks: ceilDiv(h.rows, loneRowsAtOnce),
		start: func(w *worker, task int) {
			first := task * loneRowsAtOnce
			w.giveLone(h.run.build, h.Table, h.marks, first, min(h.rows, first+loneRowsAtOnce))
		},
		free: func() {},
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
