package lower

import (
	"math"

	"github.com/weft/weft/internal/compile/lane"
)

const (
	// chordShare is the relative part of a chord's slack. Half of it covers the errors, and half its own arithmetic.
	chordShare = 0x1p-20
	// tameAngle is the most radians at which a chord is trusted.
	tameAngle = 1 << 12
	// pastAnyChord is far above 4, the square of a diameter.
	pastAnyChord = 16
	// stepsError bounds what the steps of a tight chain add to a sphere's error, in relation to its largest value.
	stepsError = 0x1p-45
)

// chord is the squared distance between two unit vectors. The number of its sphere, as it is written, stands for
// a square that is within Lanes × chordShare/2 + slack of Lanes.
type chord struct {
	Number
	// opposite is the same for the point opposite the probe row's.
	opposite *lane.Node
	// nan is set where an angle is not finite. Both the number and Lanes are then NaN.
	nan *lane.Node
	// These depend on the probe row alone. Where natural is set the number is never negative. Where wild is,
	// the slack is pastAnyChord.
	slack, natural, wild *lane.Node
}

// chord bounds the errors so. Let e bound that of each wave, and c be the chord. The unit vectors are then off by
// under 7e together, and c² by 14ec + 49e². A natural haversine A² + PQB² is off by 2e|A| + 2ePQ|B| + e(P+Q)B² and
// terms in e², which is under 16ec in units of c², since P + Q ≤ 2√(PQ) + 2|A|. And 30ec ≤ c² × chordShare/4 + 2³⁰e².
func (l *Lowering) chord(s *sphere) chord {
	c := chord{Number: l.plain(nil), nan: l.Bool(false), natural: l.Bool(s.isHaversine), wild: l.Bool(false)}
	size := l.Float(s.constants)
	for side, p := range s.places {
		for i, a := range p.angles {
			size = l.Op(lane.Add, size, c.addAngle(l, a, side == 0, i == 0))
		}
		c.nan = l.Any(c.nan, l.IsNaN(l.Number(p.axes[0]).Lanes))
	}
	var squares, opposites [3]*lane.Node
	for i := range squares {
		build, probe := l.Number(s.places[0].axes[i]).Lanes, l.Number(s.places[1].axes[i]).Lanes
		squares[i] = l.Op(lane.Square, l.Op(lane.Sub, build, probe))
		opposites[i] = l.Op(lane.Square, l.Op(lane.Sub, build, l.Op(lane.Neg, probe)))
	}
	c.Lanes = l.Op(lane.Add, l.Op(lane.Add, squares[0], squares[1]), squares[2])
	c.opposite = l.Op(lane.Add, l.Op(lane.Add, opposites[0], opposites[1]), opposites[2])

	const spare = 1.25
	e := l.Op(lane.Mul, size, l.Float(s.drift))
	cancelled := l.Op(lane.Add, l.Op(lane.Mul, e, l.Float(spare*s.gain)), l.Float(spare*(s.misfit+s.stepsSlack())))
	c.slack = l.Op(lane.Add, l.Op(lane.Mul, l.Op(lane.Square, e), l.Float(0x1p31)), l.Select(c.natural, l.Float(0), cancelled))
	c.slack = l.Select(c.wild, l.Float(pastAnyChord), c.slack)
	return c
}

// stepsSlack is stepsError in units of the squared chord.
func (s *sphere) stepsSlack() float64 { return stepsError * (math.Abs(s.offset/s.slope) + 4) }

// addAngle enters an angle in the masks. It returns its magnitude in radians, or for the build side a bound on that.
func (c *chord) addAngle(l *Lowering, a angle, isBuild, isLatitude bool) (size *lane.Node) {
	v := l.Number(a.value)
	c.Null, c.Doubt = l.Any(c.Null, v.Null), l.Any(c.Doubt, v.Doubt)
	magnitude := l.Op(lane.Abs, v.Lanes)
	beyond := func(radians float64) *lane.Node { return l.outside(magnitude, 0, radians/a.radians) }
	if isLatitude {
		polar := beyond(math.Pi/2 - 0x1p-30)
		if isBuild {
			polar = l.Bool(!polar.Never())
		}
		c.natural = l.All(c.natural, l.Not(polar))
	}
	wild := beyond(tameAngle)
	if isBuild || a.isExact {
		c.Doubt = l.Any(c.Doubt, l.All(wild, l.Not(v.Null), l.Less(magnitude, l.Float(math.Inf(1)))))
	}
	if isBuild {
		return l.Float(min(magnitude.Range.Max*a.radians, tameAngle))
	}
	c.wild = l.Any(c.wild, wild)
	return l.Op(lane.Mul, magnitude, l.Float(a.radians))
}

// under returns a limit on Lanes, below which the written square is surely below another limit.
func (c *chord) under(l *Lowering, limit *lane.Node) *lane.Node {
	limit = l.Op(lane.Min, limit, l.Float(pastAnyChord/2))
	return l.Op(lane.Sub, l.Op(lane.Mul, limit, l.Float(1-chordShare)), c.slack)
}

// over is the same for above.
func (c *chord) over(l *Lowering, limit *lane.Node) *lane.Node {
	limit = l.Op(lane.Min, l.Op(lane.Max, limit, l.Float(0)), l.Float(pastAnyChord))
	return l.Op(lane.Add, l.Op(lane.Mul, limit, l.Float(1+chordShare)), c.slack)
}

// reaches is set wherever the written square may be at least a limit near 4. It tests the chord to the opposite point,
// whose bounds prune far better there. The errors that chordShare covers are here under 80e ≤ 2⁻²⁸ + 2³⁹e².
func (c *chord) reaches(l *Lowering, limit *lane.Node) *lane.Node {
	return l.Less(c.opposite, l.Op(lane.Add, l.Op(lane.Sub, l.Float(4+0x1p-28), limit), l.Op(lane.Mul, c.slack, l.Float(257))))
}

// trueChords is where squared chords would lie, but for errors.
var trueChords = span{0, 4}
