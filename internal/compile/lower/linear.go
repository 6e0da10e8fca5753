package lower

import (
	"math"
	"math/big"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/expr"
)

// Floats cannot tell large numbers apart that lie close together, such as serial numbers of 20 digits, so all their
// pairs would be near ties. This file brings sums of such numbers back into int64: it divides out a common factor,
// and measures both sides from the middle of the build side's values.

// linear is a sum of one-sided integers or decimals, each times a factor, and a constant.
type linear struct {
	terms    []*expr.Node
	factors  []*big.Int
	constant *big.Int
	// absSign is the sign that the operand of one abs is taken with, or 0 to allow none. absFactor is that abs's factor.
	absSign   int64
	absFactor *big.Int
}

const (
	maxLinearTerms = 16
	maxFactorBits  = 128
)

func bigOf(v expr.Value) *big.Int {
	if v.Big != nil {
		return v.Big
	}
	return big.NewInt(v.Int)
}

func valueOf(v *big.Int) expr.Value {
	if v.IsInt64() {
		return expr.Value{Int: v.Int64()}
	}
	return expr.Value{Big: v}
}

func times(a, b *big.Int) *big.Int { return new(big.Int).Mul(a, b) }

func negated(a *big.Int) *big.Int { return new(big.Int).Neg(a) }

func isExactConstant(n *expr.Node) bool {
	return n.Op == expr.OpConst && !n.Value.Null && n.Value.Err == nil
}

// collect adds a multiple of n to a sum. It reports whether n is one.
func (l *Lowering) collect(s *linear, n *expr.Node, factor *big.Int) bool {
	isInt := n.Type.Kind == expr.Int
	switch {
	case !isInt && n.Type.Kind != expr.Decimal, factor.Sign() == 0, factor.BitLen() > maxFactorBits, len(s.terms) > maxLinearTerms:
		return false
	case n.Op == expr.OpConst:
		s.constant = new(big.Int).Add(s.constant, times(factor, bigOf(n.Value)))
		return isExactConstant(n) && s.constant.BitLen() <= maxFactorBits
	case isInt && !paired(n), n.Op == expr.OpColumn:
	case isInt && !l.Number(n).Doubt.Never(): // It may overflow.
		return false
	case n.Op == expr.OpAdd:
		return l.collect(s, n.Args[0], factor) && l.collect(s, n.Args[1], factor)
	case n.Op == expr.OpSub:
		return l.collect(s, n.Args[0], factor) && l.collect(s, n.Args[1], negated(factor))
	case n.Op == expr.OpNeg:
		return l.collect(s, n.Args[0], negated(factor))
	case n.Op == expr.OpRescale:
		return l.collect(s, n.Args[0], times(factor, bigOf(n.Value)))
	case n.Op == expr.OpMul && isExactConstant(n.Args[0]):
		return l.collect(s, n.Args[1], times(factor, bigOf(n.Args[0].Value)))
	case n.Op == expr.OpMul && isExactConstant(n.Args[1]):
		return l.collect(s, n.Args[0], times(factor, bigOf(n.Args[1].Value)))
	case n.Op == expr.OpAbs && paired(n) && s.absSign != 0 && s.absFactor == nil:
		s.absFactor = factor
		return l.collect(s, n.Args[0], times(factor, big.NewInt(s.absSign)))
	}
	s.terms, s.factors = append(s.terms, n), append(s.factors, factor)
	return !paired(n)
}

// mayOverflow is set where a term is so large that the sum, as it is written, may pass the digits of a decimal.
func (l *Lowering) mayOverflow(s *linear) *lane.Node {
	const safe = 1e74
	mask := l.Bool(false)
	for i, term := range s.terms {
		factor, _ := s.factors[i].Float64()
		mask = l.Any(mask, l.outside(l.enclose(term).size, 0, safe/math.Abs(factor)))
	}
	return mask
}

// sides spells a sum as build - rest, or if it is flipped as rest - build. Either is nil if it has no term.
func (l *Lowering) sides(s *linear) (build, rest *expr.Node, flipped bool) {
	node := func(op expr.Op, value *big.Int, args ...*expr.Node) *expr.Node {
		return (&expr.Node{Op: op, Type: expr.Type{Kind: expr.Decimal}, Value: valueOf(value)}).WithArgs(args)
	}
	add := func(sum **expr.Node, term *expr.Node) {
		if *sum != nil {
			term = node(expr.OpAdd, new(big.Int), *sum, term)
		}
		*sum = term
	}
	for i, term := range s.terms {
		if term.Uses(l.hoisted.Build) {
			flipped = s.factors[i].Sign() < 0
			break
		}
	}
	signed := func(factor *big.Int, isBuild bool) *big.Int {
		if isBuild == flipped {
			return negated(factor)
		}
		return factor
	}
	for i, term := range s.terms {
		if term.Uses(l.hoisted.Build) {
			add(&build, node(expr.OpRescale, signed(s.factors[i], true), term))
		} else {
			add(&rest, node(expr.OpRescale, signed(s.factors[i], false), term))
		}
	}
	if rest != nil && s.constant.Sign() != 0 {
		add(&rest, node(expr.OpConst, signed(s.constant, false)))
	}
	return build, rest, flipped
}

// reduce divides a sum by the common factor of its terms. It rounds the constant so that a comparison with 0 stays the same.
func (s *linear) reduce(op expr.Op) {
	common := new(big.Int)
	for _, factor := range s.factors {
		common.GCD(nil, nil, common, factor)
	}
	if op != expr.OpLt && op != expr.OpLe {
		common.GCD(nil, nil, common, s.constant)
	}
	for i, factor := range s.factors {
		s.factors[i] = new(big.Int).Quo(factor, common)
	}
	if op == expr.OpLe {
		s.constant = negated(new(big.Int).Div(negated(s.constant), common))
	} else {
		s.constant = new(big.Int).Div(s.constant, common)
	}
}

// compareLinear lowers a comparison of exact sums across the sides, as one of a build value with a probe value.
func (l *Lowering) compareLinear(n *expr.Node) (_ Truth, rewritten bool) {
	withSign := func(sign int64) (_ Truth, absFactor *big.Int, ok bool) {
		s := &linear{constant: new(big.Int), absSign: sign}
		if !paired(n) || !l.collect(s, n.Args[0], big.NewInt(1)) || !l.collect(s, n.Args[1], big.NewInt(-1)) {
			return Truth{}, nil, false
		}
		t, ok := l.compareSum(n, s)
		return t, s.absFactor, ok
	}
	if n.Op != expr.OpLt && n.Op != expr.OpLe {
		t, _, ok := withSign(0)
		return t, ok
	}
	// abs(x) is the greater of x and -x.
	plus, absFactor, ok := withSign(1)
	if !ok || absFactor == nil {
		return plus, ok
	}
	minus, _, ok := withSign(-1)
	switch {
	case !ok:
		return Truth{}, false
	case absFactor.Sign() > 0:
		return l.connect(expr.OpAnd, plus, minus), true
	}
	return l.connect(expr.OpOr, plus, minus), true
}

func (l *Lowering) compareSum(n *expr.Node, s *linear) (_ Truth, rewritten bool) {
	overflow := l.mayOverflow(s)
	s.reduce(n.Op)
	build, rest, flipped := l.sides(s)
	if build == nil || rest == nil {
		return Truth{}, false
	}
	a, b := l.Number(build), l.Number(rest)
	if !a.Doubt.Never() || !b.Doubt.Never() {
		w, fits := l.window(l.enclose(build), l.enclose(rest))
		if !fits {
			return l.compareLowBits(n, build, rest, overflow)
		}
		a, b = w.build, l.doubting(w.rest, w.unsure)
	}
	if flipped {
		a, b = b, a
	}
	a.Doubt = l.Any(a.Doubt, overflow)
	return l.withWrittenNulls(n, a, b, l.outcome(n.Op, a, b)), true
}

// withWrittenNulls is withNulls for numbers whose terms have changed sides.
func (l *Lowering) withWrittenNulls(n *expr.Node, a, b Number, outcome test) Truth {
	a.Null, b.Null = l.Number(n.Args[0]).Null, l.Number(n.Args[1]).Null
	return l.withNulls(n.Op, a, b, outcome)
}

// compareLowBits serves an equality of numbers of any spread. Equal ones agree in their low 64 bits.
func (l *Lowering) compareLowBits(n, build, rest *expr.Node, overflow *lane.Node) (_ Truth, rewritten bool) {
	a, b := l.enclose(build), l.enclose(rest)
	if n.Op == expr.OpLt || n.Op == expr.OpLe || a.low == nil || b.low == nil {
		return Truth{}, false
	}
	aLo, aHi := l.Ends(build, false)
	bLo, bHi := l.Ends(rest, false)
	alike := l.All(l.Equal(a.low, b.low), l.AtMost(aLo.Lanes, bHi.Lanes), l.AtMost(bLo.Lanes, aHi.Lanes))
	outcome := test{holds: alike, fails: l.Not(alike)}
	if !(a.mostError() < smallError && b.mostError() < smallError) {
		outcome.holds, outcome.ties = l.Bool(false), true
	}
	a.Doubt = l.Any(a.Doubt, overflow)
	return l.withWrittenNulls(n, a.Number, b.Number, outcome), true
}

// smallError is an error of a float with which the low 64 bits still tell the exact number.
const smallError = 0x1p58

// window has a build value and a probe value, both less a centre near all build values.
type window struct {
	centre float64
	// Outside of inside, rest is only on the right side of every build value, and where unsure is set not even that.
	build, rest    Number
	inside, unsure *lane.Node
}

func (l *Lowering) window(build, rest enclosure) (w window, fits bool) {
	values := build.Lanes.Range
	reach := (values.Max-values.Min)/2 + 2*build.mostError() + 1
	if build.low == nil || rest.low == nil || !values.Finite() || !(reach < 0x1p61) {
		return w, false
	}
	w = window{centre: math.Floor(values.Min/2 + values.Max/2), build: build.Number, rest: rest.Number, unsure: l.Bool(false)}
	centre, _ := big.NewFloat(w.centre).Int(nil)
	offset := func(e enclosure) *lane.Node { return l.Op(lane.Sub, e.low, l.lowBits(expr.Value{Big: centre})) }
	gap, margin := l.Op(lane.Sub, rest.Lanes, l.Float(w.centre)), l.margin(rest)
	w.inside = l.Less(l.Op(lane.Add, l.Op(lane.Abs, gap), margin), l.Float(0x1p62))
	if !(rest.mostError() < smallError) {
		w.unsure = l.Not(l.Any(w.inside, l.Less(l.Float(0x1.8p61), l.Op(lane.Sub, l.Op(lane.Abs, gap), margin))))
	}
	const far = 1<<62 + 1<<60
	w.build.Lanes = l.clamped(offset(build), -int64(reach), int64(reach))
	w.rest.Lanes = l.clamped(l.Select(w.inside, offset(rest), l.Select(l.Less(gap, l.Float(0)), l.Int(-far), l.Int(far))), -far, far)
	return w, true
}

// encloseLinear encloses a sum across the sides with an error that goes by the spread of the values, not by their size.
func (l *Lowering) encloseLinear(n *expr.Node) (_ enclosure, ok bool) {
	s := &linear{constant: new(big.Int)}
	if !paired(n) || !l.collect(s, n, big.NewInt(1)) {
		return enclosure{}, false
	}
	build, rest, flipped := l.sides(s)
	if build == nil || rest == nil {
		return enclosure{}, false
	}
	b := l.enclose(rest)
	w, fits := l.window(l.enclose(build), b)
	if !fits {
		return enclosure{}, false
	}
	w.build.Lanes = l.Op(lane.ToFloat, w.build.Lanes)
	a, near := l.rounded(w.build), l.Op(lane.ToFloat, w.rest.Lanes)
	b.Lanes = l.Select(w.inside, near, l.Op(lane.Sub, b.Lanes, l.Float(w.centre)))
	b.size = l.Select(w.inside, l.Op(lane.Abs, near), l.Op(lane.Add, b.size, l.Float(math.Abs(w.centre))))
	b.roundings, b.low, b.Doubt = b.roundings+1, nil, l.Any(b.Doubt, l.mayOverflow(s))
	if flipped {
		a, b = b, a
	}
	return l.combine(lane.Sub, a, b), true
}
