package reference

import (
	"math"
	"math/big"
	"strconv"
	"time"
)

// split shares sides between two operands.
func (g *generator) split(s sides) (a, b sides) {
	a, b = s, pick(g.random, s, neither)
	if s == both && !g.oneIn(3) {
		a, b = left, right
	} else if s == both {
		b = pick(g.random, neither, left, right, both)
	}
	if g.oneIn(2) {
		return b, a
	}
	return a, b
}

// relative returns a kind that can be compared with the given one.
func (g *generator) relative(kind Kind) Kind {
	other := g.kind()
	if min(kind, other) >= Int && max(kind, other) <= Float || min(kind, other) == Date && max(kind, other) == Timestamp {
		return other
	}
	return kind
}

func (g *generator) condition(s sides, depth int) *Expr {
	a, b := g.split(s)
	kind := g.kind()
	x, y := func() *Expr { return g.value(kind, a, depth-1) }, func() *Expr { return g.value(g.relative(kind), b, depth-1) }
	switch choice := g.IntN(20); {
	case choice < 3 && depth > 0:
		return g.connect(g.condition(s, depth-1), g.condition(b, depth-1))
	case choice == 3 && depth > 0:
		return g.connect(g.condition(s, depth-1), g.value(Bool, a, depth-1), g.condition(b, depth-1))
	case choice == 4 && depth > 0:
		return not(g.condition(s, depth))
	case choice == 5 && depth > 0:
		return is(g.condition(s, depth-1), g.negation(), pick(g.random, True, False, Null))
	case choice == 6 && depth > 0:
		return g.choice(Bool, s, depth)
	case choice == 7:
		return is(g.value(kind, s, depth), g.negation(), Null)
	case choice == 8:
		return distinct(x(), pick(g.random, plain, negated), y())
	case choice == 9:
		return between(x(), g.negation(), y(), y())
	case choice == 10:
		list := []*Expr{y(), g.literal(kind), g.literal(kind), pick(g.random, g.literal(kind), nullLiteral(kind))}
		return in(x(), g.negation(), list[:1+g.IntN(len(list))]...)
	case choice == 11 && kind == Float:
		return g.besideFloat(s)
	case choice == 12 && kind >= Int && kind <= Float:
		return castToBool(g.value(kind, s, depth))
	case choice < 17 && kind >= Int && kind <= Float:
		return g.threshold(g.value(kind, s, depth))
	case choice < 14 && kind == Text:
		return pick(g.random, startsWith, contains)(x(), y())
	case choice == 14 && kind == Text:
		return like(x(), g.negation(), y())
	case choice == 15 && kind == Text:
		pattern := pick(g.random, g.prefix+"a%", "%a", "%b%", g.prefix+"_", "%a_", "%É%a%", "_%_", "%", "")
		return like(g.value(Text, s, depth), g.negation(), textLiteral(pattern))
	case choice == 16 && kind == Text:
		return g.threshold(length(g.value(Text, s, depth)))
	case choice == 17:
		return compare(g.value(kind, s, depth), g.comparison(), y())
	}
	return compare(x(), g.comparison(), y())
}

// besideFloat puts a literal that floats cannot hold next to a column, whose width decides how it rounds.
func (g *generator) besideFloat(s sides) *Expr {
	a, b := g.split(s)
	x, inexact := g.column(a, Float), pointLiteral(pick(g.random, "0.1", "-0.1", "0.3", "2.7", "70000.1", "1e300", "1e-300"))
	if g.oneIn(2) {
		return compare(x, g.comparison(), inexact)
	}
	return compare(arithmetic(x, pick(g.random, "+", "-", "*", "/"), inexact), g.comparison(), g.value(Float, b, 0))
}

func (g *generator) value(kind Kind, s sides, depth int) *Expr {
	switch {
	case s == neither && !g.oneIn(10):
		return g.literal(kind)
	case depth <= 0 || s != both && g.oneIn(4):
		if s == neither {
			return g.literal(kind)
		}
		return g.column(s, kind)
	case g.oneIn(5):
		return g.choice(kind, s, depth)
	}
	switch kind {
	case Bool:
		return g.condition(s, depth-1)
	case Int:
		return g.integer(s, depth)
	case Decimal:
		return g.decimal(s, depth)
	case Float:
		return g.float(s, depth)
	case Text:
		return g.changedText(s, depth)
	}
	return g.time(kind, s, depth)
}

func (g *generator) choice(kind Kind, s sides, depth int) *Expr {
	a, b := g.split(s)
	values := []*Expr{g.value(kind, a, depth-1), g.value(min(kind, g.relative(kind)), b, depth-1)}
	if g.oneIn(3) {
		values = append(values, g.literal(kind))
	}
	arms, form := len(values)-g.IntN(2), g.IntN(6)
	if form < 3 {
		if form == 0 {
			return coalesce(values...)
		}
		return extreme([]string{1: "least", 2: "greatest"}[form], values...)
	}
	var tests []*Expr
	if form == 3 {
		for range arms {
			tests = append(tests, g.value(Int, pick(g.random, neither, b), 0))
		}
		return choiceOn(g.value(Int, a, depth-1), tests, values)
	}
	for range arms {
		tests = append(tests, g.value(Bool, pick(g.random, s, s, a), max(depth-1, g.IntN(2))))
	}
	return choice(tests, values)
}

func (g *generator) integer(s sides, depth int) *Expr {
	a, b := g.split(s)
	of := func(s sides) *Expr { return g.value(Int, s, depth-1) }
	switch choice := g.IntN(20); {
	case choice < 2:
		return arithmetic(of(s), pick(g.random, "%", "//"), g.divisor())
	case choice < 4:
		return bitwise(of(a), pick(g.random, "&", "|", "xor"), of(b))
	case choice == 4:
		return bitwise(of(s), pick(g.random, "<<", ">>"), smallLiteral(pick(g.random, -1, 0, 1, 3, 7, 8, 15, 16, 31, 32, 62, 63, 64)))
	case choice == 5:
		count := of(b)
		return bitwise(of(a), pick(g.random, "<<", ">>"), pick(g.random, count, arithmetic(count, "%", smallLiteral(70)), bitwise(count, "&", smallLiteral(7))))
	case choice == 6:
		return bitCount(of(s))
	case choice < 9:
		return function(pick(g.random, "-", "-", "abs", "abs", "floor", "ceil"), of(s))
	case choice < 11:
		from := pick(g.random, Bool, g.relative(Int), g.relative(Int))
		cast := castToInt(g.value(from, s, depth-1), pick(g.random, 8, 16, 32, 64, 64), !g.oneIn(3))
		return pick(g.random, cast, cast, tried(cast))
	case choice == 12:
		return pick(g.random, sign(g.value(g.relative(Int), s, depth-1)), nullIf(of(a), of(b)))
	case choice == 11 && s != neither && g.kind() == Text:
		return length(g.value(Text, s, depth-1))
	}
	return arithmetic(of(a), pick(g.random, "+", "+", "+", "-", "-", "-", "*", "*", "//", "%"), of(b))
}

func (g *generator) divisor() *Expr {
	n := big.NewInt(pick[int64](g.random, 0, 1, 2, 3, 7, 10, 16, 100, 641, 1000, 86400, 1e9+7, 1+g.Int64N(300)))
	return intLiteral(pick(g.random, n, n, n, n, neg(n), g.edge()))
}

func (g *generator) decimal(s sides, depth int) *Expr {
	a, b := g.split(s)
	exactKind := pick(g.random, Int, Decimal)
	switch g.IntN(8) {
	case 0, 1:
		return function(pick(g.random, "-", "abs", "floor", "ceil"), g.value(Decimal, s, depth-1))
	case 3:
		return roundDecimal(g.value(Decimal, s, depth-1), g.IntN(3))
	case 2:
		return castToDecimal(g.value(exactKind, s, depth-1), pick(g.random, 9, 18, 38, 76), pick(g.random, 0, 1, 3))
	}
	return arithmetic(g.value(Decimal, a, depth-1), pick(g.random, "+", "+", "-", "-", "*", "*", "//", "%"), g.value(exactKind, b, depth-1))
}

func (g *generator) float(s sides, depth int) *Expr {
	a, b := g.split(s)
	number := func(s sides) *Expr { return g.value(g.relative(Float), s, depth-1) }
	switch g.IntN(14) {
	case 0, 1:
		return function(pick(g.random, "-", "abs", "floor", "ceil"), g.value(Float, s, depth-1))
	case 2, 3:
		return function(pick(g.random, "sqrt", "sqrt", "sin", "cos", "asin", "radians"), number(s))
	case 4:
		return pick(g.random, power, angle)(number(a), number(b))
	case 7:
		return function(pick(g.random, "tan", "atan", "exp", "ln", "round", "degrees"), g.value(Float, s, depth-1))
	case 5:
		return pick(g.random, castToDouble, castToReal)(number(s))
	case 6:
		return arithmetic(number(a), "/", number(b))
	}
	return arithmetic(g.value(Float, a, depth-1), pick(g.random, "+", "+", "-", "-", "*", "*", "/", "//", "%"), number(b))
}

func (g *generator) time(kind Kind, s sides, depth int) *Expr {
	a, b := g.split(s)
	of := func(kind Kind, s sides) *Expr { return g.value(kind, s, depth-1) }
	sign, instant := pick(g.random, "+", "-"), pick(g.random, Date, Timestamp, Timestamp)
	switch choice := g.IntN(6); {
	case kind == Date && choice < 2:
		return castToDate(g.value(Timestamp, s, 0))
	case kind == Date && choice == 2:
		return timeArithmetic(of(Date, a), sign, timeArithmetic(g.value(Date, b, 0), "-", g.value(Date, a, 0)))
	case kind == Date:
		return timeArithmetic(of(Date, s), sign, smallLiteral(g.IntN(40)))
	case kind == Timestamp && choice == 0:
		return addMonths(g.value(instant, s, 0), pick(g.random, 1, -1, 2, 12, -13))
	case kind == Timestamp && choice == 1:
		return timeArithmetic(of(Date, a), "+", of(Time, b))
	case kind == Timestamp:
		return timeArithmetic(of(instant, a), sign, of(Duration, b))
	case kind == Duration && choice < 2:
		return timeArithmetic(of(instant, a), "-", of(Timestamp, b))
	case kind == Duration && choice == 2:
		return timeArithmetic(of(Time, a), "-", of(Time, b))
	case kind == Duration && choice == 3:
		return magnitude(of(Duration, s))
	case kind == Duration && choice == 4:
		return timeArithmetic(of(Duration, s), "*", smallLiteral(g.IntN(9)-3))
	}
	return timeArithmetic(of(kind, a), sign, of(Duration, b))
}

func (g *generator) literal(kind Kind) *Expr {
	if (kind == Date || kind == Timestamp) && g.oneIn(10) {
		name := map[Kind]string{Date: "DATE", Timestamp: "TIMESTAMP"}[kind]
		return pick(g.random, literal(Type{Kind: kind}, name+" 'infinity'", exact(forever)), literal(Type{Kind: kind}, name+" '-infinity'", exact(neg(forever))))
	}
	switch kind {
	case Bool:
		return pick(g.random, boolLiteral(true), boolLiteral(true), boolLiteral(false), boolLiteral(false), nullLiteral(Bool))
	case Int:
		if g.oneIn(40) {
			return castToInt(nullLiteral(Int), 64, true)
		}
		n := pick(g.random, g.numbers.draw(g.random), g.numbers.draw(g.random), big.NewInt(g.Int64N(13)-3), big.NewInt(g.Int64N(13)-3), g.edge())
		return intLiteral(interval{neg(two(63)), sub(two(64), one)}.clamp(n))
	case Decimal:
		// Every float holds these, so it does not matter what they stand beside.
		return pointLiteral(pick(g.random, "0.5", "-0.25", "1.0", "2.50", "100.125", "0.000"))
	case Float:
		return floatLiteral(pick(g.random, g.oddFloat(), float64(g.IntN(40)-10)/4, exact(g.numbers.draw(g.random)).convert(integer, double).Float))
	case Text:
		return textLiteral(g.word(pick(g.random, g.prefix, g.prefix, ""), literalLetters))
	case Date:
		return timeLiteral(Date, mul(floorDiv(g.instants.draw(g.random), day), day))
	case Duration:
		unit := pick(g.random, "nanoseconds", "microseconds", "milliseconds", "seconds", "minutes", "hours", "days")
		return intervalLiteral(g.IntN(40), unit, unitLengths[unit])
	}
	return timeLiteral(kind, g.timeSpread(kind).draw(g.random))
}

var unitLengths = map[string]time.Duration{
	"nanoseconds": time.Nanosecond, "microseconds": time.Microsecond, "milliseconds": time.Millisecond,
	"seconds": time.Second, "minutes": time.Minute, "hours": time.Hour, "days": 24 * time.Hour,
}

// floatLiteral writes any float64 exactly, as a cast of text.
func floatLiteral(f float64) *Expr {
	written := strconv.FormatFloat(f, 'g', -1, 64)
	if math.IsInf(f, 1) {
		written = "inf"
	}
	return literal(double, "'"+written+"'::DOUBLE", float(f))
}
