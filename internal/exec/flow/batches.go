package flow

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/conform"
	"github.com/weft/weft/internal/exec/runs"
)

// FromBatches returns a Source of batches in memory. It can be run many times, and is a RowEstimator.
// It borrows the batches: release them after the last run.
func FromBatches(schema *arrow.Schema, batches ...arrow.RecordBatch) Source {
	return &batchSource{schema: schema, batches: batches}
}

type batchSource struct {
	schema  *arrow.Schema
	batches []arrow.RecordBatch
}

func (s *batchSource) Schema() *arrow.Schema { return s.schema }

func (s *batchSource) EstimateRows() (rows int64, known bool) {
	for _, batch := range s.batches {
		rows += batch.NumRows()
	}
	return rows, true
}

func (s *batchSource) Open(_ context.Context, _ Env, partition, partitions int) (Stream, error) {
	if err := runs.Check(partition, partitions); err != nil {
		return nil, err
	}
	return &batchStream{source: s, next: partition, step: partitions}, nil
}

type batchStream struct {
	source     *batchSource
	next, step int
}

func (s *batchStream) Next(ctx context.Context) (arrow.RecordBatch, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if s.next >= len(s.source.batches) {
		return nil, io.EOF
	}
	batch := s.source.batches[s.next]
	if err := conform.Batch(s.source.schema, batch); err != nil {
		return nil, err
	}
	s.next += s.step
	batch.Retain()
	return batch, nil
}

func (s *batchStream) Close() error { return nil }
