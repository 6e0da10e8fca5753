package move

import (
	"math"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/kernels"
)

// Append copies the values of src, which have any width, to the start of dst.
func Append(k *kernels.Set, dst, src []byte, width int) {
	require(cap(dst) >= len(src)+Slack)
	size := min(log2(width), 3)
	for i := 0; i < len(src); i += piece {
		kernels.Of(k).Append[size](start(dst[i:i]), start(src[i:]), min(piece, len(src)-i)>>size)
	}
}

// CopyBits copies n bits from place from in src to place to in dst. It keeps the bits before those,
// and clears the rest of the last byte.
func CopyBits(k *kernels.Set, dst []byte, to int, src []byte, from, n int) {
	require(to >= 0 && from >= 0 && cap(dst) >= (to+n+7)/8+Slack && len(src) >= (from+n+7)/8)
	dst = dst[:cap(dst)]
	// within copies bits that all go to one byte.
	within := func(count int) {
		if count == 0 {
			return
		}
		pair := uint(src[from/8]) | uint(src[(from+count-1)/8])<<8
		dst[to/8] = dst[to/8]&(1<<(to%8)-1) | byte(pair>>(from%8)&(1<<count-1)<<(to%8))
		to, from, n = to+count, from+count, n-count
	}
	within(min(n, -to&7))
	for n > 8 {
		// The kernel reads a byte ahead, so the last is left out.
		bytes := min(piece, (n-1)/8)
		kernels.Of(k).ShiftBits(start(dst[to/8:]), start(src[from/8:]), bytes, from%8)
		to, from, n = to+8*bytes, from+8*bytes, n-8*bytes
	}
	within(n)
}

// Rebase copies the offsets of src to the start of dst, and adds by to each.
func Rebase[O int32 | int64](k *kernels.Set, dst, src []O, by int) {
	size := int(unsafe.Sizeof(O(0)))
	require(cap(dst) >= len(src)+Slack/size)
	for i := 0; i < len(src); i += piece {
		kernels.Of(k).Rebase[size/8](start(dst[i:i]), start(src[i:]), min(piece, len(src)-i), by)
	}
}

// Number is a type that has bounds.
type Number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// Bounds returns the least and the greatest of some values, NaN left out, and whether any is NaN.
// If all are, least is above greatest. There must be a value.
func Bounds[T Number](k *kernels.Set, values []T) (least, greatest T, nan bool) {
	least, greatest = values[0], values[0]
	size := int(unsafe.Sizeof(least))
	kernel := kernels.Of(k).SignedBounds[log2(size)]
	switch any(least).(type) {
	case uint8, uint16, uint32, uint64:
		kernel = kernels.Of(k).UnsignedBounds[log2(size)]
	case float32, float64:
		kernel, least, greatest = kernels.Of(k).FloatBounds[size/8], T(math.Inf(1)), T(math.Inf(-1))
	}
	lanes := 64 / size
	state := make([]T, 3*lanes)
	lows, highs, nans := state[:lanes], state[lanes:2*lanes], state[2*lanes:]
	for i := range lanes {
		lows[i], highs[i] = least, greatest
	}
	whole := len(values) / lanes * lanes
	for i := 0; i < whole; i += piece {
		kernel(start(state), start(values[i:]), min(piece, whole-i))
	}
	isNaN := func(v T) bool { return math.IsNaN(float64(v)) }
	least, greatest, nan = slices.Min(lows), slices.Max(highs), slices.ContainsFunc(nans, isNaN)
	for _, v := range values[whole:] {
		if isNaN(v) {
			nan = true
		} else {
			least, greatest = min(least, v), max(greatest, v)
		}
	}
	return least, greatest, nan
}
