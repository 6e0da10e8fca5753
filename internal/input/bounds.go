package input

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/weft/weft/internal/celltext"
)

// Bounds returns, as text, what a Parquet file's metadata gives as the least and greatest values of a column.
// They are unknown if a row group that has values lacks either, or gives NaN. Long text may be cut short.
func (in *Input) Bounds(column int) (least, greatest string, known bool) {
	if s, ok := in.Source.(*parquetSource); ok {
		// Damaged statistics only leave the bounds unknown.
		_ = in.guard(func() error { least, greatest, known = s.bounds(s.schema.Field(column)); return nil })
	}
	return least, greatest, known
}

func (s *parquetSource) bounds(field arrow.Field) (least, greatest string, known bool) {
	leaf := s.metadata.Schema.ColumnIndexByName(field.Name)
	if leaf < 0 || len(s.schema.FieldIndices(field.Name)) > 1 {
		return "", "", false
	}
	kind := statistic{field.Type, s.metadata.Schema.Column(leaf).PhysicalType()}
	if dictionary, ok := field.Type.(*arrow.DictionaryType); ok {
		kind.logical = dictionary.ValueType
	}
	var values [][]byte
	for _, group := range s.metadata.RowGroups {
		stats := group.Columns[leaf].MetaData.Statistics
		if group.NumRows == 0 || stats != nil && stats.GetNullCount() == group.NumRows {
			continue
		}
		if stats == nil {
			return "", "", false
		}
		low, high := stats.MinValue, stats.MaxValue
		// The older pair of fields is in signed order, whatever the type.
		if id := kind.logical.ID(); low == nil && high == nil && (arrow.IsSignedInteger(id) || arrow.IsFloating(id)) {
			low, high = stats.Min, stats.Max
		}
		if low == nil || high == nil || !kind.usable(low) || !kind.usable(high) {
			return "", "", false
		}
		values = append(values, low, high)
	}
	if len(values) == 0 {
		return "", "", false
	}
	return kind.text(slices.MinFunc(values, kind.compare)), kind.text(slices.MaxFunc(values, kind.compare)), true
}

// statistic reads the plain-encoded bounds of one column.
type statistic struct {
	logical  arrow.DataType
	physical parquet.Type
}

func (s statistic) isFloat() bool {
	return s.physical == parquet.Types.Float || s.physical == parquet.Types.Double
}

func (s statistic) isInteger() bool {
	return s.physical == parquet.Types.Int32 || s.physical == parquet.Types.Int64 || arrow.IsDecimal(s.logical.ID())
}

func (s statistic) usable(value []byte) bool {
	if s.isFloat() {
		return !math.IsNaN(s.float(value))
	}
	return s.isInteger() && s.logical.ID() != arrow.NULL || s.logical.ID() == arrow.BOOL || arrow.IsBaseBinary(s.logical.ID())
}

func (s statistic) float(value []byte) float64 {
	if s.physical == parquet.Types.Float {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(value)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(value))
}

func (s statistic) integer(value []byte) *big.Int {
	if s.physical == parquet.Types.Int32 || s.physical == parquet.Types.Int64 {
		value = slices.Clone(value)
		slices.Reverse(value)
	}
	n := new(big.Int).SetBytes(value)
	if value[0] >= 0x80 && !arrow.IsUnsignedInteger(s.logical.ID()) {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
	}
	return n
}

func (s statistic) compare(a, b []byte) int {
	switch {
	case s.isFloat():
		return cmp.Compare(s.float(a), s.float(b))
	case s.isInteger():
		return s.integer(a).Cmp(s.integer(b))
	}
	return bytes.Compare(a, b)
}

// text lays the value out as an array of one row, to print it as the rows are printed.
func (s statistic) text(value []byte) string {
	if s.isInteger() {
		width := s.logical.(arrow.FixedWidthDataType).Bytes()
		n := s.integer(value)
		value = n.Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*width))).FillBytes(make([]byte, width))
		slices.Reverse(value)
	}
	kind, buffers := s.logical, []*memory.Buffer{nil, memory.NewBufferBytes(value)}
	if id := kind.ID(); id == arrow.STRING || id == arrow.LARGE_STRING {
		return string(value)
	} else if arrow.IsBaseBinary(id) {
		kind = &arrow.FixedSizeBinaryType{ByteWidth: len(value)}
	}
	return string(celltext.Of(array.MakeFromData(array.NewData(kind, 1, buffers, nil, 0, 0))).Append(nil, 0))
}
