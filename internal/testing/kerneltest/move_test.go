package kerneltest

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/kernels"
)

const (
	piece   = 1 << 16 // the most values that package move hands to a kernel at once
	longest = 2*piece + 77
)

// trial is one call of a moving kernel, on n values.
type trial struct {
	*testing.T
	*rand.Rand
	set    *kernels.Set
	n      int
	edge   Edge
	fences *fences
}

// eachLength tries every short length, and some that take several calls of a kernel, against each guard.
func eachLength(t *testing.T, test func(trial)) {
	// Masks are searched in steps of 8 words, and blocks of 64.
	lengths := []int{7 * 64, 8 * 64, 9 * 64, 63 * 64, 64 * 64, 64*64 + 1, piece + 77}
	if !testing.Short() {
		lengths = append(lengths, 1023, 1024, 1025, piece-1, piece, piece+1, longest)
	}
	for n := range 301 {
		lengths = append(lengths, n)
	}
	eachVariant(t, func(t *testing.T, set *kernels.Set) {
		x := trial{T: t, Rand: rand.New(rand.NewPCG(1, 2)), set: set, fences: &fences{t: t}}
		for _, x.n = range lengths {
			for _, x.edge = range []Edge{Back, Front} {
				if x.edge == Front && testing.Short() && (x.n%8 > 0 || x.n > 300) {
					continue
				}
				x.fences.used = 0
				if err := Try(func() { test(x) }); err != nil {
					t.Fatalf("%d values, %v: %v", x.n, x.edge, err)
				}
			}
		}
	})
}

func fenced[T any](x trial, values []T) []T {
	return Copy(x.fences.next(8*len(values)), x.edge, values)
}

// output returns n values of rubbish, followed by spare capacity and then a guard.
func output[T byte | uint32 | uint64 | int32 | int64 | float64](x trial, n, spare int) []T {
	values := Place[T](x.fences.next(8*(n+spare)), x.edge, n+spare)
	for filled := copy(values, []T{0x7b}); filled < len(values); {
		filled += copy(values[filled:], values[:filled])
	}
	return values[:n]
}

var noise = func() []byte {
	noise := make([]byte, 9*longest)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	return noise
}()

func (x trial) bytes(n int) []byte { return fenced(x, noise[x.IntN(len(noise)-n):][:n]) }

func same[T comparable](x trial, what string, got, want []T) {
	x.Helper()
	if len(got) != len(want) {
		x.Fatalf("%s, %d values, %v: the length is %d, want %d", what, x.n, x.edge, len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			x.Fatalf("%s, %d values, %v: element %d is %v, want %v", what, x.n, x.edge, i, got[i], want[i])
		}
	}
}

// masks returns a full mask, sparse ones, and one whose words differ in density, each with its set bits.
func (x trial) masks() (masks [][]uint64, positions [][]int) {
	for _, densities := range [][]int{{64}, {2}, {0, 0, 0, 1}, {0, 1, 4, 5, 20, 32, 32, 50, 63, 64}} {
		mask, density := make([]uint64, (x.n+63)/64), 0
		var set []int
		for i := range x.n {
			if i%64 == 0 {
				density = densities[x.IntN(len(densities))]
			}
			if x.IntN(64) < density {
				mask[i/64] |= 1 << (i % 64)
				set = append(set, i)
			}
		}
		masks, positions = append(masks, fenced(x, mask)), append(positions, set)
	}
	return masks, positions
}

func TestIndex(t *testing.T) {
	eachLength(t, func(x trial) {
		masks, positions := x.masks()
		for i, mask := range masks {
			first := []uint32{0, 12345, math.MaxInt32 - 20, math.MaxUint32 - longest}[x.IntN(4)]
			var want []uint32
			for _, position := range positions[i] {
				want = append(want, first+uint32(position))
			}
			got := output[uint32](x, len(want), move.Slack/4)
			same(x, "index", got[:move.Index(x.set, got, mask, first)], want)
			same(x, "count", []int{move.Count(mask)}, []int{len(want)})
		}
	})
}

func TestCompress(t *testing.T) {
	eachLength(t, func(x trial) {
		masks, positions := x.masks()
		for width := 1; width <= 8; width *= 2 {
			src := x.bytes(x.n * width)
			for i, mask := range masks {
				want := make([]byte, 0, len(src))
				for _, position := range positions[i] {
					want = append(want, src[position*width:][:width]...)
				}
				got := output[byte](x, len(want), move.Slack)
				same(x, fmt.Sprint("width ", width), got[:width*move.Compress(x.set, got, src, width, mask)], want)
			}
		}
	})
}

func TestFill(t *testing.T) {
	eachLength(t, func(x trial) {
		for width := 1; width <= 8; width *= 2 {
			value, got := x.bytes(width), output[byte](x, x.n*width, move.Slack)
			move.Fill(x.set, got, value, x.n)
			same(x, fmt.Sprint("width ", width), got, bytes.Repeat(value, x.n))
		}
	})
}

func TestMaxIndex(t *testing.T) {
	eachLength(t, func(x trial) {
		for _, greatest := range []uint32{9, math.MaxInt32 + 9, math.MaxUint32} {
			rows := output[uint32](x, x.n, 0)
			for i := range rows {
				rows[i] = x.Uint32N(greatest)
			}
			if x.n > 0 {
				rows[[]int{0, x.n - 1, x.IntN(x.n)}[x.IntN(3)]] = greatest
			} else {
				greatest = 0
			}
			same(x, "greatest", []uint32{move.MaxIndex(x.set, rows)}, []uint32{greatest})
		}
	})
}

// picks draws from a few segments, whose sizes it returns. It often takes a segment's first and last values.
func (x trial) picks(segmented bool) (at move.Picks, sizes []int, segmentOf func(int) uint32) {
	sizes = []int{1 + x.IntN(100)}
	if x.n == 64*64+1 {
		// Wide values then outgrow the cache, and are prefetched.
		sizes[0] += move.CachedBytes / 15
	}
	if segmented {
		sizes = append(sizes, 1, 8*(1+x.IntN(10)))
	}
	segments, offsets := output[uint32](x, x.n, 0), output[uint32](x, x.n, 0)
	for i := range offsets {
		segment := x.IntN(len(sizes))
		size := sizes[segment]
		segments[i], offsets[i] = uint32(segment), uint32(min(max(x.IntN(size+10)-5, 0), size-1))
	}
	if at.Offsets = offsets; segmented {
		at.Segments = segments
	}
	return at, sizes, func(i int) uint32 { return segments[i] }
}

func TestGather(t *testing.T) {
	eachLength(t, func(x trial) {
		for _, segmented := range []bool{false, true} {
			at, sizes, segmentOf := x.picks(segmented)
			for width := 1; width <= 32; width *= 2 {
				var src [][]byte
				for _, size := range sizes {
					src = append(src, x.bytes(size*width))
				}
				got := output[byte](x, x.n*width, move.Slack)
				move.Gather(x.set, got, src, width, at)
				for i, offset := range at.Offsets {
					if got, want := got[i*width:][:width], src[segmentOf(i)][int(offset)*width:][:width]; !bytes.Equal(got, want) {
						same(x, fmt.Sprintf("value %d of width %d from %d segments", i, width, len(src)), got, want)
					}
				}
			}
		}
	})
}

func TestTake(t *testing.T) {
	values := make([]uint32, move.CachedBytes/3)
	for i := range values {
		values[i] = uint32(7 * i)
	}
	eachLength(t, func(x trial) {
		places, want := output[uint32](x, x.n, 0), make([]uint32, x.n)
		for i := range places {
			places[i] = x.Uint32N(uint32(len(values)))
			want[i] = 7 * places[i]
		}
		move.Take(x.set, places, values, places)
		same(x, "in place", places, want)
	})
}

func TestGatherBits(t *testing.T) {
	eachLength(t, func(x trial) {
		for _, segmented := range []bool{false, true} {
			at, sizes, segmentOf := x.picks(segmented)
			var src [][]byte
			for _, size := range sizes {
				src = append(src, x.bytes((size+7)/8))
			}
			want := make([]byte, (x.n+7)/8)
			for i, offset := range at.Offsets {
				want[i/8] |= src[segmentOf(i)][offset/8] >> (offset % 8) & 1 << (i % 8)
			}
			got := output[byte](x, x.n/8, move.Slack)[:len(want)]
			move.GatherBits(x.set, got, src, at)
			same(x, fmt.Sprint(len(src), " segments"), got, want)
		}
	})
}

func TestStrings32(t *testing.T) { eachLength(t, gatherStrings[int32]) }
func TestStrings64(t *testing.T) { eachLength(t, gatherStrings[int64]) }

func gatherStrings[O int32 | int64](x trial) {
	for _, segmented := range []bool{false, true} {
		at, sizes, segmentOf := x.picks(segmented)
		var bounds [][]O
		var data [][]byte
		for _, size := range sizes {
			offsets := []O{O(x.IntN(2) * 13)}
			for i := range size {
				offsets = append(offsets, offsets[i]+O([]int{0, 1, 15, 16, 17, x.IntN(15), x.IntN(70)}[x.IntN(7)]))
			}
			bounds, data = append(bounds, fenced(x, offsets)), append(data, x.bytes(int(offsets[size])))
		}
		want, wantOffsets := make([]byte, 0, 16*x.n), make([]O, x.n+1)
		for i, row := range at.Offsets {
			segment := segmentOf(i)
			want = append(want, data[segment][bounds[segment][row]:bounds[segment][row+1]]...)
			wantOffsets[i+1] = O(len(want))
		}
		what := fmt.Sprint(len(data), " segments")
		offsets, starts := output[O](x, x.n+1, 0), output[O](x, x.n, 0)
		same(x, "total of "+what, []int64{move.Spans(x.set, offsets, starts, bounds, at)}, []int64{int64(len(want))})
		same(x, "offsets of "+what, offsets, wantOffsets)
		got := output[byte](x, len(want), move.Slack)
		move.CopySpans(x.set, got, data, offsets, starts, at)
		same(x, "bytes of "+what, got, want)
	}
}

func TestSpansReportsATotalThatOffsetsCannotHold(t *testing.T) {
	eachVariant(t, func(t *testing.T, set *kernels.Set) {
		at := move.Picks{Offsets: make([]uint32, 5)}
		if total := move.Spans(set, make([]int32, 6), make([]int32, 5), [][]int32{{0, math.MaxInt32}}, at); total != 5*math.MaxInt32 {
			t.Errorf("the total is %d", total)
		}
	})
}

func TestShortBuffersAreRefused(t *testing.T) {
	set, full := kernels.Scalar(), []uint64{math.MaxUint64, 1}
	at, src := move.Picks{Offsets: make([]uint32, 16)}, [][]byte{make([]byte, 8)}
	offsets, bounds := make([]int32, 17), [][]int32{{0, 3}}
	move.Spans(set, offsets, make([]int32, 16), bounds, at)
	room := func(bytes int) []byte { return make([]byte, bytes+move.Slack) }
	// Each call has just enough when it lacks nothing.
	for name, call := range map[string]func(lack int){
		"Index":           func(lack int) { move.Index(set, make([]uint32, 65+move.Slack/4-lack), full, 0) },
		"Compress output": func(lack int) { move.Compress(set, room(65*4-lack), make([]byte, 65*4), 4, full) },
		"Compress input":  func(lack int) { move.Compress(set, room(65*4), make([]byte, 65*4-lack), 4, full) },
		"Fill":            func(lack int) { move.Fill(set, room(40-lack), make([]byte, 8), 5) },
		"Gather output":   func(lack int) { move.Gather(set, room(16*8-lack), src, 8, at) },
		"Gather sources":  func(lack int) { move.Gather(set, room(16*8), src[lack:], 8, at) },
		"Gather segments": func(lack int) {
			move.Gather(set, room(16*8), src, 8, move.Picks{Segments: make([]uint32, 16-lack), Offsets: at.Offsets})
		},
		"GatherBits":        func(lack int) { move.GatherBits(set, room(2-lack), src, at) },
		"Spans offsets":     func(lack int) { move.Spans(set, make([]int32, 17-lack), make([]int32, 16), bounds, at) },
		"Spans starts":      func(lack int) { move.Spans(set, make([]int32, 17), make([]int32, 16-lack), bounds, at) },
		"Spans sources":     func(lack int) { move.Spans(set, make([]int32, 17), make([]int32, 16), bounds[lack:], at) },
		"CopySpans output":  func(lack int) { move.CopySpans(set, room(48-lack), src, offsets, make([]int32, 16), at) },
		"CopySpans sources": func(lack int) { move.CopySpans(set, room(48), src[lack:], offsets, make([]int32, 16), at) },
		"CopySpans offsets": func(lack int) {
			move.CopySpans(set, room(48), src, slices.Clip(offsets[:17-lack]), make([]int32, 16), at)
		},
		"CopySpans starts": func(lack int) { move.CopySpans(set, room(48), src, offsets, make([]int32, 16-lack), at) },
	} {
		t.Run(name, func(t *testing.T) {
			call(0)
			if err := Try(func() { call(1) }); fmt.Sprint(err) != "panic: weft: a kernel's buffer is too short" {
				t.Errorf("a short buffer gave %v", err)
			}
		})
	}
}
