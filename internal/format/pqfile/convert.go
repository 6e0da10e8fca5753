package pqfile

import (
	"context"
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/weft/weft/internal/base/storage"
)

// conversion turns one stored value of oddBytes into Arrow's.
type conversion func(dst, src []byte) error

func intervalConversion(signed bool) conversion {
	return func(dst, src []byte) error {
		copy(dst, src[:8]) // months and days
		milliseconds := int64(binary.LittleEndian.Uint32(src[8:]))
		if signed {
			milliseconds = int64(int32(milliseconds))
		}
		binary.LittleEndian.PutUint64(dst[8:], uint64(milliseconds*1e6))
		return nil
	}
}

// convertedColumn gives a column's arrays in the type that the file's Schema has for it.
type convertedColumn struct {
	Column
	file      *File
	field     int
	budget    *Budget
	delivered share
	bytes     int64 // allocated for the current array
}

func (c *convertedColumn) Close() {
	c.Column.Close()
	c.delivered.free()
}

func (c *convertedColumn) Read(ctx context.Context, spans []Span, rows int) (arrow.Array, error) {
	decoded, err := c.Column.Read(ctx, spans, rows)
	if err != nil {
		return nil, err
	}
	defer decoded.Release()
	c.bytes = 0
	data, err := c.convert(decoded.Data(), &c.file.manifest.Fields[c.field], c.file.Schema.Field(c.field).Type)
	if err != nil {
		return nil, err
	}
	defer data.Release()
	return array.MakeFromData(data), nil
}

// convert returns the same values as another type. The caller releases them.
func (c *convertedColumn) convert(data arrow.ArrayData, node *pqarrow.SchemaField, to arrow.DataType) (arrow.ArrayData, error) {
	if len(node.Children) == 0 && c.file.conversions[node.ColIndex] != nil {
		return c.convertValues(data, c.file.conversions[node.ColIndex], to)
	}
	var children []arrow.ArrayData
	for i, child := range data.Children() {
		converted, err := c.convert(child, &node.Children[i], storage.Type(to).(arrow.NestedType).Fields()[i].Type)
		if err != nil {
			return nil, err
		}
		defer converted.Release()
		children = append(children, converted)
	}
	converted := array.NewData(to, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
	if dictionary, _ := data.Dictionary().(*array.Data); dictionary != nil {
		converted.SetDictionary(dictionary)
	}
	return converted, nil
}

func (c *convertedColumn) convertValues(data arrow.ArrayData, convert conversion, to arrow.DataType) (arrow.ArrayData, error) {
	rows, width := data.Len(), storage.Type(to).(arrow.FixedWidthDataType).Bytes()
	c.bytes += int64(rows) * int64(width+1)
	if c.bytes > maxBufferBytes {
		return nil, errTooLarge
	} else if err := c.delivered.atLeast(c.bytes * c.budget.Batches); err != nil {
		return nil, err
	}
	values := c.budget.Pool.Buffer(rows * width)
	defer values.Release()
	var validity *memory.Buffer
	if nulls := data.Buffers()[0]; nulls != nil && nulls.Len() > 0 && data.NullN() != 0 {
		validity = c.budget.Pool.Buffer(int(bitutil.BytesForBits(int64(rows))))
		defer validity.Release()
		bitutil.CopyBitmap(nulls.Bytes(), data.Offset(), rows, validity.Bytes(), 0)
	}
	for row := range rows {
		dst := values.Bytes()[row*width:][:width]
		if validity != nil && bitAt(validity.Bytes(), row) == 0 {
			clear(dst)
		} else if err := convert(dst, data.Buffers()[1].Bytes()[(data.Offset()+row)*oddBytes:][:oddBytes]); err != nil {
			return nil, err
		}
	}
	return array.NewData(to, rows, []*memory.Buffer{validity, values}, nil, data.NullN(), 0), nil
}

// refusedColumn is one whose type is unknown.
type refusedColumn struct{ err error }

func (refusedColumn) Ready(int64) bool { return false }
func (refusedColumn) Seeks() bool      { return false }
func (refusedColumn) Close()           {}

func (c refusedColumn) Prepare(context.Context, int64) (int64, error) { return 0, c.err }

func (c refusedColumn) Read(context.Context, []Span, int) (arrow.Array, error) { return nil, c.err }
