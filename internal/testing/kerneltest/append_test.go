package kerneltest

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"unsafe"

	"github.com/weft/weft/internal/exec/move"
)

func TestAppend(t *testing.T) {
	eachLength(t, func(x trial) {
		for _, width := range []int{1, 2, 3, 4, 8} {
			src, dst := x.bytes(x.n*width), output[byte](x, x.n*width, move.Slack)
			move.Append(x.set, dst, src, width)
			same(x, fmt.Sprint("width ", width), dst, src)
		}
	})
}

func TestCopyBits(t *testing.T) {
	eachLength(t, func(x trial) {
		for _, n := range []int{x.n, 8*x.n + x.IntN(8)} {
			to, from := x.IntN(20), x.IntN(20)
			src, dst := x.bytes((from+n+7)/8), output[byte](x, (to+n+7)/8, move.Slack)
			want := slices.Clone(dst)
			for i := to; n > 0 && i < 8*len(want); i++ {
				want[i/8] &^= 1 << (i % 8)
				if at := from + i - to; i < to+n {
					want[i/8] |= src[at/8] >> (at % 8) & 1 << (i % 8)
				}
			}
			move.CopyBits(x.set, dst, to, src, from, n)
			same(x, fmt.Sprintf("%d bits from %d to %d", n, from, to), dst, want)
		}
	})
}

// randomNumbers returns n values of random bits, against a guard.
func randomNumbers[T move.Number](x trial) []T {
	values := make([]T, x.n)
	size := x.n * int(unsafe.Sizeof(T(0)))
	copy(unsafe.Slice((*byte)(start(values)), size), noise[x.IntN(len(noise)-size):])
	return fenced(x, values)
}

func tryRebase[O int32 | int64](x trial) {
	src, dst, by := randomNumbers[O](x), output[O](x, x.n, move.Slack/int(unsafe.Sizeof(O(0)))), int(int32(x.Uint32()))
	want := make([]O, x.n)
	for i, offset := range src {
		want[i] = offset + O(by)
	}
	move.Rebase(x.set, dst, src, by)
	same(x, "offsets", dst, want)
}

func TestRebase(t *testing.T) {
	eachLength(t, func(x trial) {
		tryRebase[int32](x)
		tryRebase[int64](x)
	})
}

// tryBounds tries random values, then each special one among them, and last nothing but special ones.
func tryBounds[T move.Number](x trial, specials ...T) {
	values := randomNumbers[T](x)
	check := func() {
		ordered := slices.DeleteFunc(slices.Clone(values), func(v T) bool { return math.IsNaN(float64(v)) })
		least, greatest, nan := move.Bounds(x.set, values)
		if nan != (len(ordered) < len(values)) || len(ordered) == 0 && least <= greatest {
			x.Fatalf("%d of %T, %d of them NaN: got %v, %v, %v", x.n, least, x.n-len(ordered), least, greatest, nan)
		}
		if len(ordered) > 0 {
			same(x, fmt.Sprintf("%T", least), []T{least, greatest}, []T{slices.Min(ordered), slices.Max(ordered)})
		}
	}
	check()
	for _, special := range specials {
		values[x.IntN(x.n)] = special
		check()
	}
	for i := range values {
		values[i] = specials[0]
	}
	check()
}

func TestBounds(t *testing.T) {
	eachLength(t, func(x trial) {
		if x.n == 0 || x.n > 2000 && x.n != piece+77 {
			return
		}
		tryBounds[int8](x, math.MinInt8, math.MaxInt8)
		tryBounds[int16](x, math.MinInt16, math.MaxInt16)
		tryBounds[int32](x, math.MinInt32, math.MaxInt32)
		tryBounds[int64](x, math.MinInt64, math.MaxInt64)
		tryBounds[uint8](x, math.MaxUint8, 0)
		tryBounds[uint16](x, math.MaxUint16, 0)
		tryBounds[uint32](x, math.MaxUint32, 0)
		tryBounds[uint64](x, math.MaxUint64, 0)
		tryBounds(x, float32(math.NaN()), float32(math.Inf(-1)), float32(math.Inf(1)))
		tryBounds(x, math.NaN(), math.Inf(-1), math.Inf(1))
	})
}

// tryReduce uses whole numbers, whose sum is the same in any order.
func tryReduce[T int64 | float64](x trial, extremes ...T) {
	values, mask := fenced(x, make([]T, 64*x.n)), randomNumbers[uint64](x)
	for i := range values {
		values[i] = T(x.Int64N(1<<40) - 1<<39)
	}
	mask[x.IntN(x.n)], mask[x.IntN(x.n)], mask[x.IntN(x.n)] = 0, 1<<64-1, 1<<x.IntN(64)
	for how, combine := range map[move.Reduction]func(a, b T) T{
		move.Sum: func(a, b T) T { return a + b }, move.Least: func(a, b T) T { return min(a, b) }, move.Greatest: func(a, b T) T { return max(a, b) },
	} {
		got, want := output[T](x, x.n, move.Slack/8), slices.Repeat([]T{[]T{move.Sum: 0, move.Least: extremes[1], move.Greatest: extremes[0]}[how]}, x.n)
		for i, v := range values {
			if mask[i/64]>>(i%64)&1 != 0 {
				want[i/64] = combine(want[i/64], v)
			}
		}
		move.Reduce(x.set, how, got, values, mask)
		same(x, fmt.Sprintf("reduction %d of %T", how, values), got, want)
	}
}

func TestReduce(t *testing.T) {
	eachLength(t, func(x trial) {
		if x.n > 0 && x.n <= 20 {
			tryReduce[int64](x, math.MinInt64, math.MaxInt64)
			tryReduce(x, math.Inf(-1), math.Inf(1))
		}
	})
}
