package coalesce

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/flow"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/move"
)

type form uint8

const (
	general form = iota
	fixed
	boolean
	offsets32
	offsets64
)

type column struct {
	dtype arrow.DataType
	form  form
	width int // of a fixed value

	// values has the offsets of strings. validity is unused until there is a NULL.
	validity, values, text growing
	nulls                  int
	held                   []arrow.Array // of a general column
}

func newColumn(dtype arrow.DataType) column {
	c := column{dtype: dtype}
	switch t := dtype.(type) {
	case *arrow.DictionaryType, arrow.ExtensionType:
	case *arrow.BooleanType:
		c.form = boolean
	case *arrow.StringType, *arrow.BinaryType:
		c.form = offsets32
	case *arrow.LargeStringType, *arrow.LargeBinaryType:
		c.form = offsets64
	case arrow.FixedWidthDataType:
		if c.width = t.BitWidth() / 8; c.width > 0 {
			c.form = fixed
		}
	}
	return c
}

// growing is a buffer that doubles.
type growing struct {
	buffer *memory.Buffer
	used   int
}

// resize keeps the bytes in use, and returns all size of them, with a kernel's slack behind.
func (g *growing) resize(env *flow.Env, size int) []byte {
	if g.buffer == nil {
		g.buffer = env.Pool.Buffer(size)
	} else if size > g.buffer.Len() {
		larger := env.Pool.Buffer(max(size, 2*g.buffer.Len()))
		copy(larger.Bytes(), g.buffer.Bytes()[:g.used])
		g.buffer.Release()
		g.buffer = larger
	}
	g.used = size
	return g.buffer.Buf()[:size]
}

func (g *growing) bits(env *flow.Env, count int) []byte { return g.resize(env, (count+7)/8) }

func (g *growing) finish() *memory.Buffer {
	if g.buffer != nil {
		g.buffer.ResizeNoShrink(g.used)
	}
	return g.buffer
}

func bytesOf(data arrow.ArrayData, buffer int) []byte {
	if b := data.Buffers()[buffer]; b != nil {
		return b.Bytes()[:b.Len():b.Len()]
	}
	return nil
}

// append adds the first rows of a, after the at rows that the column has.
func (c *column) append(env *flow.Env, at int, a arrow.Array, rows int) {
	if a.Len() > rows {
		a = array.NewSlice(a, 0, int64(rows))
		defer a.Release()
	}
	data := a.Data()
	switch first := data.Offset(); c.form {
	case general:
		a.Retain()
		c.held = append(c.held, a)
		return
	case fixed:
		dst := c.values.resize(env, (at+rows)*c.width)
		move.Append(env.Kernels, dst[at*c.width:], bytesOf(data, 1)[first*c.width:][:rows*c.width], c.width)
	case boolean:
		move.CopyBits(env.Kernels, c.values.bits(env, at+rows), at, bytesOf(data, 1), first, rows)
	case offsets32:
		appendText[int32](env, c, at, data, 4)
	case offsets64:
		appendText[int64](env, c, at, data, 8)
	}
	nulls := nullsOf(data)
	if nulls == 0 {
		c.appendValid(env, at, rows)
		return
	}
	validity := c.validity.bits(env, at+rows)
	if c.nulls == 0 {
		bitutil.SetBitsTo(validity, 0, int64(at), true)
	}
	move.CopyBits(env.Kernels, validity, at, bytesOf(data, 0), data.Offset(), rows)
	c.nulls += nulls
}

// nullsOf avoids Array.NullN, which writes its count to an array that others may be reading.
func nullsOf(data arrow.ArrayData) int {
	validity := bytesOf(data, 0)
	if len(validity) == 0 {
		return 0
	}
	return data.Len() - bitutil.CountSetBits(validity, data.Offset(), data.Len())
}

func (c *column) appendValid(env *flow.Env, at, rows int) {
	if c.nulls > 0 {
		bitutil.SetBitsTo(c.validity.bits(env, at+rows), int64(at), int64(rows), true)
	}
}

func appendText[O int32 | int64](env *flow.Env, c *column, at int, data arrow.ArrayData, width int) {
	rows, used := data.Len(), c.text.used
	offsets := arrow.GetData[O](bytesOf(data, 1))[data.Offset():][:rows+1]
	text := bytesOf(data, 2)[offsets[0]:offsets[rows]]
	dst := arrow.GetData[O](c.values.resize(env, (at+rows+1)*width))
	move.Rebase(env.Kernels, dst[at:], offsets, used-int(offsets[0]))
	move.Append(env.Kernels, c.text.resize(env, used+len(text))[used:], text, 1)
}

// compress adds the count rows of a mask, and reports whether it could: one kernel must be enough.
func (c *column) compress(env *flow.Env, at int, a arrow.Array, mask []uint64, count int) bool {
	data := a.Data()
	if c.form != fixed || 8%c.width != 0 || nullsOf(data) > 0 {
		return false
	}
	dst := c.values.resize(env, (at+count)*c.width)
	move.Compress(env.Kernels, dst[at*c.width:], bytesOf(data, 1)[data.Offset()*c.width:], c.width, mask)
	c.appendValid(env, at, count)
	return true
}

func (c *column) finish(env *flow.Env, rows int) (arrow.Array, error) {
	if c.form == general {
		return c.concatenate(env, rows)
	}
	buffers := []*memory.Buffer{c.validity.finish(), c.values.finish()}
	if c.text.buffer != nil {
		buffers = append(buffers, c.text.finish())
	}
	data := array.NewData(c.dtype, rows, buffers, nil, c.nulls, 0)
	defer data.Release()
	return array.MakeFromData(data), nil
}

func (c *column) concatenate(env *flow.Env, rows int) (arrow.Array, error) {
	if len(c.held) == 1 {
		c.held[0].Retain()
		return c.held[0], nil
	}
	schema := arrow.NewSchema([]arrow.Field{{Type: c.dtype, Nullable: true}}, nil)
	batches := make([]arrow.RecordBatch, len(c.held))
	for i, a := range c.held {
		batches[i] = array.NewRecordBatch(schema, []arrow.Array{a}, int64(a.Len()))
	}
	defer release.All(batches)
	var all gather.Rows
	all.AppendRange(0, rows)
	arrays, err := take(gather.NewGatherer(*env), batches, []int{0}, &all)
	if err != nil {
		return nil, err
	}
	return arrays[0], nil
}

func (c *column) release() {
	for _, g := range []growing{c.validity, c.values, c.text} {
		if g.buffer != nil {
			g.buffer.Release()
		}
	}
	release.All(c.held)
}
