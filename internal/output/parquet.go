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

	"github.com/weft/weft/internal/panics"
)

// A row group waits in memory until it is complete, so it is bounded in bytes too.
const (
	rowGroupRows  = 1 << 20
	rowGroupBytes = 64 << 20
)

type parquetWriter struct {
	file   *pqarrow.FileWriter
	schema *arrow.Schema // with plain types
}

func newParquetWriter(w io.Writer, schema *arrow.Schema) (*parquetWriter, error) {
	properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy),
		parquet.WithMaxRowGroupLength(rowGroupRows))
	arrowProperties := pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema())
	fields := plainFields(schema.Fields())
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
	p := &parquetWriter{schema: arrow.NewSchema(fields, nil)}
	var err error
	p.file, err = pqarrow.NewFileWriter(p.schema, w, properties, arrowProperties)
	return p, err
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
	if p.file.RowGroupTotalBytesWritten()+p.file.RowGroupTotalCompressedBytes() >= rowGroupBytes {
		if err := p.file.NewBufferedRowGroupChecked(); err != nil {
			return err
		}
	}
	return p.file.WriteBuffered(batch)
}

func (p *parquetWriter) Finish() error { return p.file.Close() }
