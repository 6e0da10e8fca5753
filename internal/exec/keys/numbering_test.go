package keys

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/exec/hashtable"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/runtime/pool"
)

func TestTextsThatShareAHashGetNumbersOfTheirOwn(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "s", Type: arrow.BinaryTypes.String, Nullable: true}}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(
		`[{"s": "ab"}, {"s": null}, {"s": "cd"}, {"s": ""}, {"s": "ab"}, {"s": "xyz"}, {"s": "cd"}, {"s": "ax"}]`))
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(err)
	defer batch.Release()
	checked, err := expr.CompileValue("l.s = r.s", expr.Scope{Left: Fields(schema.Fields()), Right: Fields(schema.Fields())})
	must(err)
	hoisted, set := lower.NewHoisted(expr.Right), kernels.Scalar()
	hoisted.Add(checked)
	side := NewSide(hoisted, cover.CatalogOf(set), schema)
	defer side.Table.Release()
	for range 2 {
		k, err := NewBatch(t.Context(), set, hoisted, expr.Right, batch)
		must(err)
		must(side.Append(batch, k))
	}
	means := hashtable.Means{Kernels: set, Memory: pool.New(0).Consumer("test"), Each: func(pieces int, work func(int)) error {
		for piece := range pieces {
			work(piece)
		}
		return nil
	}}
	n, err := side.number(means, hoisted.Inputs[0], func(text string) uint64 { return uint64(1 + len(text)) })
	must(err)
	texts := []string{"ab", "", "xyz", "cd", "ax", "ay", "xy", "long"}
	got := make([]uint64, len(texts))
	if n.lookup(got, texts, new(lookupRoom)); !slices.Equal(got, []uint64{1, 2, 3, 4, 5, 0, 0, 0}) {
		t.Errorf("%q have the numbers %d", texts, got)
	}
}
