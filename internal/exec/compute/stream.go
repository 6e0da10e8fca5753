package compute

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/panics"
	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/flow"
)

// Over returns the output for a stream, which it then owns. Its batches are never empty.
func (x *Projector) Over(input flow.Stream) flow.Stream { return &stream{projector: x, input: input} }

type stream struct {
	projector *Projector
	input     flow.Stream
	// batch has rows from taken on that are still to be projected. rows is the length of its latest slice.
	batch       arrow.RecordBatch
	taken, rows int64
}

func (s *stream) Next(ctx context.Context) (out arrow.RecordBatch, err error) {
	for out == nil && err == nil {
		if s.batch == nil || s.taken == s.batch.NumRows() {
			err = s.pull(ctx)
			continue
		}
		// A host's function runs here.
		err = panics.Catch(func() (err error) {
			out, err = s.projectSlice(ctx)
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
	s.batch, s.taken, s.rows = batch, 0, batch.NumRows()
	return nil
}

func (s *stream) projectSlice(ctx context.Context) (_ arrow.RecordBatch, err error) {
	x := s.projector
	// Trying twice the last length keeps the measuring linear, and lets slices recover after some long texts.
	s.rows, err = x.projection.sliceRows(x.env, s.batch, s.taken, min(2*s.rows, mostRows, s.batch.NumRows()-s.taken))
	if err != nil {
		return nil, err
	}
	slice := s.batch.NewSlice(s.taken, s.taken+s.rows)
	defer slice.Release()
	s.taken += s.rows
	return x.project(ctx, slice)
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
