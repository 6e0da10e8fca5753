package join

import (
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators/join/internal/spill"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/runtime/pool"
)

// load reads the build side into memory, and from the point where it no longer fits, into a spill.
func (r *run) load() error {
	j := r.join
	r.held = r.shared.NewBuild(j.inputs[j.build].Schema())
	var holding sync.Mutex
	err := r.read(j.build, j.inputs[j.build], func(batch arrow.RecordBatch) error { return r.addBuild(&holding, batch) })
	if err == nil && r.spilled == nil {
		err = r.holdAll()
		if r.maySpill(err) {
			err = r.startSpilling(err, 0)
		}
	}
	if err != nil || r.spilled == nil {
		return err
	}
	return r.spilled.EndBuild()
}

// addBuild is called by each reader. holding guards r.held and r.spilled.
func (r *run) addBuild(holding *sync.Mutex, batch arrow.RecordBatch) error {
	shared, rows := r.shared, batch.NumRows()
	isFirst := shared.BuildRows.Add(rows) == rows
	if isFirst && shared.Env.Pool.Available() >= 3*shared.Budget.Headroom {
		r.admitProbe()
	}
	shared.Counts.BuildRows.Add(rows)
	holding.Lock()
	spilled := r.spilled
	holding.Unlock()
	if spilled != nil {
		return spilled.AddBuild(batch)
	}
	k, err := shared.Keys(r.ctx, shared.Build, batch)
	if err != nil {
		return err
	}
	holding.Lock()
	defer holding.Unlock()
	if r.spilled == nil {
		err := r.held.Add(batch, k)
		if !r.maySpill(err) {
			return err
		}
		if err := r.startSpilling(err, k.Bytes()/rows); err != nil {
			return err
		}
	}
	return r.spilled.AddBuild(batch)
}

// holdAll makes the whole build side the one chunk.
func (r *run) holdAll() error {
	budget, rows := &r.shared.Budget, int64(r.held.Keys.Table.NumRows())
	if r.shared.Env.Spill != nil && rows > 0 {
		// Others in the pool, or the host, may have left too little for an index and for the probe side.
		if err := r.held.Memory.Check(rows*budget.IndexRow + budget.Headroom/2); err != nil {
			return err
		}
	}
	return r.Hold(r.held, r.join.estimate(r.join.probe))
}

// estimate is about the number of a side's rows, or 0 if that is unknown.
func (j *Join) estimate(side expr.Side) int64 {
	if rows, known := filter.EstimateRows(j.inputs[side]); known {
		return rows
	}
	return 0
}

func (r *run) maySpill(err error) bool {
	return r.shared.Env.Spill != nil && (errors.Is(err, pool.ErrExhausted) || errors.Is(err, state.ErrOverBudget))
}

func (r *run) startSpilling(cause error, keyRow int64) error {
	j := r.join
	defer r.freeHeld()
	r.spilled = spill.New(r.ctx, spill.Join{
		Run: r.shared, Needs: r.parts.Sink.Needs(), Schemas: j.schemas(),
		Carried: r.parts.Sink.Carried, Planner: r.parts.Planner, BuildRows: j.estimate(j.build),
	})
	return r.spilled.TakeOver(r.held, cause, keyRow)
}
