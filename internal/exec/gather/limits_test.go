package gather_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/testing/arrowtest"
)

func buffers(contents ...[]byte) []*memory.Buffer {
	all := make([]*memory.Buffer, len(contents))
	for i, content := range contents {
		if content != nil {
			all[i] = memory.NewBufferBytes(content)
		}
	}
	return all
}

func int32s(values ...int32) []byte { return arrow.GetBytes(values) }

func fromJSON(t testing.TB, dtype arrow.DataType, text string) arrow.Array {
	a, _, err := array.FromJSON(memory.DefaultAllocator, dtype, strings.NewReader(text))
	must(t, err)
	return a
}

func gatherAll(table *gather.Table, rows *gather.Rows) (arrow.Array, error) {
	out := make([]arrow.Array, 1)
	err := gather.NewGatherer(scalarEnv()).Gather(table, firstColumn, rows, 0, rows.Len(), out)
	return out[0], err
}

func rangeOf(first uint32, count int) *gather.Rows {
	var rows gather.Rows
	rows.AppendRange(first, count)
	return &rows
}

func TestFitTakesTheLongestPrefix(t *testing.T) {
	long := strings.Repeat("x", 5000)
	words := tableOf(t, fromJSON(t, arrow.BinaryTypes.String, `["abcdef", "`+long+`"]`))
	numbers := tableOf(t, fromJSON(t, arrow.PrimitiveTypes.Int64, `[1, 2]`))
	var rows gather.Rows
	rows.AppendRepeat(0, 2000)
	rows.AppendRepeat(1, 2)
	for _, c := range []struct {
		table       *gather.Table
		from        int
		maxBytes    int64
		least, most int
	}{
		{words, 0, 10_000, 980, 1000}, {words, 0, 24_000, 2000, 2000}, {words, 1990, 6000, 2001, 2001}, {words, 2000, 10, 2001, 2001},
		{numbers, 0, 8000, 980, 1000}, {numbers, 5, -1, 6, 6}, {numbers, 2002, 0, 2002, 2002},
	} {
		to, _, err := gather.NewGatherer(scalarEnv()).Fit(c.table, firstColumn, &rows, c.from, rows.Len(), c.maxBytes)
		if err != nil || to < c.least || to > c.most {
			t.Errorf("from %d in %d bytes: got %d, %v", c.from, c.maxBytes, to, err)
		}
	}
}

// dictionaryOf encodes each of words once, in order.
func dictionaryOf(t testing.TB, ordered bool, words ...string) arrow.Array {
	dtype := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String, Ordered: ordered}
	indexes := array.NewInt8Builder(memory.DefaultAllocator)
	for i := range words {
		indexes.Append(int8(i))
	}
	return array.NewDictionaryArray(dtype, indexes.NewArray(), fromJSON(t, dtype.ValueType, `["`+strings.Join(words, `","`)+`"]`))
}

func numbered(first, count int) (words []string) {
	for i := range count {
		words = append(words, fmt.Sprint(first+i))
	}
	return words
}

func TestLimitsOfTypes(t *testing.T) {
	const mebi = 1 << 20
	megabyte := `["` + strings.Repeat("x", mebi) + `"]`
	nulls := array.NewData(arrow.ListOf(arrow.Null), 1, buffers(nil, int32s(0, mebi)), []arrow.ArrayData{array.NewNull(mebi).Data()}, 0, 0)
	shortRuns := arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int8)
	repeat := func(count int) *gather.Rows {
		var rows gather.Rows
		rows.AppendRepeat(0, count)
		return &rows
	}
	for name, c := range map[string]struct {
		table *gather.Table
		rows  *gather.Rows
		fit   int
	}{
		"string":     {tableOf(t, fromJSON(t, arrow.BinaryTypes.String, megabyte)), repeat(5000), 2047},
		"view":       {tableOf(t, fromJSON(t, arrow.BinaryTypes.StringView, megabyte)), repeat(5000), 2047},
		"list":       {tableOf(t, array.MakeFromData(nulls)), repeat(5000), 2047},
		"runs":       {tableOf(t, fromJSON(t, shortRuns, `[1]`)), repeat(40_000), math.MaxInt16},
		"inner runs": {tableOf(t, fromJSON(t, arrow.ListOf(shortRuns), `[[1, 2]]`)), repeat(40_000), math.MaxInt16 / 2},
		"dictionary": {tableOf(t, dictionaryOf(t, false, numbered(0, 100)...), dictionaryOf(t, false, numbered(90, 100)...)), rangeOf(0, 200), 138},
	} {
		to, _, err := gather.NewGatherer(scalarEnv()).Fit(c.table, firstColumn, c.rows, 0, c.rows.Len(), math.MaxInt64)
		if err != nil || to != c.fit {
			t.Errorf("%s: %d rows fit, not %d: %v", name, to, c.fit, err)
		}
		if _, err := gatherAll(c.table, c.rows); err == nil || !strings.Contains(err.Error(), "too many") {
			t.Errorf("%s: gathering them all gave %v", name, err)
		}
	}
}

func TestTakeSplitsAtALimit(t *testing.T) {
	a, b := dictionaryOf(t, false, numbered(0, 100)...), dictionaryOf(t, false, numbered(100, 100)...)
	rows := make([]uint32, 200)
	for i := range rows {
		rows[i] = uint32(i)
	}
	got, err := gather.Take(scalarEnv(), arrow.NewChunked(a.DataType(), []arrow.Array{a, b}), rows)
	must(t, err)
	if len(got.Chunks()) != 2 || got.Chunk(0).Len() != 128 {
		t.Fatalf("got %d chunks, the first of %d rows", len(got.Chunks()), got.Chunk(0).Len())
	}
	if !slices.Equal(append(arrowtest.Values(got.Chunk(0)), arrowtest.Values(got.Chunk(1))...), append(arrowtest.Values(a), arrowtest.Values(b)...)) {
		t.Error("the values changed")
	}
}

func TestDictionaries(t *testing.T) {
	for _, c := range []struct {
		name          string
		ordered       bool
		first, second string
		rows          []uint32
		want          string
	}{
		{"equal ones are shared", false, "a b c", "a b c", []uint32{4}, `["a" "b" "c"]`},
		{"used values are merged once", false, "a b c", "c d a", []uint32{3, 0, 2, 5}, `["c" "a"]`},
		{"order is kept", true, "b d", "a b c d", []uint32{1, 4, 0, 2}, `["a" "b" "c" "d"]`},
		{"the earlier order wins", true, "a b", "b a c", []uint32{4, 2, 3}, `["a" "b" "c"]`},
	} {
		var rows gather.Rows
		rows.AppendIndexes(c.rows)
		got, err := gatherAll(tableOf(t, dictionaryOf(t, c.ordered, strings.Fields(c.first)...), dictionaryOf(t, c.ordered, strings.Fields(c.second)...)), &rows)
		must(t, err)
		if dictionary := got.(*array.Dictionary).Dictionary().String(); dictionary != c.want {
			t.Errorf("%s: got %s", c.name, dictionary)
		}
	}
	whole := dictionaryOf(t, false, "a", "b", "c")
	got, err := gatherAll(tableOf(t, array.NewSlice(whole, 0, 1), array.NewSlice(whole, 1, 3)), rangeOf(0, 2))
	must(t, err)
	if got.Data().Dictionary() != whole.Data().Dictionary() {
		t.Error("a common dictionary was copied")
	}
}

func TestBadArguments(t *testing.T) {
	ten := arrowtest.Array(seeded(1), arrow.BinaryTypes.String, 10)
	for _, table := range []*gather.Table{gather.NewTable(schemaOf(ten.DataType())), tableOf(t, ten), tableOf(t, ten, ten)} {
		end := uint32(table.NumRows())
		for name, add := range map[string]func(*gather.Rows){
			"index":          func(r *gather.Rows) { r.AppendIndexes([]uint32{0, end, 0}) },
			"repeat":         func(r *gather.Rows) { r.AppendRepeat(end, 100) },
			"range":          func(r *gather.Rows) { r.AppendRange(1, max(int(end), 9)) },
			"mask":           func(r *gather.Rows) { r.AppendMask(0, []uint64{0x1ff | 1<<end}) },
			"wrapping range": func(r *gather.Rows) { r.AppendRange(math.MaxUint32, 2) },
			"wrapping mask":  func(r *gather.Rows) { r.AppendMask(math.MaxUint32, []uint64{2}) },
			"negative count": func(r *gather.Rows) { r.AppendNulls(-1) },
		} {
			var rows gather.Rows
			add(&rows)
			if got, err := gatherAll(table, &rows); err == nil || got != nil {
				t.Errorf("a bad %s was gathered from %d rows", name, end)
			}
		}
	}
	table, g, out := tableOf(t, ten), gather.NewGatherer(scalarEnv()), make([]arrow.Array, 2)
	for name, err := range map[string]error{
		"bounds":    g.Gather(table, firstColumn, rangeOf(0, 2), 1, 3, out),
		"short out": g.Gather(table, firstColumn, rangeOf(0, 2), 0, 2, nil),
		"column":    g.Gather(table, []int{0, 1}, rangeOf(0, 2), 0, 2, out),
	} {
		if err == nil || out[0] != nil {
			t.Errorf("%s: got %v, %v", name, out, err)
		}
	}
}

func TestDamagedArrays(t *testing.T) {
	int32Type := arrow.PrimitiveTypes.Int32
	pair := []arrow.Field{{Name: "a", Type: int32Type}}
	words := &arrow.DictionaryType{IndexType: int32Type, ValueType: arrow.BinaryTypes.String}
	// Each array is whole when arrow-go wraps it, and then has one buffer replaced.
	for name, c := range map[string]struct {
		dtype   arrow.DataType
		json    string
		child   bool
		buffer  int
		content []byte
	}{
		"values":           {int32Type, `[1, 2]`, false, 1, int32s(1)},
		"booleans":         {arrow.FixedWidthTypes.Boolean, `[true]`, false, 1, nil},
		"validity":         {int32Type, `[1, 2, 3, 4, 5, 6, 7, 8, null]`, false, 0, []byte{1}},
		"few offsets":      {arrow.BinaryTypes.String, `["a", "b"]`, false, 1, int32s(0, 1)},
		"falling offsets":  {arrow.BinaryTypes.String, `["a", "b"]`, false, 1, int32s(0, 9000, 2)},
		"negative offsets": {arrow.BinaryTypes.String, `["a", "b"]`, false, 1, int32s(-4, 1, 2)},
		"far offsets":      {arrow.BinaryTypes.String, `["a", "b"]`, false, 1, int32s(0, 1, 9000)},
		"view's buffer":    {arrow.BinaryTypes.StringView, `["a string of some length"]`, false, 1, int32s(20, 0, 1, 0)},
		"view's offset":    {arrow.BinaryTypes.StringView, `["a string of some length"]`, false, 1, int32s(20, 0, 0, math.MaxInt32)},
		"view's length":    {arrow.BinaryTypes.StringView, `["a string of some length"]`, false, 1, int32s(-1, 0, 0, 0)},
		"list":             {arrow.ListOf(int32Type), `[[1]]`, false, 1, int32s(0, 2)},
		"list view":        {arrow.ListViewOf(int32Type), `[[1]]`, false, 2, int32s(2)},
		"struct's field":   {arrow.StructOf(pair...), `[{"a": 1}]`, true, 1, nil},
		"type code":        {arrow.SparseUnionOf(pair, []int8{0}), `[[0, 1]]`, false, 1, []byte{3}},
		"union's offset":   {arrow.DenseUnionOf(pair, []int8{0}), `[[0, 1]]`, false, 2, int32s(-1)},
		"short runs":       {arrow.RunEndEncodedOf(int32Type, int32Type), `[1, 1, 2]`, true, 1, int32s(1, 2)},
		"falling runs":     {arrow.RunEndEncodedOf(int32Type, int32Type), `[1, 2, 3]`, true, 1, int32s(2, 1, 3)},
		"index":            {words, `["a"]`, false, 1, int32s(1)},
		"negative index":   {words, `["a"]`, false, 1, int32s(-1)},
	} {
		column := fromJSON(t, c.dtype, c.json)
		table, data := tableOf(t, column), column.Data()
		batch, _ := table.Segment(0)
		if c.child {
			data = data.Children()[0]
		}
		data.Buffers()[c.buffer] = buffers(c.content)[0]
		if _, err := gatherAll(table, rangeOf(0, 1)); !errors.Is(err, arrow.ErrInvalid) || !strings.Contains(err.Error(), `"c0"`) {
			t.Errorf("%s: got %v", name, err)
		}
		if bytes := gather.BatchBytes(batch); bytes < 0 || bytes > 1<<20 {
			t.Errorf("%s: the batch has %d bytes", name, bytes)
		}
	}
}
