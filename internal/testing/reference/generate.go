package reference

import (
	"math/rand/v2"
)

// sides says which tables an expression may read.
type sides uint8

const (
	neither sides = iota
	left
	right
	both
)

func (e *Expr) reads() (s sides) {
	if e.column != nil {
		return left << e.column.side
	}
	for _, arg := range e.args {
		s |= arg.reads()
	}
	return s
}

type generator struct {
	random
	tables [2]*Table

	numbers, instants, times, durations *spread
	prefix                              string
	nullShares                          []float64
	// kinds are those that the predicate compares.
	kinds []Kind
	// subject, if not nil, makes a predicate on values that need columns of their own.
	subject func(*generator) *Expr
}

// Generate makes up a case. The same seed gives the same case.
func Generate(seed uint64) *Case {
	r := random{rand.New(rand.NewPCG(seed, 0x5eed))}
	rows, depth := [2]int{r.smallSize(), r.smallSize()}, pick(r, 1, 1, 2, 2, 3)
	switch long := r.IntN(2); r.IntN(20) {
	case 0:
		rows[long], rows[1-long], depth = pick(r, 1024, 2048, 4096, 5000)+r.IntN(3)-1, pick(r, 1, 3, 9, 20), 1
	case 1, 2:
		rows[long] = pick(r, 128, 256, 512) + r.IntN(3) - 1
	}
	failing, attempts := r.oneIn(7), pick(r, 1, 10, 30, 30, 30, 30, 30, 30)
	var subject func(*generator) *Expr
	if r.oneIn(4) {
		subject = pick(r, subjects...)
	}
	for {
		g := newGenerator(r, rows)
		g.subject = subject
		c := &Case{Left: g.tables[0], Right: g.tables[1], On: g.predicate(depth)}
		if attempts--; attempts == 0 || r.telling(c, failing) {
			c.Distance = g.distance()
			r.encode(c.Left)
			r.encode(c.Right)
			return c
		}
	}
}

func (r random) smallSize() int {
	if r.oneIn(15) {
		return r.IntN(2)
	}
	return pick(r, 2+r.IntN(10), 10+r.IntN(40), 10+r.IntN(40), 63+r.IntN(3), 66+r.IntN(40))
}

func newGenerator(r random, rows [2]int) *generator {
	radius := r.timeRadius()
	g := &generator{
		random: r, tables: [2]*Table{{Rows: rows[0], ID: "left_row"}, {Rows: rows[1], ID: "right_row"}},
		numbers: r.numberSpread(), instants: r.instantSpread(radius), durations: around(zero, pick(r, radius, radius, radius, two(63), two(90))),
		times:      &spread{interval: interval{pick(r, zero, sub(day, tens[10])), sub(day, one)}},
		prefix:     r.textPrefix(),
		nullShares: pick(r, []float64{0}, []float64{0, 0, 0.02, 0.2}, []float64{0, 0, 0.1, 0.1, 0.5, 0.9, 1}),
	}
	g.kinds = pick(r, []Kind{Int}, []Kind{Int}, []Kind{Int}, []Kind{Float}, []Kind{Int, Float}, []Kind{Int, Decimal, Decimal},
		[]Kind{Int, Decimal, Float}, []Kind{Text, Text, Int}, []Kind{Date, Timestamp, Timestamp, Time, Duration},
		[]Kind{Bool, Int, Decimal, Float, Text, Date, Timestamp, Time, Duration})
	return g
}

// telling reports whether a sample of the pairs has some that match and some that do not, and errors only if asked.
// It turns most predicates down that do not read both sides.
func (r random) telling(c *Case, failing bool) bool {
	if c.Left.Rows == 0 || c.Right.Rows == 0 {
		return true
	}
	if c.On.reads() != both && !r.oneIn(4) {
		return false
	}
	var ev evaluator
	var seen [True + 1]bool
	for range 100 {
		ev.rows = [2]int{r.IntN(c.Left.Rows), r.IntN(c.Right.Rows)}
		seen[ev.value(c.On).State] = true
	}
	return seen[True] && (seen[False] || seen[Null]) && seen[Error] == failing
}

func (g *generator) predicate(depth int) *Expr {
	if g.subject != nil {
		if g.oneIn(3) {
			return g.connect(g.subject(g), g.condition(both, 0))
		}
		return g.subject(g)
	}
	switch g.IntN(10) {
	case 0, 1, 2:
		return g.typical()
	case 3:
		return g.connect(g.typical(), g.condition(pick(g.random, left, right, both), depth-1))
	case 4:
		return g.guarded()
	}
	return g.condition(both, depth)
}

// distance returns a number or a time, mostly of a form that people minimize.
func (g *generator) distance() *Expr {
	kind := g.kind()
	if kind == Bool || kind == Text {
		kind = pick(g.random, Int, Decimal, Float)
	}
	gap := func() *Expr {
		a := pick(g.random, left, right)
		if kind >= Date {
			return timeArithmetic(g.column(a, kind), "-", g.column(both-a, kind))
		}
		return arithmetic(g.column(a, kind), "-", g.column(both-a, g.relative(kind)))
	}
	switch choice := g.IntN(8); {
	case choice == 0:
		return gap()
	case choice == 1:
		return g.column(right, kind)
	case choice < 4 && kind >= Date:
		return magnitude(gap())
	case choice < 4:
		return function("abs", gap())
	case choice == 4 && kind < Date:
		x, y := gap(), gap()
		return arithmetic(arithmetic(x, "*", x), "+", arithmetic(y, "*", y))
	}
	return g.value(kind, pick(g.random, both, both, both, left, right), 1+g.IntN(2))
}

func (g *generator) connect(args ...*Expr) *Expr {
	g.Shuffle(len(args), func(i, j int) { args[i], args[j] = args[j], args[i] })
	return pick(g.random, and, and, or)(args...)
}

func (g *generator) kind() Kind { return pick(g.random, g.kinds...) }

func (g *generator) negation() negation { return pick(g.random, plain, plain, negated) }

func (g *generator) comparison() string {
	return pick(g.random, "=", "=", "<>", "!=", "<", "<", "<=", ">", ">=")
}

func (g *generator) inequality() string { return pick(g.random, "<", "<=", ">", ">=") }

// typical returns one of the predicates that people join on, which the fused kernels serve.
func (g *generator) typical() *Expr {
	kind, a := g.kind(), pick(g.random, left, right)
	x, y := func() *Expr { return g.column(a, kind) }, func() *Expr { return g.column(both-a, g.relative(kind)) }
	below := func(a, b *Expr) *Expr { return compare(a, pick(g.random, "<", "<="), b) }
	key := func() *Expr { kind := g.kind(); return compare(g.column(left, kind), "=", g.column(right, kind)) }
	if kind >= Int && kind <= Float && !g.oneIn(3) {
		return g.typicalOfNumbers(kind, a)
	}
	switch choice := g.IntN(8); {
	case choice == 0:
		return between(x(), g.negation(), y(), y())
	case choice == 1:
		return and(below(x(), y()), below(y(), x()))
	case choice == 2:
		return and(key(), compare(x(), g.inequality(), y()))
	case choice == 3:
		return g.connect(key(), key())
	case choice == 4:
		return and(compare(x(), g.inequality(), y()), compare(x(), g.inequality(), y()))
	case choice == 5 && kind >= Date:
		center := y()
		return and(key(), between(x(), plain, timeArithmetic(center, "-", g.literal(Duration)), center))
	case choice == 6 && kind >= Timestamp:
		return below(magnitude(timeArithmetic(x(), "-", y())), g.literal(Duration))
	}
	return compare(x(), g.comparison(), y())
}

func (g *generator) typicalOfNumbers(kind Kind, a sides) *Expr {
	x, y := func() *Expr { return g.column(a, kind) }, func() *Expr { return g.column(both-a, kind) }
	sum := func(term func() *Expr) *Expr {
		total := term()
		for range g.IntN(3) {
			total = arithmetic(total, "+", term())
		}
		return total
	}
	switch choice := g.IntN(10); {
	case choice == 0:
		center, width := y(), smallLiteral(g.IntN(50))
		return between(x(), plain, arithmetic(center, "-", width), arithmetic(center, "+", width))
	case choice == 1:
		return g.threshold(sum(func() *Expr { return function("abs", arithmetic(x(), "-", y())) }))
	case choice == 2:
		squares := sum(func() *Expr {
			d := arithmetic(x(), "-", y())
			return pick(g.random, arithmetic(d, "*", d), arithmetic(d, "*", d), power(d, smallLiteral(2)))
		})
		return g.threshold(pick(g.random, squares, squares, function("sqrt", squares)))
	case choice == 3:
		return g.threshold(sum(func() *Expr { return arithmetic(x(), "*", y()) }))
	case choice < 6:
		return g.threshold(arithmetic(arithmetic(x(), pick(g.random, "+", "+", "-", "*"), y()), pick(g.random, "%", "%", "//"), g.divisor()))
	case choice == 6 && kind == Int:
		return g.threshold(bitCount(bitwise(x(), pick(g.random, "xor", "&", "|"), y())))
	case choice == 7 && kind == Int:
		return g.threshold(bitwise(x(), pick(g.random, "xor", "&", "|"), y()))
	case choice == 8:
		return compare(arithmetic(x(), pick(g.random, "+", "-", "*"), y()), g.comparison(), g.column(both, kind))
	}
	return g.threshold(arithmetic(x(), pick(g.random, "+", "-", "*", "/", "//", "%"), y()))
}

// guarded returns arithmetic that may overflow, behind a test that may or may not keep it from counting.
func (g *generator) guarded() *Expr {
	g.numbers = &spread{interval: pick(g.random, integers(64, true), integers(64, false)), scattered: true}
	a := pick(g.random, left, right)
	x, y := g.column(a, Int), g.column(both-a, Int)
	limit := two(pick(g.random, 7, 31, 31, 32, 62))
	small := func(e *Expr) *Expr { return between(e, plain, intLiteral(neg(limit)), intLiteral(limit)) }
	guard := pick(g.random, small(x), and(small(x), small(y)), and(small(x), small(y)), compare(x, "=", y))
	risky := pick(g.random, arithmetic(x, "*", smallLiteral(4)), arithmetic(x, pick(g.random, "+", "-", "*", "//"), y), castToInt(x, 32, true))
	test := compare(risky, g.inequality(), y)
	return pick(g.random, and(guard, test), and(test, guard), or(not(guard), test), or(test, not(guard)), not(and(test, guard)),
		choice([]*Expr{guard}, []*Expr{test}), compare(choice([]*Expr{guard}, []*Expr{risky, x}), "<", y), test)
}

// threshold compares a number with one of its own values, so that some pairs tie and others lie on either side.
func (g *generator) threshold(e *Expr) *Expr {
	bound := smallLiteral(1)
	if g.tables[0].Rows > 0 && g.tables[1].Rows > 0 {
		ev := evaluator{rows: [2]int{g.IntN(g.tables[0].Rows), g.IntN(g.tables[1].Rows)}}
		switch v := ev.value(e); {
		case v.absent():
		case e.Kind == Float:
			bound = floatLiteral(v.Float)
		case e.Scale == 0 && results[Decimal].holds(v.Exact):
			bound = intLiteral(v.Exact)
		case e.Scale < 70 && results[Decimal].holds(v.Exact):
			bound = pointLiteral(v.spell(e.Type))
		}
	}
	if g.oneIn(4) {
		return compare(bound, g.comparison(), e)
	}
	return compare(e, g.comparison(), bound)
}
