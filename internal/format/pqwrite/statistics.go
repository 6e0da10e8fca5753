package pqwrite

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// maxBoundBytes is the longest bound that a footer gets.
const maxBoundBytes = 4 << 10

// order sorts the stored values of a type.
type order struct {
	less  func(a, b []byte) bool  // nil if they have no order
	isNaN func(value []byte) bool // nil unless they are floats
}

var (
	byteOrder  = order{less: func(a, b []byte) bool { return bytes.Compare(a, b) < 0 }}
	int32Order = order{less: func(a, b []byte) bool {
		return int32(binary.LittleEndian.Uint32(a)) < int32(binary.LittleEndian.Uint32(b))
	}}
	int64Order = order{less: func(a, b []byte) bool {
		return int64(binary.LittleEndian.Uint64(a)) < int64(binary.LittleEndian.Uint64(b))
	}}
	unsignedOrder    = order{less: func(a, b []byte) bool { return topAligned(a) < topAligned(b) }}
	wideDecimalOrder = order{less: func(a, b []byte) bool {
		return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), bytes.Compare(a, b)) < 0
	}}
)

// topAligned loads a value of 2, 4 or 8 bytes into the highest bits.
func topAligned(value []byte) uint64 {
	switch len(value) {
	case 8:
		return binary.LittleEndian.Uint64(value)
	case 4:
		return uint64(binary.LittleEndian.Uint32(value)) << 32
	}
	return uint64(binary.LittleEndian.Uint16(value)) << 48
}

// floatOrder works on the bits of a float of any width.
func floatOrder(exponentBits int) order {
	rank := func(value []byte) int64 {
		bits := int64(topAligned(value))
		return bits ^ int64(uint64(bits>>63)>>1) // A negative number falls as its other bits rise.
	}
	infinity := ^uint64(0) << (64 - exponentBits) // without the sign's bit
	return order{
		less:  func(a, b []byte) bool { return rank(a) < rank(b) },
		isNaN: func(value []byte) bool { return topAligned(value)<<1 > infinity },
	}
}

// statistics describes the values of a column chunk.
type statistics struct {
	order
	nulls           int64
	least, greatest []byte
	bounded, hasNaN bool
}

func (s *statistics) add(value []byte) {
	// One byte more than is written tells that a bound is too long.
	value = value[:min(len(value), maxBoundBytes+1)]
	switch {
	case s.less == nil:
	case s.isNaN != nil && s.isNaN(value):
		s.hasNaN = true
	case !s.bounded:
		s.least, s.greatest, s.bounded = slices.Clone(value), slices.Clone(value), true
	case s.less(s.greatest, value):
		s.greatest = append(s.greatest[:0], value...)
	case s.less(value, s.least):
		s.least = append(s.least[:0], value...)
	}
}

// record returns the Statistics. Floats with a NaN get no bounds: the format leaves NaN out of them, and DuckDB,
// for which it is the greatest number, would then skip rows that match.
func (s *statistics) record() record {
	r := record{3: s.nulls, 9: nil} // with room for the fields below
	if !s.bounded || s.hasNaN || max(len(s.least), len(s.greatest)) > maxBoundBytes {
		return r
	}
	if s.isNaN != nil {
		signZero(s.least, 0x80)
		signZero(s.greatest, 0)
		r[9] = int64(0) // the number of NaNs
	}
	r[5], r[6] = string(s.greatest), string(s.least)
	r[7], r[8] = true, true // Both are exact.
	return r
}

// signZero sets the sign of a float that is zero. The format wants bounds that hold both zeros.
func signZero(value []byte, sign byte) {
	if topAligned(value)<<1 == 0 {
		value[len(value)-1] = sign
	}
}
