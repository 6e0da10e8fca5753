package lane

import (
	"math"
	"math/bits"

	"github.com/weft/weft/internal/expr"
)

// Range bounds the values of an I64 or F64 node.
type Range struct {
	Lo, Hi int64
	// Min and Max bound the floats that are not NaN.
	Min, Max float64
	NaN      bool
	// Single says that float32 holds each of the floats exactly.
	Single bool
}

// AnyInt and AnyFloat are the ranges that say nothing.
var (
	AnyInt   = Range{Lo: math.MinInt64, Hi: math.MaxInt64}
	AnyFloat = Range{Min: math.Inf(-1), Max: math.Inf(1), NaN: true}
)

// Union is the least range that holds both.
func (r Range) Union(other Range) Range {
	return Range{
		Lo: min(r.Lo, other.Lo), Hi: max(r.Hi, other.Hi), Min: min(r.Min, other.Min), Max: max(r.Max, other.Max),
		NaN: r.NaN || other.NaN, Single: r.Single && other.Single,
	}
}

// Within reports whether the integers lie from lo to hi.
func (r Range) Within(lo, hi int64) bool { return r.Lo >= lo && r.Hi <= hi }

// Finite reports whether the floats are neither NaN nor infinite.
func (r Range) Finite() bool { return !r.NaN && !math.IsInf(r.Min, 0) && !math.IsInf(r.Max, 0) }

// Span is Hi - Lo, which always fits.
func (r Range) Span() uint64 { return uint64(r.Hi) - uint64(r.Lo) }

// SignedBits is the width of the narrowest signed integer that holds the range.
func (r Range) SignedBits() int { return 1 + bits.Len64(uint64(max(r.Hi, ^r.Lo, 0))) }

// exactly computes an integer operation, and reports whether int64 holds the true result.
func exactly(op Op, a, b int64) (int64, bool) {
	switch op {
	case Add:
		return a + b, (a+b > a) == (b > 0)
	case Sub:
		return a - b, (a-b < a) == (b > 0)
	}
	return a * b, a == 0 || a*b/a == b && (a != -1 || b != math.MinInt64)
}

// corners bounds an operation that is monotonic in each operand.
func corners(op Op, a, b Range) (r Range, wraps bool) {
	r = Range{Lo: math.MaxInt64, Hi: math.MinInt64}
	for _, x := range []int64{a.Lo, a.Hi} {
		for _, y := range []int64{b.Lo, b.Hi} {
			v, fits := exactly(op, x, y)
			if !fits {
				return AnyInt, true
			}
			r.Lo, r.Hi = min(r.Lo, v), max(r.Hi, v)
		}
	}
	return r, false
}

func intRange(op Op, a, b Range) (r Range, wraps bool) {
	switch op {
	case Add, Sub, Mul:
		return corners(op, a, b)
	case Neg:
		return corners(Sub, Range{}, a)
	case Abs, Square:
		if a.Lo == math.MinInt64 {
			return AnyInt, true
		}
		if r = (Range{Lo: max(a.Lo, -a.Hi, 0), Hi: max(a.Hi, -a.Lo)}); op == Square {
			return corners(Mul, r, r)
		}
		return r, false
	case Min:
		return Range{Lo: min(a.Lo, b.Lo), Hi: min(a.Hi, b.Hi)}, false
	case Max:
		return Range{Lo: max(a.Lo, b.Lo), Hi: max(a.Hi, b.Hi)}, false
	case Quo:
		return quotientRange(a, b)
	case Rem:
		most := max(b.Hi-1, ^b.Lo, 0)
		if b.Hi < 0 {
			most = ^b.Lo
		}
		return Range{Lo: max(min(a.Lo, 0), -most), Hi: min(max(a.Hi, 0), most)}, false
	}
	return bitRange(op, a, b), false
}

func quotientRange(a, b Range) (r Range, wraps bool) {
	switch {
	case b.Lo > 0:
		return Range{Lo: min(a.Lo/b.Lo, a.Lo/b.Hi), Hi: max(a.Hi/b.Lo, a.Hi/b.Hi)}, false
	case a.Lo == math.MinInt64:
		return AnyInt, true
	}
	most := max(a.Hi, -a.Lo)
	return Range{Lo: -most, Hi: most}, false
}

func bitRange(op Op, a, b Range) Range {
	switch op {
	case And, Or, Xor:
		ones := int64(1)<<(a.Union(b).SignedBits()-1) - 1
		switch {
		case op == And && a.Lo >= 0 && (b.Lo < 0 || a.Hi <= b.Hi):
			return Range{Hi: a.Hi}
		case op == And && b.Lo >= 0:
			return Range{Hi: b.Hi}
		case a.Lo >= 0 && b.Lo >= 0:
			return Range{Hi: ones}
		}
		return Range{Lo: ^ones, Hi: ones}
	case Shl:
		if b.Within(0, 62) {
			r, _ := corners(Mul, a, Range{Lo: 1 << b.Lo, Hi: 1 << b.Hi})
			return r
		}
	case Shr:
		if a.Lo >= 0 && b.Within(0, 63) {
			return Range{Lo: a.Lo >> b.Hi, Hi: a.Hi >> b.Lo}
		}
		if b.Within(1, 63) {
			return Range{Hi: math.MaxInt64 >> (b.Lo - 1)}
		}
	case Popcount:
		return Range{Hi: 64}
	}
	return AnyInt
}

// floatRange relies on rounding being monotonic: an operation on the bounds gives bounds.
func floatRange(op Op, a, b Range) Range {
	switch op {
	case ToFloat:
		return Range{Min: float64(a.Lo), Max: float64(a.Hi), Single: a.Within(-1<<24, 1<<24)}
	case Neg:
		a.Min, a.Max = -a.Max, -a.Min
		return a
	case Abs:
		a.Min, a.Max = max(a.Min, -a.Max, 0), max(a.Max, -a.Min)
		return a
	case Min, Max:
		return a.Union(b)
	case Floor, Ceil, Trunc:
		return Range{Min: math.Floor(a.Min), Max: math.Ceil(a.Max), NaN: a.NaN}
	case Square:
		a = floatRange(Abs, a, b)
		return Range{Min: a.Min * a.Min, Max: a.Max * a.Max, NaN: a.NaN}
	case Sqrt:
		return Range{Max: math.Sqrt(max(a.Max, 0)), NaN: a.NaN || a.Min < 0}
	case Add:
		if a.Min >= 0 && b.Min >= 0 {
			return Range{Min: a.Min + b.Min, Max: a.Max + b.Max, NaN: a.NaN || b.NaN}
		}
	case Atan2:
		return Range{Min: -4, Max: 4, NaN: a.NaN || b.NaN}
	case Pow:
		if a.Min >= 0 && !a.NaN && !b.NaN {
			return Range{Min: math.Inf(-1), Max: math.Inf(1)}
		}
	}
	if curve := op.Curve(); curve != nil {
		return curveRange(curve, a)
	}
	compute := floatOps[op]
	if compute == nil || !a.Finite() || !b.Finite() || op == Div && b.Min <= 0 && b.Max >= 0 {
		return AnyFloat
	}
	w, x, y, z := compute(a.Min, b.Min), compute(a.Min, b.Max), compute(a.Max, b.Min), compute(a.Max, b.Max)
	return Range{Min: min(w, x, y, z), Max: max(w, x, y, z)}
}

// Slack is far more than the error of a library's function, which need not keep order exactly.
// It is relative to the size of the result, and absolute for one below 1.
const Slack = 1e-6

func curveRange(curve *expr.Curve, a Range) Range {
	first, last := curve.Domain[0], curve.Domain[1]
	r := Range{Min: math.Inf(-1), Max: math.Inf(1), NaN: a.NaN || a.Min < first || a.Max > last}
	switch curve.Course {
	case expr.Wave:
		r.Min, r.Max = -2, 2
	case expr.Rising, expr.Falling:
		x, y := curve.F(min(max(a.Min, first), last)), curve.F(min(max(a.Max, first), last))
		// The limits keep infinity minus infinity from making NaN.
		lo, hi := min(x, y, math.MaxFloat64), max(x, y, -math.MaxFloat64)
		r.Min, r.Max = lo-Slack*(1+math.Abs(lo)), hi+Slack*(1+math.Abs(hi))
	}
	return r
}
