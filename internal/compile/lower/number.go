package lower

import (
	"math"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/expr"
)

// exactDigits is the number of decimal digits that a float64 always holds.
const exactDigits = 15

// Number is a value in lanes: an I64, an F64, or a Mask for a Bool. Where Doubt is set, only the exact evaluator knows
// the value. Elsewhere it is NULL where Null is set, and otherwise what Lanes holds.
type Number struct {
	Lanes, Null, Doubt *lane.Node
	// big is set where an I64 stands for a value of 2^63 or more.
	big *lane.Node
	// ties is as in Facts.
	ties bool
	// infinity is the I64 from which on a date or a timestamp is infinite, and 0 in other types.
	infinity int64
}

// Number lowers an expression that Add returned.
func (l *Lowering) Number(n *expr.Node) Number {
	v, known := l.numbers[n]
	if !known {
		v = l.number(n)
		v.infinity = expr.StoredInfinity(n.Type)
		l.numbers[n] = v
	}
	return v
}

func (l *Lowering) number(n *expr.Node) Number {
	switch {
	case n.Op == expr.OpConst:
		return l.constant(n.Type, n.Value)
	case n.Op == expr.OpColumn:
		return l.input(l.hoisted.input(Input{Key: n.Path[0], Order: -1}))
	case isPredicate(n):
		t := l.Truth(n)
		v := l.plain(t.True)
		if v.Null = t.Null; !t.Sure {
			v.Doubt = l.Not(l.Any(t.True, t.False, t.Null))
		}
		return v
	case !hasLanes(n):
		v := l.constant(n.Type, expr.Value{})
		v.Doubt = l.Bool(true)
		return v
	}
	args := make([]Number, len(n.Args))
	for i, arg := range n.Args {
		args[i] = l.Number(arg)
	}
	v := lowerings()[n.Op].rule(l, n, args)
	if accepts := n.Op.Row().Accepts; accepts != nil {
		v = l.doubting(v, l.outside(args[0].Lanes, accepts[0], accepts[1]))
	}
	if isChoice(n.Op) {
		return v
	}
	return l.finiteArithmetic(n, v, args)
}

// outside is set where a float is below one number or above another.
func (l *Lowering) outside(x *lane.Node, least, greatest float64) *lane.Node {
	below := l.All(l.Bool(x.Range.Min < least), l.Less(x, l.Float(least)))
	above := l.All(l.Bool(x.Range.Max > greatest), l.Less(l.Float(greatest), x))
	return l.Any(below, above)
}

func (l *Lowering) clamped(x *lane.Node, least, greatest int64) *lane.Node {
	return l.Op(lane.Min, l.Op(lane.Max, x, l.Int(least)), l.Int(greatest))
}

// Signed returns a number whose lanes can be read as plain int64 or float64. A uint64 beyond that, and an infinite
// time, are put in doubt.
func (l *Lowering) Signed(v Number) Number {
	if v.Lanes.Type == lane.Mask {
		v.Lanes = l.Select(v.Lanes, l.Int(1), l.Int(0))
	}
	return l.doubting(l.finite(v), v.big)
}

func (l *Lowering) plain(lanes *lane.Node) Number {
	return Number{Lanes: lanes, Null: l.Bool(false), Doubt: l.Bool(false), big: l.Bool(false)}
}

func (l *Lowering) constant(t expr.Type, value expr.Value) Number {
	value, fits := expr.ToStored(value, t)
	v := l.plain(l.Int(value.Int))
	v.Null, v.Doubt = l.Bool(value.Null), l.Bool(value.Err != nil || !fits)
	switch {
	case t.Kind == expr.Float:
		v.Lanes = l.Float(value.Float)
	case t.Kind == expr.Bool:
		v.Lanes = l.Bool(value.Int != 0)
	case value.Big != nil && t.Kind == expr.Int:
		v.Lanes, v.big = l.Int(int64(value.Big.Uint64())), l.Bool(true)
	case value.Big != nil:
		v.Doubt = l.Bool(true)
	}
	return v
}

func (l *Lowering) part(input int, part Part, t lane.Type, values lane.Range) *lane.Node {
	side := lane.Probe
	if l.hoisted.Keys[l.hoisted.Inputs[input].Key].Side == l.hoisted.Build {
		side = lane.Build
	}
	return l.Input(input*int(parts)+int(part), t, side, values)
}

func (l *Lowering) input(number int) Number {
	facts, kind := l.facts[number], l.hoisted.Keys[l.hoisted.Inputs[number].Key].Expr.Type.Kind
	v := l.plain(l.part(number, Value, laneType(expr.Type{Kind: kind}), facts.Range))
	if v.ties = facts.Ties; facts.Unsigned {
		v.big = l.Less(v.Lanes, l.Int(0))
	}
	if kind == expr.Bool {
		v.Lanes = l.Less(l.Int(0), v.Lanes)
	}
	if facts.Nulls {
		v.Null = l.part(number, Null, lane.Mask, lane.Range{})
	}
	if facts.Errors || facts.Wide {
		v.Doubt = l.part(number, Doubt, lane.Mask, lane.Range{})
	}
	return v
}

// strict is the result of an operation that is NULL, or in doubt, wherever an operand is.
func (l *Lowering) strict(lanes *lane.Node, args []Number) Number {
	v := l.plain(lanes)
	for _, arg := range args {
		v.Null, v.Doubt = l.Any(v.Null, arg.Null), l.Any(v.Doubt, arg.Doubt)
	}
	return v
}

// doubting puts the lanes of the masks in doubt, unless they are NULL.
func (l *Lowering) doubting(v Number, masks ...*lane.Node) Number {
	v.Doubt = l.Any(v.Doubt, l.All(l.Not(v.Null), l.Any(masks...)))
	return v
}

func (l *Lowering) apply(op lane.Op, args []Number) Number {
	lanes := make([]*lane.Node, len(args))
	for i, arg := range args {
		lanes[i] = arg.Lanes
	}
	return l.strict(l.Op(op, lanes...), args)
}

// overflow is where the operation that gave result may overflow. If the graph simplified it to an operand, as it does
// x + 0, any overflow is that operand's own.
func (l *Lowering) overflow(result *lane.Node, args []Number) *lane.Node {
	if result == args[0].Lanes || result == args[len(args)-1].Lanes {
		return l.Bool(false)
	}
	return l.MayOverflow(result)
}

func arithmetic(op lane.Op) rule {
	return func(l *Lowering, _ *expr.Node, args []Number) Number {
		v := l.apply(op, args)
		first, last := args[0].big, args[len(args)-1].big
		if op == lane.Sub {
			// The difference of two big values is that of their bit patterns.
			return l.doubting(v, l.overflow(v.Lanes, args), l.Differ(first, last))
		}
		return l.doubting(v, l.overflow(v.Lanes, args), first, last)
	}
}

func division(op lane.Op) rule {
	return func(l *Lowering, n *expr.Node, args []Number) Number {
		a, b := args[0], args[1]
		zero, one := l.constant(n.Type, expr.Value{}).Lanes, l.constant(n.Type, expr.Value{Int: 1, Float: 1}).Lanes
		byZero := l.Equal(b.Lanes, zero)
		if b.Lanes.Op == lane.Const && n.Type.Kind == expr.Float {
			byZero = l.Bool(b.Lanes.Float64() == 0)
		}
		divisor := l.Select(byZero, one, b.Lanes)
		var v Number
		if n.Type.Kind == expr.Float && op == lane.Quo {
			v = l.strict(l.Op(lane.Trunc, l.Op(lane.Div, a.Lanes, divisor)), args)
		} else {
			v = l.strict(l.Op(op, a.Lanes, divisor), args)
		}
		v.Null = l.Any(v.Null, byZero)
		return l.doubting(v, l.overflow(v.Lanes, args), a.big, b.big)
	}
}

// pattern reads the result of a bit operation as its type says.
func (l *Lowering) pattern(v Number, t expr.Type) Number {
	if t.Unsigned {
		v.big = l.Less(v.Lanes, l.Int(0))
	}
	return v
}

func bitwise(op lane.Op) rule {
	return func(l *Lowering, n *expr.Node, args []Number) Number { return l.pattern(l.apply(op, args), n.Type) }
}

func shift(op lane.Op) rule {
	return func(l *Lowering, n *expr.Node, args []Number) Number {
		x, count := args[0].Lanes, args[1].Lanes
		sign := l.Int(0)
		if op == lane.Shr && !n.Type.Unsigned {
			sign = l.Select(l.Less(x, l.Int(0)), l.Int(-1), l.Int(0))
		}
		shifted := l.Op(lane.Xor, l.Op(op, l.Op(lane.Xor, x, sign), l.Op(lane.And, count, l.Int(63))), sign)
		inRange := l.All(l.Less(l.Int(-1), count), l.Less(count, l.Int(64)))
		return l.pattern(l.strict(l.Select(inRange, shifted, l.Int(0)), args), n.Type)
	}
}

func (l *Lowering) choose(mask *lane.Node, a, b Number) Number {
	return Number{
		Lanes: l.Select(mask, a.Lanes, b.Lanes), Null: l.Select(mask, a.Null, b.Null),
		Doubt: l.Select(mask, a.Doubt, b.Doubt), big: l.Select(mask, a.big, b.big),
	}
}

func extreme(op lane.Op) rule {
	return func(l *Lowering, _ *expr.Node, args []Number) Number {
		best := args[0]
		for _, next := range args[1:] {
			better := l.below(next, best, false)
			if op == lane.Max {
				better = l.below(best, next, false)
			}
			chosen := l.choose(l.Any(best.Null, l.All(l.Not(next.Null), better)), next, best)
			ordinary := func(v Number) bool { return v.Null.Never() && v.big.Never() && !v.Lanes.Range.NaN }
			if ordinary(best) && ordinary(next) && best.Lanes.Type != lane.Mask {
				chosen.Lanes = l.Op(op, next.Lanes, best.Lanes)
			}
			chosen.Null, chosen.Doubt = l.All(best.Null, next.Null), l.Any(best.Doubt, next.Doubt)
			best = chosen
		}
		return best
	}
}

func (l *Lowering) coalesce(_ *expr.Node, args []Number) Number {
	v := args[0]
	for _, next := range args[1:] {
		null := l.All(v.Null, next.Null)
		v = l.choose(l.All(v.Null, l.Not(v.Doubt)), next, v)
		v.Null = null
	}
	return v
}

func (l *Lowering) chooseCase(n *expr.Node, args []Number) Number {
	v := args[len(args)-1]
	for i := len(args) - 3; i >= 0; i -= 2 {
		condition := l.Truth(n.Args[i])
		if v = l.choose(condition.True, args[i+1], v); !condition.Sure {
			v.Doubt = l.Any(v.Doubt, l.All(condition.Maybe, l.Not(condition.True)))
		}
	}
	return v
}

func (l *Lowering) rescale(n *expr.Node, args []Number) Number {
	return arithmetic(lane.Mul)(l, n, []Number{args[0], l.constant(expr.Type{Kind: expr.Decimal}, n.Value)})
}

// power spares a square root the library's pow. The two differ only for -0 and -∞.
func (l *Lowering) power(n *expr.Node, args []Number) Number {
	if rootOf(n) == nil {
		return l.apply(lane.Pow, args)
	}
	x := args[0].Lanes
	root := l.Op(lane.Sqrt, x)
	if x.Op != lane.Square && !x.IsSumOfSquares() {
		root = l.Select(l.outside(x, -math.MaxFloat64, math.Inf(1)), l.Float(math.Inf(1)), l.Op(lane.Abs, root))
	}
	return l.strict(root, args)
}

func (l *Lowering) toFloat(n *expr.Node, args []Number) Number {
	v := l.nearestFloat(args[0], n.Args[0].Type.Scale)
	exact := func(x *lane.Node) bool { return x.OneSided() && x.Range.Within(-1<<53, 1<<53) }
	if gap := args[0].Lanes; v.Lanes.Op == lane.ToFloat && gap.Op == lane.Sub && !gap.OneSided() && exact(gap.Args[0]) && exact(gap.Args[1]) {
		// Both ways round once, and this one converts once a row.
		v.Lanes = l.Op(lane.Sub, l.Op(lane.ToFloat, gap.Args[0]), l.Op(lane.ToFloat, gap.Args[1]))
	}
	return v
}

func (l *Lowering) nearestFloat(x Number, scale int) Number {
	v := l.strict(l.Op(lane.ToFloat, x.Lanes), []Number{x})
	if scale == 0 {
		if !x.big.Never() {
			// Halving, with the lost bit kept as a sticky one, brings a big value into range and rounds the same.
			half := l.Op(lane.Or, l.Op(lane.Shr, x.Lanes, l.Int(1)), l.Op(lane.And, x.Lanes, l.Int(1)))
			v.Lanes = l.Select(x.big, l.Op(lane.Mul, l.Op(lane.ToFloat, half), l.Float(2)), v.Lanes)
		}
		return v
	}
	// The quotient of two floats that are exact is the nearest float to the decimal.
	const exactPowers = 22
	unit, large := l.Float(math.Pow10(scale)), l.Any(l.Less(x.Lanes, l.Int(-1<<53)), l.Less(l.Int(1<<53), x.Lanes))
	v.Lanes = l.Op(lane.Div, v.Lanes, unit)
	if scale < 4 || scale > 9 {
		return l.doubting(v, l.Bool(scale > exactPowers), large)
	}
	// At these scales, such as nanoseconds, a large number's whole part is exact. Its fraction rounds by less than its
	// distance from any point at which the sum's rounding turns.
	one := powerOfTen(scale)
	whole := l.Op(lane.Quo, x.Lanes, l.Int(one))
	// Unlike Rem, this has bounds.
	fraction := l.clamped(l.Op(lane.Sub, x.Lanes, l.Op(lane.Mul, whole, l.Int(one))), -one, one)
	v.Lanes = l.Select(large, l.Op(lane.Add, l.Op(lane.ToFloat, whole), l.Op(lane.Div, l.Op(lane.ToFloat, fraction), unit)), v.Lanes)
	return v
}
