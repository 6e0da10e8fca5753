package join

import (
	"cmp"
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/exec/tileorder"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/runtime/pool"
)

// MinMemory is the least memory with which a join starts. With that much it finishes, if it may spill
// and no single row takes more than a small part of the limit.
const MinMemory = 256 << 10

// budget divides what is free of the pool's limit when a run starts: a half for the build side and its index,
// an eighth for probe batches, and a sixteenth each for output and scratch. The rest is for the inputs' own use.
type budget struct {
	build, probe, slice int64
	// headroom is what the build side leaves free in the pool, however much others have taken since.
	headroom int64
	// tight says that the two inputs' sources might not fit side by side.
	tight bool
	// readers is the number of an input's partitions. Each holds a batch.
	readers int
	// indexRow is what an index and its making take for each build row, and probeRow is a probe row's state.
	indexRow, probeRow int64
}

// A batch is cut so that its keys are computed between two looks at the context, and its tasks start early.
const (
	maxProbeRows = 1 << 16
	maxBuildRows = 1 << 18
)

// fewProbeRows meet the whole build side in less time than it takes to order that.
const fewProbeRows = 256

func newBudget(j *Join, env operators.Env, threads int) budget {
	b := budget{build: math.MaxInt64, probe: math.MaxInt64, slice: math.MaxInt64, headroom: MinMemory, readers: threads, probeRow: 8}
	if env.Pool.Limit() > 0 {
		limit := max(env.Pool.Available(), MinMemory)
		const roomyBytes = 1 << 30
		b.headroom, b.tight = limit/4, limit < roomyBytes
		b.readers = readersWithin(limit, threads)
		b.probe, b.slice = limit/16, limit/16/int64(b.readers)
		if env.Spill != nil {
			b.build = limit / 2
		}
	}
	if most := j.options.BuildMemory; most > 0 && env.Spill != nil {
		b.build, b.slice = min(b.build, most), min(b.slice, most/4)
	}
	if j.distance != nil {
		b.probeRow += 2 * candidateBytes
	}
	indexed := j.mayIndex()
	if indexed {
		b.indexRow = 4 + tileorder.ScratchBytes + 8
	}
	for i, input := range j.hoisted.Inputs {
		if indexed && j.hoisted.Keys[input.Key].Side == j.build {
			b.indexRow += 16
		}
		if input.Order == i {
			b.indexRow += keys.RankBytes
		}
	}
	return b
}

func readersWithin(limit int64, threads int) int {
	const readerBytes = 16 << 20
	return int(min(int64(threads), max(1, limit/readerBytes)))
}

func (j *Join) mayIndex() bool {
	rows, known := filter.EstimateRows(j.inputs[j.probe])
	return j.options.Strategy == Indexed || j.options.Strategy == Auto && (!known || rows > fewProbeRows)
}

func (b *budget) sliceRows(build bool, batch arrow.RecordBatch) int64 {
	most, extra := int64(maxProbeRows), b.probeRow
	if build {
		most, extra = maxBuildRows, b.indexRow
	}
	if b.slice == math.MaxInt64 {
		return most
	}
	// Keys that are computed take room too.
	const keyBytes = 16
	return min(most, max(1, b.slice/(gather.BatchBytes(batch)/batch.NumRows()+extra+keyBytes)))
}

// rowExtra is the memory that a side's row takes beside its columns and keys.
func (b *budget) rowExtra(j *Join, side expr.Side) int64 {
	if side == j.build {
		return b.indexRow + 1
	}
	return b.probeRow
}

// reserveScratch covers the workers' tiles and lists of rows.
func (r *run) reserveScratch() error {
	if err := r.scratchMemory.Check(MinMemory); err != nil {
		return err
	}
	const workerBytes = 1 << 20
	bytes := min(int64(r.threads)*workerBytes, r.budget.probe)
	// Under a host's small budget, batches are small, and so is the scratch that they touch.
	for bytes > MinMemory/16 {
		if err := r.scratchMemory.Check(4 * bytes); !errors.Is(err, pool.ErrExhausted) {
			return cmp.Or(err, r.scratchMemory.Reserve(bytes))
		}
		bytes /= 8
	}
	return r.scratchMemory.Reserve(bytes)
}
