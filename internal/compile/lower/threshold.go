package lower

import (
	"math"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/expr"
)

// standing is how a chain compares with a limit, where it is neither NULL nor in doubt.
type standing struct {
	null, doubt *lane.Node
	// less is set where it is surely below the limit, and atMost wherever it may be below or equal.
	less, atMost *lane.Node
}

// threshold lowers a comparison of a chain with one side's value, by moving the steps over to that value.
func (l *Lowering) threshold(n *expr.Node) (_ Truth, rewritten bool) {
	number, limit, flipped := n.Args[0], n.Args[1], paired(n.Args[1])
	if flipped {
		number, limit = limit, number
	}
	if n.Op != expr.OpLt && n.Op != expr.OpLe || paired(limit) {
		return Truth{}, false
	}
	c := l.hoisted.chainOf(number)
	if len(c.steps) == 0 {
		return Truth{}, false
	}
	lo := l.losslessFloat(l.Number(limit), limit.Type)
	hi := lo
	if lo.Lanes.Type != lane.F64 {
		lo, hi = l.Ends(limit, true)
	}
	var s standing
	if c.sphere != nil {
		s = l.chordStanding(c, fork{lo.Lanes, hi.Lanes})
	} else {
		core := l.Number(c.core)
		edges := c.edges(span{core.Lanes.Range.Min, core.Lanes.Range.Max})
		isExact := !c.has(isLoose) && edges[0] == nil && edges[1] == nil
		switch isDistance := core.Lanes.IsSumOfSquares(); {
		case isExact && (isDistance || c.has(isRoot)) && lo.Lanes == hi.Lanes && lo.Lanes.Op == lane.Const && lo.Lanes.Range.Finite():
			holds := l.exactlyBelow(c.steps, core.Lanes, lo.Lanes.Float64(), (n.Op == expr.OpLe) != flipped)
			if flipped {
				holds = l.Not(holds)
			}
			return l.withNulls(n.Op, core, lo, test{holds: holds, fails: l.Not(holds)}), true
		case !isDistance && !c.has(isLoose): // Lanes do these steps in less time than near ties would take.
			return Truth{}, false
		}
		s = l.coreStanding(c.steps, core, edges, fork{lo.Lanes, hi.Lanes})
	}
	outcome := test{holds: s.less, fails: l.Not(s.atMost), ties: true}
	if flipped {
		outcome.holds, outcome.fails = outcome.fails, outcome.holds
	}
	return l.decide(l.Any(s.null, lo.Null), l.Any(s.doubt, lo.Doubt), outcome), true
}

// exactlyBelow is set where steps that keep order take x below a limit. It searches for the last float that they do.
func (l *Lowering) exactlyBelow(c steps, x *lane.Node, limit float64, orEqual bool) *lane.Node {
	// Counting from the middle, the floats are in the order of their bits.
	nth := func(i int64) float64 {
		return math.Copysign(math.Float64frombits(uint64(max(i, -i))), float64(i))
	}
	rank := func(f float64) int64 {
		if f < 0 {
			return -int64(math.Float64bits(-f))
		}
		return int64(math.Float64bits(math.Abs(f)))
	}
	passes := func(i int64) bool {
		y := c.apply(nth(i))
		return y < limit || orEqual && y == limit
	}
	// The search spans the whole domain if it can, so that all plans share the result.
	values := span{x.Range.Min, x.Range.Max}
	for _, wider := range []span{notNegative, everywhere} {
		if edges := c.edges(wider); edges[0] == nil && edges[1] == nil && wider[0] <= values[0] {
			values = wider
		}
	}
	in, out := rank(values[0]), rank(values[1])
	if c.falls() {
		in, out = out, in
	}
	if !passes(in) {
		return l.Bool(false)
	}
	if passes(out) {
		in = out
	}
	for in != out && in+1 != out && in-1 != out {
		if middle := in>>1 + out>>1 + in&out&1; passes(middle) {
			in = middle
		} else {
			out = middle
		}
	}
	if c.falls() {
		return l.AtMost(l.Float(nth(in)), x)
	}
	return l.AtMost(x, l.Float(nth(in)))
}

// undoneLimit is undone for a limit that may be NaN, which is above every number.
func (l *Lowering) undoneLimit(c steps, limit fork) fork {
	limit.hi = l.Select(l.IsNaN(limit.hi), l.Float(math.Inf(1)), limit.hi)
	return l.undone(c, limit)
}

// withValue gives the pairs of a mask the standing of a constant. It leaves those that are set there already.
func (l *Lowering) withValue(s standing, mask *lane.Node, value float64, limit fork) standing {
	v := l.plain(l.Float(value))
	s.less = l.Any(s.less, l.All(mask, l.below(v, l.plain(limit.lo), false)))
	s.atMost = l.Any(s.atMost, l.All(mask, l.below(v, l.plain(limit.hi), true)))
	return s
}

func (l *Lowering) without(s standing, mask *lane.Node) standing {
	s.less, s.atMost = l.All(s.less, l.none(mask)), l.All(s.atMost, l.none(mask))
	return s
}

func (l *Lowering) coreStanding(c steps, core Number, edges [2][]edge, limit fork) standing {
	x, f := core.Lanes, l.undoneLimit(c, limit)
	// inside is set where x is surely within the domain, and nan where the result is surely NaN.
	inside, nan := l.Bool(true), l.Bool(false)
	for side, op := range [2]lane.Op{lane.Max, lane.Min} {
		if edges[side] == nil {
			continue
		}
		end := l.innermost(c, edges[side], op)
		within, beyond := l.Less(end.hi, x), l.Less(x, end.lo)
		if op == lane.Min {
			within, beyond = l.Less(x, end.lo), l.Less(end.hi, x)
		}
		if giveNaN(edges[side]) {
			inside, nan = l.All(inside, within), l.Any(nan, beyond)
		} else {
			core = l.doubting(core, l.All(l.Not(within), l.Not(l.IsNaN(x))))
		}
	}
	s := standing{null: core.Null, doubt: core.Doubt, less: l.Less(x, f.lo), atMost: l.AtMost(x, f.hi)}
	if c.falls() {
		s.less, s.atMost = l.Less(f.hi, x), l.AtMost(f.lo, x)
	}
	// Where the result only may be NaN, it is not surely less, and only a NaN limit can be at least that.
	s.less, s.atMost = l.All(s.less, inside), l.All(s.atMost, l.Not(nan))
	return l.withValue(s, l.Any(l.IsNaN(x), l.Not(inside)), math.NaN(), limit)
}

// chordEdges is where a chain on a sphere may leave its domain, as rounding can take a haversine just past 0 or 1.
type chordEdges struct {
	// Up to floor, which depends on the probe row alone, and from ceiling on, it may. Either is nil if it never does.
	floor, ceiling *lane.Node
	// domain is the same for the written square, without slack.
	domain struct{ lo, hi *lane.Node }
	// doubt has the pairs for which it may be an error, or at the ceiling anything but NaN.
	doubt *lane.Node
}

func (l *Lowering) chordEdges(c steps, d *chord) chordEdges {
	e, edges := chordEdges{doubt: l.Bool(false)}, c.edges(everywhere)
	e.domain.lo, e.domain.hi = l.Float(math.Inf(-1)), l.Float(math.Inf(1))
	if edges[0] != nil {
		e.domain.lo = l.innermost(c, edges[0], lane.Max).hi
		e.floor = d.over(l, e.domain.lo)
		if c.edges(notNegative)[0] == nil {
			e.floor = l.Select(l.All(d.natural, l.Not(d.wild)), l.Float(-1), e.floor)
		}
		if mayFail(edges[0]) {
			e.doubt = l.Less(d.Lanes, e.floor)
		}
	}
	if edges[1] != nil {
		e.domain.hi = l.innermost(c, edges[1], lane.Min).lo
		e.ceiling = d.under(l, e.domain.hi)
		if !giveNaN(edges[1]) || c.falls() {
			e.doubt = l.Any(e.doubt, d.reaches(l, e.domain.hi))
		}
	}
	return e
}

func (l *Lowering) chordStanding(c chain, limit fork) standing {
	d := l.chord(c.sphere)
	f, edges := l.undoneLimit(c.steps, limit), l.chordEdges(c.steps, &d)
	f = fork{l.Op(lane.Min, f.lo, edges.domain.hi), l.Op(lane.Max, f.hi, edges.domain.lo)}
	near, mayBeNear := l.Less(d.Lanes, d.under(l, f.lo)), l.Less(d.Lanes, d.over(l, f.hi))
	if edges.floor != nil && edges.floor.Range.Max >= 0 {
		near = l.All(near, l.Less(edges.floor, d.Lanes))
	}
	s := standing{null: d.Null, doubt: l.doubting(d.Number, edges.doubt).Doubt, less: near, atMost: mayBeNear}
	if c.falls() {
		s.less, s.atMost = l.Not(mayBeNear), l.Not(near)
		s = l.without(s, d.nan)
	}
	s = l.withOddValue(s, c.steps, d.nan, c.apply(math.NaN()), limit)
	if value, isNumber := c.ofNull(); isNumber {
		s = l.withOddValue(l.without(s, d.Null), c.steps, d.Null, value, limit)
		s.null = l.Bool(false)
	}
	return s
}

// withOddValue is withValue for what a chain makes of NULL or NaN. A clamp may have handed a step a number that it refuses.
func (l *Lowering) withOddValue(s standing, c steps, mask *lane.Node, value float64, limit fork) standing {
	if c.mayHaveFailed(value) {
		s.doubt = l.Any(s.doubt, mask)
	}
	return l.withValue(s, mask, value, limit)
}

func (c steps) mayHaveFailed(result float64) bool {
	return c.has(absorbs) && c.has(canFail) && (math.IsNaN(result) || math.IsInf(result, 0))
}
