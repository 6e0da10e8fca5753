package lower

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/weft/weft/internal/expr"
)

// This file reads an expression as a polynomial in the sines and cosines of four variables, and expands that into its
// Fourier series. All spellings of one function have one series, so nothing else needs to know the spellings.

const (
	variables = 4
	// roundoff is the relative error of one operation on floats.
	roundoff = 0x1p-53
	// These limits are far beyond any formula for a distance.
	maxWaveNodes, maxMonomials, maxDegree = 128, 16, 6
)

// wave is the sine or the cosine of a weighted sum of the variables and a phase.
type wave struct {
	cosine  bool
	weights [variables]float64
	phase   float64
	// constants is the sum of the magnitudes of the phase's parts.
	constants  float64
	operations int
	text       string
}

// monomial is a constant times some waves.
type monomial struct {
	factor float64
	waves  []*wave
}

type waveReader struct {
	// variables are expressions of one side.
	variables []*expr.Node
	names     []string
	waves     []*wave
	// nodes counts all that were read, and operations those outside the waves.
	nodes, operations int
}

// moderate reports whether a factor is so near 1 that it takes no tame value out of the range of a float, or an int64.
func moderate(factor float64) bool { return math.Abs(factor) >= 0x1p-40 && math.Abs(factor) <= 0x1p40 }

func isNumeric(t expr.Type) bool {
	return t.Kind == expr.Int || t.Kind == expr.Decimal || t.Kind == expr.Float
}

// constantOf returns the float nearest to a finite constant.
func constantOf(n *expr.Node) (value float64, ok bool) {
	if n.Op != expr.OpConst || n.Value.Null || n.Value.Err != nil || !isNumeric(n.Type) {
		return 0, false
	}
	value = n.Value.Float
	if n.Type.Kind != expr.Float {
		value = expr.NearestFloat(&n.Value, n.Type.Scale)
	}
	return value, !math.IsNaN(value) && !math.IsInf(value, 0)
}

// withConstant takes an operation apart that has one constant operand.
func withConstant(n *expr.Node) (other *expr.Node, value float64, ok bool) {
	if len(n.Args) != 2 {
		return nil, 0, false
	}
	if value, ok = constantOf(n.Args[1]); ok {
		return n.Args[0], value, true
	}
	value, ok = constantOf(n.Args[0])
	return n.Args[1], value, ok && n.Op != expr.OpDiv
}

// polynomial returns nil unless n is one.
func (r *waveReader) polynomial(n *expr.Node) []monomial {
	r.nodes, r.operations = r.nodes+1, r.operations+1
	if r.nodes > maxWaveNodes || n.Type.Kind != expr.Float {
		return nil
	}
	if value, ok := constantOf(n); ok {
		return []monomial{{factor: value}}
	}
	switch name := n.Op.Row().Name; {
	case name == "sin" || name == "cos":
		w := &wave{cosine: name == "cos"}
		if !r.addAngle(w, n.Args[0], 1) {
			return nil
		}
		w.text, r.waves = n.String(), append(r.waves, w)
		return []monomial{{1, []*wave{w}}}
	case n.Op == expr.OpNeg:
		return product(r.polynomial(n.Args[0]), []monomial{{factor: -1}})
	case n.Op == expr.OpDiv:
		if dividend, divisor, ok := withConstant(n); ok {
			return product(r.polynomial(dividend), []monomial{{factor: 1 / divisor}})
		}
	case n.Op == expr.OpAdd || n.Op == expr.OpSub || n.Op == expr.OpMul:
		return r.combination(n)
	}
	return nil
}

func (r *waveReader) combination(n *expr.Node) []monomial {
	a := r.polynomial(n.Args[0])
	if a == nil {
		return nil
	}
	b := r.polynomial(n.Args[1])
	if n.Op == expr.OpMul {
		return product(a, b)
	}
	if n.Op == expr.OpSub {
		b = product(b, []monomial{{factor: -1}})
	}
	if b == nil || len(a)+len(b) > maxMonomials {
		return nil
	}
	return slices.Concat(a, b)
}

func product(a, b []monomial) (result []monomial) {
	for _, x := range a {
		for _, y := range b {
			m := monomial{x.factor * y.factor, slices.Concat(x.waves, y.waves)}
			if !moderate(m.factor) || len(m.waves) > maxDegree || len(result) == maxMonomials {
				return nil
			}
			result = append(result, m)
		}
	}
	return result
}

// addAngle adds a multiple of n to a wave's angle. Each variable may come only once, so that no large parts cancel.
func (r *waveReader) addAngle(w *wave, n *expr.Node, scale float64) bool {
	if r.nodes++; r.nodes > maxWaveNodes || !isNumeric(n.Type) || !moderate(scale) {
		return false
	}
	if value, ok := constantOf(n); ok {
		w.phase, w.constants, w.operations = w.phase+value*scale, w.constants+math.Abs(value*scale), w.operations+1
		return true
	}
	other, value, hasConstant := withConstant(n)
	switch w.operations++; {
	case n.Op == expr.OpAdd:
		return r.addAngle(w, n.Args[0], scale) && r.addAngle(w, n.Args[1], scale)
	case n.Op == expr.OpSub:
		return r.addAngle(w, n.Args[0], scale) && r.addAngle(w, n.Args[1], -scale)
	case n.Op == expr.OpNeg:
		return r.addAngle(w, n.Args[0], -scale)
	case n.Op == expr.OpToFloat || n.Op == expr.OpRescale:
		return r.addAngle(w, n.Args[0], scale)
	case n.Op == expr.OpMul && hasConstant:
		return r.addAngle(w, other, scale*value)
	case n.Op == expr.OpDiv && hasConstant:
		return r.addAngle(w, other, scale/value)
	}
	w.operations--
	return n.Uses(expr.Left) != n.Uses(expr.Right) && r.addVariable(w, n, scale)
}

func (r *waveReader) addVariable(w *wave, n *expr.Node, weight float64) bool {
	name := n.String()
	if !slices.Contains(r.names, name) {
		r.names, r.variables = append(r.names, name), append(r.variables, n)
	}
	i := slices.Index(r.names, name)
	if i >= variables || w.weights[i] != 0 {
		return false
	}
	w.weights[i] = weight
	return true
}

// frequency counts, for each variable, in multiples of its least weight.
type frequency [variables]int

func (f frequency) plus(other frequency, sign int) frequency {
	for i := range f {
		f[i] += sign * other[i]
	}
	return f
}

// series has the coefficient of exp(i × frequency · variables), for each frequency.
type series map[frequency]complex128

func (w *wave) frequency(units [variables]float64) (f frequency) {
	for i, weight := range w.weights {
		f[i] = int(math.Round(weight / units[i]))
	}
	return f
}

func expand(polynomial []monomial, units [variables]float64) series {
	sum := series{}
	for _, m := range polynomial {
		// A list, unlike a map, adds up in the same order every time.
		frequencies, coefficients := []frequency{{}}, []complex128{complex(m.factor, 0)}
		for _, w := range m.waves {
			f, c := w.frequency(units), cmplx.Rect(0.5, w.phase)
			if !w.cosine {
				c *= -1i
			}
			for i, before := range frequencies {
				frequencies, coefficients = append(frequencies, before.plus(f, -1)), append(coefficients, coefficients[i]*cmplx.Conj(c))
				frequencies[i], coefficients[i] = before.plus(f, 1), coefficients[i]*c
			}
		}
		for i, f := range frequencies {
			sum[f] += coefficients[i]
		}
	}
	return sum
}
