package lower

import (
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/expr"
)

// Truth is a predicate as masks. Where none of True, False and Null is set, only the exact evaluator can tell.
type Truth struct {
	True, False, Null *lane.Node
	// Maybe is set wherever the predicate could be TRUE or an error.
	Maybe *lane.Node
	// Fails is set wherever a part of the predicate could be an error.
	Fails *lane.Node
	// Sure says that no pair is in doubt.
	Sure bool
}

// Lowering turns hoisted expressions into lanes, for rows of which some facts hold.
type Lowering struct {
	*lane.Graph
	hoisted    *Hoisted
	facts      []Facts
	truths     map[*expr.Node]Truth
	numbers    map[*expr.Node]Number
	enclosures map[*expr.Node]enclosure
}

// With starts a lowering. facts has an entry for each input.
func (h *Hoisted) With(g *lane.Graph, facts []Facts) *Lowering {
	return &Lowering{
		Graph: g, hoisted: h, facts: facts,
		truths: map[*expr.Node]Truth{}, numbers: map[*expr.Node]Number{}, enclosures: map[*expr.Node]enclosure{},
	}
}

// Truth lowers a predicate that Add returned.
func (l *Lowering) Truth(n *expr.Node) Truth {
	t, known := l.truths[n]
	if !known {
		t = l.truth(n)
		l.truths[n] = t
	}
	return t
}

func isPredicate(n *expr.Node) bool {
	return comparesTextAcross(n) || n.Op.Row().Lowering == isTruth && hasLanes(n)
}

func (l *Lowering) truth(n *expr.Node) Truth {
	if screen := l.hoisted.screens[n]; screen != nil {
		t := l.Truth(screen)
		t.True, t.Sure = l.Bool(false), false
		return t
	}
	if !isPredicate(n) {
		v := l.Number(n)
		return l.decide(v.Null, v.Doubt, test{holds: v.Lanes, fails: l.Not(v.Lanes)})
	}
	switch n.Op {
	case expr.OpNot:
		t := l.Truth(n.Args[0])
		negated := Truth{True: t.False, False: t.True, Null: t.Null, Maybe: t.False, Fails: t.Fails, Sure: t.Sure}
		if !t.Sure {
			negated.Maybe = l.Not(l.Any(t.True, t.Null))
		}
		return negated
	case expr.OpAnd, expr.OpOr:
		t := l.Truth(n.Args[0])
		for _, arg := range n.Args[1:] {
			t = l.connect(n.Op, t, l.Truth(arg))
		}
		return t
	case expr.OpIsNull:
		v := l.Number(n.Args[0])
		return l.decide(l.Bool(false), v.Doubt, test{holds: v.Null, fails: l.Not(v.Null)})
	case expr.OpStartsWith:
		pairs := l.hoisted.textInputs(n)
		from := l.compare(expr.OpLe, l.input(pairs[0][1]), l.input(pairs[0][0]))
		return l.connect(expr.OpAnd, from, l.compare(expr.OpLt, l.input(pairs[1][0]), l.input(pairs[1][1])))
	}
	return l.comparison(n)
}

func (l *Lowering) connect(op expr.Op, a, b Truth) Truth {
	t := Truth{Fails: l.Any(a.Fails, b.Fails), Sure: a.Sure && b.Sure}
	neutralA, neutralB := a.True, b.True
	if op == expr.OpAnd {
		t.True, t.False, t.Maybe = l.All(a.True, b.True), l.Any(a.False, b.False), l.All(a.Maybe, b.Maybe)
	} else {
		t.True, t.False, t.Maybe = l.Any(a.True, b.True), l.All(a.False, b.False), l.Any(a.Maybe, b.Maybe)
		neutralA, neutralB = a.False, b.False
	}
	t.Null = l.Any(l.All(a.Null, l.Any(b.Null, neutralB)), l.All(neutralA, b.Null))
	return t
}

// test is the outcome of a comparison of values that are neither NULL nor in doubt.
type test struct {
	holds, fails *lane.Node
	// ties says that there are lanes in which neither is set.
	ties bool
}

// none is Not. It spells NOT (build OR probe) as NOT build AND NOT probe, whose parts are computed once a row.
func (l *Lowering) none(mask *lane.Node) *lane.Node {
	result := l.Bool(true)
	isPart := func(m *lane.Node) bool { return m.Op != lane.Or || m.OneSided() }
	lane.Walk([]*lane.Node{mask}, isPart, func(m *lane.Node) {
		if isPart(m) {
			result = l.All(result, l.Not(m))
		}
	})
	return result
}

func (l *Lowering) decide(null, doubt *lane.Node, outcome test) Truth {
	known := l.All(l.none(doubt), l.none(null))
	t := Truth{True: l.All(known, outcome.holds), False: l.All(known, outcome.fails), Null: l.All(l.Not(doubt), null)}
	t.Fails, t.Sure = doubt, doubt.Never() && !outcome.ties
	possible := outcome.holds
	if outcome.ties {
		possible = l.Not(outcome.fails)
	}
	t.Maybe = l.Any(doubt, l.All(l.none(null), possible))
	return t
}

func (l *Lowering) comparison(n *expr.Node) Truth {
	if n.Args[0].Type.Kind == expr.Text {
		pair := l.hoisted.textInputs(n)[0]
		return l.compare(n.Op, l.input(pair[0]), l.input(pair[1]))
	}
	if t, rewritten := l.threshold(n); rewritten {
		return t
	}
	a, b := l.Number(n.Args[0]), l.Number(n.Args[1])
	if a.Lanes.Type != b.Lanes.Type {
		a, b = l.losslessFloat(a, n.Args[0].Type), l.losslessFloat(b, n.Args[1].Type)
	}
	// An Int in doubt is nearly always an error, but other exact values may just be large.
	large := func(v Number, t expr.Type) bool { return t.Kind.Exact() && t.Kind != expr.Int && !v.Doubt.Never() }
	if a.Lanes.Type != b.Lanes.Type || large(a, n.Args[0].Type) || large(b, n.Args[1].Type) {
		if t, rewritten := l.compareLinear(n); rewritten {
			return t
		}
		return l.compareEnclosed(n)
	}
	return l.compare(n.Op, a, b)
}

func (l *Lowering) losslessFloat(v Number, t expr.Type) Number {
	if t.Kind == expr.Int && v.big.Never() && v.Lanes.Range.Within(-1<<53, 1<<53) {
		v.Lanes = l.Op(lane.ToFloat, v.Lanes)
	}
	return v
}

func (l *Lowering) compare(op expr.Op, a, b Number) Truth {
	return l.withNulls(op, a, b, l.outcome(op, a, b))
}

func (l *Lowering) outcome(op expr.Op, a, b Number) (outcome test) {
	switch ordering := op == expr.OpLt || op == expr.OpLe; {
	case a.ties && ordering:
		outcome = test{holds: l.below(a, b, false), fails: l.below(b, a, false), ties: true}
	case a.ties:
		outcome = test{holds: l.Bool(false), fails: l.Not(l.equal(a, b)), ties: true}
	case op == expr.OpLt:
		outcome = test{holds: l.below(a, b, false), fails: l.below(b, a, true)}
	case op == expr.OpLe:
		outcome = test{holds: l.below(a, b, true), fails: l.below(b, a, false)}
	default:
		outcome.holds = l.equal(a, b)
		outcome.fails = l.Not(outcome.holds)
	}
	return outcome
}

func (l *Lowering) withNulls(op expr.Op, a, b Number, outcome test) Truth {
	doubt := l.Any(a.Doubt, b.Doubt)
	t := l.decide(l.Any(a.Null, b.Null), doubt, outcome)
	if op == expr.OpSame {
		both := l.All(a.Null, b.Null)
		t.True, t.Maybe = l.Any(t.True, l.All(l.Not(doubt), both)), l.Any(t.Maybe, both)
		t.False, t.Null = l.Any(t.False, l.All(l.Not(doubt), l.Differ(a.Null, b.Null))), l.Bool(false)
	}
	return t
}

// below is a < b, or a <= b, in the language's order: NaN is greatest, and uint64 go beyond int64.
func (l *Lowering) below(a, b Number, orEqual bool) *lane.Node {
	plain, opposite := l.Less, l.AtMost
	if orEqual {
		plain, opposite = opposite, plain
	}
	x, y := a.Lanes, b.Lanes
	switch {
	case x.Type == lane.F64 && !y.Range.NaN, x.Type != lane.F64 && a.big.Never() && b.big.Never():
		return plain(x, y)
	case x.Type == lane.F64 && !x.Range.NaN:
		return l.Not(opposite(y, x))
	case x.Type == lane.F64:
		return l.Any(plain(x, y), l.All(l.IsNaN(y), l.Any(l.Bool(orEqual), l.Not(l.IsNaN(x)))))
	case l.natural(a) && l.natural(b):
		top := l.Int(-1 << 63)
		return plain(l.Op(lane.Xor, x, top), l.Op(lane.Xor, y, top))
	}
	return l.Select(l.Differ(a.big, b.big), b.big, plain(x, y))
}

// natural reports whether an integer is never negative.
func (l *Lowering) natural(v Number) bool { return v.big == l.Less(v.Lanes, l.Int(0)) }

func (l *Lowering) equal(a, b Number) *lane.Node {
	same := l.Equal(a.Lanes, b.Lanes)
	switch {
	case a.Lanes.Type == lane.F64:
		return l.Any(same, l.All(l.IsNaN(a.Lanes), l.IsNaN(b.Lanes)))
	case a.Lanes.Type == lane.Mask || l.natural(a) && l.natural(b):
		return same
	}
	return l.All(same, l.Not(l.Differ(a.big, b.big)))
}
