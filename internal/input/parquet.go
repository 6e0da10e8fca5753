package input

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/weft/weft/operators"
)

const parquetBatchRows = 64 << 10

// parquetSource deals each row group to the first partition that is free. Decoding runs inside Next, where a panic
// can be caught: pqarrow's Parallel option would move it to goroutines of its own.
type parquetSource struct {
	input    *Input
	disk     *io.SectionReader
	metadata *metadata.FileMetaData
	schema   *arrow.Schema
	dealt    atomic.Int64
}

func (in *Input) openParquet(disk *io.SectionReader) error {
	s := &parquetSource{input: in, disk: disk}
	reader, err := s.newReader(memory.DefaultAllocator)
	if err != nil {
		return err
	}
	if s.schema, err = reader.Schema(); err != nil {
		return err
	}
	s.metadata = reader.ParquetReader().MetaData()
	s.metadata.WriterVersion() // It is cached on first use, which partitions would race for.
	in.Source, in.rows, in.exactRows = s, 0, true
	for i, group := range s.metadata.RowGroups {
		if group.NumRows < 0 {
			return fmt.Errorf("row group %d claims %d rows", i, group.NumRows)
		}
		in.rows += group.NumRows
	}
	return nil
}

func (s *parquetSource) newReader(allocator memory.Allocator) (*pqarrow.FileReader, error) {
	properties := parquet.NewReaderProperties(allocator)
	properties.BufferedStreamEnabled = true // Otherwise each column chunk is read whole, outside the allocator.
	reader, err := file.NewParquetReader(io.NewSectionReader(s.disk, 0, s.disk.Size()),
		file.WithReadProps(properties), file.WithMetadata(s.metadata))
	if err != nil {
		return nil, err
	}
	return pqarrow.NewFileReader(reader, pqarrow.ArrowReadProperties{BatchSize: parquetBatchRows}, allocator)
}

func (s *parquetSource) Schema() *arrow.Schema { return s.schema }

func (s *parquetSource) Open(_ context.Context, env operators.Env, _, _ int) (operators.Stream, error) {
	return &parquetStream{source: s, allocator: env.Pool.Allocator()}, nil
}

type parquetStream struct {
	source    *parquetSource
	allocator memory.Allocator
	file      *pqarrow.FileReader // made for the first row group, as many partitions get none

	group    int
	batches  pqarrow.RecordReader
	rowsLeft int64
}

func (s *parquetStream) Next(ctx context.Context) (batch arrow.RecordBatch, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	err = s.source.input.guard(func() (err error) {
		for s.rowsLeft == 0 {
			if err := s.nextGroup(ctx); err != nil {
				return err
			}
		}
		if batch, err = s.decode(); err != nil {
			return fmt.Errorf("row group %d: %w", s.group, err)
		}
		return nil
	})
	return batch, err
}

func (s *parquetStream) nextGroup(ctx context.Context) (err error) {
	s.releaseGroup()
	groups := s.source.metadata.RowGroups
	if s.group = int(s.source.dealt.Add(1) - 1); s.group >= len(groups) {
		return io.EOF
	}
	if s.rowsLeft = groups[s.group].NumRows; s.rowsLeft == 0 {
		return nil
	}
	if s.file == nil {
		s.file, err = s.source.newReader(s.allocator)
	}
	if err == nil {
		s.batches, err = s.file.GetRecordReader(ctx, nil, []int{s.group})
	}
	if err != nil {
		return fmt.Errorf("row group %d: %w", s.group, err)
	}
	return nil
}

// decode counts rows, since pqarrow takes a column that is cut short for the end.
func (s *parquetStream) decode() (arrow.RecordBatch, error) {
	if !s.batches.Next() {
		if err := s.batches.Err(); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("it is damaged: its last %d rows are missing", s.rowsLeft)
	}
	batch := s.batches.RecordBatch()
	rows := min(s.rowsLeft, parquetBatchRows)
	for i, column := range batch.Columns() {
		if int64(column.Len()) != rows {
			return nil, fmt.Errorf("column %q is damaged: it has %d values in %d rows", batch.ColumnName(i), column.Len(), rows)
		}
	}
	s.rowsLeft -= rows
	return array.NewRecordBatch(s.source.schema, batch.Columns(), rows), nil
}

func (s *parquetStream) releaseGroup() {
	if s.batches != nil {
		s.batches.Release()
		s.batches = nil
	}
}

func (s *parquetStream) Close() error {
	return s.source.input.guard(func() error { s.releaseGroup(); return nil })
}
