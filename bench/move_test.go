package bench

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/kernels"
)

const (
	// batch is the number of values that a call picks or passes over.
	batch = 4096
	// sourceRows is the number of values that a gather picks from.
	sourceRows = 1 << 14
	// The kernels on consecutive values get so many bytes: within L1 with their output, and beyond the last cache.
	cachedBytes, memoryBytes = 8 << 10, 256 << 20
)

func moveTrials() []trial {
	trials := []trial{
		greatestTrial(), shiftBitsTrial(), rebaseTrial[int32](0), rebaseTrial[int64](1),
		boundsTrial[int8](cachedBytes, signedBounds(0)), boundsTrial[uint8](cachedBytes, unsignedBounds(0)),
		boundsTrial[int16](cachedBytes, signedBounds(1)), boundsTrial[uint16](cachedBytes, unsignedBounds(1)),
		boundsTrial[int32](cachedBytes, signedBounds(2)), boundsTrial[uint32](cachedBytes, unsignedBounds(2)),
		boundsTrial[int64](cachedBytes, signedBounds(3)), boundsTrial[uint64](cachedBytes, unsignedBounds(3)),
		boundsTrial[float32](cachedBytes, floatBounds(0)), boundsTrial[float64](cachedBytes, floatBounds(1)),
	}
	for size := range 4 {
		trials = append(trials, appendTrial(cachedBytes, size), fillTrial(cachedBytes, size))
	}
	for _, percent := range []float64{0.1, 20, 90} {
		trials = append(trials, selectionTrials(percent)...)
	}
	for form, segments := range []int{1, 16} {
		for size := range 6 {
			trials = append(trials, gatherTrial(form, segments, size))
		}
		trials = append(trials, gatherBitsTrial(form, segments))
		trials = append(trials, stringTrials[int32](form, segments, 0)...)
		trials = append(trials, stringTrials[int64](form, segments, 1)...)
	}
	return trials
}

func memoryTrials() []trial {
	trials := []trial{appendTrial(memoryBytes, 3), fillTrial(memoryBytes, 3), boundsTrial[int64](memoryBytes, signedBounds(3))}
	for i := range trials {
		trials[i].family += "/data=memory"
	}
	return trials
}

func sizeOf[T any]() int {
	var value T
	return int(unsafe.Sizeof(value))
}

func signedBounds(size int) func(*kernels.Set) any {
	return func(k *kernels.Set) any { return kernels.Of(k).SignedBounds[size] }
}

func unsignedBounds(size int) func(*kernels.Set) any {
	return func(k *kernels.Set) any { return kernels.Of(k).UnsignedBounds[size] }
}

func floatBounds(size int) func(*kernels.Set) any {
	return func(k *kernels.Set) any { return kernels.Of(k).FloatBounds[size] }
}

func boundsTrial[T move.Number](bytes int, kernel func(*kernels.Set) any) trial {
	return trial{"bounds", kernel, func() (func(*kernels.Set), effort) {
		random, values := rand.New(rand.NewPCG(1, 1)), aligned[T](bytes/sizeOf[T]())
		for i := range values {
			values[i] = T(random.IntN(100))
		}
		return func(k *kernels.Set) { move.Bounds(k, values) }, effort{loaded: bytes}
	}}
}

func greatestTrial() trial {
	return trial{"bounds", func(k *kernels.Set) any { return kernels.Of(k).Greatest }, func() (func(*kernels.Set), effort) {
		at := randomPicks(1)
		return func(k *kernels.Set) { move.MaxIndex(k, at.Offsets) }, effort{loaded: 4 * batch}
	}}
}

func appendTrial(bytes, size int) trial {
	return trial{"append", func(k *kernels.Set) any { return kernels.Of(k).Append[size] }, func() (func(*kernels.Set), effort) {
		dst, src := aligned[byte](bytes), aligned[byte](bytes)
		return func(k *kernels.Set) { move.Append(k, dst, src, 1<<size) }, effort{loaded: bytes, stored: bytes}
	}}
}

func shiftBitsTrial() trial {
	return trial{"append", func(k *kernels.Set) any { return kernels.Of(k).ShiftBits }, func() (func(*kernels.Set), effort) {
		dst, src := aligned[byte](cachedBytes+1), aligned[byte](cachedBytes+1)
		return func(k *kernels.Set) { move.CopyBits(k, dst, 3, src, 5, 8*cachedBytes) }, effort{loaded: cachedBytes, stored: cachedBytes}
	}}
}

func rebaseTrial[O int32 | int64](size int) trial {
	return trial{"append", func(k *kernels.Set) any { return kernels.Of(k).Rebase[size] }, func() (func(*kernels.Set), effort) {
		dst, src := aligned[O](cachedBytes/sizeOf[O]()), aligned[O](cachedBytes/sizeOf[O]())
		return func(k *kernels.Set) { move.Rebase(k, dst, src, 100) }, effort{loaded: cachedBytes, stored: cachedBytes}
	}}
}

func fillTrial(bytes, size int) trial {
	return trial{"fill", func(k *kernels.Set) any { return kernels.Of(k).Fill[size] }, func() (func(*kernels.Set), effort) {
		dst, value := aligned[byte](bytes), []byte("anything")[:1<<size]
		return func(k *kernels.Set) { move.Fill(k, dst, value, bytes>>size) }, effort{stored: bytes}
	}}
}

// masks returns a function that goes round so many masks that the CPU cannot learn their branches.
func masks(percent float64) (next func() []uint64) {
	const count, words = 256, batch / 64
	random, all, turn := rand.New(rand.NewPCG(1, 1)), make([]uint64, count*words), 0
	for i := range count * batch {
		if 100*random.Float64() < percent {
			all[i/64] |= 1 << (i % 64)
		}
	}
	return func() []uint64 {
		turn = (turn + 1) % count
		return all[turn*words:][:words]
	}
}

func selectionTrials(percent float64) []trial {
	suffix, selected := fmt.Sprintf("/selected=%v%%", percent), int(batch*percent/100)
	made := sync.OnceValue(func() func() []uint64 { return masks(percent) })
	trials := []trial{{"index" + suffix, func(k *kernels.Set) any { return kernels.Of(k).Index }, func() (func(*kernels.Set), effort) {
		dst, next := aligned[uint32](batch), made()
		return func(k *kernels.Set) { move.Index(k, dst, next(), 0) }, effort{loaded: batch / 8, stored: 4 * selected}
	}}}
	for size := range 4 {
		trials = append(trials, trial{"compress" + suffix, func(k *kernels.Set) any { return kernels.Of(k).Compress[size] }, func() (func(*kernels.Set), effort) {
			dst, src, next := aligned[byte](batch<<size), aligned[byte](batch<<size), made()
			return func(k *kernels.Set) { move.Compress(k, dst, src, 1<<size, next()) },
				effort{loaded: batch/8 + selected<<size, stored: selected << size}
		}})
	}
	return trials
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

func bytesOfPicks(at move.Picks) int { return 4 * (len(at.Offsets) + len(at.Segments)) }

func segmentsOf(segments, totalBytes int) [][]byte {
	random, src := rand.NewChaCha8([32]byte{}), make([][]byte, segments)
	for i := range src {
		src[i] = aligned[byte](totalBytes / segments)
		_, _ = random.Read(src[i])
	}
	return src
}

func gatherTrial(form, segments, size int) trial {
	return trial{"gather", func(k *kernels.Set) any { return kernels.Of(k).Gather[form][size] }, func() (func(*kernels.Set), effort) {
		dst, src, at := aligned[byte](batch<<size), segmentsOf(segments, sourceRows<<size), randomPicks(segments)
		return func(k *kernels.Set) { move.Gather(k, dst, src, 1<<size, at) }, effort{loaded: bytesOfPicks(at) + len(dst), stored: len(dst)}
	}}
}

func gatherBitsTrial(form, segments int) trial {
	return trial{"gather", func(k *kernels.Set) any { return kernels.Of(k).GatherBits[form] }, func() (func(*kernels.Set), effort) {
		dst, src, at := aligned[byte](batch/8), segmentsOf(segments, sourceRows/8), randomPicks(segments)
		return func(k *kernels.Set) { move.GatherBits(k, dst, src, at) }, effort{loaded: bytesOfPicks(at) + len(dst), stored: len(dst)}
	}}
}

// stringTrials has both passes of a gather, on strings of 0 to 32 bytes.
func stringTrials[O int32 | int64](form, segments, size int) []trial {
	const longest = 32
	prepare := func() (bounds [][]O, offsets, starts []O, at move.Picks) {
		random := rand.New(rand.NewPCG(1, 1))
		for range segments {
			ends := make([]O, 1+sourceRows/segments)
			for row := range sourceRows / segments {
				ends[row+1] = ends[row] + O(random.IntN(longest+1))
			}
			bounds = append(bounds, ends)
		}
		return bounds, aligned[O](batch + 1), aligned[O](batch), randomPicks(segments)
	}
	extents := 2 * batch * sizeOf[O]()
	return []trial{
		{"gather-strings", func(k *kernels.Set) any { return kernels.Of(k).Spans[form][size] }, func() (func(*kernels.Set), effort) {
			bounds, offsets, starts, at := prepare()
			return func(k *kernels.Set) { move.Spans(k, offsets, starts, bounds, at) }, effort{loaded: bytesOfPicks(at) + extents, stored: extents}
		}},
		{"gather-strings", func(k *kernels.Set) any { return kernels.Of(k).CopySpans[form][size] }, func() (func(*kernels.Set), effort) {
			bounds, offsets, starts, at := prepare()
			dst, data := aligned[byte](int(move.Spans(kernels.Scalar(), offsets, starts, bounds, at))), segmentsOf(segments, sourceRows*longest)
			return func(k *kernels.Set) { move.CopySpans(k, dst, data, offsets, starts, at) }, effort{loaded: extents + len(dst), stored: len(dst)}
		}},
	}
}
