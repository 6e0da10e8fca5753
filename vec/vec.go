// Package vec runs weft's SIMD kernels on plain slices of numbers. Lengths and indices are checked first,
// so no call reads or writes outside its slices.
//
// Each method takes a buffer to reuse, dst, which may be nil. The result starts where dst does if there is room,
// with 64 bytes to spare, and dst overlaps no input; otherwise it is a new slice. What lies in dst beyond
// the result is the same after the call. A loop that passes its last result back soon allocates nothing.
package vec

import (
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/kernels"
)

// Number is a type that has kernels.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Mask has a bit for each value: that of value i is m[i/64] >> (i%64) & 1.
type Mask []uint64

// Count returns the number of set bits.
func (m Mask) Count() int { return move.Count(m) }

// Kernels are the kernels for one type. [For] makes them, and they are safe for concurrent use.
type Kernels[T Number] struct {
	set             *kernels.Set
	float, unsigned bool
	// withValue and withSlice are indexed by Op.
	withValue, withSlice [Ge + 1]comparison
	xor                  kernels.LaneFunc
}

// For returns the best kernels that the CPU runs, or those that weft.WithISA or the variable WEFT_ISA names.
// Other options have no effect.
func For[T Number](options ...weft.Option) (*Kernels[T], error) {
	env, err := weft.NewEnv(options...)
	if err != nil {
		return nil, err
	}
	zero := reflect.ValueOf(T(0))
	k := &Kernels[T]{set: env.Kernels, float: zero.CanFloat(), unsigned: zero.CanUint()}
	k.findComparisons()
	return k, nil
}

// Indices returns the positions of the set bits, in ascending order. A mask may have at most 2³² bits.
func (k *Kernels[T]) Indices(dst []uint32, mask Mask) ([]uint32, error) {
	if int64(len(mask)) > (math.MaxUint32+1)/64 {
		return nil, fmt.Errorf("the mask has %d words, and the positions of its bits do not fit 32 bits", len(mask))
	}
	dst = room(dst, mask.Count(), bytesOf(mask))
	defer saveSlack(dst).restore()
	move.Index(k.set, dst, mask, 0)
	return dst, nil
}

// Filter returns the values whose bit is set. The mask must have just the words that the values need,
// and no bit set beyond them.
func (k *Kernels[T]) Filter(dst, values []T, mask Mask) ([]T, error) {
	if len(mask) != words(len(values)) {
		return nil, fmt.Errorf("the mask has %d words, but %d values need %d", len(mask), len(values), words(len(values)))
	}
	if rest := len(values) % 64; rest > 0 && mask[len(mask)-1]>>rest != 0 {
		return nil, fmt.Errorf("the mask has a bit set beyond the %d values", len(values))
	}
	dst = room(dst, mask.Count(), bytesOf(values), bytesOf(mask))
	defer saveSlack(dst).restore()
	move.Compress(k.set, bytesOf(dst[:cap(dst)]), bytesOf(values), size[T](), mask)
	return dst, nil
}

// Take returns values[i] for each i of the indices.
func (k *Kernels[T]) Take(dst, values []T, indices []uint32) ([]T, error) {
	if greatest := move.MaxIndex(k.set, indices); len(indices) > 0 && int64(greatest) >= int64(len(values)) {
		return nil, fmt.Errorf("the index %d is out of range for %d values", greatest, len(values))
	}
	dst = room(dst, len(indices), bytesOf(values), bytesOf(indices))
	defer saveSlack(dst).restore()
	move.Gather(k.set, bytesOf(dst[:cap(dst)]), [][]byte{bytesOf(values)}, size[T](), move.Picks{Offsets: indices})
	return dst, nil
}

// MinMax returns the least and the greatest value, and whether there is any. It leaves NaN out,
// and gives either zero for -0.0 and 0.0.
func (k *Kernels[T]) MinMax(values []T) (least, greatest T, ok bool) {
	if len(values) == 0 {
		return 0, 0, false
	}
	switch n := size[T](); {
	case k.float && n == 4:
		return boundsAs[float32](k.set, values)
	case k.float:
		return boundsAs[float64](k.set, values)
	case k.unsigned && n == 1:
		return boundsAs[uint8](k.set, values)
	case k.unsigned && n == 2:
		return boundsAs[uint16](k.set, values)
	case k.unsigned && n == 4:
		return boundsAs[uint32](k.set, values)
	case k.unsigned:
		return boundsAs[uint64](k.set, values)
	case n == 1:
		return boundsAs[int8](k.set, values)
	case n == 2:
		return boundsAs[int16](k.set, values)
	case n == 4:
		return boundsAs[int32](k.set, values)
	}
	return boundsAs[int64](k.set, values)
}

// boundsAs is for a U that is stored as T is.
func boundsAs[U move.Number, T Number](set *kernels.Set, values []T) (T, T, bool) {
	least, greatest, _ := move.Bounds(set, unsafe.Slice((*U)(start(values)), len(values)))
	if least > greatest {
		return 0, 0, false
	}
	return T(least), T(greatest), true
}

func size[T Number]() int { return int(unsafe.Sizeof(T(0))) }

func words(bits int) int { return int((uint(bits) + 63) / 64) }

func start[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

func bytesOf[T Number](s []T) []byte { return unsafe.Slice((*byte)(start(s)), len(s)*size[T]()) }

// room returns n values for a kernel to fill. They overlap no input, or what was checked could change under it.
func room[T Number](dst []T, n int, inputs ...[]byte) []T {
	need := n + move.Slack/size[T]()
	usable := cap(dst) >= need
	from := uintptr(start(dst))
	for _, input := range inputs {
		if at := uintptr(start(input)); at < from+uintptr(cap(dst)*size[T]()) && from < at+uintptr(len(input)) {
			usable = false
		}
	}
	if !usable {
		return make([]T, n, need)
	}
	return dst[:n]
}

// slack is a copy of the bytes after a result, on which a kernel may scribble.
type slack struct {
	place []byte
	saved [move.Slack]byte
}

func saveSlack[T Number](result []T) slack {
	s := slack{place: bytesOf(result[len(result):cap(result)])}
	copy(s.saved[:], s.place)
	return s
}

func (s slack) restore() { copy(s.place, s.saved[:]) }
