package group

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/exec/flow"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/operators/join/internal/parttest"
	"github.com/weft/weft/runtime/pool"
)

var pairSchema = arrow.NewSchema([]arrow.Field{
	{Name: "key", Type: arrow.PrimitiveTypes.Int64},
	{Name: "turn", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	{Name: "v", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	{Name: "s", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}, Nullable: true},
	{Name: "tags", Type: arrow.ListOf(arrow.PrimitiveTypes.Int64), Nullable: true},
}, nil)

// Row 0 has four matches, row 1 has none, and row 2 has one of NULLs.
const somePairs = `{"key":0,"turn":7,"v":9,"s":"b","tags":[7]}, {"key":0,"turn":5,"v":2,"s":"a","tags":[5]},
	{"key":0,"turn":3,"v":9,"s":"b","tags":[3]}, {"key":0,"turn":4,"v":4,"tags":[]}, {"key":1}, {"key":2,"turn":0}`

// grouped spells the output's batches for some pairs, which come so many at a time. It checks that all memory is freed.
func grouped(t *testing.T, aggregate, pairs string, rowsEach int64) (batches [][]string, _ error) {
	scope := expr.Scope{Right: keys.Fields(pairSchema.Fields())}
	selection, err := expr.Select(expr.Request{Select: aggregate, Grouped: true}, scope)
	all, _, unread := array.RecordFromJSON(memory.DefaultAllocator, pairSchema, strings.NewReader("["+pairs+"]"))
	if err != nil || unread != nil {
		t.Fatal(err, unread)
	}
	a, inPairs := selection.Aggregates[0], func(n *expr.Node) *expr.Node { return n.At(n.Path[0]) }
	a.Filter = expr.Substitute(a.Filter, inPairs)
	for i := range a.Args {
		a.Args[i] = expr.Substitute(a.Args[i], inPairs)
	}
	var input []arrow.RecordBatch
	for first := int64(0); first < all.NumRows(); first += rowsEach {
		input = append(input, all.NewSlice(first, min(all.NumRows(), first+rowsEach)))
	}
	checked := memory.NewCheckedAllocator(memory.NewGoAllocator())
	env := flow.Env{Kernels: kernels.Scalar(), Pool: pool.New(8<<20, pool.WithAllocator(checked))}
	defer checked.AssertSize(t, 0)
	source, err := flow.FromBatches(pairSchema, input...).Open(t.Context(), env, 0, 1)
	column := func(index int) *expr.Node { return inPairs(scope.Column(expr.Right, index).Value) }
	stream := New(pairSchema, nil, column(0), column(1), selection.Aggregates).Over(env, source)
	for err == nil {
		var batch arrow.RecordBatch
		if batch, err = stream.Next(t.Context()); err == nil {
			batches = append(batches, strings.Split(strings.Clone(strings.Join(parttest.Spell(batch), "\n")), "\n"))
			batch.Release()
		}
	}
	if closing := stream.Close(); closing != nil || env.Pool.Used() != 0 {
		t.Errorf("closing gives %v, and leaves %d bytes reserved", closing, env.Pool.Used())
	}
	if err == io.EOF {
		err = nil
	}
	return batches, err
}

func TestARunMayEndAnywhereInABatch(t *testing.T) {
	for aggregate, want := range map[string]string{
		"count(*)":                       "4 0 1",
		"count(DISTINCT v)":              "3 0 0",
		"sum(DISTINCT v)":                "15 - -",
		"sum(v) FILTER (WHERE turn > 4)": "11 - -",
		"median(v)":                      "6.5 - -",
		"median(s)":                      "b - -",
		"covered(v, v + 3)":              "8 0 0",
		"covered(turn::DOUBLE, v)":       "6 0 0",
		"list(v)":                        "[9,2,9,4] - [null]",
		"list(DISTINCT s)":               `["b","a",null] - [null]`,
		"string_agg(s, '+')":             "b+a+b - -",
		"arg_max(turn, v)":               "3 - -",
		"arg_max(tags, v)":               "[3] - -",
		"max((v * 20)::TINYINT) FILTER (WHERE v < 5)":                                    "80 - -",
		"count(DISTINCT CASE WHEN v = 9 THEN INTERVAL 1 MONTH ELSE INTERVAL 30 DAY END)": "1 0 1",
	} {
		for rowsEach := range int64(6) {
			batches, err := grouped(t, aggregate, somePairs, rowsEach+1)
			if got := strings.Join(slices.Concat(batches...), " "); got != want || err != nil {
				t.Errorf("%s, %d pairs at a time: got %s, %v; want %s", aggregate, rowsEach+1, got, err, want)
			}
		}
	}
}

func TestOverflowFailsTheStream(t *testing.T) {
	for _, aggregate := range []string{"list((v * 20)::TINYINT)", "sum(v + 9000000000000000000)"} {
		if _, err := grouped(t, aggregate, somePairs, 3); !errors.Is(err, expr.ErrOverflow) && !errors.Is(err, expr.ErrCast) {
			t.Errorf("%s: got %v", aggregate, err)
		}
	}
}

func TestADictionarysTextsAreCopiedAFewAtATime(t *testing.T) {
	const rows = 300
	var pairs []string
	for key := range rows {
		pairs = append(pairs, fmt.Sprintf(`{"key":%d,"turn":0,"s":"%s"}`, key, strings.Repeat("x", 4000)))
	}
	batches, err := grouped(t, "max(s)", strings.Join(pairs, ","), rows)
	if err != nil || len(slices.Concat(batches...)) != rows || slices.ContainsFunc(batches, func(b []string) bool { return len(b) > rows/4 }) {
		t.Errorf("got %d batches, %v", len(batches), err)
	}
}
