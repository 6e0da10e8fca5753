package expr

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
)

// This file is arithmetic on exact values. It works in int64 where it can, and never changes a Big.

func truth(b bool) Value {
	if b {
		return Value{Int: 1}
	}
	return Value{}
}

// isAbsent reports whether v is NULL or an error.
func isAbsent(v *Value) bool { return v.Null || v.Err != nil }

func toBig(v *Value) *big.Int {
	if v.Big != nil {
		return v.Big
	}
	return big.NewInt(v.Int)
}

func signOf(v *Value) int {
	if v.Big != nil {
		return v.Big.Sign()
	}
	return cmp.Compare(v.Int, 0)
}

// LowBits is the low 64 bits of v in two's complement.
func LowBits(v *Value) uint64 {
	switch {
	case v.Big == nil:
		return uint64(v.Int)
	case v.Big.IsUint64():
		return v.Big.Uint64()
	}
	return new(big.Int).And(v.Big, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
}

// hasDigits reports whether v has at most n digits.
func hasDigits(v *Value, n int) bool {
	limit := &powersOfTen[n]
	if v.Big == nil {
		return limit.Big != nil || v.Int > -limit.Int && v.Int < limit.Int
	}
	return limit.Big != nil && v.Big.CmpAbs(limit.Big) < 0
}

func fromBig(b *big.Int) Value {
	if b.IsInt64() {
		return Value{Int: b.Int64()}
	}
	return Value{Big: b}
}

func fromUint(u uint64) Value {
	if u <= math.MaxInt64 {
		return Value{Int: int64(u)}
	}
	return Value{Big: new(big.Int).SetUint64(u)}
}

// powersOfTen is never written after it is made.
var powersOfTen = func() (table [maxDigits + 1]Value) {
	table[0].Int = 1
	for i := 1; i < len(table); i++ {
		table[i] = multiply(table[i-1], Value{Int: 10})
	}
	return table
}()

func powerOfTen(n int) Value {
	if n < len(powersOfTen) {
		return powersOfTen[n]
	}
	return Value{Big: new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)}
}

func add64(a, b int64) (int64, bool) {
	sum := a + b
	return sum, (a^sum)&(b^sum) >= 0
}

func subtract64(a, b int64) (int64, bool) {
	difference := a - b
	return difference, (a^b)&(a^difference) >= 0
}

func multiply64(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return int64(low), int64(high)-(a>>63&b)-(b>>63&a) == int64(low)>>63
}

func add(x, y Value) Value {
	if sum, ok := add64(x.Int, y.Int); ok && x.Big == nil && y.Big == nil {
		return Value{Int: sum}
	}
	return fromBig(new(big.Int).Add(toBig(&x), toBig(&y)))
}

func subtract(x, y Value) Value {
	if difference, ok := subtract64(x.Int, y.Int); ok && x.Big == nil && y.Big == nil {
		return Value{Int: difference}
	}
	return fromBig(new(big.Int).Sub(toBig(&x), toBig(&y)))
}

func multiply(x, y Value) Value {
	if product, ok := multiply64(x.Int, y.Int); ok && x.Big == nil && y.Big == nil {
		return Value{Int: product}
	}
	return fromBig(new(big.Int).Mul(toBig(&x), toBig(&y)))
}

// divide truncates toward zero. y is not zero.
func divide(x, y Value) (quotient, rest Value) {
	if x.Big == nil && y.Big == nil && (x.Int != math.MinInt64 || y.Int != -1) {
		return Value{Int: x.Int / y.Int}, Value{Int: x.Int % y.Int}
	}
	q, r := new(big.Int).QuoRem(toBig(&x), toBig(&y), new(big.Int))
	return fromBig(q), fromBig(r)
}

// floorDivide leaves a rest that is not negative. y is positive.
func floorDivide(x, y Value) (quotient, rest Value) {
	if quotient, rest = divide(x, y); signOf(&rest) < 0 {
		return subtract(quotient, Value{Int: 1}), add(rest, y)
	}
	return quotient, rest
}

// shiftScale moves v from one scale to another, and rounds a half away from zero.
func shiftScale(v Value, from, to int) Value {
	if to >= from {
		return multiply(v, powerOfTen(to-from))
	}
	unit := powerOfTen(from - to)
	quotient, rest := divide(v, unit)
	sign := Value{Int: int64(signOf(&v))}
	if twice := multiply(add(rest, rest), sign); compareExact(&twice, &unit) >= 0 {
		return add(quotient, sign)
	}
	return quotient
}

func compareExact(x, y *Value) int {
	switch {
	case x.Big == nil && y.Big == nil:
		return cmp.Compare(x.Int, y.Int)
	case y.Big == nil:
		return x.Big.Sign()
	case x.Big == nil:
		return -y.Big.Sign()
	}
	return x.Big.Cmp(y.Big)
}

// compareFloats is the total order: NaN is greatest and equals itself, and the zeros are equal.
func compareFloats(x, y float64) int { return cmp.Compare(-y, -x) }

// compareMixed compares a decimal with a float by exact value.
func compareMixed(x *Value, scale int, f float64) int {
	// Rounding keeps order, so only a tie needs more work.
	if order := compareFloats(NearestFloat(x, scale), f); order != 0 {
		return order
	}
	switch {
	case math.IsInf(f, 0):
		return -signOf(x)
	case scale == 0 && x.Big == nil && f < 1<<63:
		return cmp.Compare(x.Int, int64(f))
	case signOf(x) == 0:
		return 0
	}
	return ratio(*x, scale).Cmp(new(big.Rat).SetFloat64(f))
}

func ratio(v Value, scale int) *big.Rat {
	above, below := multiply(v, powerOfTen(max(-scale, 0))), powerOfTen(max(scale, 0))
	return new(big.Rat).SetFrac(toBig(&above), toBig(&below))
}

// NearestFloat rounds an exact value of some scale to a float64.
func NearestFloat(v *Value, scale int) float64 {
	switch {
	case v.Big == nil && scale == 0:
		return float64(v.Int)
	case v.Big == nil && scale > 0 && scale <= 22 && v.Int >= -1<<53 && v.Int <= 1<<53:
		return float64(v.Int) / math.Pow10(scale) // both are exact, so this rounds once
	case v.Big != nil && scale == 0 && v.Big.IsUint64():
		return float64(v.Big.Uint64())
	}
	return roundRatio(ratio(*v, scale), 64)
}

// roundRatio returns the nearest float of a width.
func roundRatio(r *big.Rat, width int) float64 {
	if width == 32 {
		f, _ := r.Float32()
		return float64(f)
	}
	f, exact := r.Float64()
	if width == 64 {
		return f
	}
	if !exact && !math.IsInf(f, 0) && math.Float64bits(f)&1 == 0 { // round to odd, so that rounding again is right
		f = math.Nextafter(f, math.Inf(r.Cmp(new(big.Rat).SetFloat64(f))))
	}
	return roundFloat(f, width)
}

func roundFloat(f float64, width int) float64 {
	switch width {
	case 16:
		if math.Abs(f) >= 65520 {
			return math.Copysign(math.Inf(1), f)
		}
		_, exponent := math.Frexp(f)
		step := max(exponent-11, -24)
		return math.Ldexp(math.RoundToEven(math.Ldexp(f, -step)), step)
	case 32:
		return float64(float32(f))
	}
	return f
}
