package join

import (
	"context"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/runs"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators"
)

// read passes each batch of an input that has rows to use, from a goroutine for each of its partitions.
func (r *run) read(side expr.Side, source operators.Source, use func(arrow.RecordBatch) error) error {
	readers := r.budget.readers
	if side == r.build && r.distance != nil {
		// Ties go to the first row, so rows must be numbered in the input's own order.
		readers = 1
	}
	first, partitions := 0, readers
	if side == r.probe && r.probePartitions > 0 {
		first, partitions = r.probePartition, r.probePartitions
	}
	ctx := runs.New(r.ctx)
	return r.together(readers, func(i int) error {
		stream, err := source.Open(ctx, r.env, first+i, partitions)
		if err != nil {
			return err
		}
		// The run fails first, so that the cause is not taken to be the stream's early end.
		err = r.guarded(func() error { return r.pull(side, stream, use) })
		return errors.Join(err, stream.Close())
	})
}

func (r *run) pull(side expr.Side, stream operators.Stream, use func(arrow.RecordBatch) error) error {
	if side == r.probe && r.probeTurn != nil {
		<-r.probeTurn
	}
	for r.ctx.Err() == nil {
		batch, err := stream.Next(r.ctx)
		if err == io.EOF {
			return nil
		}
		if err == nil {
			err = r.inSlices(side, batch, use)
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(r.ctx)
}

// inSlices passes a batch to use, a long one in slices, which copy nothing. It releases the batch.
func (r *run) inSlices(side expr.Side, batch arrow.RecordBatch, use func(arrow.RecordBatch) error) error {
	defer batch.Release()
	if err := checkSchema(r.inputs[side].Schema(), batch); err != nil || batch.NumRows() == 0 {
		return err
	}
	return r.cut(side, batch, r.budget.sliceRows(side == r.build, batch), use)
}

// cut passes use slices of at most so many rows, and shorter ones where rows are much wider than the average.
func (r *run) cut(side expr.Side, batch arrow.RecordBatch, most int64, use func(arrow.RecordBatch) error) error {
	if batch.NumRows() <= most {
		return use(batch)
	}
	useOrCut := func(slice arrow.RecordBatch) error {
		if fitting := r.budget.sliceRows(side == r.build, slice); fitting < slice.NumRows()*3/4 {
			return r.cut(side, slice, fitting, use)
		}
		return use(slice)
	}
	for first := int64(0); first < batch.NumRows() && r.ctx.Err() == nil; first += most {
		if err := release.After(batch.NewSlice(first, min(batch.NumRows(), first+most)), useOrCut); err != nil {
			return err
		}
	}
	return context.Cause(r.ctx)
}

func inHalves(batch arrow.RecordBatch, use func(arrow.RecordBatch) error) error {
	middle := batch.NumRows() / 2
	if err := release.After(batch.NewSlice(0, middle), use); err != nil {
		return err
	}
	return release.After(batch.NewSlice(middle, batch.NumRows()), use)
}

// checkSchema lets a table refuse a batch of other types before its keys are read as the schema's.
func checkSchema(schema *arrow.Schema, batch arrow.RecordBatch) error {
	if batch.Schema() == schema {
		return nil
	}
	table := gather.NewTable(schema)
	defer table.Release()
	return table.Append(batch)
}
