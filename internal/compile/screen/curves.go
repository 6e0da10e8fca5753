package screen

import (
	"math"
	"sync"

	"github.com/weft/weft/internal/compile/lane"
)

// Each function is reduced to a short stretch round 0, and is there the start of its Taylor series. What the series
// leaves out is below 2^-22 in each case. Evaluating it rounds a dozen times, on terms that add up to less than 3.
const seriesError = 0x1p-18

var curves = sync.OnceValue(func() map[lane.Op]*rule {
	rules := map[lane.Op]*rule{}
	for name, r := range map[string]*rule{
		"sin": {wave, (*builder).sine}, "cos": {wave, (*builder).cosine}, "tan": {tangent, (*builder).tangent},
		"asin": {arc(math.Asin), (*builder).arcSine}, "acos": {arc(math.Acos), (*builder).arcCosine},
		"atan": {arcTangent, (*builder).arcTangent}, "exp": {exponential, (*builder).exponential},
		"ln": logarithm(1), "log2": logarithm(math.Log2E), "log10": logarithm(math.Log10E),
	} {
		op, _ := lane.OpNamed(name)
		rules[op] = r
	}
	return rules
})

// approximated widens the range of a function to that of its polynomial.
func approximated(a, b, inherited, own float64) Enclosure {
	return Enclosure{min(a, b) - own, max(a, b) + own, inherited + own}
}

func (b *builder) float(value float64) *lane.Node {
	return b.Const(lane.F32, int64(math.Float64bits(value)))
}

func (b *builder) integer(value int64) *lane.Node { return b.Const(lane.I32, value) }

func (b *builder) bits(t lane.Type, x *lane.Node) *lane.Node { return b.Raw(lane.Bits, t, x) }

func (b *builder) times(x *lane.Node, factor float64) *lane.Node {
	return b.op(lane.Mul, x, b.float(factor))
}

func (b *builder) plus(x *lane.Node, addend float64) *lane.Node {
	return b.op(lane.Add, x, b.float(addend))
}

// series adds up so many terms, of which the i-th is x to the power of i, times its coefficient.
func (b *builder) series(x *lane.Node, terms int, coefficient func(i float64) float64) *lane.Node {
	sum := b.float(coefficient(float64(terms - 1)))
	for i := terms - 2; i >= 0; i-- {
		sum = b.plus(b.op(lane.Mul, sum, x), coefficient(float64(i)))
	}
	return sum
}

// oddSeries has the powers 1, 3, 5 and so on.
func (b *builder) oddSeries(x *lane.Node, terms int, coefficient func(i float64) float64) *lane.Node {
	return b.op(lane.Mul, x, b.series(b.op(lane.Square, x), terms, coefficient))
}

// split returns x less the nearest whole number, and the latter shifted up by so many bits.
func (b *builder) split(x *lane.Node, shift int64) (rest, whole *lane.Node) {
	// Adding this leaves no room for a fraction, and the whole number in the lowest bits.
	const large = 0x1.8p23
	sum := b.plus(x, large)
	return b.op(lane.Sub, x, b.op(lane.Sub, sum, b.float(large))), b.op(lane.Shl, b.bits(lane.I32, sum), b.integer(shift))
}

const (
	mantissaBits = 23
	signBit      = 31
)

// sineOfHalfTurns is that of π times x. Each whole one turns the sign.
func (b *builder) sineOfHalfTurns(x *lane.Node) *lane.Node {
	rest, sign := b.split(x, signBit)
	sine := b.oddSeries(rest, 6, func(i float64) float64 { return math.Pow(-1, i) * math.Pow(math.Pi, 2*i+1) / math.Gamma(2*i+2) })
	return b.bits(lane.F32, b.op(lane.Xor, b.bits(lane.I32, sine), sign))
}

func (b *builder) sine(x *lane.Node) *lane.Node { return b.sineOfHalfTurns(b.times(x, 1/math.Pi)) }

func (b *builder) cosine(x *lane.Node) *lane.Node {
	return b.sineOfHalfTurns(b.plus(b.times(x, 1/math.Pi), 0.5))
}

func (b *builder) tangent(x *lane.Node) *lane.Node { return b.op(lane.Div, b.sine(x), b.cosine(x)) }

// wave has a slope of at most 1. Counting the half turns rounds three times.
func wave(x, _ Enclosure) Enclosure {
	const largest = 1 << 20
	if x.size() > largest {
		return unknown
	}
	return approximated(-1, 1, x.Error, seriesError+2*rounding*x.size())
}

// tangent knows the branch round 0.
func tangent(x, _ Enclosure) Enclosure {
	if x.size() >= math.Pi/2 {
		return unknown
	}
	w := wave(x, x)
	own := w.Hi - 1
	return quotient(approximated(math.Sin(x.Lo), math.Sin(x.Hi), x.Error, own), approximated(math.Cos(x.size()), 1, x.Error, own))
}

// halved is the tangent of half of the angle whose tangent is x.
func (b *builder) halved(x *lane.Node) *lane.Node {
	return b.op(lane.Div, x, b.plus(b.op(lane.Sqrt, b.plus(b.op(lane.Square, x), 1)), 1))
}

// fourArcTangents is for x up to the tangent of π/8.
func (b *builder) fourArcTangents(x *lane.Node) *lane.Node {
	return b.oddSeries(x, 8, func(i float64) float64 { return 4 * math.Pow(-1, i) / (2*i + 1) })
}

func (b *builder) arcTangent(x *lane.Node) *lane.Node {
	return b.fourArcTangents(b.halved(b.halved(x)))
}

func arcTangent(x, _ Enclosure) Enclosure {
	return approximated(math.Atan(x.Lo), math.Atan(x.Hi), x.Error, seriesError)
}

func (b *builder) arcSine(x *lane.Node) *lane.Node {
	cosine := b.op(lane.Sqrt, b.op(lane.Mul, b.op(lane.Sub, b.float(1), x), b.plus(x, 1)))
	return b.fourArcTangents(b.halved(b.op(lane.Div, x, b.plus(cosine, 1))))
}

func (b *builder) arcCosine(x *lane.Node) *lane.Node {
	return b.op(lane.Sub, b.float(math.Pi/2), b.arcSine(x))
}

// arc is steepest at its ends, where it still moves by less than π times the root of its operand's move.
func arc(f func(float64) float64) func(x, _ Enclosure) Enclosure {
	return func(x, _ Enclosure) Enclosure {
		inherited := min(math.Pi*math.Sqrt(x.Error), x.Error/math.Sqrt((1-x.size())*(1+x.size())))
		return approximated(f(x.Lo), f(x.Hi), inherited, seriesError)
	}
}

// Below this an exponential is as good as 0, and its float32 would soon lose its exponent.
const leastExponent = -80

func (b *builder) exponential(x *lane.Node) *lane.Node {
	rest, exponent := b.split(b.times(b.op(lane.Max, x, b.float(leastExponent)), math.Log2E), mantissaBits)
	power := b.series(rest, 7, func(i float64) float64 { return math.Pow(math.Ln2, i) / math.Gamma(i+1) })
	return b.bits(lane.F32, b.op(lane.Add, b.bits(lane.I32, power), exponent))
}

// exponential loses a share that grows with the size of its operand, up to that of leastExponent.
func exponential(x, _ Enclosure) Enclosure {
	share, greatest := seriesError+2*rounding*min(x.size(), -leastExponent), math.Exp(x.Hi)
	own := greatest*share + 2*math.Exp(leastExponent)
	return Enclosure{math.Exp(x.Lo) * (1 - share), greatest + own, greatest*x.Error + own}
}

// logarithm is the natural one, times a factor.
func logarithm(factor float64) *rule {
	spell := func(b *builder, x *lane.Node) *lane.Node {
		// x is a power of 2, times a number from √½ to √2.
		one, rootOfHalf := int64(math.Float32bits(1)), int64(math.Float32bits(math.Sqrt2/2))
		shifted := b.op(lane.Add, b.bits(lane.I32, x), b.integer(one-rootOfHalf))
		rest := b.bits(lane.F32, b.op(lane.Add, b.op(lane.And, shifted, b.integer(1<<mantissaBits-1)), b.integer(rootOfHalf)))
		const large, bias = 1 << mantissaBits, 127
		biased := b.op(lane.Or, b.op(lane.Shr, shifted, b.integer(mantissaBits)), b.integer(int64(math.Float32bits(large))))
		ratio := b.op(lane.Div, b.plus(rest, -1), b.plus(rest, 1))
		return b.op(lane.Add, b.times(b.plus(b.bits(lane.F32, biased), -large-bias), math.Ln2*factor),
			b.oddSeries(ratio, 4, func(i float64) float64 { return 2 * factor / (2*i + 1) }))
	}
	bound := func(x, _ Enclosure) Enclosure {
		if x.Lo < 1/largest {
			return unknown
		}
		lo, hi := factor*math.Log(x.Lo), factor*math.Log(x.Hi)
		return approximated(lo, hi, factor*x.Error/x.Lo, seriesError+2*rounding*max(-lo, hi))
	}
	return &rule{bound, spell}
}
