package join

import (
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/runtime/pool"
)

// held is build rows in memory: all of them, or one chunk.
type held struct {
	*keys.Side
	run     *run
	memory  *pool.Consumer
	holding gather.Holding
	rows    int
	orders  []*keys.Order
	facts   []lower.Facts
	marks   *marks // nil unless needed

	mu    sync.Mutex
	graph lane.Graph
	plan  *plan
	index *index
	// unindexable is set once the pool has refused an index.
	unindexable bool
	trier       *worker
	// probeRows is how many are expected, and seenRows how many have come.
	probeRows, seenRows int64
}

func (r *run) newHeld(schema *arrow.Schema) *held {
	return &held{Side: keys.NewSide(r.hoisted, r.catalog, schema), run: r, memory: r.env.Pool.Consumer("join build side")}
}

func (h *held) free() {
	defer h.memory.Close()
	h.Table.Release()
}

// reserveSpare reserves memory that the join can do without, if that leaves enough for probe and output batches.
func (h *held) reserveSpare(bytes int64) (granted bool, err error) {
	if !h.hasRoom(bytes) {
		return false, nil
	}
	if err = h.memory.Check(bytes + h.run.budget.headroom); err == nil {
		err = h.memory.Reserve(bytes)
	}
	if errors.Is(err, pool.ErrExhausted) {
		return false, nil
	}
	return err == nil, err
}

func (h *held) hasRoom(bytes int64) bool {
	b := &h.run.budget
	return h.memory.Used()+bytes <= b.build && h.run.env.Pool.Available()-bytes >= b.headroom
}

// load reads the build side into memory, and from the point where it no longer fits, into spill.
func (r *run) load() error {
	source := r.inputs[r.build]
	r.held = r.newHeld(source.Schema())
	r.held.probeRows, _ = filter.EstimateRows(r.inputs[r.probe])
	var mu sync.Mutex
	spilling := func() *spilled {
		mu.Lock()
		defer mu.Unlock()
		return r.spilled
	}
	err := r.read(r.build, source, func(batch arrow.RecordBatch) error {
		if r.buildRows.Add(batch.NumRows()) == batch.NumRows() && r.env.Pool.Available() >= 3*r.budget.headroom {
			r.admitProbe()
		}
		r.counts.buildRows.Add(batch.NumRows())
		if s := spilling(); s != nil {
			return s.addBuild(batch)
		}
		k, err := keys.NewBatch(r.ctx, r.env.Kernels, r.hoisted, r.build, batch)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		if r.spilled == nil {
			err := r.held.add(batch, k)
			if !r.maySpill(err) {
				return err
			}
			if err := r.startSpilling(err, k.Bytes()/batch.NumRows()); err != nil {
				return err
			}
		}
		return r.spilled.addBuild(batch)
	})
	if err == nil && r.spilled == nil {
		if err = r.held.complete(); r.maySpill(err) {
			err = r.startSpilling(err, 0)
		}
	}
	if err != nil || r.spilled == nil {
		return err
	}
	return r.spilled.partitionBuild()
}

var errOverBudget = errors.New("the build side is over its share of the memory limit")

func (r *run) maySpill(err error) bool {
	return r.env.Spill != nil && (errors.Is(err, pool.ErrExhausted) || errors.Is(err, errOverBudget))
}

// add holds a batch, if there is room for it and for its part of an index.
func (h *held) add(batch arrow.RecordBatch, k *keys.Batch) error {
	r, rows := h.run, int64(h.Table.NumRows())+batch.NumRows()
	bytes := h.holding.Add(batch) + k.Bytes()
	if r.env.Spill != nil && (!h.hasRoom(bytes+rows*r.budget.indexRow) || rows > gather.MaxRows) {
		return errOverBudget
	}
	if err := h.memory.Reserve(bytes); err != nil {
		return err
	}
	return h.Append(batch, k)
}

// complete does what needs all of the rows.
func (h *held) complete() (err error) {
	r := h.run
	h.rows = h.Table.NumRows()
	if r.env.Spill != nil && h.rows > 0 && r.spilled == nil {
		// Others in the pool, or the host, may have left too little for an index and for the probe side.
		if err := h.memory.Check(int64(h.rows)*r.budget.indexRow + r.budget.headroom/2); err != nil {
			return err
		}
	}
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

// loneJob gives the build rows that stand on their own.
func (h *held) loneJob() *job {
	return &job{
		tasks: ceilDiv(h.rows, loneRowsAtOnce),
		start: func(w *worker, task int) {
			first := task * loneRowsAtOnce
			w.step = func() error {
				w.step = nil
				return w.giveLone(h.run.build, h.Table, h.marks, first, min(h.rows, first+loneRowsAtOnce), nil)
			}
		},
		free: func() {},
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
