package expr

import (
	"cmp"
	"math"
	"math/big"
)

// Reduction is what an Aggregate computes.
type Reduction uint8

// The reductions. bool_and and bool_or are Min and Max.
const (
	Count Reduction = iota
	Sum
	Avg
	Stddev
	Min
	Max
	ArgMin
	ArgMax
	Median
	Covered
	ListOf
	StringAgg
)

// Aggregate is a value that is computed over all the matches of a row.
type Aggregate struct {
	Reduction Reduction
	// Args are as they are written, except that count has none unless it is Distinct, and string_agg one.
	Args []*Node
	// Filter, unless it is nil, is TRUE for the matches that count. That of count(x) says that x is not NULL.
	Filter    *Node
	Distinct  bool
	Separator string
	// Result stands for the aggregate in the Selection.
	Result *Node
	// LikeArg says that the result has the Arrow type of the first argument.
	LikeArg bool
}

// aggregates has each aggregate's typing, which converts its arguments and returns the type of its result.
var aggregates map[string]aggregateRow

type aggregateRow struct {
	reduction Reduction
	operands  Arity
	typing    func(c *checker, name string, a *Aggregate) Type
}

// The typings check expressions, which may be aggregates, so the table cannot be its own initializer.
func init() {
	aggregates = map[string]aggregateRow{
		"count": {Count, Arity{0, 1}, (*checker).typeCount},
		"sum":   {Sum, one, (*checker).typeSum}, "avg": {Avg, one, (*checker).typeAverage}, "stddev": {Stddev, one, (*checker).typeDeviation},
		"min": {Min, one, (*checker).typeExtreme}, "max": {Max, one, (*checker).typeExtreme},
		"bool_and": {Min, one, (*checker).typeTruth}, "bool_or": {Max, one, (*checker).typeTruth},
		"arg_min": {ArgMin, two, (*checker).typeExtreme}, "arg_max": {ArgMax, two, (*checker).typeExtreme},
		"median": {Median, one, (*checker).typeMedian}, "covered": {Covered, two, (*checker).typeCovered},
		"list": {ListOf, one, (*checker).typeList}, "string_agg": {StringAgg, Arity{1, 2}, (*checker).typeJoinedText},
	}
}

// overMatches checks a call of an aggregate or of match_rank.
func (c *checker) overMatches(s *syntax, name string) *Node {
	row, sel := aggregates[name], c.selecting
	switch {
	case name == "match_rank" && (sel == nil || !sel.Ranked):
		c.fail(s.span, "match_rank() needs --nearest, and stands in --select or --having")
	case name == "match_rank" && s.over != (overMatches{}):
		c.fail(s.span, "match_rank() is not an aggregate")
	case name == "match_rank":
		c.countArguments(s, name, Arity{})
		return c.seal(s.span, c.scope.made(Left, MatchRank, intType))
	case sel == nil || !sel.Grouped:
		c.fail(s.span, "%s is an aggregate over a row's matches: it stands in --select or --having of a join with --per left or --per right%s",
			name, map[string]string{"min": "; least compares values", "max": "; greatest compares values"}[name])
	case sel.aggregate != nil:
		c.fail(s.span, "%s stands inside another aggregate", c.quote(s.span))
	case s.over.star && row.reduction != Count:
		c.fail(s.span, "only count takes *")
	}
	c.countArguments(s, name, row.operands)
	sel.aggregate = s
	a := &Aggregate{Reduction: row.reduction, Args: c.checkAll(s.args), Distinct: s.over.distinct}
	if s.over.filter != nil {
		a.Filter = c.condition(s.over.filter)
	}
	if row.reduction != Count {
		c.requireWritable(a.Args[0])
	}
	t := row.typing(c, name, a)
	sel.aggregate = nil
	if a.Distinct && (len(a.Args) != 1 || !hasValues(a.Args[0].Type.Kind) && a.Args[0].Type.Kind != Null) {
		c.fail(s.span, "DISTINCT needs one value that is not a struct, a list or a map")
	}
	a.Result = c.seal(s.span, c.scope.made(Left, FirstAggregate+len(sel.Aggregates), t))
	if a.LikeArg {
		a.Result.unordered = a.Args[0].unordered
	}
	sel.Aggregates = append(sel.Aggregates, a)
	return a.Result
}

func (c *checker) typeCount(_ string, a *Aggregate) Type {
	if len(a.Args) == 1 && !a.Distinct {
		a.Filter, a.Args = Both(a.Filter, NotNull(a.Args[0])), nil
	}
	return intType
}

func (c *checker) typeSum(name string, a *Aggregate) Type {
	n := a.Args[0]
	switch n.Type.Kind {
	case Bool:
		n = c.cast(n.span(), n, intType)
	case Interval:
		n = c.cast(n.span(), n, Type{Kind: Duration, Scale: nanoScale})
	}
	n = storable(c.signed(name, n))
	a.Args[0] = n
	if n.Type.Kind == Float {
		return doubleType
	}
	return Type{Kind: n.Type.Kind, Scale: n.Type.Scale}
}

func (c *checker) typeAverage(name string, a *Aggregate) Type {
	if t := c.typeSum(name, a); t.Kind == Duration {
		return t
	}
	return doubleType
}

func (c *checker) typeDeviation(name string, a *Aggregate) Type {
	if n := a.Args[0]; !isNumeric(n.Type.Kind) && n.Type.Kind != Null {
		c.fail(n.span(), "%s needs a number, not %s", name, c.describe(n))
	}
	a.Args[0] = c.toFloat(a.Args[0])
	return doubleType
}

func (c *checker) typeTruth(name string, a *Aggregate) Type {
	a.Args[0] = c.require(name, a.Args[0], boolType)
	return boolType
}

// typeExtreme orders by the last argument, and gives the first.
func (c *checker) typeExtreme(name string, a *Aggregate) Type {
	last := len(a.Args) - 1
	a.Args[last] = c.ordered(name, a.Args[last])
	a.Args[0], a.LikeArg = storable(a.Args[0]), true
	if t := a.Args[0].Type; !hasValues(t.Kind) {
		return t
	}
	return plainType(a.Args[0].Type)
}

func (c *checker) typeMedian(name string, a *Aggregate) Type {
	switch n := a.Args[0]; n.Type.Kind {
	case Int:
		return doubleType
	case Date:
		a.Args[0] = c.rescale(n, Timestamp, 6)
	}
	return c.typeExtreme(name, a)
}

func (c *checker) typeCovered(name string, a *Aggregate) Type {
	at := span{a.Args[0].Start, a.Args[1].End}
	if kind := c.unify(at, name, a.Args).Kind; kind == Bool || kind > Float {
		c.fail(at, "%s needs numbers, dates or times, not %s", name, c.describe(a.Args[0]))
	}
	for i, n := range a.Args {
		a.Args[i] = storable(c.ordered(name, n))
	}
	return plainType(c.spell(at, "-", a.Args[1], a.Args[0]).Type)
}

func (c *checker) typeList(_ string, a *Aggregate) Type {
	a.Args[0] = c.forOutput(a.Args[0])
	return Type{Kind: List, Fields: []Field{{Name: "item", Type: a.Args[0].Type}}}
}

func (c *checker) typeJoinedText(name string, a *Aggregate) Type {
	a.Separator = ","
	if len(a.Args) == 2 {
		separator := c.require(name, a.Args[1], textType)
		if separator.Op != OpConst || separator.Value.Err != nil {
			c.fail(separator.span(), "the separator of %s must be a constant text", name)
		}
		a.Separator = separator.Value.Text
	}
	a.Args = []*Node{c.cast(a.Args[0].span(), a.Args[0], textType)}
	return textType
}

// Gathers reports whether the result is made of the first argument's values as they are, which may have any type.
func (a *Aggregate) Gathers() bool {
	picks := a.Reduction == ArgMin || a.Reduction == ArgMax
	return a.Reduction == ListOf || picks && !hasValues(a.Args[0].Type.Kind)
}

// NotNull is n IS NOT NULL.
func NotNull(n *Node) *Node { return derived(n, OpNot, boolType, derived(n, OpIsNull, boolType, n)) }

// Both is the AND of two predicates, of which either may be nil.
func Both(a, b *Node) *Node {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return derived(a, OpAnd, boolType, a, b)
}

// When is a value where a condition is TRUE, and NULL elsewhere, even where the value is an error.
// A nil condition is always TRUE.
func When(condition, value *Node) *Node {
	if condition == nil || value.Type.Kind == Null {
		return value
	}
	null := derived(value, OpConst, plainType(value.Type))
	null.Value.Null = true
	return derived(value, OpCase, value.Type, condition, value, null)
}

// Plus adds two values of a type, exactly unless they are floats.
func Plus(t *Type, x, y Value) Value {
	if t.Kind == Float {
		return Value{Float: x.Float + y.Float}
	}
	return add(x, y)
}

// Minus is like Plus.
func Minus(t *Type, x, y Value) Value {
	if t.Kind == Float {
		return Value{Float: x.Float - y.Float}
	}
	return subtract(x, y)
}

// Mean divides a sum of so many values of a type by their count. It gives the nearest value of the type as.
func Mean(t, as *Type, sum Value, count int64) Value {
	const exactInFloats = 1 << 53
	switch {
	case t.Kind == Float:
		return Value{Float: sum.Float / float64(count)}
	case as.Kind != Float:
		twice := add(add(sum, sum), Value{Int: count * int64(signOf(&sum))})
		rounded, _ := divide(twice, Value{Int: 2 * count})
		return rounded
	case t.Scale == 0 && sum.Big == nil && max(sum.Int, -sum.Int, count) < exactInFloats && sum.Int != math.MinInt64:
		return Value{Float: float64(sum.Int) / float64(count)}
	}
	exact := ratio(sum, t.Scale)
	return Value{Float: roundRatio(exact.Quo(exact, big.NewRat(count, 1)), 64)}
}

// Midpoint is the median of two values of a type, the lesser first, in the type as. Between values that are not numbers
// or times it is the lesser, and between decimals it is rounded toward that.
func Midpoint(t, as *Type, x, y Value) Value {
	switch {
	case t.Kind == Float && x.Float != y.Float:
		return Value{Float: roundFloat(x.Float/2+y.Float/2, widthOf(*as))}
	case !t.Kind.Exact():
		return x
	case t.Kind == Decimal:
		half, _ := divide(subtract(y, x), Value{Int: 2})
		return add(x, half)
	case infiniteSign(&x) != 0 || infiniteSign(&y) != 0:
		return infinity(infiniteSign(&x) + infiniteSign(&y))
	}
	return Mean(t, as, add(x, y), 2)
}
