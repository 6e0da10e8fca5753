// Package arrowtest makes seeded random Arrow arrays of every type, and reads them back a row at a time.
package arrowtest

import (
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
)

// FlatTypes returns a type of each kind that has no children.
func FlatTypes() []arrow.DataType {
	p, f, b := arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes
	return []arrow.DataType{
		arrow.Null, f.Boolean, p.Int8, p.Int16, p.Int32, p.Int64, p.Uint8, p.Uint16, p.Uint32, p.Uint64,
		f.Float16, p.Float32, p.Float64, f.Date32, f.Date64, f.Time32s, f.Time64us, f.Timestamp_ms, f.Duration_s,
		f.MonthInterval, f.DayTimeInterval, f.MonthDayNanoInterval,
		&arrow.Decimal32Type{Precision: 9, Scale: 2}, &arrow.Decimal64Type{Precision: 18, Scale: 2},
		&arrow.Decimal128Type{Precision: 38, Scale: 2}, &arrow.Decimal256Type{Precision: 76, Scale: 2},
		&arrow.FixedSizeBinaryType{ByteWidth: 3}, &arrow.FixedSizeBinaryType{ByteWidth: 70},
		b.String, b.Binary, b.LargeString, b.LargeBinary, b.StringView, b.BinaryView, extensions.NewUUIDType(),
	}
}

// Nestings returns a type of each nested kind around inner.
func Nestings(inner arrow.DataType) []arrow.DataType {
	p := arrow.PrimitiveTypes
	pair := []arrow.Field{{Name: "a", Type: inner, Nullable: true}, {Name: "b", Type: p.Int16, Nullable: true}}
	codes := []arrow.UnionTypeCode{7, 2}
	types := []arrow.DataType{
		arrow.ListOf(inner), arrow.LargeListOf(inner), arrow.ListViewOf(inner), arrow.LargeListViewOf(inner),
		arrow.FixedSizeListOf(3, inner), arrow.MapOf(arrow.BinaryTypes.String, inner), arrow.StructOf(pair...),
		arrow.SparseUnionOf(pair, codes), arrow.DenseUnionOf(pair, codes),
		&arrow.DictionaryType{IndexType: p.Int16, ValueType: inner},
		&arrow.DictionaryType{IndexType: p.Uint64, ValueType: inner, Ordered: true},
		extensions.NewOpaqueType(inner, "wrapped", "weft"),
	}
	if inner.ID() != arrow.RUN_END_ENCODED {
		types = append(types, arrow.RunEndEncodedOf(p.Int32, inner), arrow.RunEndEncodedOf(p.Int64, inner))
	}
	return types
}

// RandomType returns a flat type inside depth nestings.
func RandomType(random *rand.Rand, depth int) arrow.DataType {
	types := FlatTypes()
	for range depth {
		types = Nestings(types[random.IntN(len(types))])
	}
	return types[random.IntN(len(types))]
}
