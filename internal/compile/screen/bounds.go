package screen

import (
	"math"

	"github.com/weft/weft/internal/compile/lane"
)

const (
	// rounding is twice what one operation in float32 can lose, and so covers the same one in float64 too.
	rounding = 0x1p-23
	// underflow is more than one operation can lose near 0.
	underflow = 0x1p-140
	// No value that is approximated is larger, so that not even its square overflows.
	largest = 1e18
)

// Enclosure says that a value is from Lo to Hi, whether it is computed in float64 or approximated.
// The two results differ by no more than Error.
type Enclosure struct{ Lo, Hi, Error float64 }

func (e Enclosure) size() float64 { return max(-e.Lo, e.Hi) }

// rule is how an operation is approximated.
type rule struct {
	// bound takes its operands, which for one of them are the same. It gives the range of the true function over those,
	// and what the result inherits of their errors, with any that a polynomial adds. It gives NaN where it cannot tell.
	bound func(x, y Enclosure) Enclosure
	// spell is nil for an operation that is the same in float32.
	spell func(b *builder, x *lane.Node) *lane.Node
}

var unknown = Enclosure{math.NaN(), math.NaN(), math.NaN()}

func among(inherited float64, a, b, c, d float64) Enclosure {
	return Enclosure{min(a, b, c, d), max(a, b, c, d), inherited}
}

func product(x, y Enclosure) Enclosure {
	return among(x.size()*y.Error+y.size()*x.Error, x.Lo*y.Lo, x.Lo*y.Hi, x.Hi*y.Lo, x.Hi*y.Hi)
}

func quotient(x, y Enclosure) Enclosure {
	least := max(y.Lo, -y.Hi)
	if least <= 0 {
		return unknown
	}
	return among((x.Error+x.size()/least*y.Error)/least, x.Lo/y.Lo, x.Lo/y.Hi, x.Hi/y.Lo, x.Hi/y.Hi)
}

func magnitude(x, _ Enclosure) Enclosure { return Enclosure{max(x.Lo, -x.Hi, 0), x.size(), x.Error} }

var arithmetic = [...]rule{
	lane.Add: {bound: func(x, y Enclosure) Enclosure { return Enclosure{x.Lo + y.Lo, x.Hi + y.Hi, x.Error + y.Error} }},
	lane.Sub: {bound: func(x, y Enclosure) Enclosure { return Enclosure{x.Lo - y.Hi, x.Hi - y.Lo, x.Error + y.Error} }},
	lane.Mul: {bound: product},
	lane.Div: {bound: quotient},
	lane.Abs: {bound: magnitude},
	lane.Neg: {bound: func(x, _ Enclosure) Enclosure { return Enclosure{-x.Hi, -x.Lo, x.Error} }},
	lane.Square: {bound: func(x, _ Enclosure) Enclosure {
		x = magnitude(x, x)
		return product(x, x)
	}},
	lane.Min: {bound: func(x, y Enclosure) Enclosure {
		return Enclosure{min(x.Lo, y.Lo), min(x.Hi, y.Hi), max(x.Error, y.Error)}
	}},
	lane.Max: {bound: func(x, y Enclosure) Enclosure {
		return Enclosure{max(x.Lo, y.Lo), max(x.Hi, y.Hi), max(x.Error, y.Error)}
	}},
	lane.Select: {bound: func(x, y Enclosure) Enclosure {
		return Enclosure{min(x.Lo, y.Lo), max(x.Hi, y.Hi), max(x.Error, y.Error)}
	}},
	lane.Sqrt: {bound: func(x, _ Enclosure) Enclosure {
		root := math.Sqrt(x.Lo)
		return Enclosure{root, math.Sqrt(x.Hi), min(math.Sqrt(x.Error), x.Error/(2*root))}
	}},
}

// ruleOf returns nil for an operation that is not approximated.
func ruleOf(op lane.Op) *rule {
	if op.Curve() != nil {
		return curves()[op]
	}
	if int(op) < len(arithmetic) && arithmetic[op].bound != nil {
		return &arithmetic[op]
	}
	return nil
}

// rounded adds an operation's own error. Rounding keeps a value's sign, which a root or a logarithm may depend on.
func rounded(e Enclosure) Enclosure {
	lo, hi := e.Lo-math.Abs(e.Lo)*rounding-underflow, e.Hi+math.Abs(e.Hi)*rounding+underflow
	if e.Lo >= 0 {
		lo = max(lo, 0)
	}
	return Enclosure{lo, hi, e.Error + e.size()*rounding + underflow}
}

// Measure sets the margins, given the least and the greatest of each of Singles. It returns false if there are none
// for such operands. terms is memory to reuse.
func (s *Screen) Measure(margins []float32, singles []Enclosure, terms *[]Enclosure) bool {
	all := (*terms)[:0]
	for _, t := range s.terms {
		var e Enclosure
		if t.op == lane.Input {
			// A tiny negative number becomes -0, and so is not known to be a fit operand for a root.
			if e = singles[t.args[0]]; e.Lo == 0 {
				e.Lo = -underflow
			}
		} else {
			e = ruleOf(t.op).bound(all[t.args[0]], all[t.args[1]])
		}
		if e = rounded(e); !(e.size() < largest && e.Error < largest) {
			return false
		}
		all = append(all, e)
	}
	*terms = all
	for i, pair := range s.compared {
		x, y := all[pair[0]], all[pair[1]]
		// Applying the margin rounds too, and so has this calculation.
		const spare = 1.001
		margins[i] = float32((x.Error+y.Error+(x.size()+y.size())*rounding)*spare + underflow)
	}
	return true
}
