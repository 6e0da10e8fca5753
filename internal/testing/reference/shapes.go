package reference

import (
	"cmp"
	"math"
	"slices"
)

// shape is a join of a form that people often write, and that a finder may have a way of its own for.
type shape struct {
	// conditions are those of the predicate's AND.
	conditions []*Expr
	// distances are the ways to write what the nearest match is. Some shapes are mostly asked for that.
	distances     []Distance
	mostlyNearest bool
}

var shapes = []func(*generator) shape{(*generator).equalKeys, (*generator).asOf, (*generator).band, (*generator).points}

func (g *generator) mostRows() int { return max(g.tables[0].Rows, g.tables[1].Rows) }

// shaped returns a shape's predicate, sometimes with a condition that is no part of the shape.
func (g *generator) shaped(s shape) *Expr {
	conditions := slices.Clone(s.conditions)
	if g.oneIn(5) {
		conditions = append(conditions, g.condition(pick(g.random, left, right, both, both), g.IntN(2)))
	}
	switch len(conditions) {
	case 0:
		return boolLiteral(true)
	case 1:
		return conditions[0]
	}
	g.Shuffle(len(conditions), func(i, j int) { conditions[i], conditions[j] = conditions[j], conditions[i] })
	return and(conditions...)
}

// eitherWay is compare, with the operands in either order.
func (g *generator) eitherWay(a *Expr, operator string, b *Expr) *Expr {
	if g.oneIn(2) {
		return compare(a, operator, b)
	}
	return compare(b, map[string]string{"=": "=", "<": ">", "<=": ">="}[operator], a)
}

func (g *generator) below(a, b *Expr) *Expr {
	return g.eitherWay(a, pick(g.random, "<", "<=", "<="), b)
}

// keys returns the equalities of so many keys, which together have about so many values.
func (g *generator) keys(count, values int) (equalities []*Expr) {
	for range count {
		steps := int(math.Ceil(math.Pow(float64(values), 1/float64(count))))
		x := g.newAxis(steps, Int, Int, Int, Int, Text, Text, Text, Float, Float, Decimal, Date, Timestamp)
		var columns [2]*Expr
		for side, table := range g.tables {
			steps := g.scatter(x, side)
			if unique := x.steps >= table.Rows && g.oneIn(2); unique {
				steps = g.Perm(x.steps)[:table.Rows]
			}
			columns[side] = g.columnOn(x, side, steps)
		}
		if g.oneIn(8) {
			equalities = append(equalities, distinct(columns[0], negated, columns[1]))
		} else {
			equalities = append(equalities, g.eitherWay(columns[0], "=", columns[1]))
		}
	}
	return equalities
}

// someKeys returns no equality as often as it returns some.
func (g *generator) someKeys() []*Expr {
	return g.keys(pick(g.random, 0, 0, 0, 1, 1, 2), pick(g.random, 2, 5, 30, 1+g.mostRows()/4))
}

func (g *generator) equalKeys() shape {
	n := g.mostRows()
	s := shape{conditions: g.keys(pick(g.random, 1, 1, 1, 2, 2, 3), pick(g.random, 3, 1+n/10, 1+n/2, n+1, n+1, 3*n+1))}
	g.arrange()
	return s
}

// timeline returns an axis on which times repeat always, often or seldom.
func (g *generator) timeline() *axis {
	n := g.mostRows()
	return g.newAxis(pick(g.random, 2+n/20, n, n, 20*n), Int, Int, Int, Timestamp, Timestamp, Timestamp, Float, Float, Decimal, Date)
}

// reach returns a number of steps within which a row has from no neighbour to some dozens.
func (g *generator) reach(x *axis) int {
	return pick(g.random, 0, 1, 3, 10, 40) * max(1, x.steps/(1+g.mostRows()))
}

func (g *generator) asOf() shape {
	s := shape{conditions: g.someKeys(), mostlyNearest: true}
	x := g.timeline()
	l, r := g.columnsOn(x)
	g.arrange()
	tolerance := x.length(g.reach(x))
	var within *Expr
	switch g.IntN(5) {
	case 0, 1:
		s.conditions, s.distances = append(s.conditions, g.below(r, l)), []Distance{{offset(l, "-", r), false}, {r, true}, {offset(r, "-", l), true}}
		within = pick(g.random, g.below(offset(l, "-", r), tolerance), g.below(offset(l, "-", tolerance), r))
	case 2:
		s.conditions, s.distances = append(s.conditions, g.below(l, r)), []Distance{{offset(r, "-", l), false}, {r, false}}
		within = pick(g.random, g.below(offset(r, "-", l), tolerance), g.below(r, offset(l, "+", tolerance)))
	default:
		s.distances = []Distance{{apart(l, r), false}, {apart(r, l), false}}
		within = g.below(apart(l, r), tolerance)
	}
	if g.oneIn(3) {
		s.conditions = append(s.conditions, within)
	}
	return s
}

func (g *generator) band() shape {
	s := shape{conditions: g.someKeys()}
	x, side := g.timeline(), g.IntN(2)
	ranges := func(side int) (lo, hi *Expr) {
		starts, longest := g.scatter(x, side), 2+g.reach(x)
		var ends []int
		for _, start := range starts {
			ends = append(ends, max(0, start-1+g.IntN(pick(g.random, longest, longest, longest, 4*longest))))
		}
		return g.columnOn(x, side, starts), g.columnOn(x, side, ends)
	}
	a, aEnd := ranges(side)
	b, bEnd := ranges(1 - side)
	g.arrange()
	before, after := x.length(g.reach(x)), x.length(g.reach(x))
	s.conditions = append(s.conditions, pick(g.random,
		[]*Expr{between(a, plain, offset(b, "-", before), offset(b, "+", after))},
		[]*Expr{between(a, plain, offset(b, "-", before), b)},
		[]*Expr{g.below(b, a), g.below(a, offset(b, "+", after))},
		[]*Expr{g.below(apart(a, b), after)},
		[]*Expr{between(offset(a, "-", b), plain, x.length(0), after)},
		[]*Expr{g.below(b, a), g.below(a, bEnd)},
		[]*Expr{g.below(a, bEnd), g.below(b, aEnd)},
		[]*Expr{g.below(a, b)},
	)...)
	s.distances = []Distance{{apart(a, b), false}, {offset(a, "-", b), g.oneIn(2)}}
	return s
}

func (g *generator) points() shape {
	s := shape{mostlyNearest: true}
	if g.oneIn(6) {
		s.conditions = g.keys(1, 3)
	}
	x, dimensions := g.newAxis(pick(g.random, 4, 30, 1000, 100_000), Float, Float, Float, Int), 2+g.IntN(2)
	// A ball of this radius holds a few points, or some dozens.
	share := math.Pow(pick(g.random, 0.5, 2, 10)/float64(1+g.mostRows()), 1/float64(dimensions))
	radius := x.length(int(math.Ceil(share * float64(x.steps))))
	var squares, gaps, box []*Expr
	byPower := g.oneIn(3)
	for range dimensions {
		l, r := g.columnsOn(x)
		d := pick(g.random, arithmetic(l, "-", r), arithmetic(r, "-", l))
		square := arithmetic(d, "*", d)
		if byPower {
			square = power(d, smallLiteral(2))
		}
		squares, gaps, box = append(squares, square), append(gaps, apart(l, r)), append(box, g.below(apart(l, r), radius))
	}
	g.repeatRows()
	g.arrange()
	total := func(terms []*Expr) *Expr {
		e := terms[0]
		for _, term := range terms[1:] {
			e = arithmetic(e, "+", term)
		}
		return e
	}
	squared := total(squares)
	straight := function("sqrt", squared)
	s.distances = []Distance{{squared, false}, {squared, false}, {straight, false}, {straight, false}, {total(gaps), false}, {extreme("greatest", gaps...), false}}
	if g.oneIn(2) {
		s.mostlyNearest = false
		s.conditions = append(s.conditions, pick(g.random,
			[]*Expr{g.below(squared, arithmetic(castToDouble(radius), "*", radius))}, []*Expr{g.below(straight, radius)}, box)...)
	}
	return s
}

// repeatRows makes some rows copies of others, in the columns that there are so far.
func (g *generator) repeatRows() {
	for _, table := range g.tables {
		share := pick(g.random, 0, 0, 0.1, 0.7)
		for row := 1; row < table.Rows; row++ {
			if g.Float64() >= share {
				continue
			}
			original := g.IntN(row)
			for _, c := range table.Columns {
				c.Values[row] = c.Values[original]
			}
		}
	}
}

// arrange often sorts one table or both, by the columns that there are so far or by one of them.
func (g *generator) arrange() {
	sorted, by := pick(g.random, neither, neither, neither, left, right, both, both, both), g.tables[0].Columns
	first, direction, nullsAt := pick(g.random, 0, len(by)-1, g.IntN(len(by))), pick(g.random, 1, 1, 1, 1, -1), pick(g.random, 1, -1)
	for side, table := range g.tables {
		if sorted&(left<<side) == 0 {
			continue
		}
		rows := g.Perm(table.Rows)
		slices.SortFunc(rows, func(a, b int) (o int) {
			for _, c := range table.Columns[first:] {
				if x, y := c.Values[a], c.Values[b]; x.State == Null || y.State == Null {
					o = cmp.Or(o, nullsAt*cmp.Compare(y.State, x.State))
				} else {
					o = cmp.Or(o, direction*c.order(x, y))
				}
			}
			return o
		})
		// One row out of place must not pass for order.
		if table.Rows > 1 && g.oneIn(6) {
			i, j := g.IntN(table.Rows), g.IntN(table.Rows)
			rows[i], rows[j] = rows[j], rows[i]
		}
		for _, c := range table.Columns {
			unsorted := slices.Clone(c.Values)
			for place, row := range rows {
				c.Values[place] = unsorted[row]
			}
		}
	}
}
