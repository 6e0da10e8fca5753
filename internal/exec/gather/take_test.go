package gather_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/testing/arrowtest"
)

func TestTakeFlatTypesInAnyOrder(t *testing.T) {
	for seed, dtype := range arrowtest.FlatTypes() {
		random := seeded(seed)
		var chunks []arrow.Array
		var values []string
		for range 6 {
			length := 3 + random.Int64N(400)
			chunk := array.NewSlice(arrowtest.Array(random, dtype, int(length)), random.Int64N(3), length)
			chunks, values = append(chunks, chunk), append(values, arrowtest.Values(chunk)...)
		}
		want := random.Perm(len(values))
		slices.Sort(want[:len(want)/2])
		var rows []uint32
		for _, row := range want {
			rows = append(rows, uint32(row))
		}
		got, err := gather.Take(scalarEnv(), arrow.NewChunked(dtype, chunks), rows)
		must(t, err)
		must(t, compare(got.Chunk(0), dtype, values, want))
	}
}

func TestTakeRefusesDamageInItsRows(t *testing.T) {
	for _, c := range []struct {
		buffer  int
		content []byte
	}{
		{0, nil}, {2, nil}, {1, int32s(0, 1)}, {1, int32s(0, 2, 1, 2)}, {1, int32s(0, -4, 1, 2)}, {1, int32s(0, 1, 3, 3)},
		{1, int32s(0, 9000, 9000, 9000)}, {1, int32s(0, 1, math.MinInt32, 2)}, {1, int32s(0, math.MaxInt32, -2, 2)},
	} {
		sound, damaged := fromJSON(t, arrow.BinaryTypes.String, `["a longer string"]`), fromJSON(t, arrow.BinaryTypes.String, `["a", "b", null]`)
		if c.buffer == 0 {
			damaged, c.content = fromJSON(t, arrow.BinaryTypes.String, `["a", "b", "", "", "", "", "", "", null]`), []byte{3}
		}
		for _, chunks := range [][]arrow.Array{{damaged}, {damaged, sound}} {
			column := arrow.NewChunked(damaged.DataType(), chunks)
			damaged.Data().Buffers()[c.buffer] = buffers(c.content)[0]
			if _, err := gather.Take(scalarEnv(), column, []uint32{1, 1}); !errors.Is(err, arrow.ErrInvalid) {
				t.Errorf("buffer %d as %v, in %d chunks: got %v", c.buffer, c.content, len(chunks), err)
			}
		}
	}
}

func TestTakeAllocatesOnlyItsOutput(t *testing.T) {
	env, rows := scalarEnv(), []uint32{7, 900, 3, 500}
	for _, dtype := range []arrow.DataType{arrow.PrimitiveTypes.Int64, arrow.FixedWidthTypes.Boolean, arrow.BinaryTypes.String} {
		var chunks []arrow.Array
		for seed := range 50 {
			chunks = append(chunks, arrowtest.Array(seeded(seed), dtype, 20))
		}
		column, fewest := arrow.NewChunked(dtype, chunks), math.Inf(1)
		// The least of several, since a sync.Pool may drop what it holds.
		for range 50 {
			fewest = min(fewest, testing.AllocsPerRun(1, func() {
				got, err := gather.Take(env, column, rows)
				must(t, err)
				got.Release()
			}))
		}
		// Three Buffers and their list, a Data, an Array, and a Chunked and its list.
		if fewest > 8 {
			t.Errorf("%s: %v allocations", dtype, fewest)
		}
	}
}

func TestHoldingCountsASharedDictionaryOnce(t *testing.T) {
	first, other := dictionaryOf(t, false, numbered(0, 100)...), dictionaryOf(t, false, numbered(100, 100)...)
	words := first.(*array.Dictionary).Dictionary()
	indexes := fromJSON(t, first.DataType().(*arrow.DictionaryType).IndexType, `[1, 2]`)
	second := array.NewDictionaryArray(first.DataType(), indexes, words)
	var holding gather.Holding
	for i, c := range []struct{ column, counted arrow.Array }{{first, first}, {second, indexes}, {other, other}} {
		if got, want := holding.Add(batchOf(c.column)), gather.BatchBytes(batchOf(c.counted)); got != want {
			t.Errorf("batch %d adds %d bytes, want %d", i, got, want)
		}
	}
}
