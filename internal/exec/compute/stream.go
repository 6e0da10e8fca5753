package compute

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/panics"
	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/flow"
	"github.com/weft/weft/internal/exec/gather"
)

// mostRows are projected at once. A batch without columns may have far more.
const mostRows = 1 << 18

// Over returns the output for a stream, which it then owns. Its batches are never empty.
func (x *Projector) Over(input flow.Stream) flow.Stream { return &stream{projector: x, input: input} }

type stream struct {
	projector *Projector
	input     flow.Stream
	// batch has rows from taken on that are still to be projected, so many at a time.
	batch       arrow.RecordBatch
	taken, rows int64
}

func (s *stream) Next(ctx context.Context) (out arrow.RecordBatch, err error) {
	for out == nil && err == nil {
		if s.batch == nil || s.taken == s.batch.NumRows() {
			err = s.pull(ctx)
			continue
		}
		slice := s.batch.NewSlice(s.taken, min(s.batch.NumRows(), s.taken+s.rows))
		s.taken += slice.NumRows()
		// A host's function runs here.
		err = panics.Catch(func() (err error) {
			defer slice.Release()
			out, err = s.projector.project(ctx, slice)
			return err
		})
	}
	return out, err
}

func (s *stream) pull(ctx context.Context) error {
	s.drop()
	batch, err := s.input.Next(ctx)
	if err != nil {
		return err
	}
	s.batch, s.taken, s.rows = batch, 0, min(batch.NumRows(), mostRows)
	if p, env := s.projector.projection, s.projector.env; p.rowBytes > 0 && s.rows > 0 {
		most := int64(sliceBytes)
		if limit := env.Pool.Limit(); limit > 0 {
			most = min(most, limit/32/int64(max(1, env.Threads)))
		}
		// A computed text tends to be about as long as those that it is made of.
		rowBytes := p.rowBytes + gather.BatchBytes(batch)/batch.NumRows()
		parts := 1 + s.rows*rowBytes/most
		s.rows = (s.rows + parts - 1) / parts
	}
	return nil
}

func (s *stream) drop() {
	if s.batch != nil {
		s.batch.Release()
		s.batch = nil
	}
}

func (s *stream) Close() error {
	s.drop()
	return s.input.Close()
}

// Source returns the output for a source. It is a RowEstimator, with the rows before filtering.
func (p *Projection) Source(input flow.Source) flow.Source { return &source{p, input} }

type source struct {
	projection *Projection
	input      flow.Source
}

func (s *source) Schema() *arrow.Schema                  { return s.projection.schema }
func (s *source) EstimateRows() (rows int64, known bool) { return filter.EstimateRows(s.input) }

func (s *source) Open(ctx context.Context, env flow.Env, partition, partitions int) (flow.Stream, error) {
	input, err := s.input.Open(ctx, env, partition, partitions)
	if err != nil {
		return nil, err
	}
	return s.projection.NewProjector(env).Over(input), nil
}
