// Package window says which build rows a join of two sorted inputs must hold. It finds no pairs.
//
// Each input is sorted by a key. The build rows in memory cover a probe row once no later build row can matter to it,
// and a build row is needed until no later probe row can use it. Both follow from the predicate's comparisons, which
// are evaluated exactly, and in a nearest join from the matches that beat all earlier or later ones.
package window

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/expr"
)

// Join is what a Plan must know of the join. Its expressions read the inputs' columns.
type Join struct {
	Predicate *expr.Node
	// Distance is the first of a nearest join, or nil. Keep matches are kept for each probe row.
	Distance  *expr.Ranked
	Keep      int
	NullAware bool
	// Hoisted has the build side, and the places of the columns in the batches.
	Hoisted *lower.Hoisted
}

// Plan is the keys of a join, and what follows from their order. It never changes.
type Plan struct {
	join         Join
	build, probe expr.Side
	keys         [2]*expr.Node
	// One of ahead stays FALSE as the build key grows, and one of behind as the probe key does.
	ahead, behind []bound

	// Among the build rows of one group for which all of passed hold, the later is the nearer match of this and any
	// later probe row. Among those for which all of awaited hold, the earlier is. Each is nil where that is not known.
	passed, awaited []*expr.Node
	groups          [2]grouping
}

type bound struct {
	test *expr.Node
	// onKeys says that it reads nothing else. Where it is FALSE, it is then so for all lesser keys of the other side.
	onKeys bool
}

// grouping is all else that the predicate asks of one side's rows: conditions, and values that must equal the other side's.
type grouping struct {
	conditions, values []*expr.Node
}

// NewPlan fails if the join has no ordered key.
func NewPlan(join Join) (*Plan, error) {
	p := &Plan{join: join, build: join.Hoisted.Build, probe: join.Hoisted.Build.Other()}
	var all []comparison
	for _, conjunct := range expr.Conjuncts(join.Predicate) {
		all = append(all, comparisonsOf(conjunct)...)
	}
	if p.keys = p.chooseKeys(all); p.keys[0] == nil {
		return nil, errors.New("a join of sorted inputs needs an ordered key, and the predicate has none: " +
			"it must compare a value of each input, as r.t <= l.t does, outside any OR")
	}
	for _, c := range all {
		b := bound{c.test, c.isBetween(p.keys)}
		if t := c.trends[p.build]; t.of(p.keys[p.build]) && t.direction > 0 {
			p.ahead = append(p.ahead, b)
		}
		if t := c.trends[p.probe]; t.of(p.keys[p.probe]) && t.direction > 0 {
			p.behind = append(p.behind, b)
		}
	}
	if join.Distance != nil && p.findGroups() {
		p.findNearer()
	}
	return p, nil
}

// chooseKeys prefers those of an as-of join, then a band, an overlap, a distance, an equality, and a lone inequality.
func (p *Plan) chooseKeys(all []comparison) [2]*expr.Node {
	var distance [2]trend
	if d := p.join.Distance; d != nil {
		distance = trendsOfDistance(d.Value)
	}
	var asOf, bands, overlaps, equal, lone [][2]*expr.Node
	for _, c := range all {
		keys := keysOf(c.trends)
		switch {
		case !c.isBetween(keys):
		case distance[p.build].of(keys[p.build]) && (distance[p.probe].key == nil || distance[p.probe].of(keys[p.probe])):
			asOf = append(asOf, keys)
		case c.equal:
			equal = append(equal, keys)
		default:
			lone = append(lone, keys)
		}
		for _, other := range all {
			if c.equal || other.equal || c.trends[p.build].direction <= 0 || other.trends[p.probe].direction <= 0 {
				continue
			}
			keys[p.probe] = other.trends[p.probe].key
			if c.isBetween(keys) && other.isBetween(keys) {
				bands = append(bands, keys)
			} else if keys[0].Op == expr.OpColumn && keys[1].Op == expr.OpColumn {
				overlaps = append(overlaps, keys)
			}
		}
	}
	if opposed(distance, keysOf(distance)) {
		overlaps = append(overlaps, keysOf(distance))
	}
	var none [2]*expr.Node
	return append(slices.Concat(asOf, bands, overlaps, equal, lone), none)[0]
}

// trendsOfDistance looks through abs.
func trendsOfDistance(n *expr.Node) [2]trend {
	if hasSign(n) {
		n = n.Args[0]
	}
	return [2]trend{trendOf(n, expr.Left), trendOf(n, expr.Right)}
}

// findGroups reports whether all build rows of one group match alike, but for their keys.
func (p *Plan) findGroups() bool {
	beside := func(c comparison) bool { return c.loose || !c.isBetween(p.keys) }
	for _, n := range expr.Conjuncts(p.join.Predicate) {
		switch parts := comparisonsOf(n); {
		case !n.Uses(p.build):
			p.groups[p.probe].conditions = append(p.groups[p.probe].conditions, n)
		case !n.Uses(p.probe):
			p.groups[p.build].conditions = append(p.groups[p.build].conditions, n)
		case parts != nil && !slices.ContainsFunc(parts, beside):
		case !p.addEquality(n):
			return false
		}
	}
	return true
}

func (p *Plan) addEquality(n *expr.Node) bool {
	if n.Op != expr.OpEq && n.Op != expr.OpSame {
		return false
	}
	left, right := n.Args[0], n.Args[1]
	if left.Uses(expr.Right) {
		left, right = right, left
	}
	if left.Uses(expr.Right) || right.Uses(expr.Left) || left.Type.Kind != right.Type.Kind {
		return false
	}
	for side, value := range [2]*expr.Node{expr.Left: left, expr.Right: right} {
		g := &p.groups[side]
		g.values = append(g.values, value)
		if n.Op == expr.OpEq {
			g.conditions = append(g.conditions, expr.NotNull(value))
		}
	}
	return true
}

func (p *Plan) findNearer() {
	d := p.join.Distance
	trends := trendsOfDistance(d.Value)
	build := trends[p.build]
	switch {
	case !build.of(p.keys[p.build]):
	case !hasSign(d.Value) && build.direction < 0 != d.Descending:
		p.passed = testsOf(p.ahead)
	case !hasSign(d.Value):
		p.awaited = testsOf(p.behind)
	case !d.Descending && opposed(trends, p.keys):
		rising, falling := d.Value.Args[0], negated(d.Value)
		if build.direction < 0 {
			rising, falling = falling, rising
		}
		p.passed = append(testsOf(p.ahead), compared(expr.OpLe, rising, falling))
		p.awaited = append(testsOf(p.behind), compared(expr.OpLe, falling, rising))
	}
	if len(p.ahead) > 0 {
		p.awaited = nil
	}
}

// testsOf never returns nil.
func testsOf(bounds []bound) []*expr.Node {
	tests := make([]*expr.Node, len(bounds))
	for i, b := range bounds {
		tests[i] = b.test
	}
	return tests
}

// Columns lists those of a side that the plan may read.
func (p *Plan) Columns(side expr.Side) []int {
	if d := p.join.Distance; d != nil {
		return expr.ColumnsOf(side, p.join.Predicate, d.Value)
	}
	return expr.ColumnsOf(side, p.join.Predicate)
}

// String names the keys for people, and says if nothing bounds the window at one end.
func (p *Plan) String() string {
	text := fmt.Sprintf("sorted by %s and %s: the build side slides through a window", p.keys[expr.Left], p.keys[expr.Right])
	if len(p.behind) == 0 && p.passed == nil {
		text += ", which keeps all earlier rows"
	}
	if len(p.ahead) == 0 && p.awaited == nil {
		text += ", which takes all later rows"
	}
	return text
}
