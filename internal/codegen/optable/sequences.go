package optable

import (
	"math"
	"math/bits"

	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/compile/lane"
)

// A vector register has no type, so a sequence may see two neighbouring lanes as one of twice the width.
func twice(t lane.Type) lane.Type { return ir.IntOfSize(2 * t.Bytes()) }

func evenLanes(b *ir.Builder, t lane.Type, v *ir.Value) *ir.Value {
	return b.Op(lane.And, twice(t), v, b.Const(twice(t), 1<<t.Bits()-1))
}

func oddLanes(b *ir.Builder, t lane.Type, v *ir.Value) *ir.Value {
	return b.Op(lane.And, twice(t), v, b.Const(twice(t), -1<<t.Bits()))
}

// oddDown moves the odd lanes to the even places, and leaves zeros behind.
func oddDown(b *ir.Builder, t lane.Type, v *ir.Value) *ir.Value {
	return b.Shift(ir.ShrImm, twice(t), v, t.Bits())
}

func multiply(b *ir.Builder, t lane.Type, args ...*ir.Value) *ir.Value {
	x, y := args[0], args[1]
	if t == lane.I8 {
		even := evenLanes(b, t, b.Op(lane.Mul, lane.I16, x, y))
		return b.Op(lane.Or, t, even, b.Op(lane.Mul, lane.I16, oddDown(b, t, x), oddLanes(b, t, y)))
	}
	cross := b.Op(lane.Add, t, b.Op(ir.MulLow, t, oddDown(b, lane.I32, x), y), b.Op(ir.MulLow, t, x, oddDown(b, lane.I32, y)))
	return b.Op(lane.Add, t, b.Op(ir.MulLow, t, x, y), b.Shift(ir.ShlImm, t, cross, 32))
}

func square(b *ir.Builder, t lane.Type, args ...*ir.Value) *ir.Value {
	return b.Op(lane.Mul, t, args[0], args[0])
}

func multiplyHigh(b *ir.Builder, t lane.Type, args ...*ir.Value) *ir.Value {
	x, y := args[0], args[1]
	if t == lane.I64 {
		high := func(v *ir.Value) *ir.Value { return oddDown(b, lane.I32, v) }
		product := func(u, v, carry *ir.Value) *ir.Value { return b.Op(lane.Add, t, b.Op(ir.MulLow, t, u, v), carry) }
		first := product(high(x), y, high(b.Op(ir.MulLow, t, x, y)))
		second := product(x, high(y), evenLanes(b, lane.I32, first))
		return product(high(x), high(y), b.Op(lane.Add, t, high(first), high(second)))
	}
	op, evenX, evenY := ir.MulLow, x, y
	if t != lane.I32 {
		op, evenX, evenY = lane.Mul, evenLanes(b, t, x), evenLanes(b, t, y)
	}
	even := oddDown(b, t, b.Op(op, twice(t), evenX, evenY))
	return b.Op(lane.Or, t, even, oddLanes(b, t, b.Op(op, twice(t), oddDown(b, t, x), oddDown(b, t, y))))
}

func signBit(b *ir.Builder, t lane.Type) *ir.Value { return b.Const(t, -1<<(t.Bits()-1)) }

func negate(b *ir.Builder, t lane.Type, args ...*ir.Value) *ir.Value {
	if t.IsFloat() {
		return b.Op(lane.Xor, t, args[0], signBit(b, t))
	}
	return b.Op(lane.Sub, t, b.Const(t, 0), args[0])
}

func absolute(b *ir.Builder, t lane.Type, args ...*ir.Value) *ir.Value {
	if t.IsFloat() {
		return b.Op(lane.And, t, args[0], b.Const(t, 1<<(t.Bits()-1)-1))
	}
	return withSign(b, t, args[0], args[0])
}

func withSign(b *ir.Builder, t lane.Type, args ...*ir.Value) *ir.Value {
	return b.Op(lane.Select, t, b.Op(lane.Lt, t, args[1], b.Const(t, 0)), b.Op(lane.Neg, t, args[0]), args[0])
}

func lesser(b *ir.Builder, t lane.Type, args ...*ir.Value) *ir.Value {
	return b.Op(lane.Select, t, b.Op(lane.Lt, t, args[0], args[1]), args[0], args[1])
}

func greater(b *ir.Builder, t lane.Type, args ...*ir.Value) *ir.Value {
	return b.Op(lane.Select, t, b.Op(lane.Lt, t, args[1], args[0]), args[0], args[1])
}

func invert(b *ir.Builder, t lane.Type, args ...*ir.Value) *ir.Value {
	if b.VectorBytes == 0 && t == lane.Mask {
		return b.Op(lane.Xor, t, args[0], b.Const(t, 1))
	}
	return b.Op(lane.Xor, t, args[0], b.Const(t, -1))
}

// shiftInPairs shifts the even and the odd lanes apart, each in a lane of twice the width.
func shiftInPairs(op lane.Op) ir.Sequence {
	return func(b *ir.Builder, t lane.Type, args ...*ir.Value) *ir.Value {
		even := b.Op(op, twice(t), evenLanes(b, t, args[0]), evenLanes(b, t, args[1]))
		odd := b.Op(op, twice(t), oddLanes(b, t, args[0]), oddDown(b, t, args[1]))
		if op == lane.Shl {
			return b.Op(lane.Or, t, evenLanes(b, t, even), odd)
		}
		return b.Op(lane.Or, t, even, oddLanes(b, t, odd))
	}
}

// byNibbles looks the low and the high half of each byte up in a table for each.
func byNibbles(b *ir.Builder, v *ir.Value, ofLow, ofHigh func(count int64) int64) (low, high *ir.Value) {
	const t = lane.I8
	lookUp := func(v *ir.Value, of func(int64) int64) *ir.Value {
		table := b.Table(t, func(i int) int64 { return of(int64(bits.OnesCount(uint(i % 16)))) })
		return b.Op(ir.Lookup, t, table, b.Op(lane.And, t, v, b.Const(t, 15)))
	}
	return lookUp(v, ofLow), lookUp(b.Shift(ir.ShrImm, lane.I16, v, 4), ofHigh)
}

// countLongs adds up the counts of up to ir.MostCounted values while those are still bytes.
func countLongs(b *ir.Builder, values []*ir.Value) *ir.Value {
	var sums [2]*ir.Value
	add := func(i int, v *ir.Value) {
		if sums[i] != nil {
			v = b.Op(lane.Add, lane.I8, sums[i], v)
		}
		sums[i] = v
	}
	if b.Has(lane.Popcount, lane.I8) {
		for _, v := range values {
			add(0, b.Op(lane.Popcount, lane.I8, v))
		}
		return b.Op(ir.SumBytes, lane.I64, sums[0])
	}
	// The distance of 4 + low from 4 - high is their sum, which so takes no step of its own.
	for _, v := range values {
		low, high := byNibbles(b, v, func(count int64) int64 { return 4 + count }, func(count int64) int64 { return 4 - count })
		add(0, low)
		add(1, high)
	}
	return b.Op(ir.SumDistances, lane.I64, sums[0], sums[1])
}

func countBits(b *ir.Builder, t lane.Type, args ...*ir.Value) *ir.Value {
	v := args[0]
	switch same := func(count int64) int64 { return count }; t {
	case lane.I8:
		low, high := byNibbles(b, v, same, same)
		return b.Op(lane.Add, t, low, high)
	case lane.I64:
		return countLongs(b, args)
	}
	half := ir.IntOfSize(t.Bytes() / 2)
	halves := b.Op(lane.Popcount, half, v)
	return b.Op(lane.Add, t, evenLanes(b, half, halves), oddDown(b, half, halves))
}

// toFloat writes each half of the integer into the mantissa of a float, so that only the last sum rounds.
func toFloat(b *ir.Builder, t lane.Type, args ...*ir.Value) *ir.Value {
	high := b.Op(lane.Xor, t, oddDown(b, lane.I32, args[0]), b.Const(t, int64(math.Float64bits(0x1p84))|1<<31))
	low := b.Op(lane.Or, t, evenLanes(b, lane.I32, args[0]), b.Float(0x1p52))
	return b.Op(lane.Add, lane.F64, b.Op(lane.Sub, lane.F64, high, b.Float(0x1p84+0x1p63+0x1p52)), low)
}

// toInt adds a number so large that the integer lands in the low bits of the mantissa.
func toInt(b *ir.Builder, t lane.Type, args ...*ir.Value) *ir.Value {
	large := b.Float(0x1.8p52)
	return b.Op(lane.Sub, lane.I64, b.Op(lane.Add, t, args[0], large), large)
}
