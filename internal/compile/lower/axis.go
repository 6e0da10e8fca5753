package lower

import "math"

// Axis is one coordinate of the unit vector that points at a row's place on a sphere.
type Axis struct {
	// Latitude and Longitude are the numbers of two float keys.
	Latitude, Longitude int

	number int // 0 for x, 1 for y and 2 for z
	// halfTurns is the size of each key's unit, as a share of π.
	halfTurns [2]float64
}

// Fill computes the coordinate of some rows. An angle that is not finite makes x NaN.
func (a *Axis) Fill(out, latitudes, longitudes []float64) {
	const quarterTurn = 0.5 // makes a cosine of a sine
	north, east := a.halfTurns[0], a.halfTurns[1]
	latitudes, longitudes = latitudes[:len(out)], longitudes[:len(out)]
	if a.number == 2 {
		for i, latitude := range latitudes {
			out[i] = quickSine(latitude, north, 0)
		}
		return
	}
	shift := quarterTurn * float64(1-a.number)
	for i, latitude := range latitudes {
		out[i] = quickSine(latitude, north, quarterTurn) * quickSine(longitudes[i], east, shift)
	}
}

// quickSine returns the sine of angle × unit + shift half turns. It is several times as fast as math.Sin, since it has
// no branch that data would take at random. Its error is below 2^-50 × (1 + the angle in radians).
func quickSine(angle, unit, shift float64) float64 {
	// Adding this leaves the nearest whole number in a float's low bits.
	const rounder = 0x1.8p52
	t := angle*unit + shift
	if !(math.Abs(t) < 0x1p40) {
		return angle * 0 // No chord is trusted at such an angle. All that counts is whether it is finite.
	}
	whole := t + rounder
	x := (t - (whole - rounder)) * math.Pi
	// This is Taylor's series up to the 19th power, in parts that can be computed side by side.
	x2 := x * x
	x4 := x2 * x2
	x8 := x4 * x4
	low := (-1.0/6 + x2*(1.0/120)) + x4*(-1.0/5040+x2*(1.0/362880))
	high := (-1.0/39916800 + x2*(1.0/6227020800)) + x4*(-1.0/1307674368000+x2*(1.0/355687428096000))
	sine := x + x*x2*(low+x8*(high-x8*(1.0/121645100408832000)))
	return math.Float64frombits(math.Float64bits(sine) ^ math.Float64bits(whole)<<63)
}
