package lower

import (
	"math"
	"math/big"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/expr"
)

// enclosure is an exact number of any size as a float, with a bound on its error.
// Comparing enclosures settles all pairs but those that are equal or nearly so.
type enclosure struct {
	Number
	// The error is below size × roundings × 2^-52.
	size      *lane.Node
	roundings int
	// infinite overrules the float.
	infinite infinities
	// low, if not nil, has the low 64 bits of the number.
	low *lane.Node
}

func (e enclosure) share() float64 { return float64(e.roundings+2) * 0x1p-52 }

// mostError bounds the error in all lanes.
func (e enclosure) mostError() float64 { return e.size.Range.Max * e.share() }

// margin bounds the error, with room for its own.
func (l *Lowering) margin(e enclosure) *lane.Node { return l.Op(lane.Mul, e.size, l.Float(e.share())) }

func (l *Lowering) lowBits(value expr.Value) *lane.Node { return l.Int(int64(expr.LowBits(&value))) }

func (l *Lowering) enclose(n *expr.Node) enclosure {
	e, known := l.enclosures[n]
	if !known {
		e = l.enclosure(n)
		l.enclosures[n] = e
	}
	return e
}

func (l *Lowering) rounded(v Number) enclosure {
	return enclosure{Number: v, size: l.Op(lane.Abs, v.Lanes), roundings: 1, infinite: infinities{l.Bool(false), l.Bool(false)}}
}

func (l *Lowering) roundedConstant(value expr.Value) enclosure {
	low := l.lowBits(value)
	value.Float = float64(value.Int)
	if value.Big != nil {
		value.Float, _ = new(big.Float).SetInt(value.Big).Float64()
	}
	value.Big = nil
	e := l.rounded(l.constant(expr.Type{Kind: expr.Float}, value))
	e.low = low
	return e
}

var enclosedOps = map[expr.Op]lane.Op{
	expr.OpAdd: lane.Add, expr.OpSub: lane.Sub, expr.OpMul: lane.Mul, expr.OpNeg: lane.Neg, expr.OpAbs: lane.Abs,
}

func (l *Lowering) enclosure(n *expr.Node) enclosure {
	v := l.Number(n)
	op, isArithmetic := enclosedOps[n.Op]
	switch {
	case n.Op == expr.OpConst && (v.infinity == 0 || !v.Doubt.Never()):
		return l.roundedConstant(n.Value)
	case v.Doubt.Never():
	case n.Op == expr.OpColumn:
		input := l.hoisted.input(Input{Key: n.Path[0], Order: -1})
		if facts := l.facts[input]; !facts.Errors {
			wide := l.plain(l.part(input, Approx, lane.F64, facts.approximate()))
			wide.Null = v.Null
			e := l.rounded(wide)
			e.infinite, e.low = l.infinitiesOf(v), l.part(input, Low, lane.I64, lane.AnyInt)
			return e
		}
	case n.Op == expr.OpRescale && hasLanes(n):
		operand := l.enclose(n.Args[0])
		e := l.combine(lane.Mul, operand, l.roundedConstant(n.Value))
		e.infinite = operand.infinite
		return e
	case isArithmetic && n.Type.Kind != expr.Int && hasLanes(n):
		if e, isLinear := l.encloseLinear(n); isLinear {
			return e
		}
		a, b := l.enclose(n.Args[0]), l.enclose(n.Args[len(n.Args)-1])
		e := l.combine(op, a, b)
		infinite, doubt := l.combineInfinities(op, a.infinite, b.infinite)
		e.Number, e.infinite = l.doubting(e.Number, doubt), infinite
		return e
	}
	e := l.rounded(l.nearestFloat(v, 0))
	e.infinite, e.low = l.infinitiesOf(v), v.Lanes
	return e
}

func (l *Lowering) combine(op lane.Op, a, b enclosure) enclosure {
	if op == lane.Neg || op == lane.Abs {
		if a.Lanes = l.Op(op, a.Lanes); op == lane.Neg && a.low != nil {
			a.low = l.Op(op, a.low)
		} else {
			a.low = nil
		}
		return a
	}
	e := enclosure{Number: l.apply(op, []Number{a.Number, b.Number}), roundings: a.roundings + b.roundings + 1}
	if e.size = l.Op(lane.Add, a.size, b.size); op == lane.Mul {
		e.size = l.Op(lane.Mul, a.size, b.size)
	}
	if e.infinite = (infinities{l.Bool(false), l.Bool(false)}); a.low != nil && b.low != nil {
		e.low = l.Op(op, a.low, b.low)
	}
	// A result of more than 76 digits is an overflow.
	const safe = 9e75
	if !e.size.Range.Finite() || e.size.Range.Max > safe {
		e.Number = l.doubting(e.Number, l.Not(l.Less(e.size, l.Float(safe))))
	}
	return e
}

// Ends returns a lower and an upper bound of n, as floats. scaled says whether to divide by a decimal's power of ten.
func (l *Lowering) Ends(n *expr.Node, scaled bool) (lo, hi Number) {
	if n.Type.Kind == expr.Float {
		return l.Number(n), l.Number(n)
	}
	e := l.enclose(n)
	if scaled && n.Type.Scale > 0 {
		unit := l.Float(math.Pow10(-n.Type.Scale))
		e.Lanes, e.size, e.roundings = l.Op(lane.Mul, e.Lanes, unit), l.Op(lane.Mul, e.size, unit), e.roundings+3
	}
	margin := l.margin(e)
	lo, hi = e.Number, e.Number
	lo.Lanes, hi.Lanes = l.Op(lane.Sub, e.Lanes, margin), l.Op(lane.Add, e.Lanes, margin)
	lo.Lanes, hi.Lanes = l.orInfinite(lo.Lanes, e.infinite), l.orInfinite(hi.Lanes, e.infinite)
	return lo, hi
}

func (l *Lowering) compareEnclosed(n *expr.Node) Truth {
	scaled := n.Args[0].Type.Kind == expr.Float || n.Args[1].Type.Kind == expr.Float
	aLo, aHi := l.Ends(n.Args[0], scaled)
	bLo, bHi := l.Ends(n.Args[1], scaled)
	outcome := test{holds: l.below(aHi, bLo, false), fails: l.below(bHi, aLo, false), ties: true}
	if n.Op == expr.OpEq || n.Op == expr.OpSame {
		outcome.holds, outcome.fails = l.Bool(false), l.Any(outcome.holds, outcome.fails)
	}
	return l.withNulls(n.Op, aLo, bLo, outcome)
}
