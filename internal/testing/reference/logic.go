package reference

import (
	"slices"
	"strings"
)

var boolean = Type{Kind: Bool}

func and(args ...*Expr) *Expr {
	e := lenient(boolean, infix("AND", len(args)), func(values []Value) Value {
		least := True
		for _, v := range values {
			least = min(least, v.State)
		}
		return Value{State: least}
	}, args...)
	e.conjunction = true
	return e
}

func or(args ...*Expr) *Expr {
	return lenient(boolean, infix("OR", len(args)), func(values []Value) Value {
		most := False
		for _, v := range values {
			most = max(most, v.State)
		}
		return Value{State: most}
	}, args...)
}

func not(a *Expr) *Expr {
	return strict(boolean, "(NOT %v)", func(v []Value) Value { return truth(v[0].State == False) }, a)
}

// comparisons lists the orders for which each operator holds.
var comparisons = map[string][]int{"=": {0}, "<>": {-1, 1}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}

func compare(a *Expr, operator string, b *Expr) *Expr {
	a, b = a.beside(b), b.beside(a)
	holds := comparisons[operator]
	return strict(boolean, infix(operator, 2), func(v []Value) Value {
		return truth(slices.Contains(holds, order(v[0], a.Type, v[1], b.Type)))
	}, a, b)
}

// negation is the word that negates IS, BETWEEN, IN and LIKE, or nothing.
type negation string

const (
	plain   negation = ""
	negated negation = "NOT "
)

func (n negation) of(e *Expr) *Expr {
	if n == negated {
		return not(e)
	}
	return e
}

func is(a *Expr, n negation, state State) *Expr {
	return nullAware(boolean, "(%v IS "+string(n)+state.String()+")", func(v []Value) Value {
		return truth((v[0].State == state) == (n == plain))
	}, a)
}

func distinct(a *Expr, n negation, b *Expr) *Expr {
	a, b = a.beside(b), b.beside(a)
	return nullAware(boolean, infix("IS "+string(n)+"DISTINCT FROM", 2), func(v []Value) Value {
		differ := v[0].State != v[1].State || v[0].State != Null && order(v[0], a.Type, v[1], b.Type) != 0
		return truth(differ == (n == plain))
	}, a, b)
}

func between(a *Expr, n negation, low, high *Expr) *Expr {
	return spelled(n.of(and(compare(low, "<=", a), compare(a, "<=", high))), "(%v "+string(n)+"BETWEEN %v AND %v)", a, low, high)
}

func in(a *Expr, n negation, list ...*Expr) *Expr {
	var tests []*Expr
	for _, item := range list {
		tests = append(tests, compare(a, "=", item))
	}
	return spelled(n.of(or(tests...)), "(%v "+call(string(n)+"IN ", len(list))+")", append([]*Expr{a}, list...)...)
}

func meetAll(args []*Expr) Type {
	t := args[0].Type
	for _, arg := range args {
		t = meet(t, arg.Type)
	}
	return t
}

// extreme is least or greatest.
func extreme(name string, args ...*Expr) *Expr {
	t, better := meetAll(args), map[string]int{"least": -1, "greatest": 1}[name]
	return nullAware(t, call(name, len(args)), func(values []Value) Value {
		best := null
		for i, v := range values {
			if v = v.convert(args[i].Type, t); v.State != Null && (best.State == Null || order(v, t, best, t) == better) {
				best = v
			}
		}
		return best
	}, args...)
}

func coalesce(args ...*Expr) *Expr {
	t := meetAll(args)
	return lenient(t, call("coalesce", len(args)), func(values []Value) Value {
		for i, v := range values {
			if v.State != Null {
				return v.convert(args[i].Type, t)
			}
		}
		return null
	}, args...)
}

// choice is CASE. It has a result for each condition, and may have one more for ELSE.
func choice(conditions, results []*Expr) *Expr {
	t := meetAll(results)
	format, args := arms(conditions, results)
	return lenient(t, "CASE"+format, func(v []Value) Value {
		for i := 0; i < len(v); i += 2 {
			switch {
			case i+1 == len(v):
				return v[i].convert(args[i].Type, t)
			case v[i].State == True:
				return v[i+1].convert(args[i+1].Type, t)
			case v[i].State == Error:
				return failure
			}
		}
		return null
	}, args...)
}

// choiceOn is CASE with a subject.
func choiceOn(subject *Expr, keys, results []*Expr) *Expr {
	var conditions []*Expr
	for _, key := range keys {
		conditions = append(conditions, compare(subject, "=", key))
	}
	format, args := arms(keys, results)
	return spelled(choice(conditions, results), "CASE %v"+format, append([]*Expr{subject}, args...)...)
}

func arms(tests, results []*Expr) (format string, args []*Expr) {
	for i, test := range tests {
		args = append(args, test, results[i])
	}
	format = strings.Repeat(" WHEN %v THEN %v", len(tests))
	if len(results) > len(tests) {
		format, args = format+" ELSE %v", append(args, results[len(tests)])
	}
	return format + " END", args
}

func nullIf(a, b *Expr) *Expr {
	return spelled(choice([]*Expr{compare(a, "=", b)}, []*Expr{nullLiteral(a.Kind), a}), call("nullif", 2), a, b)
}
