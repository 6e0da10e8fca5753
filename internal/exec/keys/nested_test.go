package keys

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/testing/arrowtest"
)

// Values are spelled alike exactly if they are equal, in these types. The arrays are sliced, and have rubbish under NULLs.
func TestKeysAreEqualWhereValuesAre(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	isEncoded := func(t arrow.DataType) bool {
		return strings.Contains(t.String(), "map") || strings.Contains(t.String(), "union")
	}
	for _, leaf := range []arrow.DataType{arrow.FixedWidthTypes.Boolean, arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int8} {
		for _, inner := range arrowtest.Nestings(leaf) {
			for _, outer := range arrowtest.Nestings(inner) {
				values := arrowtest.Array(random, outer, 40)
				c := openColumn(values, nil)
				if isEncoded(outer) || !c.isNested() {
					continue
				}
				read, spelled := c.wholeReader(), arrowtest.Values(values)
				for i := range spelled {
					for j := range i {
						if (read(i) == read(j)) != (spelled[i] == spelled[j]) {
							t.Fatalf("%s: %s and %s have the keys %+v and %+v", outer, spelled[i], spelled[j], read(i), read(j))
						}
					}
				}
			}
		}
	}
}

func TestKeysDoNotDependOnTypes(t *testing.T) {
	p, timed := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	money := &arrow.Decimal128Type{Precision: 30, Scale: 2}
	pair := func(first, second string) arrow.DataType {
		return arrow.StructOf(arrow.Field{Name: first, Type: p.Int32}, arrow.Field{Name: second, Type: p.Int64})
	}
	key := func(dtype arrow.DataType, written string) string {
		values, _, err := array.FromJSON(memory.NewGoAllocator(), arrow.ListOf(dtype), strings.NewReader("[["+written+"]]"))
		if err != nil {
			t.Fatal(err)
		}
		return openColumn(values, nil).wholeReader()(0).Text
	}
	for i, c := range []struct {
		a, b  string
		equal bool
	}{
		{key(p.Int8, "0, 1, null"), key(p.Float32, "-0.0, 1, null"), true},
		{key(money, `"3", "0.5"`), key(p.Float64, "3, 0.5"), true},
		{key(money, `"0.1"`), key(p.Float64, "0.1"), false},
		{key(money, `"0.1"`), key(&arrow.Decimal128Type{Precision: 9, Scale: 1}, `"0.1"`), true},
		{key(money, `"9223372036854775808"`), key(p.Float64, "9223372036854775808"), true},
		{key(timed.Date32, `"2024-01-01"`), key(timed.Timestamp_ms, `"2024-01-01T00:00:00Z"`), true},
		{key(pair("a", "b"), `{"a": 1, "b": 2}`), key(pair("B", "a"), `{"B": 2, "a": 1}`), true},
		{key(pair("a", "b"), `{"a": 1, "b": 2}`), key(pair("b", "a"), `{"b": 1, "a": 2}`), false},
		{key(arrow.BinaryTypes.String, `"a", "bc"`), key(arrow.BinaryTypes.String, `"ab", "c"`), false},
	} {
		if (c.a == c.b) != c.equal {
			t.Errorf("case %d has the keys %q and %q", i, c.a, c.b)
		}
	}
}
