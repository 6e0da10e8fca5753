package expr

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/sqltext"
)

var radixLiteral = sqltext.LazyPattern(`^0([xX][0-9a-fA-F_]+|[bB][01_]+)$`)

func (c *checker) number(at span, text string) *Node {
	if strings.ContainsAny(text, "xXbB") && radixLiteral().MatchString(text) {
		u, err := strconv.ParseUint(text, 0, 64)
		if err != nil {
			c.fail(at, "%s is not a number of 64 bits", c.quote(at))
		}
		return c.integer(at, fromUint(u))
	}
	d, ok := parseNumeral(text)
	if !ok {
		c.fail(at, "%s is not a number", c.quote(at))
	}
	n := &Node{Op: OpConst, literal: strings.ContainsAny(text, ".eE")}
	scale := max(d.scale, 0)
	if v, fits := d.at(scale); fits && scale <= maxDigits {
		if !n.literal {
			return c.integer(at, v)
		}
		n.Type, n.Value = Type{Kind: Decimal, Scale: scale}, v
		return c.seal(at, n)
	}
	f, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if err != nil {
		c.fail(at, "%s is too large for a float", c.quote(at))
	}
	n.Type, n.Value = doubleType, Value{Float: f}
	return c.seal(at, n)
}

// integer gives a whole literal the first of int64, uint64 and decimal that holds it.
func (c *checker) integer(at span, v Value) *Node {
	switch {
	case v.Big == nil:
		return c.constant(at, intType, v)
	case v.Big.IsUint64():
		return c.constant(at, Type{Kind: Int, Unsigned: true}, v)
	}
	return c.constant(at, Type{Kind: Decimal}, v)
}

func (c *checker) sign(s *syntax) *Node {
	n := c.check(s.args[0])
	switch {
	case s.text == "+":
		return c.signed("+", n)
	case s.args[0].form == formNumber && !n.literal && n.Type.Kind.Exact():
		return c.integer(s.span, subtract(Value{}, n.Value))
	}
	negated := c.negate(s.span, c.signed("-", n))
	negated.literal = n.literal
	return negated
}

// typedLiteral reads text as another type: a time or a length of time in the coarsest unit that holds it.
func (c *checker) typedLiteral(at span, text string, target Type) *Node {
	t := Type{Kind: target.Kind, Scale: nanoScale}
	switch {
	case isElapsed(t.Kind):
		t = intervalType
	case t.Kind == Date || t.Kind == Bool || t.Kind == Text:
		t.Scale, t.Form = 0, target.Form
	}
	v, ok := parseAs(text, t)
	if !ok {
		examples := map[Kind]string{
			Bool: "true", Date: "2024-02-29", Timestamp: "2024-02-29 13:45:00", Time: "13:45:00", Interval: "5 minutes",
		}
		forms := map[Form]string{UUID: "123e4567-e89b-12d3-a456-426614174000", Inet: "192.0.2.0/24"}
		c.fail(at, "%s is not %s such as '%s'", quoteText(sqltext.Brief(text)), nounOf(t), examples[t.Kind]+forms[t.Form])
	}
	if t.Kind == Timestamp && (target.Zone != "" || statesOffset(text)) {
		t.Zone = cmp.Or(target.Zone, utc)
	}
	if infiniteSign(&v) != 0 {
		t.Scale = 0
	}
	if t.Kind == Interval && v.Months == 0 {
		t, v = Type{Kind: Duration, Scale: nanoScale}, IntervalLength(v)
	}
	if t.Scale > 0 {
		t.Scale = coarsestScale(v)
		v, _ = floorDivide(v, powerOfTen(nanoScale-t.Scale))
	}
	return c.constant(at, t, v)
}

// coarsestScale is the least of 0, 3, 6 and 9 that holds a count of nanoseconds.
func coarsestScale(nanos Value) int {
	for scale := 0; scale < nanoScale; scale += 3 {
		if _, rest := floorDivide(nanos, powerOfTen(nanoScale-scale)); signOf(&rest) == 0 {
			return scale
		}
	}
	return nanoScale
}

// roundLiteral rounds a literal with a point or an exponent to a float's width. It leaves any other node alone.
func (c *checker) roundLiteral(n *Node, bits int) *Node {
	if !n.literal {
		return n
	}
	return c.roundConstant(n, bits)
}

func (c *checker) roundConstant(n *Node, bits int) *Node {
	exact := new(big.Rat)
	if n.Type.Kind == Float {
		exact.SetFloat64(n.Value.Float)
	} else {
		exact = ratio(n.Value, n.Type.Scale)
	}
	f := roundRatio(exact, bits)
	if math.IsInf(f, 0) { // a finite number never becomes infinity
		f, bits = roundRatio(exact, 64), 64
	}
	return c.constant(n.span(), Type{Kind: Float, Bits: bits}, Value{Float: f})
}
