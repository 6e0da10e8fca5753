package bench

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/kernels"
)

const (
	// batch is the number of values that a call moves or passes over.
	batch = 4096
	// sourceRows is the number of values that a gather picks from.
	sourceRows = 1 << 14
)

var (
	percents      = []int{1, 10, 50, 100}
	widths        = []int{1, 2, 4, 8}
	segmentCounts = []int{1, 16}
)

// masks returns a function that goes round so many masks that the CPU cannot learn their branches.
func masks(percent int) (next func() []uint64) {
	const count, words = 256, batch / 64
	random, all, turn := rand.New(rand.NewPCG(1, 1)), make([]uint64, count*words), 0
	for i := range count * batch {
		if random.IntN(100) < percent {
			all[i/64] |= 1 << (i % 64)
		}
	}
	return func() []uint64 {
		turn = (turn + 1) % count
		return all[turn*words:][:words]
	}
}

func BenchmarkIndex(b *testing.B) {
	for _, percent := range percents {
		next := masks(percent)
		eachVariant(b, fmt.Sprint("percent=", percent), func(b *testing.B, set *kernels.Set) {
			dst := aligned[uint32](batch)
			for b.Loop() {
				move.Index(set, dst, next(), 0)
			}
			reportRate(b, batch, "pairs/s")
		})
	}
}

// BenchmarkCompress counts the bytes of the input.
func BenchmarkCompress(b *testing.B) {
	for _, percent := range percents {
		next := masks(percent)
		for _, width := range widths {
			eachVariant(b, fmt.Sprintf("percent=%d/width=%d", percent, width), func(b *testing.B, set *kernels.Set) {
				dst, src := aligned[byte](batch*width), aligned[byte](batch*width)
				b.SetBytes(int64(len(src)))
				for b.Loop() {
					move.Compress(set, dst, src, width, next())
				}
			})
		}
	}
}

func BenchmarkFill(b *testing.B) {
	for _, width := range widths {
		eachVariant(b, fmt.Sprint("width=", width), func(b *testing.B, set *kernels.Set) {
			dst, value := aligned[byte](batch*width), []byte("anything")[:width]
			b.SetBytes(int64(len(dst)))
			for b.Loop() {
				move.Fill(set, dst, value, batch)
			}
		})
	}
}

func randomPicks(segments int) move.Picks {
	random, at := rand.New(rand.NewPCG(1, 1)), move.Picks{}
	for range batch {
		at.Offsets = append(at.Offsets, uint32(random.IntN(sourceRows/segments)))
		if segments > 1 {
			at.Segments = append(at.Segments, uint32(random.IntN(segments)))
		}
	}
	return at
}

// segmentsOf fills its memory, since untouched pages would all share one in the cache.
func segmentsOf(segments, totalBytes int) [][]byte {
	random, src := rand.NewChaCha8([32]byte{}), make([][]byte, segments)
	for i := range src {
		src[i] = aligned[byte](totalBytes / segments)
		_, _ = random.Read(src[i])
	}
	return src
}

func BenchmarkGather(b *testing.B) {
	for _, segments := range segmentCounts {
		for _, width := range []int{1, 2, 4, 8, 16, 32} {
			eachVariant(b, fmt.Sprintf("segments=%d/width=%d", segments, width), func(b *testing.B, set *kernels.Set) {
				dst, src, at := aligned[byte](batch*width), segmentsOf(segments, sourceRows*width), randomPicks(segments)
				b.SetBytes(int64(len(dst)))
				for b.Loop() {
					move.Gather(set, dst, src, width, at)
				}
			})
		}
	}
}

func BenchmarkGatherBits(b *testing.B) {
	for _, segments := range segmentCounts {
		eachVariant(b, fmt.Sprint("segments=", segments), func(b *testing.B, set *kernels.Set) {
			dst, src, at := aligned[byte](batch/8), segmentsOf(segments, sourceRows/8), randomPicks(segments)
			b.SetBytes(int64(len(dst)))
			for b.Loop() {
				move.GatherBits(set, dst, src, at)
			}
		})
	}
}

// BenchmarkGatherStrings times both passes, on strings of random lengths, and counts the bytes of text.
func BenchmarkGatherStrings(b *testing.B) {
	for _, segments := range segmentCounts {
		for _, mean := range []int{4, 16, 100} {
			eachVariant(b, fmt.Sprintf("segments=%d/length=%d", segments, mean), func(b *testing.B, set *kernels.Set) {
				random, bounds := rand.New(rand.NewPCG(1, 1)), make([][]int32, segments)
				for i := range bounds {
					bounds[i] = make([]int32, 1+sourceRows/segments)
					for row := range sourceRows / segments {
						bounds[i][row+1] = bounds[i][row] + int32(random.IntN(2*mean+1))
					}
				}
				data, at := segmentsOf(segments, sourceRows*2*mean), randomPicks(segments)
				offsets, starts := make([]int32, batch+1), make([]int32, batch)
				dst := aligned[byte](int(move.Spans(set, offsets, starts, bounds, at)))
				b.SetBytes(int64(len(dst)))
				for b.Loop() {
					move.Spans(set, offsets, starts, bounds, at)
					move.CopySpans(set, dst, data, offsets, starts, at)
				}
			})
		}
	}
}

func BenchmarkMaxIndex(b *testing.B) {
	eachVariant(b, "type=u32", func(b *testing.B, set *kernels.Set) {
		at := randomPicks(1)
		b.SetBytes(4 * batch)
		for b.Loop() {
			move.MaxIndex(set, at.Offsets)
		}
	})
}
