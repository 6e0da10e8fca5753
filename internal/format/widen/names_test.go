package widen

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/expr"
)

func fieldsNamed(names string) (fields []arrow.Field) {
	for name := range strings.FieldsSeq(names) {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.BinaryTypes.String})
	}
	return fields
}

func TestNamesMatchInAnyCase(t *testing.T) {
	for tables, want := range map[string]string{
		"ID v, V id":         "ID v [0 1] [1 0]",
		"ÉTÉ ΟΔΟΣ, οδος été": "ÉTÉ ΟΔΟΣ [0 1] [1 0]",
		"a a, A":             "a a [0 1] [0 -1]",
		"x X, X x":           "x X [0 1] [1 0]",
		"X, x X, X":          "X x [0 -1] [1 0] [0 -1]",
		"id ID, Id":          "only in case",
		"ID, id, id ID":      "only in case",
	} {
		var origins []Origin
		for names := range strings.SplitSeq(tables, ",") {
			origins = append(origins, Origin{names, arrow.NewSchema(fieldsNamed(names), nil)})
		}
		union, err := Unify(origins)
		if err != nil {
			if !strings.HasSuffix(err.Error(), want) {
				t.Errorf("%s: %v", tables, err)
			}
			continue
		}
		var got []string
		for _, field := range union.Fields() {
			got = append(got, field.Name)
		}
		for _, table := range origins {
			got = append(got, fmt.Sprint(Places(table.Schema, union)))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gave %s, want %s", tables, got, want)
		}
	}
}

func TestMembersMatchInAnyCase(t *testing.T) {
	listOf := func(names string) arrow.DataType { return arrow.ListOf(arrow.StructOf(fieldsNamed(names)...)) }
	if got := wider(listOf("Lat lon"), listOf("lat LON")); !arrow.TypeEqual(got, listOf("Lat lon")) {
		t.Errorf("got %v", got)
	}
	if got := wider(listOf("x X"), listOf("X x")); got != nil {
		t.Errorf("members would be swapped in %v", got)
	}
}

func TestTheUnionKeepsTheUnorderedMark(t *testing.T) {
	plain := fieldsNamed("v")[0]
	for _, fields := range [][]arrow.Field{{plain, unordered(plain, "why")}, {unordered(plain, "why"), plain}} {
		union, err := Unify([]Origin{{"a", arrow.NewSchema(fields[:1], nil)}, {"b", arrow.NewSchema(fields[1:], nil)}})
		if err != nil {
			t.Fatal(err)
		}
		if reason, _ := union.Field(0).Metadata.GetValue(expr.UnorderedKey); reason != "why" {
			t.Errorf("%v give %v", fields, union)
		}
	}
}
