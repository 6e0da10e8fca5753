package reference

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Table is one side of a join, both as values and as Arrow batches, which belong to the garbage collector.
type Table struct {
	Rows    int
	Columns []*Column
	// ID names the schema's last field, an int32 that numbers the rows. The others are the Columns.
	ID      string
	Schema  *arrow.Schema
	Batches []arrow.RecordBatch
}

// Column is a column of a Table.
type Column struct {
	Type
	// Name is how a predicate refers to it. It ends in ".x" if the values are the last field of a struct.
	Name   string
	Values []Value
	// Leaf is the Arrow type of the values, inside any struct, dictionary or run-end encoding.
	Leaf arrow.DataType
	// Unit is how much of a Value's Exact one step of the Arrow value is.
	Unit *big.Int
	// private keeps the column to the expression that made it.
	private bool

	side  int
	field arrow.Field
}

func (t *Table) String() string {
	var sizes []int64
	for _, batch := range t.Batches {
		sizes = append(sizes, batch.NumRows())
	}
	out := fmt.Sprintf("%d rows in batches of %v", t.Rows, sizes[:min(len(sizes), 20)])
	for _, c := range t.Columns {
		out += fmt.Sprintf("; %s %v", c.field.Name, c.field.Type)
	}
	return out
}

// encode cuts a table's values into batches.
func (r random) encode(t *Table) {
	ids := &Column{Type: integer, Unit: one, field: arrow.Field{Name: t.ID, Type: arrow.PrimitiveTypes.Int32}}
	for row := range t.Rows {
		ids.Values = append(ids.Values, whole(int64(row)))
	}
	columns := append(slices.Clone(t.Columns), ids)
	var fields []arrow.Field
	for _, c := range columns {
		fields = append(fields, c.field)
	}
	t.Schema = arrow.NewSchema(fields, nil)
	sizes := pick(r, []int{t.Rows}, []int{t.Rows}, []int{7, 7, 0}, []int{64}, []int{0, 1, 7, 64, t.Rows/2 + 1}, []int{1, t.Rows/3 + 1})
	if t.Rows > 500 {
		sizes = append(sizes, 1000)
	}
	for first := 0; first < t.Rows || r.oneIn(4); {
		end := min(first+pick(r, sizes...), t.Rows)
		var arrays []arrow.Array
		for _, c := range columns {
			arrays = append(arrays, array.MakeFromData(r.sliced(c, c.field.Type, c.Values[first:end])))
		}
		t.Batches, first = append(t.Batches, array.NewRecordBatch(t.Schema, arrays, int64(end-first))), end
	}
}

// sliced encodes values, often as a part of a longer array.
func (r random) sliced(c *Column, dtype arrow.DataType, values []Value) arrow.ArrayData {
	before, after := r.rubbish(c, pick(r, 0, 0, 1, 3, 8, 13)), r.rubbish(c, pick(r, 0, 0, 2))
	data := r.data(c, dtype, slices.Concat(before, values, after))
	if len(before)+len(after) == 0 {
		return data
	}
	return array.NewSliceData(data, int64(len(before)), int64(len(before)+len(values)))
}

// rubbish returns values that no result may depend on.
func (r random) rubbish(c *Column, n int) []Value {
	values := make([]Value, n)
	for i := range values {
		bits := pick(r, r.Uint64(), r.Uint64()>>r.IntN(64), 0, 1<<63, 1<<63-1, math.MaxUint64)
		values[i] = Value{State: True, Exact: mul(big.NewInt(int64(bits)), c.Unit), Float: math.Float64frombits(bits), Text: "rubbish under a NULL"[:bits%21]}
		if c.Kind == Bool {
			values[i] = truth(r.oneIn(2))
		}
	}
	return values
}

func bitmap(n int, set func(int) bool) *memory.Buffer {
	bits := make([]byte, (n+7)/8)
	for i := range n {
		bitutil.SetBitTo(bits, i, set(i))
	}
	return memory.NewBufferBytes(bits)
}

// hide turns some NULLs into rubbish, and returns the validity bitmap that covers them.
func (r random) hide(c *Column, values []Value, all bool) (rest []Value, validity *memory.Buffer, hidden int) {
	rest = slices.Clone(values)
	validity = bitmap(len(values), func(i int) bool {
		if values[i].State != Null || !all && r.oneIn(2) {
			return true
		}
		rest[i] = r.rubbish(c, 1)[0]
		hidden++
		return false
	})
	if hidden == 0 && r.oneIn(2) {
		validity = nil
	}
	return rest, validity, hidden
}

func (r random) data(c *Column, dtype arrow.DataType, values []Value) arrow.ArrayData {
	switch dtype := dtype.(type) {
	case *arrow.RunEndEncodedType:
		return r.runs(c, dtype, values)
	case arrow.ExtensionType:
		storage := r.data(c, dtype.StorageType(), values)
		return array.NewData(dtype, storage.Len(), storage.Buffers(), nil, storage.NullN(), 0)
	case *arrow.DictionaryType:
		return r.dictionary(c, dtype, values)
	case *arrow.StructType:
		if dtype.NumFields() == 1 { // It is compared whole, and so must not stand in for its field's NULLs.
			return array.NewData(dtype, len(values), []*memory.Buffer{nil}, []arrow.ArrayData{r.sliced(c, dtype.Field(0).Type, values)}, 0, 0)
		}
		values, validity, nulls := r.hide(c, values, false)
		children := []arrow.ArrayData{r.sliced(c, dtype.Field(0).Type, r.rubbish(c, len(values))), r.sliced(c, dtype.Field(1).Type, values)}
		return array.NewData(dtype, len(values), []*memory.Buffer{validity}, children, nulls, 0)
	}
	values, validity, nulls := r.hide(c, values, true)
	return array.NewData(dtype, len(values), append([]*memory.Buffer{validity}, flat(c, dtype, values)...), nil, nulls, 0)
}

func (r random) runs(c *Column, dtype *arrow.RunEndEncodedType, values []Value) arrow.ArrayData {
	var ends, heads []Value
	for i, v := range values {
		if i+1 == len(values) || values[i+1] != v || math.Signbit(v.Float) != math.Signbit(values[i+1].Float) || r.oneIn(10) {
			ends, heads = append(ends, whole(int64(i+1))), append(heads, v)
		}
	}
	children := []arrow.ArrayData{r.sliced(counts, dtype.RunEnds(), ends), r.sliced(c, dtype.Encoded(), heads)}
	return array.NewData(dtype, len(values), []*memory.Buffer{nil}, children, 0, 0)
}

// counts stands for the column of run ends and dictionary indices.
var counts = &Column{Type: integer, Unit: one}

// dictionary gives each batch entries of its own, among them repeats, NULLs and unused ones.
func (r random) dictionary(c *Column, dtype *arrow.DictionaryType, values []Value) arrow.ArrayData {
	entries, known := r.rubbish(c, 1+r.IntN(3)), map[string]int{}
	indices := make([]Value, len(values))
	for i, v := range slices.Backward(values) {
		if v.State == Null && !r.oneIn(3) {
			indices[i] = null
			continue
		}
		key := v.spell(c.Type)
		if known[key] == 0 || r.oneIn(10) {
			known[key], entries = len(entries), append(entries, v)
		}
		indices[i] = whole(int64(known[key]))
	}
	data := r.data(counts, dtype.IndexType, indices)
	return array.NewDataWithDictionary(dtype, len(values), data.Buffers(), data.NullN(), 0, r.sliced(c, dtype.ValueType, entries).(*array.Data))
}

// flat returns the buffers that follow the validity bitmap.
func flat(c *Column, dtype arrow.DataType, values []Value) []*memory.Buffer {
	if c.Kind == Bool {
		return []*memory.Buffer{bitmap(len(values), func(i int) bool { return values[i].State == True })}
	}
	fixed, isFixed := dtype.(arrow.FixedWidthDataType)
	if !isFixed {
		builder := array.NewBuilder(memory.NewGoAllocator(), dtype)
		for _, v := range values {
			if texts, ok := builder.(interface{ Append(string) }); ok {
				texts.Append(v.Text)
			} else {
				builder.(interface{ Append([]byte) }).Append([]byte(v.Text))
			}
		}
		return builder.NewArray().Data().Buffers()[1:]
	}
	width := fixed.BitWidth() / 8
	bytes, modulus := make([]byte, len(values)*width), two(8*width)
	for i, v := range values {
		switch slot := bytes[i*width:][:width]; {
		case c.Kind == Text:
			copy(slot, v.Text+strings.Repeat("x", width))
		case c.Kind != Float:
			new(big.Int).Mod(c.stored(v.Exact), modulus).FillBytes(slot)
			slices.Reverse(slot)
		case width == 2:
			binary.LittleEndian.PutUint16(slot, halfBits(narrow(v.Float, 16)))
		case width == 4:
			binary.LittleEndian.PutUint32(slot, math.Float32bits(float32(v.Float)))
		default:
			binary.LittleEndian.PutUint64(slot, math.Float64bits(v.Float))
		}
	}
	return []*memory.Buffer{memory.NewBufferBytes(bytes)}
}

// stored returns the integer that stands for an exact value in the column.
func (c *Column) stored(n *big.Int) *big.Int {
	switch sign := infiniteSign(n); {
	case sign != 0 && c.Kind == Timestamp:
		return big.NewInt(int64(sign) * math.MaxInt64)
	case c.Kind == Date:
		return quo(finiteDate(n), c.Unit)
	}
	return quo(n, c.Unit)
}

// halfBits encodes a value that float16 holds exactly, subnormal ones too.
func halfBits(f float64) uint16 {
	sign, size := uint16(math.Float64bits(f)>>48)&0x8000, math.Abs(f)
	switch fraction, exponent := math.Frexp(size); {
	case math.IsNaN(f):
		return sign | 0x7e00
	case math.IsInf(f, 0):
		return sign | 0x7c00
	case size < 0x1p-14:
		return sign | uint16(size*0x1p24)
	default:
		return sign | uint16(exponent+14)<<10 | uint16(fraction*2048)&0x3ff
	}
}
