package arrowtest

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Array returns a valid array that is as awkward as the format allows. It and its children are mostly slices of longer
// ones, NULL slots hold rubbish, list views overlap, and dictionaries have repeats and NULLs.
// Its buffers belong to the garbage collector.
func Array(random *rand.Rand, dtype arrow.DataType, length int) arrow.Array {
	return array.MakeFromData(maker{random}.sliced(dtype, length, true))
}

// Batch returns a batch of such arrays.
func Batch(random *rand.Rand, schema *arrow.Schema, rows int) arrow.RecordBatch {
	columns := make([]arrow.Array, schema.NumFields())
	for i := range columns {
		columns[i] = Array(random, schema.Field(i).Type, rows)
	}
	return array.NewRecordBatch(schema, columns, int64(rows))
}

type maker struct{ *rand.Rand }

func (m maker) sliced(dtype arrow.DataType, length int, nullable bool) arrow.ArrayData {
	before, after := m.IntN(2)*m.IntN(12), m.IntN(3)
	return array.NewSliceData(m.whole(dtype, before+length+after, nullable), int64(before), int64(before+length))
}

// layout is an array in the making.
type layout struct {
	length     int
	validity   []byte
	buffers    [][]byte // after the validity
	children   []arrow.ArrayData
	dictionary arrow.ArrayData
}

func (l *layout) isNull(row int) bool {
	return l.validity != nil && bitutil.BitIsNotSet(l.validity, row)
}

func (m maker) whole(dtype arrow.DataType, length int, nullable bool) arrow.ArrayData {
	storage := dtype
	for storage.ID() == arrow.EXTENSION {
		storage = storage.(arrow.ExtensionType).StorageType()
	}
	l, nulls := layout{length: length}, 0
	buffers := []*memory.Buffer{nil}
	switch id := storage.ID(); {
	case id == arrow.NULL:
		nulls = length
	case nullable && id != arrow.RUN_END_ENCODED && !arrow.IsUnion(id) && m.IntN(3) > 0:
		l.validity = m.bytes((length + 7) / 8)
		for i := range l.validity {
			l.validity[i] |= byte(m.Uint32())
		}
		nulls = length - bitutil.CountSetBits(l.validity, 0, length)
		buffers[0] = memory.NewBufferBytes(l.validity)
	}
	m.fill(&l, storage)
	for _, buffer := range l.buffers {
		buffers = append(buffers, memory.NewBufferBytes(slices.Clip(buffer)))
	}
	data := array.NewData(dtype, length, buffers, l.children, nulls, 0)
	data.SetDictionary(l.dictionary)
	return data
}

func (m maker) fill(l *layout, storage arrow.DataType) {
	switch t := storage.(type) {
	case *arrow.BooleanType:
		l.buffers = [][]byte{m.bytes((l.length + 7) / 8)}
	case *arrow.StringViewType, *arrow.BinaryViewType:
		m.views(l)
	case arrow.BinaryDataType:
		offsets, end := m.offsets(l, t, 40)
		l.buffers = [][]byte{offsets, m.text(end)}
	case *arrow.ListViewType, *arrow.LargeListViewType:
		m.listViews(l, storage.(arrow.ListLikeType))
	case *arrow.FixedSizeListType:
		l.children = []arrow.ArrayData{m.sliced(t.Elem(), l.length*int(t.Len()), true)}
	case *arrow.MapType:
		offsets, end := m.offsets(l, t, 4)
		pair := []arrow.ArrayData{m.sliced(t.KeyType(), end, false), m.sliced(t.ItemType(), end, true)}
		l.buffers, l.children = [][]byte{offsets}, []arrow.ArrayData{array.NewData(t.Elem(), end, []*memory.Buffer{nil}, pair, 0, 0)}
	case arrow.ListLikeType:
		offsets, end := m.offsets(l, t, 11)
		l.buffers, l.children = [][]byte{offsets}, []arrow.ArrayData{m.sliced(t.Elem(), end, true)}
	case *arrow.StructType:
		for _, field := range t.Fields() {
			l.children = append(l.children, m.sliced(field.Type, l.length, field.Nullable))
		}
	case arrow.UnionType:
		m.union(l, t)
	case *arrow.RunEndEncodedType:
		m.runs(l, t)
	case *arrow.DictionaryType:
		l.dictionary = m.sliced(t.ValueType, 1+m.IntN(20), true)
		l.buffers = [][]byte{m.integers(l, t.IndexType, func() int { return m.IntN(l.dictionary.Len()) })}
	case *arrow.Date64Type:
		l.buffers = [][]byte{m.integers(l, t, func() int { return 86_400_000 * m.IntN(20) })}
	case arrow.DecimalType, *arrow.Time32Type, *arrow.Time64Type:
		l.buffers = [][]byte{m.integers(l, t, func() int { return m.IntN(86_400) })}
	case arrow.FixedWidthDataType:
		l.buffers = [][]byte{m.bytes(l.length * width(t))}
	}
}

// width returns the size of a type's values, indexes or offsets.
func width(dtype arrow.DataType) int {
	if fixed, ok := dtype.(arrow.FixedWidthDataType); ok {
		return fixed.BitWidth() / 8
	}
	return dtype.Layout().Buffers[1].ByteWidth
}

func appendInteger(buffer []byte, width, value int) []byte {
	wide := append(binary.LittleEndian.AppendUint64(nil, uint64(value)), make([]byte, 24)...)
	return append(buffer, wide[:width]...)
}

func (m maker) bytes(count int) []byte {
	buffer := make([]byte, count)
	for i := range buffer {
		buffer[i] = byte(m.Uint32())
	}
	return buffer
}

func (m maker) text(length int) []byte {
	text := m.bytes(length)
	for i := range text {
		text[i] = 'a' + text[i]%4
	}
	return text
}

func (m maker) integers(l *layout, dtype arrow.DataType, draw func() int) (buffer []byte) {
	for row := range l.length {
		if l.isNull(row) {
			buffer = append(buffer, m.bytes(width(dtype))...)
		} else {
			buffer = appendInteger(buffer, width(dtype), draw())
		}
	}
	return buffer
}

// size is mostly small.
func (m maker) size(limit int) int { return m.IntN(1 + m.IntN(limit+1)) }

func (m maker) offsets(l *layout, dtype arrow.DataType, longest int) (offsets []byte, end int) {
	end = m.IntN(3)
	offsets = appendInteger(nil, width(dtype), end)
	for range l.length {
		end += m.size(longest)
		offsets = appendInteger(offsets, width(dtype), end)
	}
	return offsets, end
}

func (m maker) views(l *layout) {
	l.buffers = [][]byte{nil, m.text(100), m.text(100)}
	for row := range l.length {
		length, buffer, offset := m.size(50), m.IntN(2), m.IntN(50)
		value := l.buffers[1+buffer][offset:][:length]
		view := appendInteger(nil, 4, length)
		switch {
		case l.isNull(row):
			view = m.bytes(16)
		case length <= 12:
			view = append(append(view, value...), make([]byte, 12-length)...)
		default:
			view = appendInteger(appendInteger(append(view, value[:4]...), 4, buffer), 4, offset)
		}
		l.buffers[0] = append(l.buffers[0], view...)
	}
}

func (m maker) listViews(l *layout, t arrow.ListLikeType) {
	const longest = 11
	l.buffers, l.children = make([][]byte, 2), []arrow.ArrayData{m.sliced(t.Elem(), l.length+longest, true)}
	for range l.length {
		l.buffers[0] = appendInteger(l.buffers[0], width(t), m.IntN(l.length))
		l.buffers[1] = appendInteger(l.buffers[1], width(t), m.size(longest))
	}
}

func (m maker) union(l *layout, t arrow.UnionType) {
	var codes, offsets []byte
	counts := make([]int, t.NumFields())
	for range l.length {
		member := m.IntN(len(counts))
		counts[member] += 1 + m.IntN(2)
		codes, offsets = append(codes, byte(t.TypeCodes()[member])), appendInteger(offsets, 4, counts[member]-1)
	}
	l.buffers = [][]byte{codes, offsets}
	if t.Mode() == arrow.SparseMode {
		l.buffers, counts = l.buffers[:1], slices.Repeat([]int{l.length}, len(counts))
	}
	for i, field := range t.Fields() {
		l.children = append(l.children, m.sliced(field.Type, counts[i], true))
	}
}

func (m maker) runs(l *layout, t *arrow.RunEndEncodedType) {
	var ends []byte
	count := 0
	for end := 0; end < l.length; count++ {
		end += 1 + m.size(9)
		ends = appendInteger(ends, width(t.RunEnds()), end)
	}
	endData := array.NewData(t.RunEnds(), count, []*memory.Buffer{nil, memory.NewBufferBytes(ends)}, nil, 0, 0)
	l.children = []arrow.ArrayData{endData, m.sliced(t.Encoded(), count, true)}
}
