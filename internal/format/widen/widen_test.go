package widen

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestWideningLosesNothing(t *testing.T) {
	p, b, fixed := arrow.PrimitiveTypes, arrow.BinaryTypes, arrow.FixedWidthTypes
	member := func(t arrow.DataType) arrow.DataType {
		return arrow.StructOf(arrow.Field{Name: "a", Type: t, Nullable: true})
	}
	json, err := extensions.NewJSONType(b.String)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		from, other, wide arrow.DataType // wide is nil for a conflict
		values, want      string
	}{
		{p.Int8, p.Int64, p.Int64, "[-128, null]", "[-128, null]"},
		{p.Uint32, p.Int8, p.Int64, "[4294967295]", "[4294967295]"},
		{p.Uint8, p.Uint64, p.Uint64, "[255]", "[255]"},
		{p.Int32, p.Float32, p.Float64, "[16777217]", "[16777217]"},
		{p.Float32, p.Float64, p.Float64, "[0.5]", "[0.5]"},
		{p.Uint64, &arrow.Decimal128Type{Precision: 5, Scale: 2}, &arrow.Decimal128Type{Precision: 22, Scale: 2}, "[9007199254740992]", `["9007199254740992"]`},
		{&arrow.Decimal128Type{Precision: 38}, &arrow.Decimal128Type{Precision: 5, Scale: 4}, &arrow.Decimal256Type{Precision: 42, Scale: 4}, `["-9000000000000000000"]`, `["-9000000000000000000"]`},
		{fixed.Time32s, fixed.Time64us, fixed.Time64us, "[2]", "[2000000]"},
		{fixed.Timestamp_us, fixed.Timestamp_ns, fixed.Timestamp_ns, "[9223372036854775807, -9223372036854775807, 1]", "[9223372036854775807, -9223372036854775807, 1000]"},
		{fixed.Date32, fixed.Date64, fixed.Date64, `["1969-12-01"]`, `["1969-12-01"]`},
		{b.StringView, b.LargeString, b.LargeString, `["é", null]`, `["é", null]`},
		{&arrow.DictionaryType{IndexType: p.Int8, ValueType: b.String}, b.String, b.String, `["x", null]`, `["x", null]`},
		{json, b.LargeString, b.LargeString, `["{}", null]`, `["{}", null]`},
		{arrow.Null, arrow.ListOf(p.Int8), arrow.ListOf(p.Int8), "[null]", "[null]"},
		{member(p.Int8), member(p.Uint8), member(p.Int16), `[{"a": -1}, null]`, `[{"a": -1}, null]`},
		{from: p.Uint64, other: p.Int8}, {from: p.Int64, other: p.Float64}, {from: p.Int8, other: b.String},
		{from: fixed.Timestamp_ms, other: &arrow.TimestampType{Unit: arrow.Millisecond}}, {from: fixed.Date32, other: p.Int32},
	} {
		got, mirrored := wider(c.from, c.other), wider(c.other, c.from)
		if !arrow.TypeEqual(got, c.wide) || !arrow.TypeEqual(mirrored, c.wide) {
			t.Errorf("%s and %s give %v and %v, want %v", c.from, c.other, got, mirrored, c.wide)
		}
		if got == nil {
			continue
		}
		parse := func(dtype arrow.DataType, text string) arrow.Array {
			values, _, err := array.FromJSON(memory.DefaultAllocator, dtype, strings.NewReader(text))
			if err != nil {
				t.Fatal(err)
			}
			return values
		}
		if wide, err := Array(memory.DefaultAllocator, parse(c.from, c.values), got); err != nil || !array.Equal(wide, parse(got, c.want)) {
			t.Errorf("%s %s as %s: %v, %v", c.from, c.values, got, wide, err)
		}
	}
}
