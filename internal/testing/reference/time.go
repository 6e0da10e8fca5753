package reference

import (
	"fmt"
	"math/big"
	"time"
)

// timeArithmetic adds, subtracts or multiplies, where the first operand is some kind of time.
func timeArithmetic(a *Expr, operator string, b *Expr) *Expr {
	apply, kind := onExact[operator], a.Kind
	switch {
	case a.Kind == Date && b.Kind == Int:
		apply = func(date, days *big.Int) *big.Int { return onExact[operator](date, mul(days, day)) }
	case a.Kind == Date && b.Kind == Date:
		kind, apply = Int, func(x, y *big.Int) *big.Int { return quo(sub(x, y), day) }
	case a.Kind == Time && b.Kind == Duration:
		apply = func(x, y *big.Int) *big.Int { return new(big.Int).Mod(onExact[operator](x, y), day) }
	case operator == "-" && b.Kind != Duration:
		kind = Duration
	case a.Kind == Date:
		kind = Timestamp
	}
	return strict(Type{Kind: kind}, infix(operator, 2), func(v []Value) Value { return exact(apply(v[0].Exact, v[1].Exact)) }, a, b)
}

func magnitude(a *Expr) *Expr {
	return strict(a.Type, "abs(%v)", func(v []Value) Value { return exact(new(big.Int).Abs(v[0].Exact)) }, a)
}

func addMonths(a *Expr, months int) *Expr {
	return strict(Type{Kind: Timestamp}, fmt.Sprintf("(%%v + INTERVAL '%d months')", months), func(v []Value) Value {
		t := civil(v[0].Exact)
		month := t.Month() + time.Month(months)
		lastDay := time.Date(t.Year(), month+1, 0, 0, 0, 0, 0, time.UTC).Day()
		return exact(sinceEpoch(time.Date(t.Year(), month, min(t.Day(), lastDay), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC)))
	}, a)
}

func castToDate(a *Expr) *Expr {
	return strict(Type{Kind: Date}, "CAST(%v AS DATE)", func(v []Value) Value { return exact(mul(floorDiv(v[0].Exact, day), day)) }, a)
}
