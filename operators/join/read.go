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

// read passes use each batch of an input that has rows, from a goroutine for each of its partitions.
func (r *run) read(side expr.Side, source operators.Source, use func(arrow.RecordBatch) error) error {
	readers := r.shared.Budget.Readers
	if side == r.join.build && r.parts.Sink.Needs().BuildOrder {
		// Only a run of one partition has the input's own order.
		readers = 1
	}
	first, partitions := 0, readers
	if side == r.join.probe && r.probePartitions > 0 {
		first, partitions = r.probePartition, r.probePartitions
	}
	ctx := runs.New(r.ctx)
	return r.scheduler.Together(readers, func(i int) error {
		stream, err := source.Open(ctx, r.shared.Env, first+i, partitions)
		if err != nil {
			return err
		}
		// The run fails first, so that the cause is not taken to be the stream's early end.
		err = r.scheduler.Guarded(func() error { return r.pull(side, stream, use) })
		return errors.Join(err, stream.Close())
	})
}

func (r *run) pull(side expr.Side, stream operators.Stream, use func(arrow.RecordBatch) error) error {
	if side == r.join.probe && r.probeTurn != nil {
		<-r.probeTurn
	}
	inSlices := func(batch arrow.RecordBatch) error {
		if err := checkSchema(r.join.inputs[side].Schema(), batch); err != nil {
			return err
		}
		return r.shared.InSlices(r.ctx, side, batch, use)
	}
	for r.ctx.Err() == nil {
		batch, err := stream.Next(r.ctx)
		if err == io.EOF {
			return nil
		}
		if err == nil {
			err = release.After(batch, inSlices)
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(r.ctx)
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
