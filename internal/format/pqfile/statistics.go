package pqfile

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/base/storage"
	"github.com/weft/weft/internal/exec/bounds"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/format/unknown"
)

// Leaf is a column, or a member of a struct, that has one value a row.
type Leaf struct {
	Type expr.Type

	file   *File
	number int
	column *schema.Column
	// signed says that the oldest statistics are in the right order, and ordered that the newer ones are.
	signed, ordered bool
	faults          faults
}

// Leaf returns what a path of fields leads to, or nil if statistics can say nothing of that.
func (f *File) Leaf(path []int) *Leaf {
	field, given := f.manifest.Fields[path[0]], f.Schema.Field(path[0]).Type
	for _, member := range path[1:] {
		members, isStruct := storage.Type(given).(*arrow.StructType)
		if !isStruct || member >= len(field.Children) {
			return nil
		}
		field, given = field.Children[member], members.Field(member).Type
	}
	if len(field.Children) > 0 || !field.IsLeaf() || unknown.Refusal(given) != nil {
		return nil
	}
	l := &Leaf{Type: keys.TypeOf(given), file: f, number: field.ColIndex, column: f.meta.Schema.Column(field.ColIndex)}
	l.faults = faultsOf(f.meta.WriterVersion(), l.column, l.Type.Kind, field.Field.Type.ID() == arrow.DICTIONARY)
	physical, order := l.column.PhysicalType(), l.column.SortOrder()
	l.signed = order == schema.SortSIGNED && physical != parquet.Types.ByteArray && physical != parquet.Types.FixedLenByteArray
	if l.ordered = l.signed; l.number < len(f.meta.ColumnOrders) {
		given := f.meta.ColumnOrders[l.number]
		l.ordered = given.IsSetTYPE_ORDER() && order != schema.SortUNKNOWN || given.IsSetIEEE_754_TOTAL_ORDER() && l.Type.Kind == expr.Float
	}
	if l.faults.bounds || f.conversions[l.number] != nil {
		l.signed, l.ordered = false, false
	}
	return l
}

// Bounds returns what can be trusted of a row group's statistics, and whether Min and Max are values that it has.
func (l *Leaf) Bounds(group int) (b bounds.Bounds, exact bool) {
	chunk := l.file.meta.RowGroups[group].Columns[l.number].MetaData
	s := chunk.Statistics
	if s == nil || s.NullCount == nil {
		return b, false
	}
	var low, high []byte
	if l.ordered {
		low, high = s.MinValue, s.MaxValue
	}
	if l.signed && s.MinValue == nil && s.MaxValue == nil {
		low, high = s.Min, s.Max
	}
	if l.faults.merged && !l.hasOnePage(group) && !l.hasDictionary(group) {
		low, high = nil, nil
	}
	whole := func(flag *bool, value []byte) bool {
		if flag != nil {
			return *flag
		}
		return !l.mayBeCut(value) || strings.HasPrefix(l.file.meta.WriterVersion().App, "parquet-cpp")
	}
	exact = whole(s.IsMinValueExact, low) && whole(s.IsMaxValueExact, high)
	b = l.bounds(low, high, exact, l.file.Rows(group), *s.NullCount, s.NanCount != nil && *s.NanCount == 0)
	loose := l.faults.loose || l.faults.enums && l.hasDictionary(group) && !chunk.IsSetBloomFilterOffset()
	return b, b.AllNull || exact && b.Known && !loose
}

func (l *Leaf) hasDictionary(group int) bool {
	for _, e := range l.file.meta.RowGroups[group].Columns[l.number].MetaData.Encodings {
		if e == runDictionary || e == plainDictionary {
			return true
		}
	}
	return false
}

// mayBeCut reports whether a writer may have cut a bound short without saying so.
func (l *Leaf) mayBeCut(value []byte) bool {
	if l.column.PhysicalType() == parquet.Types.FixedLenByteArray {
		return l.Type.Kind == expr.Text && len(value) < l.column.TypeLength()
	}
	return l.Type.Kind == expr.Text && len(value) >= 16
}

func (l *Leaf) bounds(low, high []byte, whole bool, rows, nulls int64, noNaN bool) (b bounds.Bounds) {
	impossible := nulls > rows || nulls == rows && len(high) > 0
	if nulls < 0 || nulls > 0 && l.column.MaxDefinitionLevel() == 0 || impossible && !l.faults.manyNulls {
		return b
	}
	b = bounds.Bounds{NoNulls: nulls == 0 && l.Type.Kind != expr.Null && !l.faults.fewNulls, AllNull: nulls == rows && !l.faults.manyNulls, NoNaN: noNaN}
	least, lowOK := l.value(low)
	greatest, highOK := l.value(high)
	if !whole && highOK {
		// A text that was cut still bounds from below, and what comes after all that start with it, from above.
		greatest.Text, highOK = bounds.PastPrefix(greatest.Text)
	}
	if lowOK && highOK && bounds.Compare(least, greatest) <= 0 {
		b.Min, b.Max, b.Known = least, greatest, true
	}
	return b
}

// value decodes a bound. It refuses NaN, and one of the wrong length.
func (l *Leaf) value(stored []byte) (v expr.Value, ok bool) {
	physical, kind := l.column.PhysicalType(), l.Type.Kind
	switch {
	case stored == nil:
		return v, false
	case kind == expr.Text:
		return expr.Value{Text: string(stored)}, true
	case len(stored) == 0, physical == parquet.Types.FixedLenByteArray && len(stored) != l.column.TypeLength():
		return v, false
	case kind == expr.Bool:
		return expr.Value{Int: int64(stored[0] & 1)}, true
	case kind == expr.Float && 8*len(stored) == l.Type.Bits:
		switch len(stored) {
		case 2:
			v.Float = halfValue(stored)
		case 4:
			v.Float = float64(math.Float32frombits(binary.LittleEndian.Uint32(stored)))
		default:
			v.Float = math.Float64frombits(binary.LittleEndian.Uint64(stored))
		}
		return v, !math.IsNaN(v.Float)
	case !kind.Exact():
		return v, false
	}
	unsigned := l.column.SortOrder() == schema.SortUNSIGNED
	switch {
	case physical == parquet.Types.Int32 && len(stored) == 4:
		if v.Int = int64(binary.LittleEndian.Uint32(stored)); !unsigned {
			v.Int = int64(int32(v.Int))
		}
		return v, true
	case physical == parquet.Types.Int64 && len(stored) == 8:
		if v.Int = int64(binary.LittleEndian.Uint64(stored)); unsigned && v.Int < 0 {
			v = expr.Value{Big: new(big.Int).SetUint64(uint64(v.Int))}
		}
		return v, true
	case physical == parquet.Types.ByteArray || physical == parquet.Types.FixedLenByteArray:
		n := new(big.Int).SetBytes(stored)
		if stored[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
		}
		return bounds.Exact(n), kind == expr.Decimal && len(stored) <= 32
	}
	return v, false
}

// halfValue reads a float16 just as a row's is read. arrow-go's own conversion misreads subnormal numbers.
func halfValue(stored []byte) float64 {
	data := array.NewData(arrow.FixedWidthTypes.Float16, 1, []*memory.Buffer{nil, memory.NewBufferBytes(slices.Clone(stored))}, nil, 0, 0)
	return keys.Values(array.NewFloat16Data(data))(0).Float
}
