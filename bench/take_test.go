package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/compute"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft"
	"github.com/weft/weft/operators/gather"
)

const columnRows, takenRows = 1_000_000, 100_000

func check(b *testing.B, err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}

// takeColumn has chunks with buffers of their own. A tenth of a nullable one is NULL, and strings have 4 to 28 bytes.
func takeColumn(kind string, count int) *arrow.Chunked {
	random := rand.New(rand.NewPCG(1, 1))
	numbers, texts := array.NewInt64Builder(memory.DefaultAllocator), array.NewStringBuilder(memory.DefaultAllocator)
	chunks := make([]arrow.Array, count)
	for i := range chunks {
		var builder array.Builder = numbers
		for range columnRows*(i+1)/count - columnRows*i/count {
			switch {
			case kind == "string":
				builder = texts
				texts.Append(strings.Repeat(string('a'+random.Int32N(26)), 4+random.IntN(25)))
			case kind == "nullable-int64" && random.IntN(10) == 0:
				numbers.AppendNull()
			default:
				numbers.Append(random.Int64())
			}
		}
		chunks[i] = builder.NewArray()
	}
	return arrow.NewChunked(chunks[0].DataType(), chunks)
}

// BenchmarkTake sets gather.Take beside arrow-go's compute.Take: on the chunks, on an array that was concatenated
// beforehand, and with the concatenation. Weft recycles its output's memory. Arrow-go runs with its default
// allocator, and, as by=arrow-array-recycled, with weft's.
func BenchmarkTake(b *testing.B) {
	for _, kind := range []string{"int64", "nullable-int64", "string"} {
		for _, chunks := range []int{1, 128} {
			b.Run(fmt.Sprintf("type=%s/chunks=%d", kind, chunks), func(b *testing.B) {
				column, random, picked := takeColumn(kind, chunks), rand.New(rand.NewPCG(2, 2)), make([]uint32, takenRows)
				for i := range picked {
					picked[i] = random.Uint32N(columnRows)
				}
				b.Run("order=random", func(b *testing.B) { benchTake(b, column, picked) })
				slices.Sort(picked)
				b.Run("order=ascending", func(b *testing.B) { benchTake(b, column, picked) })
			})
		}
	}
}

func benchTake(b *testing.B, column *arrow.Chunked, picked []uint32) {
	env, err := weft.NewEnv(weft.WithRecycling())
	check(b, err)
	builder := array.NewUint32Builder(memory.DefaultAllocator)
	builder.AppendValues(picked, nil)
	indexes := compute.NewDatum(builder.NewArray())
	concatenate := func(b *testing.B) arrow.Array {
		whole, err := array.Concatenate(column.Chunks(), memory.DefaultAllocator)
		check(b, err)
		return whole
	}
	byArrow := func(b *testing.B, allocator memory.Allocator, values any) compute.Datum {
		ctx := compute.WithAllocator(b.Context(), allocator)
		taken, err := compute.Take(ctx, *compute.DefaultTakeOptions(), compute.NewDatumWithoutOwning(values), indexes)
		check(b, err)
		return taken
	}
	byWeft := func(b *testing.B) *arrow.Chunked {
		taken, err := gather.Take(env, column, picked)
		check(b, err)
		return taken
	}
	whole := concatenate(b)
	if !array.Equal(byWeft(b).Chunk(0), byArrow(b, memory.DefaultAllocator, whole).(*compute.ArrayDatum).MakeArray()) {
		b.Fatal("the results differ")
	}
	run := func(name string, take func(*testing.B)) {
		b.Run("by="+name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				take(b)
			}
			reportRate(b, len(picked), "rows/s")
		})
	}
	run("weft", func(b *testing.B) { byWeft(b).Release() })
	run("arrow-chunked", func(b *testing.B) { byArrow(b, memory.DefaultAllocator, column).Release() })
	run("arrow-array", func(b *testing.B) { byArrow(b, memory.DefaultAllocator, whole).Release() })
	run("arrow-array-recycled", func(b *testing.B) { byArrow(b, env.Pool.Allocator(), whole).Release() })
	run("arrow-concatenate", func(b *testing.B) {
		whole := concatenate(b)
		byArrow(b, memory.DefaultAllocator, whole).Release()
		whole.Release()
	})
}
