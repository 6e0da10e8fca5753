// Package inlet turns batches that a host pushes into a source.
package inlet

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/flow"
	"github.com/weft/weft/internal/exec/runs"
)

// Source gives each batch that is sent on its channel to one partition, and ends when that is closed.
type Source struct {
	// Batches has no buffer. A reference goes with each batch.
	Batches chan arrow.RecordBatch
	schema  *arrow.Schema
}

// New returns a Source that can be run once.
func New(schema *arrow.Schema) *Source { return &Source{make(chan arrow.RecordBatch), schema} }

// Schema implements flow.Source.
func (s *Source) Schema() *arrow.Schema { return s.schema }

// Open implements flow.Source.
func (s *Source) Open(_ context.Context, _ flow.Env, partition, partitions int) (flow.Stream, error) {
	if err := runs.Check(partition, partitions); err != nil {
		return nil, err
	}
	return stream(s.Batches), nil
}

type stream <-chan arrow.RecordBatch

func (s stream) Next(ctx context.Context) (arrow.RecordBatch, error) {
	select {
	case batch, more := <-s:
		if !more {
			return nil, io.EOF
		}
		return batch, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (stream) Close() error { return nil }
