package output

import (
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/weft/weft/internal/base/panics"
)

// A row group waits in memory until it is complete, so its size follows from the writer's budget.
const (
	parquetShare  = 8 // the budget is one part in so many of the pool
	parquetBudget = 192 << 20
	leastBudget   = 1 << 20
	rowGroupRows  = 1 << 20
	pageBytes     = 1 << 20
)

type parquetWriter struct {
	file       *pqarrow.FileWriter
	schema     *arrow.Schema // with plain types
	groupBytes int64
}

func newParquetWriter(w io.Writer, schema *arrow.Schema, budget int64) (*parquetWriter, error) {
	fields := plainFields(schema.Fields())
	// Finished pages get a third of the budget, since their buffers grow by doubling. Each column also holds an open
	// page, a dictionary with its hash table, and up to four bytes a row for indexes that it has not yet packed.
	budget = max(budget, leastBudget)
	perColumn := budget / max(countLeaves(fields), 1)
	page := min(max(perColumn/16, 4<<10), pageBytes)
	properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy),
		parquet.WithMaxRowGroupLength(min(max(perColumn/8, 4<<10), rowGroupRows)),
		parquet.WithDataPageSize(page), parquet.WithDictionaryPageSizeLimit(page))
	arrowProperties := pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema())
	for i, field := range fields {
		err := panics.Catch(func() error {
			_, err := pqarrow.ToParquet(arrow.NewSchema(fields[i:i+1], nil), properties, arrowProperties)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("column %q has the type %s, which Parquet cannot hold: "+
				"leave it out with --select, or write .arrow instead", field.Name, schema.Field(i).Type)
		}
	}
	p := &parquetWriter{schema: arrow.NewSchema(fields, nil), groupBytes: budget / 3}
	var err error
	p.file, err = pqarrow.NewFileWriter(p.schema, w, properties, arrowProperties)
	return p, err
}

func countLeaves(fields []arrow.Field) (leaves int64) {
	for _, field := range fields {
		if nested, ok := field.Type.(arrow.NestedType); ok {
			leaves += countLeaves(nested.Fields())
		} else {
			leaves++
		}
	}
	return leaves
}

func (p *parquetWriter) Write(batch arrow.RecordBatch) error {
	columns := slices.Clone(batch.Columns())
	for i, column := range columns {
		if kind := p.schema.Field(i).Type; !arrow.TypeEqual(kind, column.DataType()) {
			rows := make([]int, column.Len())
			for row := range rows {
				rows[row] = row
			}
			columns[i] = array.MakeFromData(takePlain(column, rows, kind))
		}
	}
	batch = array.NewRecordBatch(p.schema, columns, batch.NumRows())
	defer batch.Release()
	if p.file.RowGroupTotalBytesWritten()+p.file.RowGroupTotalCompressedBytes() >= p.groupBytes {
		if err := p.file.NewBufferedRowGroupChecked(); err != nil {
			return err
		}
	}
	return p.file.WriteBuffered(batch)
}

func (p *parquetWriter) Finish() error { return p.file.Close() }
