package lower

import (
	"maps"
	"math"
	"math/cmplx"
	"slices"

	"github.com/weft/weft/internal/expr"
)

// sphere is a number that equals offset + slope × the square of the chord between a build row's and a probe row's
// places on a unit sphere. The haversine of their angle is one, and so is its cosine.
type sphere struct {
	offset, slope float64
	// places has the build side's first.
	places [2]place

	// An angle that the number computes is off by at most drift × (the sum of all angles' magnitudes + constants).
	drift, constants float64
	// If no wave is off by more than e, then the number is off by at most gain × e + misfit, in units of the squared chord.
	gain, misfit float64
	// isHaversine says that the number is sin² + cos × cos × sin². Between latitudes short of the poles, its parts are
	// never negative. So nothing cancels, and its error shrinks with the chord.
	isHaversine bool
}

// place is one side's latitude and longitude.
type place struct {
	angles [2]angle
	// axes are the keys of x, y and z.
	axes [3]*expr.Node
}

type angle struct {
	// value is a float key, and radians is the size of its unit.
	value   *expr.Node
	radians float64
	// isExact says that the key was made of integers or decimals, whose arithmetic may overflow.
	isExact bool
}

var float64Type = expr.Type{Kind: expr.Float, Bits: 64}

// addSphere notes whether a number that has just been hoisted is a sphere, and then adds the keys of its places.
func (h *Hoisted) addSphere(n *expr.Node) {
	if !paired(n) {
		return
	}
	var r waveReader
	polynomial := r.polynomial(n)
	var sides [2][]int
	for i, variable := range r.variables {
		if variable.Uses(h.Build) {
			sides[0] = append(sides[0], i)
		} else {
			sides[1] = append(sides[1], i)
		}
	}
	if polynomial == nil || len(sides[0]) != 2 || len(sides[1]) != 2 {
		return
	}
	f, ok := newFit(&r, polynomial)
	for choice := 0; ok && choice < 4; choice++ {
		build, probe := choice&1, choice>>1
		roles := roles{{sides[0][build], sides[0][1-build]}, {sides[1][probe], sides[1][1-probe]}}
		if s := f.sphere(roles); s != nil {
			for side, pair := range roles {
				s.places[side] = h.addPlace([2]*expr.Node{r.variables[pair[0]], r.variables[pair[1]]}, [2]float64{f.radians(pair[0]), f.radians(pair[1])})
			}
			h.spheres[h.hoisted[n]] = s
			return
		}
	}
}

func (h *Hoisted) addPlace(values [2]*expr.Node, radians [2]float64) (p place) {
	node := func(op expr.Op, args ...*expr.Node) *expr.Node {
		return (&expr.Node{Op: op, Type: float64Type}).WithArgs(args)
	}
	var inRadians []*expr.Node
	for i, value := range values {
		isExact := value.Type.Kind != expr.Float
		if isExact {
			value = node(expr.OpToFloat, value)
		}
		p.angles[i] = angle{value: h.numberKey(value), radians: radians[i], isExact: isExact}
		inRadians = append(inRadians, node(expr.OpMul, value, &expr.Node{Op: expr.OpConst, Type: float64Type, Value: expr.Value{Float: radians[i]}}))
	}
	for i, name := range []string{"unit_x", "unit_y", "unit_z"} {
		call := node(expr.OpCall, inRadians...)
		call.Function = &expr.Function{Name: name}
		p.axes[i] = h.numberKey(call)
		h.Keys[p.axes[i].Path[0]].Axis = &Axis{
			Latitude: p.angles[0].value.Path[0], Longitude: p.angles[1].value.Path[0],
			number: i, halfTurns: [2]float64{radians[0] / math.Pi, radians[1] / math.Pi},
		}
	}
	return p
}

// roles has, for each side, the numbers of the variables that are its latitude and its longitude.
type roles [2][2]int

// fit compares a polynomial with the squared chord.
type fit struct {
	*waveReader
	polynomial []monomial
	series     series
	// units has each variable's least weight, and turns its highest frequency in the series.
	units [variables]float64
	turns frequency
	// detuned is how far, in relation, a weight is from a whole number of units.
	detuned float64
}

func newFit(r *waveReader, polynomial []monomial) (_ *fit, ok bool) {
	f := &fit{waveReader: r, polynomial: polynomial}
	for i := range f.units {
		f.units[i] = math.Inf(1)
		for _, w := range r.waves {
			if w.weights[i] != 0 {
				f.units[i] = min(f.units[i], math.Abs(w.weights[i]))
			}
		}
		for _, w := range r.waves {
			if ratio := math.Abs(w.weights[i]) / f.units[i]; ratio != 0 {
				f.detuned = max(f.detuned, min(math.Abs(ratio-1), math.Abs(ratio/2-1)))
			}
		}
	}
	if f.detuned > 32*roundoff {
		return nil, false
	}
	f.series = expand(polynomial, f.units)
	largest := 0.0
	for _, c := range f.series {
		largest = max(largest, cmplx.Abs(c))
	}
	for frequency, c := range f.series {
		for i := 0; i < variables && cmplx.Abs(c) > 0x1p-30*largest; i++ {
			f.turns[i] = max(f.turns[i], frequency[i])
		}
	}
	return f, !slices.Contains(f.turns[:], 0)
}

func (f *fit) radians(variable int) float64 { return f.units[variable] * float64(f.turns[variable]) }

// waveOf returns the wave of a share of one variable's angle, less that of another unless that is negative.
func (f *fit) waveOf(cosine bool, share float64, plus, minus int) *wave {
	w := &wave{cosine: cosine}
	w.weights[plus] = share * f.radians(plus)
	if minus >= 0 {
		w.weights[minus] = -share * f.radians(minus)
	}
	return w
}

// sphere returns nil unless the polynomial is one, with the variables in these roles.
func (f *fit) sphere(r roles) *sphere {
	lat1, lon1, lat2, lon2 := r[0][0], r[0][1], r[1][0], r[1][1]
	chord := expand([]monomial{
		{factor: 2},
		{-2, []*wave{f.waveOf(false, 1, lat1, -1), f.waveOf(false, 1, lat2, -1)}},
		{-2, []*wave{f.waveOf(true, 1, lat1, -1), f.waveOf(true, 1, lat2, -1), f.waveOf(true, 1, lon1, lon2)}},
	}, f.units)
	northward := f.waveOf(true, 1, lat1, lat2).frequency(f.units)
	s := &sphere{slope: real(f.series[northward] / chord[northward])}
	s.offset = real(f.series[frequency{}]) - 2*s.slope
	rest := maps.Clone(f.series)
	rest[frequency{}] -= complex(s.offset, 0)
	for frequency, c := range chord {
		rest[frequency] -= complex(s.slope, 0) * c
	}
	for _, c := range rest {
		s.misfit = max(s.misfit, cmplx.Abs(c)*float64(len(rest))/math.Abs(s.slope))
	}
	f.boundErrors(s)
	const mostMisfit, mostGain, mostConstants = 0x1p-40, 1 << 10, 1 << 6
	if !moderate(s.slope) || s.misfit > mostMisfit || s.gain > mostGain || s.constants > mostConstants {
		return nil
	}
	s.isHaversine = s.offset == 0 && f.isHaversine(r)
	return s
}

func (f *fit) boundErrors(s *sphere) {
	// The waves' own error, and that of an Axis, count as that of an angle of so many more radians.
	const ownError = 4
	for _, w := range f.waves {
		speed := 1.0
		for i, weight := range w.weights {
			speed = max(speed, math.Abs(weight)/f.radians(i))
		}
		// Each operation rounds once when it is computed, and once when its weight is.
		s.drift = max(s.drift, speed*(float64(2*w.operations+8)*roundoff+f.detuned))
		s.constants = max(s.constants, w.constants+ownError)
	}
	for _, m := range f.polynomial {
		// The error of a wave is taken to be at least 32 roundings, which serves for those of the polynomial too.
		s.gain += math.Abs(m.factor/s.slope) * (float64(len(m.waves)+1) + float64(f.operations)/16)
	}
}

func (f *fit) isHaversine(r roles) bool {
	lat1, lon1, lat2, lon2 := r[0][0], r[0][1], r[1][0], r[1][1]
	north, east := f.waveOf(false, 0.5, lat1, lat2), f.waveOf(false, 0.5, lon1, lon2)
	northward, eastward := []*wave{north, north}, []*wave{east, east, f.waveOf(true, 1, lat1, -1), f.waveOf(true, 1, lat2, -1)}
	p := f.polynomial
	return len(p) == 2 && p[0].factor > 0 && p[1].factor > 0 &&
		(f.isProduct(p[0], northward) && f.isProduct(p[1], eastward) || f.isProduct(p[1], northward) && f.isProduct(p[0], eastward))
}

// isProduct reports whether a monomial has just some waves, up to the signs of their angles, and spells its sines alike.
func (f *fit) isProduct(m monomial, wanted []*wave) bool {
	wanted, sine := slices.Clone(wanted), ""
	for _, w := range m.waves {
		own := w.frequency(f.units)
		i := slices.IndexFunc(wanted, func(other *wave) bool {
			theirs := other.frequency(f.units)
			return w.cosine == other.cosine && (own == theirs || own.plus(theirs, 1) == frequency{})
		})
		if !w.cosine && sine == "" {
			sine = w.text
		}
		if i < 0 || w.constants != 0 || !w.cosine && w.text != sine {
			return false
		}
		wanted = slices.Delete(wanted, i, i+1)
	}
	return len(wanted) == 0
}
