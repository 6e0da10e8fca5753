package main

import (
	"context"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/operators"
)

// counter is a Source of int64 columns. Column i is i+1 times the row's number.
type counter struct {
	schema          *arrow.Schema
	rows, batchRows int
}

func newCounter(rows, columns, batchRows int) *counter {
	fields := make([]arrow.Field, columns)
	for i := range fields {
		fields[i] = arrow.Field{Name: fmt.Sprint("c", i), Type: arrow.PrimitiveTypes.Int64}
	}
	return &counter{arrow.NewSchema(fields, nil), rows, batchRows}
}

func (c *counter) Schema() *arrow.Schema { return c.schema }

func (c *counter) Open(_ context.Context, env operators.Env, partition, partitions int) (operators.Stream, error) {
	return &counting{c, env, partition * c.batchRows, partitions * c.batchRows}, nil
}

type counting struct {
	*counter
	env        operators.Env
	next, step int
}

func (c *counting) Next(context.Context) (arrow.RecordBatch, error) {
	rows := min(c.batchRows, c.rows-c.next)
	if rows <= 0 {
		return nil, io.EOF
	}
	columns := make([]arrow.Array, c.schema.NumFields())
	for i := range columns {
		buffer := c.env.Pool.Buffer(8 * rows)
		values := arrow.GetData[int64](buffer.Bytes())
		for row := range values {
			values[row] = int64(c.next+row) * int64(i+1)
		}
		data := array.NewData(arrow.PrimitiveTypes.Int64, rows, []*memory.Buffer{nil, buffer}, nil, 0, 0)
		columns[i] = array.NewInt64Data(data)
		buffer.Release()
		data.Release()
	}
	c.next += c.step
	batch := array.NewRecordBatch(c.schema, columns, int64(rows))
	for _, column := range columns {
		column.Release()
	}
	return batch, nil
}

func (c *counting) Close() error { return nil }
