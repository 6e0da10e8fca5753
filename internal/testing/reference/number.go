package reference

import (
	"fmt"
	"math"
	"math/big"
	"math/bits"
)

var (
	integer = Type{Kind: Int}
	double  = Type{Kind: Float}
	// results are the bounds past which arithmetic overflows.
	results = map[Kind]interval{Int: integers(64, true), Decimal: digits(76)}

	onExact  = map[string]func(a, b *big.Int) *big.Int{"+": add, "-": sub, "*": mul, "//": quo, "%": rem}
	onFloats = map[string]func(a, b float64) float64{
		"+":  func(a, b float64) float64 { return a + b },
		"-":  func(a, b float64) float64 { return a - b },
		"*":  func(a, b float64) float64 { return a * b },
		"/":  func(a, b float64) float64 { return a / b },
		"//": func(a, b float64) float64 { return math.Trunc(a / b) },
		"%":  math.Mod,
	}
	floatFunctions = map[string]func(float64) float64{
		"sqrt": math.Sqrt, "sin": math.Sin, "cos": math.Cos, "asin": math.Asin, "floor": math.Floor, "ceil": math.Ceil,
		"tan": math.Tan, "atan": math.Atan, "exp": math.Exp, "ln": math.Log, "round": math.Round,
		"degrees": func(f float64) float64 { return f * (180 / math.Pi) },
		"abs":     math.Abs, "-": func(f float64) float64 { return -f }, "radians": func(f float64) float64 { return f * (math.Pi / 180) },
	}
)

func arithmetic(a *Expr, operator string, b *Expr) *Expr {
	a, b = a.beside(b), b.beside(a)
	operands, divides := meet(a.Type, b.Type), operator == "//" || operator == "%"
	if operands.Kind == Float || operator == "/" {
		apply := onFloats[operator]
		return strict(double, infix(operator, 2), func(v []Value) Value {
			x, y := v[0].convert(a.Type, double).Float, v[1].convert(b.Type, double).Float
			if divides && y == 0 {
				return null
			}
			return float(apply(x, y))
		}, a, b)
	}
	t := Type{Kind: operands.Kind, Scale: operands.Scale}
	switch operator {
	case "*":
		t.Scale, operands.Scale = a.Scale+b.Scale, 0
	case "//":
		t.Scale = 0
	}
	apply, bounds := onExact[operator], results[t.Kind]
	return strict(t, infix(operator, 2), func(v []Value) Value {
		if divides && v[1].Exact.Sign() == 0 {
			return null
		}
		return bounds.check(apply(v[0].convert(a.Type, operands).Exact, v[1].convert(b.Type, operands).Exact))
	}, a, b)
}

// function applies a function of one number, or the sign "-".
func function(name string, a *Expr) *Expr {
	format, t := "("+call(name, 1)+")", Type{Kind: a.Kind, Scale: a.Scale}
	switch unit := tens[a.Scale]; {
	case a.Kind == Float:
	case name == "-":
		return strict(t, format, func(v []Value) Value { return results[t.Kind].check(neg(v[0].Exact)) }, a)
	case name == "abs":
		return strict(t, format, func(v []Value) Value { return results[t.Kind].check(new(big.Int).Abs(v[0].Exact)) }, a)
	case name == "floor":
		return strict(Type{Kind: a.Kind, Uint64: a.Uint64}, format, func(v []Value) Value { return exact(floorDiv(v[0].Exact, unit)) }, a)
	case name == "ceil":
		return strict(Type{Kind: a.Kind, Uint64: a.Uint64}, format, func(v []Value) Value { return exact(neg(floorDiv(neg(v[0].Exact), unit))) }, a)
	}
	apply := floatFunctions[name]
	return strict(double, format, func(v []Value) Value {
		x := v[0].convert(a.Type, double).Float
		if name == "ln" && x <= 0 || name == "tan" && math.IsInf(x, 0) {
			return failure
		}
		return float(apply(x))
	}, a)
}

func power(a, b *Expr) *Expr {
	return strict(double, call("pow", 2), func(v []Value) Value {
		x, y := v[0].convert(a.Type, double).Float, v[1].convert(b.Type, double).Float
		return float(math.Pow(x, y))
	}, a, b)
}

func pattern(v Value) uint64 {
	if v.Exact.Sign() < 0 {
		return uint64(v.Exact.Int64())
	}
	return v.Exact.Uint64()
}

func bitwise(a *Expr, operator string, b *Expr) *Expr {
	t, format := meet(a.Type, b.Type), infix(operator, 2)
	if operator == "xor" {
		format = call(operator, 2)
	}
	return strict(t, format, func(v []Value) Value {
		x, y := pattern(v[0]), pattern(v[1])
		switch {
		case operator == "&":
			x &= y
		case operator == "|":
			x |= y
		case operator == "xor":
			x ^= y
		case y > 63:
			x = 0
		case operator == "<<":
			x <<= y
		case t.Uint64:
			x >>= y
		default:
			x = uint64(int64(x) >> y)
		}
		if t.Uint64 {
			return exact(new(big.Int).SetUint64(x))
		}
		return whole(int64(x))
	}, a, b)
}

func bitCount(a *Expr) *Expr {
	return strict(integer, "bit_count(%v)", func(v []Value) Value { return whole(int64(bits.OnesCount64(pattern(v[0])))) }, a)
}

// roundAway takes an exact number to a scale, rounding a half away from zero.
func roundAway(n *big.Int, from, to int) *big.Int {
	if to >= from {
		return mul(n, tens[to-from])
	}
	unit := tens[from-to]
	return quo(add(n, mul(big.NewInt(int64(n.Sign())), quo(unit, two(1)))), unit)
}

func castToInt(a *Expr, width int, signed bool) *Expr {
	name, bounds := map[int]string{8: "TINYINT", 16: "SMALLINT", 32: "INTEGER", 64: "BIGINT"}[width], integers(width, signed)
	if !signed {
		name = "U" + name
	}
	return strict(Type{Kind: Int, Uint64: width == 64 && !signed}, "CAST(%v AS "+name+")", func(v []Value) Value {
		switch f := v[0].Float; {
		case a.Kind == Bool && v[0].State == True:
			return exact(one)
		case a.Kind == Bool:
			return exact(zero)
		case a.Kind != Float:
			return bounds.check(roundAway(v[0].Exact, a.Scale, 0))
		case math.IsNaN(f) || math.IsInf(f, 0):
			return failure
		default:
			n, _ := big.NewFloat(math.RoundToEven(f)).Int(nil)
			return bounds.check(n)
		}
	}, a)
}

// castToDecimal takes an exact number.
func castToDecimal(a *Expr, precision, scale int) *Expr {
	bounds := digits(precision)
	return strict(Type{Kind: Decimal, Scale: scale}, fmt.Sprintf("CAST(%%v AS DECIMAL(%d,%d))", precision, scale), func(v []Value) Value {
		return bounds.check(roundAway(v[0].Exact, a.Scale, scale))
	}, a)
}

func castToDouble(a *Expr) *Expr {
	return strict(double, "(%v::DOUBLE)", func(v []Value) Value { return v[0].convert(a.Type, double) }, a)
}

func castToReal(a *Expr) *Expr {
	return strict(Type{Kind: Float, FloatBits: 32}, "CAST(%v AS REAL)", func(v []Value) Value {
		f := float32(v[0].Float)
		if a.Kind != Float {
			f, _ = v[0].ratio(a.Type).Float32()
		}
		if math.IsInf(float64(f), 0) && !math.IsInf(v[0].Float, 0) {
			return failure
		}
		return float(float64(f))
	}, a)
}

func castToBool(a *Expr) *Expr {
	return spelled(compare(a, "<>", smallLiteral(0)), "CAST(%v AS BOOLEAN)", a)
}

func angle(y, x *Expr) *Expr {
	return strict(double, call("atan2", 2), func(v []Value) Value {
		return float(math.Atan2(v[0].convert(y.Type, double).Float, v[1].convert(x.Type, double).Float))
	}, y, x)
}

func sign(a *Expr) *Expr {
	return strict(integer, "sign(%v)", func(v []Value) Value {
		if math.IsNaN(v[0].Float) {
			return whole(0)
		}
		return whole(int64(order(v[0], a.Type, whole(0), integer)))
	}, a)
}

// roundDecimal takes a number of places that is not negative.
func roundDecimal(a *Expr, places int) *Expr {
	scale := min(places, a.Scale)
	return strict(Type{Kind: Decimal, Scale: scale}, fmt.Sprintf("round(%%v, %d)", places), func(v []Value) Value {
		if scale == a.Scale {
			return v[0]
		}
		return results[Decimal].check(roundAway(v[0].Exact, a.Scale, scale))
	}, a)
}

// tried makes a TRY_CAST of a CAST.
func tried(cast *Expr) *Expr {
	return strict(cast.Type, "TRY_"+cast.format, func(v []Value) Value {
		if result := cast.apply(v); result.State != Error {
			return result
		}
		return null
	}, cast.args...)
}
