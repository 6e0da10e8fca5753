package reference

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// GenerateQueries makes up a case, mostly of one of the shapes, and some queries on it. The same seed gives the same.
func GenerateQueries(seed uint64) (*Case, []*Query) {
	r := random{rand.New(rand.NewPCG(seed, 0x9e71))}
	var (
		g *generator
		s shape
		c *Case
	)
	if r.oneIn(4) {
		rows := [2]int{r.smallSize(), r.smallSize()}
		if r.oneIn(4) {
			rows[r.IntN(2)] = 200 + r.IntN(400)
		}
		for attempts := 20; c == nil || attempts > 0 && !r.telling(c, false); attempts-- {
			g = newGenerator(r, rows)
			c = &Case{Left: g.tables[0], Right: g.tables[1], On: g.predicate(1 + r.IntN(2))}
		}
	} else {
		g = newGenerator(r, r.shapeSizes())
		g.nullShares = pick(r, []float64{0}, []float64{0, 0, 0.02, 0.2})
		s = pick(r, shapes...)(g)
		c = &Case{Left: g.tables[0], Right: g.tables[1], On: g.shaped(s)}
	}
	matches := 0
	for pair := range c.Left.Rows * c.Right.Rows {
		if c.Outcome(pair/c.Right.Rows, pair%c.Right.Rows) == True {
			matches++
		}
	}
	queries := make([]*Query, 5)
	if matches > manyToTotal {
		queries = queries[:2]
	}
	for i := range queries {
		queries[i] = (&asker{generator: g, shape: s, matches: matches}).ask()
	}
	r.encode(c.Left)
	r.encode(c.Right)
	return c, queries
}

// More matches than these take the reference too long to list, or to aggregate.
const (
	manyToList  = 10_000
	manyToTotal = 100_000
)

func (r random) shapeSizes() [2]int {
	rows := [2]int{r.smallSize(), r.smallSize()}
	switch choice := r.IntN(30); {
	case choice == 0:
		return [2]int{1100 + r.IntN(1000), 1100 + r.IntN(2000)}
	case choice < 7:
		rows[pick(r, 0, 1, 1)] = pick(r, 1500, 2048, 4096, 4500) + r.IntN(3) - 1
	case choice < 13:
		return [2]int{100 + r.IntN(300), 100 + r.IntN(500)}
	}
	return rows
}

// asker makes up one Query.
type asker struct {
	*generator
	shape   shape
	matches int
	query   Query
}

func (a *asker) ask() *Query {
	q := &a.query
	*q = Query{Type: pick(a.random, "inner", "inner", "left", "left", "right", "full"), Per: "pair", Ties: "first", Ordered: a.oneIn(3)}
	nearest := a.oneIn(4) || a.shape.mostlyNearest && !a.oneIn(3)
	grouped := a.oneIn(4) || !nearest && a.oneIn(3) || !nearest && a.matches > manyToList && !a.oneIn(3)
	switch {
	case nearest:
		a.askNearest()
	case a.matches > manyToTotal || !grouped && (a.matches > manyToList || a.oneIn(3)):
		q.Type, grouped = pick(a.random, JoinTypes[4:]...), false
		q.NullAware = q.Type != "left-semi" && q.Type != "right-semi" && a.oneIn(2)
	case a.oneIn(8):
		q.Type, q.Single = pick(a.random, "inner", "left"), true
	}
	if grouped {
		q.Per = pick(a.random, "left", "left", "right")
		if q.Single {
			q.Per = "left"
		}
		q.Type = pick(a.random, "inner", q.Per)
		a.askTotals()
	} else {
		a.askColumns()
	}
	return q
}

func (a *asker) askNearest() {
	q := &a.query
	q.K, q.Ties = pick(a.random, 1, 1, 1, 1, 1, 2, 3, 5, 10, 70), pick(a.random, "first", "first", "last", "all")
	if a.tables[0].Rows*q.K > manyToList {
		q.K = 2
	}
	if len(a.shape.distances) > 0 && !a.oneIn(10) {
		q.Distances = []Distance{pick(a.random, a.shape.distances...)}
	} else {
		q.Distances = []Distance{{pick(a.random, a.distance(), a.distance(), a.column(right, a.anyKind())), a.oneIn(3)}}
	}
	for range pick(a.random, 0, 0, 0, 1, 1, 2) {
		later := pick(a.random, a.column(right, a.anyKind()), a.column(right, a.anyKind()), a.distance(), a.rowID(1))
		q.Distances = append(q.Distances, Distance{later, a.oneIn(2)})
	}
}

// anyKind is mostly one that the predicate has.
func (a *asker) anyKind() Kind {
	return pick(a.random, a.kind(), a.kind(), a.kind(), Int, Float, Text, Kind(a.IntN(int(Duration)+1)))
}

// shown returns the sides whose columns an output row has.
func (a *asker) shown() (s sides) {
	for side := range 2 {
		if a.query.shows(side) {
			s |= left << side
		}
	}
	return s
}

func (a *asker) rowID(side int) *Expr {
	a.query.NumbersLeft = a.query.NumbersLeft || side == 0
	return &Expr{Type: integer, format: []string{"l.rowid", "r.rowid"}[side], ofRow: func(ev *evaluator) Value {
		if ev.rows[side] == None {
			return null
		}
		return whole(int64(ev.rows[side]))
	}}
}

var (
	mark      = &Expr{Type: boolean, format: "mark", ofRow: func(ev *evaluator) Value { return Value{State: ev.mark} }}
	matchRank = &Expr{Type: integer, format: "match_rank()", ofRow: func(ev *evaluator) Value {
		if ev.rank == 0 {
			return null
		}
		return whole(int64(ev.rank))
	}}
)

// named returns the name that the select list gives a column.
func (a *asker) named(column int) *Expr {
	e := a.query.Columns[column]
	return &Expr{Type: e.Type, format: fmt.Sprint("c", column), ofRow: func(ev *evaluator) Value { return ev.value(e) }}
}

// ofPair returns an expression of some sides, which may read a row's number, a rank or a distance.
func (a *asker) ofPair(s sides, kind Kind) *Expr {
	q := &a.query
	switch choice := a.IntN(12); {
	case choice == 0 && kind == Int:
		return a.rowID(map[sides]int{left: 0, right: 1, both: a.IntN(2)}[s])
	case choice < 3 && kind == Int && s == both && q.Distances != nil:
		return matchRank
	case choice < 6 && s == both && q.Distances != nil && q.Distances[0].Kind == kind:
		return q.Distances[0].Expr
	}
	return a.value(kind, s, pick(a.random, 0, 0, 1, 1, 2))
}

func (a *asker) askColumns() {
	q, s := &a.query, a.shown()
	for range pick(a.random, 0, 0, 1, 2, 4) {
		q.Columns = append(q.Columns, a.ofPair(s, a.anyKind()))
	}
	if q.Distances != nil && a.oneIn(2) {
		q.Columns = append(q.Columns, matchRank)
	}
	if q.Type == "left-mark" || q.Type == "right-mark" {
		q.Columns = append(q.Columns, mark)
	}
	switch {
	case !a.oneIn(4):
	case len(q.Columns) > 0 && a.oneIn(2):
		q.Having = a.testOf(a.named(a.IntN(len(q.Columns))))
	default:
		q.Having = a.condition(s, a.IntN(2))
	}
}

// testOf returns a condition on a value of an output row.
func (a *asker) testOf(e *Expr) *Expr {
	switch {
	case a.oneIn(4):
		return is(e, a.negation(), Null)
	case e.Kind == Bool:
		return a.negation().of(e)
	case e.Kind == Int && a.oneIn(2):
		return compare(e, a.comparison(), smallLiteral(a.IntN(4)))
	}
	return compare(e, a.inequality(), a.column(a.shown(), e.Kind))
}

func (a *asker) askTotals() {
	q, own := &a.query, a.shown()
	// One aggregate that needs all its values makes a join list the pairs for the others too.
	small := !a.oneIn(3) || a.matches > manyToList && q.Distances == nil
	// A tile that matches whole has totals of its own only if they do not read the row's side.
	reads := pick(a.random, []sides{both - own}, []sides{both - own, both - own, both, both, own})
	filter := func() *Expr {
		if a.oneIn(4) {
			return a.condition(pick(a.random, reads...), 0)
		}
		return nil
	}
	argument := func(kinds ...Kind) *Expr {
		kind := a.anyKind()
		if len(kinds) > 0 && !slices.Contains(kinds, kind) {
			kind = pick(a.random, kinds...)
		}
		return a.ofPair(pick(a.random, reads...), kind)
	}
	for range pick(a.random, 1, 1, 2, 3, 5) {
		switch choice := a.IntN(10); {
		case choice == 0:
			q.Columns = append(q.Columns, a.ofPair(own, a.anyKind()))
		case choice < 4:
			q.Columns = append(q.Columns, a.finalAggregate(argument, filter(), small))
		case choice == 4:
			e := a.exactAggregate(argument, filter(), small)
			q.Columns = append(q.Columns, pick(a.random, coalesce(e, a.column(own, e.Kind)), a.testOf(e), arithmetic(countAll(filter()), "*", a.column(own, Int))))
		default:
			q.Columns = append(q.Columns, a.exactAggregate(argument, filter(), small))
			if a.oneIn(8) {
				q.Having = a.testOf(a.named(len(q.Columns) - 1))
			}
		}
	}
	if a.oneIn(8) {
		q.Having = a.testOf(a.exactAggregate(argument, filter(), small))
	}
}

// exactAggregate returns one that has a single right value, and so can stand in an expression.
// A small one has a state that does not grow with the matches.
func (a *asker) exactAggregate(argument func(...Kind) *Expr, filter *Expr, small bool) *Expr {
	choices := 14
	if small {
		choices = 9
	}
	switch a.IntN(choices) {
	case 0:
		return countAll(filter)
	case 1:
		return count(argument(), filter)
	case 2, 3:
		return sum(argument(Int, Int, Decimal), filter)
	case 4, 5:
		return extremeValue(pick(a.random, "min", "max"), argument(), filter)
	case 6:
		return extremeValue(pick(a.random, "bool_and", "bool_or"), argument(Bool), filter)
	case 7, 8:
		return atExtreme(pick(a.random, "arg_min", "arg_max"), argument(), argument(), filter)
	case 9, 10:
		return countDistinct(argument(), filter)
	case 11, 12:
		return covered(argument(Int, Int, Decimal), argument(Int), filter)
	}
	item := argument(Int, Text)
	if item.Binary {
		item = argument(Int)
	}
	return joinedText(item, pick(a.random, ",", "", " | "), filter)
}

// finalAggregate returns one that can only be output: a list, or a number that may be rounded in several ways.
func (a *asker) finalAggregate(argument func(...Kind) *Expr, filter *Expr, small bool) *Expr {
	switch choice := a.IntN(3); {
	case !small && a.oneIn(3):
		return list(argument(), filter)
	case !small && a.oneIn(2):
		return median(argument(Int, Decimal, Float, Text), filter)
	case choice == 0:
		return sum(argument(Float), filter)
	case choice == 1:
		return average(argument(Int, Decimal, Float), filter)
	}
	return deviation(argument(Int, Decimal, Float), filter)
}
