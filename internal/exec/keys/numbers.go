package keys

import (
	"math"
	"unsafe"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/kernels"
)

// numbers is an array of one of the types that kernels can load.
type numbers struct {
	t     lane.Type
	bytes []byte
}

type integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32
}

func recast[To, From any](from []From) []To {
	var (
		a From
		b To
	)
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(from))), uintptr(len(from))*unsafe.Sizeof(a)/unsafe.Sizeof(b))
}

// access is what is done to numbers of one type outside kernels.
type access struct {
	// bits returns a value as an int64, or as the bits of a float64.
	bits func(bytes []byte, i int) int64
	// bounds leaves out the rows to skip. It reports whether any remain.
	bounds func(set *kernels.Set, bytes []byte, skip bitset.Set) (lane.Range, bool)
}

var accesses = [...]access{
	lane.I8: ints[int8](), lane.I16: ints[int16](), lane.I32: ints[int32](), lane.I64: ints[int64](),
	lane.U8: ints[uint8](), lane.U16: ints[uint16](), lane.U32: ints[uint32](), lane.F32: floats[float32](), lane.F64: floats[float64](),
}

func ints[T integer]() access {
	return access{
		bits: func(bytes []byte, i int) int64 { return int64(recast[T](bytes)[i]) },
		bounds: func(set *kernels.Set, bytes []byte, skip bitset.Set) (lane.Range, bool) {
			lo, hi := intBounds(set, recast[T](bytes), skip)
			if lo > hi {
				return lane.Range{}, false
			}
			return lane.Range{Lo: lo, Hi: hi}, true
		},
	}
}

func floats[T float32 | float64]() access {
	return access{
		bits: func(bytes []byte, i int) int64 { return int64(math.Float64bits(float64(recast[T](bytes)[i]))) },
		bounds: func(set *kernels.Set, bytes []byte, skip bitset.Set) (lane.Range, bool) {
			r := floatBounds(set, recast[T](bytes), skip)
			if r.Min > r.Max {
				return lane.Range{NaN: r.NaN}, r.NaN
			}
			return r, true
		},
	}
}

// worthAKernel values repay the setting up of its lanes.
const worthAKernel = 128

func floatBounds[T float32 | float64](set *kernels.Set, values []T, skip bitset.Set) lane.Range {
	if skip == nil && len(values) >= worthAKernel {
		lo, hi, hasNaN := move.Bounds(set, values)
		return lane.Range{Min: float64(lo), Max: float64(hi), NaN: hasNaN}
	}
	lo, hi, hasNaN := T(math.Inf(1)), T(math.Inf(-1)), false
	for i, v := range values {
		// Few values move a bound, and NaN fails every test.
		if v >= lo && v <= hi || skip.Has(i) {
			continue
		}
		if math.IsNaN(float64(v)) {
			hasNaN = true
		} else {
			lo, hi = min(lo, v), max(hi, v)
		}
	}
	return lane.Range{Min: float64(lo), Max: float64(hi), NaN: hasNaN}
}

func intBounds[T integer](set *kernels.Set, values []T, skip bitset.Set) (lo, hi int64) {
	if skip == nil && len(values) >= worthAKernel {
		least, greatest, _ := move.Bounds(set, values)
		return int64(least), int64(greatest)
	}
	lo, hi = math.MaxInt64, math.MinInt64
	for i, v := range values {
		if !skip.Has(i) {
			lo, hi = min(lo, int64(v)), max(hi, int64(v))
		}
	}
	return lo, hi
}

func (s numbers) reader(isUnsigned bool) func(int) expr.Value {
	bits := accesses[s.t].bits
	switch {
	case s.t.IsFloat():
		return func(i int) expr.Value { return expr.Value{Float: math.Float64frombits(uint64(bits(s.bytes, i)))} }
	case isUnsigned:
		return func(i int) expr.Value { return unsigned(bits(s.bytes, i)) }
	}
	return func(i int) expr.Value { return expr.Value{Int: bits(s.bytes, i)} }
}

var firstRow uint32

// widen copies values from first on into 64-bit lanes.
func (s numbers) widen(catalog *cover.Catalog, first int, dst []uint64) {
	size := s.t.Bytes()
	from := s.bytes[first*size:][:len(dst)*size]
	if size == 8 {
		copy(recast[byte](dst), from)
		return
	}
	whole := len(dst) &^ 63
	if whole > 0 {
		operand := &kernels.Operand{Base: unsafe.Pointer(&from[0]), At: &firstRow}
		catalog.Widener(s.t)(unsafe.Pointer(&dst[0]), unsafe.Pointer(operand), 1, whole, 0)
	}
	for i := whole; i < len(dst); i++ {
		dst[i] = uint64(accesses[s.t].bits(from, i))
	}
}
