package reference

import (
	"math"
	"math/big"
	"slices"
	"strings"
)

// aggregated is what an aggregate's result has beyond a plain value.
type aggregated struct {
	// slack is how far off a float may be. If it is infinite, any value will do.
	slack float64
	// items are those of a list.
	items []Value
}

func (v Value) within(slack float64) Value {
	v.aggregated = &aggregated{slack: slack}
	return v
}

// term is a match's arguments.
type term struct {
	match
	args []Value
}

// aggregate makes an aggregate of a function that gets the matches which pass filter, if that is not nil.
// It never gets an error in the last argument.
func aggregate(t Type, format string, filter *Expr, reduce func([]term) Value, args ...*Expr) *Expr {
	e := &Expr{Type: t, format: format, args: args}
	if filter != nil {
		e.format, e.args = format+" FILTER (WHERE %v)", append(slices.Clip(args), filter)
	}
	e.ofRow = func(row *evaluator) Value {
		var (
			ev    evaluator
			terms []term
		)
		for _, m := range row.matches {
			ev.rows, ev.rank = m.rows, m.rank
			if filter != nil && ev.value(filter).State != True {
				continue
			}
			next := term{match: m}
			for _, arg := range args {
				v := ev.value(arg)
				row.mayFail = row.mayFail || v.State == Error || mayNotFit(arg, v)
				next.args = append(next.args, v)
			}
			if len(args) > 0 && next.args[len(args)-1].State == Error {
				return failure
			}
			terms = append(terms, next)
		}
		v := reduce(terms)
		row.mayFail = row.mayFail || v.State == Error || mayNotFit(e, v)
		return v
	}
	return e
}

// overValues makes an aggregate of one argument that skips NULL, and is NULL if there is nothing else.
func overValues(t Type, format string, filter *Expr, reduce func([]Value) Value, a *Expr) *Expr {
	return aggregate(t, format, filter, func(terms []term) Value {
		if values := present(terms); len(values) > 0 {
			return reduce(values)
		}
		return null
	}, a)
}

func present(terms []term) (values []Value) {
	for _, t := range terms {
		if t.args[0].State != Null {
			values = append(values, t.args[0])
		}
	}
	return values
}

func (t Type) order(a, b Value) int { return order(a, t, b, t) }

func countAll(filter *Expr) *Expr {
	return aggregate(integer, "count(*)", filter, func(terms []term) Value { return whole(int64(len(terms))) })
}

func count(a, filter *Expr) *Expr {
	return aggregate(integer, "count(%v)", filter, func(terms []term) Value { return whole(int64(len(present(terms)))) }, a)
}

func countDistinct(a, filter *Expr) *Expr {
	return aggregate(integer, "count(DISTINCT %v)", filter, func(terms []term) Value {
		values := present(terms)
		slices.SortFunc(values, a.order)
		return whole(int64(len(slices.CompactFunc(values, func(x, y Value) bool { return a.order(x, y) == 0 }))))
	}, a)
}

func exactSum(values []Value) *big.Int {
	total := new(big.Int)
	for _, v := range values {
		total.Add(total, v.Exact)
	}
	return total
}

// roundoff is the most that one operation on floats is off by, relative to its result, with some room to spare.
const roundoff = 0x1p-51

// floatSum has the slack of adding in any order.
func floatSum(values []Value) Value {
	var total, finite float64
	for _, v := range values {
		if total += v.Float; !math.IsNaN(v.Float - v.Float) {
			finite += math.Abs(v.Float)
		}
	}
	return float(total).within(2 * finite * (roundoff * float64(len(values))))
}

func sum(a, filter *Expr) *Expr {
	if a.Kind == Float {
		return overValues(double, "sum(%v)", filter, floatSum, a)
	}
	return overValues(Type{Kind: a.Kind, Scale: a.Scale}, "sum(%v)", filter, func(values []Value) Value {
		return results[a.Kind].check(exactSum(values))
	}, a)
}

func average(a, filter *Expr) *Expr {
	return overValues(double, "avg(%v)", filter, func(values []Value) Value {
		n := int64(len(values))
		if a.Kind == Float {
			total := floatSum(values)
			return float(total.Float / float64(n)).within(total.aggregated.slack/float64(n) + math.SmallestNonzeroFloat64)
		}
		total := exact(exactSum(values)).ratio(a.Type)
		mean, _ := total.Quo(total, big.NewRat(n, 1)).Float64()
		return float(mean)
	}, a)
}

func deviation(a, filter *Expr) *Expr {
	return overValues(double, "stddev(%v)", filter, func(values []Value) Value {
		if len(values) == 1 {
			return null
		}
		var mean, squares, largest float64
		n := float64(len(values))
		for i, v := range values {
			values[i] = v.convert(a.Type, double)
			mean, largest = mean+values[i].Float/n, max(largest, math.Abs(values[i].Float))
		}
		for _, v := range values {
			squares += (v.Float - mean) * (v.Float - mean)
		}
		// Squares leave the range of floats beyond these.
		const least, greatest = 1e-150, 1e150
		if !(largest < greatest) {
			return float(0).within(math.Inf(1))
		}
		return float(math.Sqrt(squares / (n - 1))).within(4*n*roundoff*largest + least)
	}, a)
}

// extremeValue is min, max, bool_and or bool_or.
func extremeValue(name string, a, filter *Expr) *Expr {
	choose := slices.MinFunc[[]Value]
	if name == "max" || name == "bool_or" {
		choose = slices.MaxFunc[[]Value]
	}
	return overValues(a.Type, name+"(%v)", filter, func(values []Value) Value { return choose(values, a.order) }, a)
}

// atExtreme is arg_min or arg_max.
func atExtreme(name string, a, by, filter *Expr) *Expr {
	better := map[string]int{"arg_min": -1, "arg_max": 1}[name]
	return aggregate(a.Type, name+"(%v, %v)", filter, func(terms []term) Value {
		terms = slices.DeleteFunc(terms, func(t term) bool { return t.args[1].State == Null })
		if len(terms) == 0 {
			return null
		}
		slices.SortFunc(terms, func(x, y term) int { return slices.Compare(x.rows[:], y.rows[:]) })
		return slices.MaxFunc(terms, func(x, y term) int { return better * by.order(x.args[1], y.args[1]) }).args[0]
	}, a, by)
}

// median takes a number or a text.
func median(a, filter *Expr) *Expr {
	t := a.Type
	if a.Kind == Int {
		t = double
	}
	return overValues(t, "median(%v)", filter, func(values []Value) Value {
		slices.SortFunc(values, a.order)
		low, high := values[(len(values)-1)/2], values[len(values)/2]
		switch {
		case a.Kind == Int:
			middle, _ := new(big.Rat).SetFrac(add(low.Exact, high.Exact), two(1)).Float64()
			return float(middle)
		case a.Kind == Text || a.order(low, high) == 0:
			return low
		case a.Kind == Decimal:
			return exact(floorDiv(add(low.Exact, high.Exact), two(1)))
		}
		// The result has its argument's width, which may be as little as 16 bits.
		middle := low.Float/2 + high.Float/2
		if math.IsNaN(middle - middle) {
			return float(middle)
		}
		return float(middle).within(math.Abs(middle)*0x1p-10 + 0x1p-24)
	}, a)
}

// covered takes integers or decimals.
func covered(lo, hi, filter *Expr) *Expr {
	t := meet(lo.Type, hi.Type)
	return aggregate(Type{Kind: t.Kind, Scale: t.Scale}, "covered(%v, %v)", filter, func(terms []term) Value {
		type edge struct {
			at     *big.Int
			change int
		}
		var edges []edge
		for _, term := range terms {
			from, to := term.args[0].convert(lo.Type, t), term.args[1].convert(hi.Type, t)
			if from.State == Error {
				return failure
			}
			if from.State != Null && to.State != Null && from.Exact.Cmp(to.Exact) < 0 {
				edges = append(edges, edge{from.Exact, 1}, edge{to.Exact, -1})
			}
		}
		slices.SortFunc(edges, func(a, b edge) int { return a.at.Cmp(b.at) })
		length, depth := zero, 0
		for i, e := range edges {
			if depth > 0 {
				length = add(length, sub(e.at, edges[i-1].at))
			}
			depth += e.change
		}
		return results[t.Kind].check(length)
	}, lo, hi)
}

// list has the Type of its items.
func list(a, filter *Expr) *Expr {
	return aggregate(a.Type, "list(%v)", filter, func(terms []term) Value {
		if len(terms) == 0 {
			return null
		}
		all := &aggregated{}
		for _, t := range terms {
			all.items = append(all.items, t.args[0])
		}
		return Value{State: True, aggregated: all}
	}, a)
}

// joinedText takes an integer, or a text that is not binary.
func joinedText(a *Expr, separator string, filter *Expr) *Expr {
	return overValues(Type{Kind: Text}, "string_agg(%v, '"+separator+"')", filter, func(values []Value) Value {
		var parts []string
		for _, v := range values {
			if a.Kind == Int {
				v.Text = v.Exact.String()
			}
			parts = append(parts, v.Text)
		}
		return text(strings.Join(parts, separator))
	}, a)
}
