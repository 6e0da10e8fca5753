package state

import (
	"context"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/exec/flow"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/exec/tileorder"
	"github.com/weft/weft/internal/expr"
)

// MinMemory is the least memory with which a join starts.
const MinMemory = 256 << 10

// A batch is cut so that its keys are computed between two looks at the context, and its tasks start early.
const (
	MaxProbeRows = 1 << 16
	maxBuildRows = 1 << 18
)

// ProbeRowBytes covers a probe row's marks, and its entries in lists of rows.
const ProbeRowBytes = 8

// Demand is what a join's options say about its memory.
type Demand struct {
	// BuildMemory, unless it is 0, is the most that the build side takes before it spills.
	BuildMemory int64
	MayIndex    bool
}

// Budget divides what is free of the pool's limit when a run starts: a half for the build side and its index,
// an eighth for probe batches, and a sixteenth each for output and scratch. The rest is for the inputs' own use.
type Budget struct {
	// Probe is a sixteenth. Slice is the most that one batch takes once it is cut.
	Build, Probe, Slice int64
	// Headroom is what the build side leaves free in the pool, however much others have taken since.
	Headroom int64
	// Tight says that the two inputs' sources might not fit side by side.
	Tight bool
	// Readers is the number of partitions in which an input is read. Each holds a batch.
	Readers int
	// MayIndex says that IndexRow has room for an index: what it and its making take for each build row.
	MayIndex bool
	IndexRow int64
}

func newBudget(env flow.Env, threads int, hoisted *lower.Hoisted, demand Demand) Budget {
	b := Budget{
		Build: math.MaxInt64, Probe: math.MaxInt64, Slice: math.MaxInt64, Headroom: MinMemory,
		Readers: threads, MayIndex: demand.MayIndex,
	}
	if env.Pool.Limit() > 0 {
		limit := max(env.Pool.Available(), MinMemory)
		const roomyBytes = 1 << 30
		b.Headroom, b.Tight = limit/4, limit < roomyBytes
		b.Readers = ReadersWithin(limit, threads)
		b.Probe, b.Slice = limit/16, limit/16/int64(b.Readers)
		if env.Spill != nil {
			b.Build = limit / 2
		}
	}
	if most := demand.BuildMemory; most > 0 && env.Spill != nil {
		b.Build, b.Slice = min(b.Build, most), min(b.Slice, most/4)
	}
	if b.MayIndex {
		b.IndexRow = 4 + tileorder.ScratchBytes + 16
	}
	for i, input := range hoisted.Inputs {
		if b.MayIndex && hoisted.Keys[input.Key].Side == hoisted.Build {
			b.IndexRow += 16
		}
		if input.Order == i {
			b.IndexRow += keys.RankBytes
		}
	}
	return b
}

// ReadersWithin returns how many of the threads may read an input at once under a limit.
func ReadersWithin(limit int64, threads int) int {
	const readerBytes = 16 << 20
	return int(min(int64(threads), max(1, limit/readerBytes)))
}

// RowExtra is the memory that a side's row takes beside its columns and keys.
func (r *Run) RowExtra(side expr.Side) int64 {
	if side == r.Build {
		return r.Budget.IndexRow + 1
	}
	return ProbeRowBytes
}

// InSlices passes use a batch of one side: a long one in slices, which copy nothing.
func (r *Run) InSlices(ctx context.Context, side expr.Side, batch arrow.RecordBatch, use func(arrow.RecordBatch) error) error {
	if batch.NumRows() == 0 {
		return nil
	}
	return r.cut(ctx, side, batch, r.sliceRows(side, batch), use)
}

// cut passes use slices of at most so many rows, and shorter ones where rows are much wider than the average.
func (r *Run) cut(ctx context.Context, side expr.Side, batch arrow.RecordBatch, most int64, use func(arrow.RecordBatch) error) error {
	if batch.NumRows() <= most {
		return use(batch)
	}
	useOrCut := func(slice arrow.RecordBatch) error {
		if fitting := r.sliceRows(side, slice); fitting < slice.NumRows()*3/4 {
			return r.cut(ctx, side, slice, fitting, use)
		}
		return use(slice)
	}
	for first := int64(0); first < batch.NumRows() && ctx.Err() == nil; first += most {
		if err := release.After(batch.NewSlice(first, min(batch.NumRows(), first+most)), useOrCut); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (r *Run) sliceRows(side expr.Side, batch arrow.RecordBatch) int64 {
	most := int64(MaxProbeRows)
	if side == r.Build {
		most = maxBuildRows
	}
	if r.Budget.Slice == math.MaxInt64 {
		return most
	}
	// Keys that are computed take room too.
	const keyBytes = 16
	return min(most, max(1, r.Budget.Slice/(gather.BatchBytes(batch)/batch.NumRows()+r.RowExtra(side)+keyBytes)))
}

// InHalves passes use the two halves of a batch.
func InHalves(batch arrow.RecordBatch, use func(arrow.RecordBatch) error) error {
	middle := batch.NumRows() / 2
	if err := release.After(batch.NewSlice(0, middle), use); err != nil {
		return err
	}
	return release.After(batch.NewSlice(middle, batch.NumRows()), use)
}
