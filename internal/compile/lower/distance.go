package lower

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/expr"
)

// Ball says that a distance orders as a sum of squares does, so that a finder of points can serve it.
// It says nothing of pairs that are NULL or in doubt. Where Squared is NaN, so is the distance.
type Ball struct {
	// Squared adds up squares. On a sphere those are of three differences, each of a build and a probe value.
	Squared *lane.Node
	// A pair is farther than another whose Squared is s, if its own is above s + s × Relative + Absolute.
	Relative float64
	// That holds only for s above Floor. Up to it, the distance may be NaN although Squared is not.
	// Both of these are constants, or depend on the probe row alone.
	Absolute, Floor *lane.Node
}

// Distance is what a search for the least values of a number can go by.
type Distance struct {
	// Ball is nil unless the number is such a distance.
	Ball *Ball
	// Least and Greatest enclose the number's chord, as [Hoisted.Chord] has it, if it has one. Greatest is NaN where
	// the number may be NaN. Otherwise both are the number itself.
	Least, Greatest Number
}

// Distance lowers a number that Add returned.
func (l *Lowering) Distance(n *expr.Node) Distance {
	c := l.hoisted.chainOf(n)
	if c.sphere != nil && c.isTight() {
		return l.chordDistance(c)
	}
	v := l.Signed(l.Number(n))
	d := Distance{Least: v, Greatest: v}
	if c.sphere != nil || n.Type.Kind != expr.Float || c.has(isLoose) || !c.isTight() {
		return d
	}
	// Each step changes a square by a share far below Relative, unless it underflows or overflows.
	const negligible, ample = 0x1p-600, 0x1p600
	if core := l.Number(c.core).Lanes; core.IsSumOfSquares() && (core.Range.Max < ample || !c.has(scales)) {
		d.Ball = &Ball{Squared: core, Relative: 0x1p-40, Absolute: l.Float(negligible), Floor: l.Float(-1)}
	}
	return d
}

func scales(s step) bool { return s.op == lane.Mul || s.op == lane.Div }

// isTight reports whether a chain rises, and is so well conditioned that its errors stay within stepsError of its core.
// That rules out adding a constant, which could swamp the core.
func (c chain) isTight() bool {
	const mostSteps = 12
	own, values := c.steps, trueChords
	if c.sphere != nil {
		own, values = own[2:], own[1].image(own[0].image(values))
	}
	roots, arcs := 0, 0
	for _, s := range own {
		switch name := s.op.String(); {
		case isRoot(s):
			roots++
		// The error of acos is not in relation to its operand, but to 1.
		case name == "asin", name == "acos" && max(-values[0], values[1]) >= 0.5 && c.sphere != nil && !c.sphere.isHaversine:
			arcs++
		case !clamps(s) && s.op != lane.Neg && (!scales(s) || !moderate(s.by)):
			return false
		}
		if isRoot(s) && values[0] < 0 {
			return false
		}
		values = s.image(values)
	}
	return !c.falls() && roots <= 1 && arcs <= 1 && len(own) <= mostSteps
}

// Chord stands in for a distance on a sphere: a value that never falls as that rises, and is the same in every plan.
type Chord struct {
	// Above bounds the chord from above, given the distance.
	Above func(distance float64) float64
	// Place, unless it is nil, has the numbers of some keys. Build rows that agree in those are equally far from any row.
	Place []int
}

// Chord returns nil unless a number that Add returned is a distance on a sphere.
func (h *Hoisted) Chord(n *expr.Node) *Chord {
	c := h.chainOf(n)
	if c.sphere == nil || !c.isTight() {
		return nil
	}
	chord := &Chord{Above: c.chordOf()}
	// Different decimals may round to one float.
	if angles := c.sphere.places[0].angles; !angles[0].isExact && !angles[1].isExact {
		chord.Place = []int{angles[0].value.Path[0], angles[1].value.Path[0]}
	}
	return chord
}

func (c chain) chordOf() func(distance float64) float64 {
	var (
		inverses []func(a, b float64) float64
		slack    = 0x1p-600
	)
	for _, s := range c.steps {
		inverses = append(inverses, s.inverse.OnFloats())
	}
	if !c.sphere.isHaversine {
		slack = 2 * c.sphere.stepsSlack()
	}
	// The chord is 1 + chordShare times the square that the steps would take to the distance, if they had no errors.
	return func(x float64) float64 {
		if math.IsNaN(x) {
			return x
		}
		for i := range slices.Backward(inverses) {
			s := &c.steps[i]
			x = inverses[i](min(max(x, s.results[0]), s.results[1]), s.by)
		}
		return max(x, 0)*(1+2*chordShare) + slack
	}
}

func (l *Lowering) chordDistance(c chain) Distance {
	d := l.chord(c.sphere)
	edges := l.chordEdges(c.steps, &d)
	floor := l.Select(d.wild, l.Float(pastAnyChord), l.Float(-1))
	if edges.floor != nil {
		floor = edges.floor
	}
	least := l.doubting(d.Number, edges.doubt)
	greatest := least
	least.Lanes = l.Op(lane.Sub, d.Lanes, d.slack)
	greatest.Lanes = l.Op(lane.Add, l.Op(lane.Mul, d.Lanes, l.Float(1+2*chordShare)), d.slack)
	known := l.Bool(true)
	if floor.Range.Max >= 0 {
		known = l.Less(floor, d.Lanes)
	}
	if edges.ceiling != nil {
		known = l.All(known, l.Less(d.Lanes, edges.ceiling))
	}
	greatest.Lanes = l.Select(known, greatest.Lanes, l.Float(math.NaN()))
	// The pairs from the ceiling on are all within Relative of each other.
	result := Distance{Ball: &Ball{Squared: d.Lanes, Relative: 3 * chordShare, Absolute: l.Op(lane.Mul, d.slack, l.Float(3)), Floor: floor}}

	// A clamp may make a number of NaN or of NULL.
	chordOf := c.chordOf()
	replace := func(mask *lane.Node, value float64) {
		if c.mayHaveFailed(value) {
			least.Doubt = l.Any(least.Doubt, mask)
		}
		if mask.Never() || math.IsNaN(value) && mask == d.nan {
			return
		}
		chord := chordOf(value)
		least.Lanes = l.Select(mask, l.Float(chord*(1-4*chordShare)-4*c.sphere.stepsSlack()), least.Lanes)
		greatest.Lanes, result.Ball = l.Select(mask, l.Float(chord), greatest.Lanes), nil
	}
	replace(d.nan, c.apply(math.NaN()))
	if value, isNumber := c.ofNull(); isNumber {
		replace(d.Null, value)
		least.Null = l.Bool(false)
	}
	greatest.Null, greatest.Doubt = least.Null, least.Doubt
	result.Least, result.Greatest = least, greatest
	return result
}
