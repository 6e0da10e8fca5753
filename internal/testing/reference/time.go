package reference

import (
	"fmt"
	"math"
	"math/big"
	"time"
	_ "time/tzdata" // for a machine without a database of zones
)

// forever stands for an infinite time.
var forever = two(300)

func infiniteSign(n *big.Int) int {
	if n.CmpAbs(forever) < 0 {
		return 0
	}
	return n.Sign()
}

// finiteDate replaces an infinite date by the last day that 32 bits count.
func finiteDate(n *big.Int) *big.Int {
	if sign := infiniteSign(n); sign != 0 {
		return mul(big.NewInt(int64(sign)*math.MaxInt32), day)
	}
	return n
}

// onFiniteTime makes an operation on one time, which keeps an infinite one as it is.
func onFiniteTime(kind Kind, format string, apply func(*big.Int) *big.Int, a *Expr) *Expr {
	return strict(Type{Kind: kind}, format, func(v []Value) Value {
		if infiniteSign(v[0].Exact) != 0 {
			return v[0]
		}
		return exact(apply(v[0].Exact))
	}, a)
}

// timeArithmetic adds, subtracts or multiplies, where the first operand is some kind of time.
func timeArithmetic(a *Expr, operator string, b *Expr) *Expr {
	apply, kind := onExact[operator], a.Kind
	switch {
	case a.Kind == Date && b.Kind == Int:
		apply = func(date, days *big.Int) *big.Int { return onExact[operator](date, mul(days, day)) }
	case a.Kind == Date && b.Kind == Date:
		kind, apply = Int, func(x, y *big.Int) *big.Int { return quo(sub(finiteDate(x), finiteDate(y)), day) }
	case a.Kind == Time && b.Kind == Duration:
		apply = func(x, y *big.Int) *big.Int { return new(big.Int).Mod(onExact[operator](x, y), day) }
	case operator == "-" && b.Kind != Duration:
		kind = Duration
	case a.Kind == Date:
		kind = Timestamp
	}
	return strict(Type{Kind: kind}, infix(operator, 2), func(v []Value) Value {
		x, y := v[0].Exact, v[1].Exact
		switch {
		case kind == Int || infiniteSign(x) == 0 && infiniteSign(y) == 0:
			return exact(apply(x, y))
		case kind == Time:
			return failure
		case operator != "*":
			x, y = big.NewInt(int64(infiniteSign(x))), big.NewInt(int64(infiniteSign(y)))
		}
		return exact(mul(big.NewInt(int64(onExact[operator](x, y).Sign())), forever))
	}, a, b)
}

func magnitude(a *Expr) *Expr {
	return strict(a.Type, "abs(%v)", func(v []Value) Value { return exact(new(big.Int).Abs(v[0].Exact)) }, a)
}

func addMonths(a *Expr, months int) *Expr {
	return onFiniteTime(Timestamp, fmt.Sprintf("(%%v + INTERVAL '%d months')", months), func(n *big.Int) *big.Int {
		t := civil(n)
		month := t.Month() + time.Month(months)
		lastDay := time.Date(t.Year(), month+1, 0, 0, 0, 0, 0, time.UTC).Day()
		return sinceEpoch(time.Date(t.Year(), month, min(t.Day(), lastDay), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.UTC))
	}, a)
}

func castToDate(a *Expr) *Expr {
	return onFiniteTime(Date, "CAST(%v AS DATE)", func(n *big.Int) *big.Int { return mul(floorDiv(n, day), day) }, a)
}

// calendarUnits give the start of each unit, and its number.
var calendarUnits = map[string]func(time.Time) (time.Time, int){
	"year":  func(t time.Time) (time.Time, int) { return civil(midnight(t.Year(), 1, 1)), t.Year() },
	"month": func(t time.Time) (time.Time, int) { return civil(midnight(t.Year(), t.Month(), 1)), int(t.Month()) },
	"day":   func(t time.Time) (time.Time, int) { return civil(midnight(t.Date())), t.Day() },
	"hour": func(t time.Time) (time.Time, int) {
		return civil(midnight(t.Date())).Add(time.Duration(t.Hour()) * time.Hour), t.Hour()
	},
}

func dateTrunc(unit string, a *Expr) *Expr {
	return onFiniteTime(Timestamp, "date_trunc('"+unit+"', %v)", func(n *big.Int) *big.Int {
		start, _ := calendarUnits[unit](civil(n))
		return sinceEpoch(start)
	}, a)
}

// ofFiniteTime makes a function of one time, which is NULL for an infinite one.
func ofFiniteTime(t Type, format string, apply func(*big.Int) Value, a *Expr) *Expr {
	return strict(t, format, func(v []Value) Value {
		if infiniteSign(v[0].Exact) != 0 {
			return null
		}
		return apply(v[0].Exact)
	}, a)
}

func extract(unit string, a *Expr) *Expr {
	return ofFiniteTime(integer, "extract("+unit+" FROM %v)", func(n *big.Int) Value {
		_, number := calendarUnits[unit](civil(n))
		return whole(int64(number))
	}, a)
}

func epoch(a *Expr) *Expr {
	return ofFiniteTime(double, "epoch(%v)", func(n *big.Int) Value { return exact(n).convert(Type{Kind: Decimal, Scale: 9}, double) }, a)
}

// localTime takes its operand as an instant, whatever its zone.
func localTime(a *Expr, name string) *Expr {
	zone, err := time.LoadLocation(name)
	if err != nil {
		panic(err)
	}
	return onFiniteTime(Timestamp, "(%v::TIMESTAMPTZ(9) AT TIME ZONE '"+name+"')", func(n *big.Int) *big.Int {
		_, offset := civil(n).In(zone).Zone()
		return add(n, mul(big.NewInt(int64(offset)), tens[9]))
	}, a)
}
