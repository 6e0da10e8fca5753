package narrow

import (
	"math"
	"math/bits"

	"github.com/weft/weft/internal/compile/lane"
)

// division spells an integer quotient or remainder with operations that vectors have, or returns nil.
func (w *narrower) division(n *lane.Node, t lane.Type) *lane.Node {
	dividend, divisor := n.Args[0], n.Args[1]
	x := w.as(dividend, t)
	if divisor.Is(-1) && n.Op == lane.Quo {
		return w.Raw(lane.Neg, t, x)
	}
	if divisor.Op == lane.Const && divisor.Imm != math.MinInt64 && magnitude(divisor.Imm) > 1 {
		return w.byConstant(n, x, divisor.Imm, t)
	}
	if t != lane.I64 || !dividend.Range.Within(-1<<50, 1<<50) || !divisor.Range.Within(-1<<50, 1<<50) {
		return nil
	}
	// Below 2^52, a quotient that is not whole cannot round to a whole number.
	y := w.as(divisor, t)
	ratio := w.Raw(lane.Div, lane.F64, w.Raw(lane.ToFloat, lane.F64, x), w.Raw(lane.ToFloat, lane.F64, y))
	quotient := w.Raw(lane.ToInt, t, w.Raw(lane.Trunc, lane.F64, ratio))
	if n.Op == lane.Quo {
		return quotient
	}
	return w.Raw(lane.Sub, t, x, w.Raw(lane.Mul, t, quotient, y))
}

// byConstant divides the dividend's magnitude by multiplying it with the divisor's reciprocal, rounded up
// (Granlund and Montgomery, 1994). A magnitude is at most 2^(width-1), so the multiplier fits a lane.
func (w *narrower) byConstant(n, x *lane.Node, divisor int64, t lane.Type) *lane.Node {
	size, signed := x, n.Args[0].Range.Lo < 0
	if signed {
		size = w.Raw(lane.Abs, t, x)
	}
	d := magnitude(divisor)
	shift := bits.Len64(d-1) - 1
	result := w.Raw(lane.MulHi, t, size, w.Const(t, int64(reciprocal(d, t.Bits()+shift))))
	result = w.Raw(lane.Shr, t, result, w.Const(t, int64(shift)))
	if n.Op == lane.Rem {
		result = w.Raw(lane.Sub, t, size, w.Raw(lane.Mul, t, result, w.Const(t, int64(d))))
	}
	if signed {
		result = w.Raw(lane.WithSign, t, result, x)
	}
	if n.Op == lane.Quo && divisor < 0 {
		result = w.Raw(lane.Neg, t, result)
	}
	return result
}

// reciprocal is 2^power / d, rounded up. It must be below 2^64.
func reciprocal(d uint64, power int) uint64 {
	var high, low uint64
	if power >= 64 {
		high = 1 << (power - 64)
	} else {
		low = 1 << power
	}
	quotient, rest := bits.Div64(high, low, d)
	return quotient + min(rest, 1)
}

// remainderTest compares a remainder with a constant without computing it, or returns nil.
//
// With m = 2^width/d rounded up, the low bits of x×m are the fraction of x/d: remainder r gives a value
// from r×m to r×m + slack (Lemire, Kaser and Kurz, 2019). So the test is whether they lie in a window.
func (w *narrower) remainderTest(n *lane.Node) *lane.Node {
	rem, bound := n.Args[0], n.Args[1]
	if rem.Op == lane.Const {
		rem, bound = bound, rem
	}
	if rem.Op != lane.Rem || bound.Op != lane.Const || rem.Args[1].Op != lane.Const {
		return nil
	}
	x, d := rem.Args[0], magnitude(rem.Args[1].Imm)
	// Only divisibility is the same for a number and its negative.
	if d < 2 || d > math.MaxInt32 || x.Range.Lo < 0 && (n.Op != lane.Eq || bound.Imm != 0) || x.Range.Lo < math.MinInt64/2 {
		return nil
	}
	first, last := uint64(bound.Imm), uint64(bound.Imm)
	if n.Op == lane.Lt && rem == n.Args[0] {
		first, last = 0, last-1
	} else if n.Op == lane.Lt {
		first, last = first+1, d-1
	}
	if first > last || last >= d {
		return nil
	}
	if terms, separable := lane.Terms(x); separable && n.Op == lane.Eq {
		return w.as(w.congruent(terms, bound.Imm, int64(d)), lane.Mask)
	}
	// Taking a multiple of d away leaves the remainder, and brings x near zero.
	base := x.Range.Lo - (x.Range.Lo%int64(d)+int64(d))%int64(d)
	mostQuotient := (uint64(x.Range.Hi) - uint64(base)) / d
	for _, t := range lane.Ints {
		m := reciprocal(d, t.Bits())
		excess := m * d & (math.MaxUint64 >> (64 - t.Bits()))
		high, reach := bits.Mul64(mostQuotient+1, excess)
		if t.Bits() < max(w.need(x), w.uniform) || bits.Len64(d) > t.Bits() || high != 0 || reach >= m {
			continue
		}
		// Adding the top bit turns the unsigned comparison into a signed one.
		top := uint64(1) << (t.Bits() - 1)
		window := (last-first)*m + mostQuotient*excess + 1
		fraction := w.scaled(x, int64(m), int64(top-first*m-uint64(base)*m), w.intType(t.Bits()))
		return w.Raw(lane.Lt, lane.Mask, fraction, w.Const(t, int64(window+top)))
	}
	return nil
}

// congruent tests whether a sum leaves a remainder, as an equality of each side's own. Those need only the divisor's bits.
func (w *narrower) congruent(terms []lane.Term, remainder, d int64) *lane.Node {
	residue := func(x *lane.Node) *lane.Node {
		rest := w.Op(lane.Rem, x, w.Int(d))
		if x.Range.Lo < 0 {
			rest = w.Op(lane.Rem, w.Op(lane.Add, rest, w.Int(d)), w.Int(d))
		}
		return rest
	}
	build, probe := w.Int(0), w.Int(remainder)
	for _, term := range terms {
		sum, negated, rest := &build, term.Negated, residue(term.Node)
		if term.Sides != lane.Build {
			sum, negated = &probe, !negated
		}
		if negated {
			rest = w.Op(lane.Sub, w.Int(d), rest)
		}
		*sum = w.Op(lane.Add, *sum, rest)
	}
	return w.Equal(residue(build), residue(probe))
}

// scaled is x×factor + offset in wrapping arithmetic, where the product of a sum can be taken a side at a time.
func (w *narrower) scaled(x *lane.Node, factor, offset int64, t lane.Type) *lane.Node {
	terms, separable := lane.Terms(x)
	if !separable {
		return w.Raw(lane.Add, t, w.Raw(lane.Mul, t, w.as(x, t), w.Const(t, factor)), w.Const(t, offset))
	}
	build, probe := w.Int(0), w.Int(offset)
	for _, term := range terms {
		sum, by := &probe, factor
		if term.Sides == lane.Build {
			sum = &build
		}
		if term.Negated {
			by = -by
		}
		*sum = w.Op(lane.Add, *sum, w.Op(lane.Mul, term.Node, w.Int(by)))
	}
	return w.Raw(lane.Add, t, w.as(build, t), w.as(probe, t))
}
