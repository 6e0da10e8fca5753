package join

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/runtime/pool"
)

// maxBatchBytes caps an output batch, unless a single row is larger.
const maxBatchBytes = 16 << 20

// outputInScratch bytes count as part of a worker's scratch, so that a full pool does not stop the work that frees it.
const outputInScratch = 4 << 10

// output collects row numbers, and gathers batches from them.
type output struct {
	*layout
	run      *run
	gatherer *gather.Gatherer
	maxBytes int64
	tables   [2]*gather.Table
	rows     [2]gather.Rows
	// given is how many of rows are in batches already.
	given int

	// countsOnly is set if the output has no columns. Its rows are then only counted.
	countsOnly bool
	count      int64

	// In a mark join, row i of the output is row marked[i] of marks.
	marks  *marks
	marked []uint32

	arrays, sideArrays []arrow.Array
}

func (o *output) init(r *run) {
	o.layout, o.run, o.gatherer, o.maxBytes = r.layout, r, gather.NewGatherer(r.env), r.outputBytes()
	o.countsOnly = o.schema.NumFields() == 0
	o.arrays, o.sideArrays = make([]arrow.Array, o.schema.NumFields()), make([]arrow.Array, o.schema.NumFields())
}

// outputBytes is the most that one thread gathers at once.
func (r *run) outputBytes() int64 { return min(maxBatchBytes, r.budget.probe/int64(r.threads)) }

// reserveOutput reserves for as many rows as fit allows, or for fewer if the pool refuses.
func (r *run) reserveOutput(fit func(from, to int, maxBytes int64) (int, int64, error), from, to int, maxBytes int64) (int, int64, error) {
	for {
		end, bytes, err := fit(from, to, maxBytes)
		if err != nil {
			return 0, 0, err
		}
		switch err = r.outputMemory.Reserve(bytes); {
		case errors.Is(err, pool.ErrExhausted) && bytes <= outputInScratch:
			return end, 0, nil
		case !errors.Is(err, pool.ErrExhausted) || end-from <= 1:
			return end, bytes, err
		}
		to = from + (end-from)/2
	}
}

// addLone lists rows of one side, with NULLs for the other.
func (o *output) addLone(side expr.Side, table *gather.Table, m *marks, first int, chosen bitset.Set) {
	count := move.Count(chosen)
	if o.countsOnly {
		o.count += int64(count)
		return
	}
	other := side.Other()
	o.tables[side], o.tables[other] = table, gather.NewTable(o.run.inputs[other].Schema())
	o.rows[side].AppendMask(uint32(first), chosen)
	o.rows[other].AppendNulls(count)
	if len(o.markPlaces) > 0 {
		o.marks, o.marked = m, slices.Grow(o.marked[:0], count+move.Slack)[:count]
		move.Index(o.run.env.Kernels, o.marked, chosen, uint32(first))
	}
}

// ready reports whether a batch should be made now. flush asks for whatever there is.
func (o *output) ready(flush bool) bool {
	listed := o.rows[0].Len()
	return o.given > 0 || listed >= o.batchRows*3/4 || flush && (listed > 0 || o.count > 0)
}

func (o *output) next() (arrow.RecordBatch, error) {
	if o.countsOnly {
		count := o.count
		o.count = 0
		o.run.counts.outputRows.Add(count)
		return array.NewRecordBatch(o.schema, nil, count), nil
	}
	from, listed := o.given, o.rows[0].Len()
	// Batches of equal size leave no sliver at the end.
	to := from + ceilDiv(listed-from, ceilDiv(listed-from, o.batchRows))
	to, bytes, err := o.run.reserveOutput(o.fit, from, to, o.maxBytes)
	if err != nil {
		return nil, err
	}
	// A batch that the host has is the host's to account for.
	defer o.run.outputMemory.Release(bytes)
	defer o.releaseArrays()
	if err := o.gather(from, to); err != nil {
		return nil, err
	}
	if o.given = to; to == listed {
		o.given = 0
		o.rows[0].Reset()
		o.rows[1].Reset()
	}
	o.run.counts.outputRows.Add(int64(to - from))
	return array.NewRecordBatch(o.schema, o.arrays, int64(to-from)), nil
}

// fit shortens a batch to what the cap in bytes and the columns' types allow.
func (o *output) fit(from, to int, maxBytes int64) (_ int, bytes int64, err error) {
	for side, columns := range o.columns {
		if len(columns) == 0 {
			continue
		}
		end, size, err := o.gatherer.Fit(o.tables[side], columns, &o.rows[side], from, to, maxBytes/2)
		if err != nil {
			return 0, 0, err
		}
		to, bytes = end, bytes+size
	}
	return to, bytes, nil
}

func (o *output) gather(from, to int) error {
	for side, columns := range o.columns {
		if len(columns) == 0 {
			continue
		}
		if err := o.gatherer.Gather(o.tables[side], columns, &o.rows[side], from, to, o.sideArrays[:len(columns)]); err != nil {
			return err
		}
		for i, place := range o.places[side] {
			o.arrays[place], o.sideArrays[i] = o.sideArrays[i], nil
		}
	}
	for _, place := range o.markPlaces {
		o.arrays[place] = o.markColumn(o.marked[from:to])
	}
	return nil
}

func (o *output) markColumn(rows []uint32) arrow.Array {
	builder := array.NewBooleanBuilder(o.run.env.Pool.Allocator())
	defer builder.Release()
	builder.Reserve(len(rows))
	for _, row := range rows {
		if matched := o.marks.matched.Has(row); matched || !o.marks.null.Has(row) {
			builder.UnsafeAppend(matched)
		} else {
			builder.UnsafeAppendBoolToBitmap(false)
		}
	}
	return builder.NewArray()
}

func (o *output) releaseArrays() {
	for i, a := range o.arrays {
		if a != nil {
			a.Release()
			o.arrays[i] = nil
		}
	}
}
