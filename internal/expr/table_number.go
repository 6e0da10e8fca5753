package expr

import (
	"math"
	"math/bits"
)

// numberRows has arithmetic, which serves times too, and the operations on bits.
func numberRows() []*Operation {
	operator := func(op Op, symbol, lowering string, cost int, a arithmetic) *Operation {
		row := &Operation{Op: op, Symbol: symbol, Operands: two, typing: calculating, meaning: a.meaning, failure: overflow, cost: cost, Lowering: lowering}
		if op == OpAdd || op == OpSub {
			row.extent = rising
		}
		return row
	}
	onBits := func(op Op, symbol, lowering string, f func(x, y uint64, unsigned bool) uint64) *Operation {
		return &Operation{Op: op, Symbol: symbol, Operands: two, typing: takingIntegers, meaning: bitwise(f), Lowering: lowering}
	}
	return []*Operation{
		operator(OpAdd, "+", "add", 1, arithmetic{small: add64, exact: add, float: func(x, y float64) float64 { return x + y }}),
		operator(OpSub, "-", "sub", 1, arithmetic{small: subtract64, exact: subtract, float: func(x, y float64) float64 { return x - y }}),
		operator(OpMul, "*", "mul", 1, arithmetic{small: multiply64, exact: multiply, float: func(x, y float64) float64 { return x * y }}),
		operator(OpDiv, "/", "div", 4, arithmetic{float: func(x, y float64) float64 { return x / y }}),
		operator(OpQuo, "//", "quotient", 4, arithmetic{divides: true, small: quotient64, exact: quotient, float: floatQuotient}),
		operator(OpRem, "%", "remainder", 4, arithmetic{divides: true, small: remainder64, exact: remainder, float: math.Mod}),
		{Op: OpAddInterval, Symbol: "+", meaning: strict2(movedByInterval), failure: overflow, cost: 30},
		{Op: OpMulInterval, Symbol: "*", meaning: strict2(combinedInterval), failure: overflow},
		{Op: OpNeg, meaning: strict1(negative), failure: overflow, Lowering: "neg"},
		{Op: OpAbs, Name: "abs", reserved: true, Operands: one, typing: takingSigned, meaning: strict1(absolute), failure: overflow, Lowering: "abs"},
		{Name: "sign", Operands: one, typing: signum},
		{Op: OpFloor, Name: "floor", reserved: true, Operands: one, typing: takingFraction, meaning: rounding(math.Floor, false), Lowering: "floor"},
		{Op: OpCeil, Name: "ceil", reserved: true, Operands: one, typing: takingFraction, meaning: rounding(math.Ceil, true), Lowering: "ceil"},

		onBits(OpBitAnd, "&", "bitwise and", func(x, y uint64, _ bool) uint64 { return x & y }),
		onBits(OpBitOr, "|", "bitwise or", func(x, y uint64, _ bool) uint64 { return x | y }),
		onBits(OpShl, "<<", "shift left", func(x, count uint64, _ bool) uint64 { return x << count }),
		onBits(OpShr, ">>", "shift right", shiftRight),
		{
			Op: OpBitXor, Name: "xor", reserved: true, Operands: two, typing: takingIntegers, Lowering: "bitwise xor",
			meaning: bitwise(func(x, y uint64, _ bool) uint64 { return x ^ y }),
		},
		{
			Op: OpBitCount, Name: "bit_count", reserved: true, Operands: one, typing: takingIntegers, Lowering: "bit count",
			meaning: ofOne(func(x *Value) Value { return Value{Int: int64(bits.OnesCount64(LowBits(x)))} }),
		},
	}
}

func calculating(c *checker, k call) *Node { return c.arithmetic(k.at, k.Op, k.args[0], k.args[1]) }

func takingIntegers(c *checker, k call) *Node {
	t := intType
	for i, n := range k.args {
		k.args[i] = c.require(k.name, n, intType)
		t.Unsigned = t.Unsigned || k.Op != OpBitCount && isUint64(n.Type)
	}
	return c.node(k.at, k.Op, t, k.args...)
}

func takingSigned(c *checker, k call) *Node {
	n := k.args[0]
	if n.Type.Kind == Interval {
		n = c.cast(k.at, n, Type{Kind: Duration, Scale: nanoScale})
	}
	n = c.signed(k.name, n)
	return c.node(k.at, k.Op, signedType(n.Type), n)
}

func takingFraction(c *checker, k call) *Node {
	switch t := k.args[0].Type; {
	case t.Kind == Int, t.Kind == Decimal && t.Scale <= 0:
		return k.args[0]
	case t.Kind == Decimal:
		return c.node(k.at, k.Op, Type{Kind: Decimal}, k.args...)
	}
	return takingFloats(c, k)
}

// signum spells sign with comparisons. As in DuckDB, that of NaN is 0.
func signum(c *checker, k call) *Node {
	x, zero := c.numeric(k.name, k.args[0]), c.constant(k.at, intType, Value{})
	positive, negative := c.compare(k.at, OpLt, zero, x), c.compare(k.at, OpLt, x, zero)
	if x.Type.Kind == Float {
		positive = c.connect(k.at, OpAnd, positive, c.compare(k.at, OpLe, x, c.float(k.at, math.Inf(1))))
	}
	return c.node(k.at, OpSub, intType, c.cast(k.at, positive, intType), c.cast(k.at, negative, intType))
}

func overflow(n *Node) (string, error) {
	switch n.Type.Kind {
	case Float:
		return "", nil
	case Int:
		return "integer overflow in " + n.written(), ErrOverflow
	case Decimal:
		return "decimal overflow in " + n.written(), ErrOverflow
	}
	return "time overflow in " + n.written(), ErrOverflow
}

// arithmetic is one operator on each representation of numbers.
type arithmetic struct {
	// small reports whether int64 holds the result.
	small func(x, y int64) (int64, bool)
	exact func(x, y Value) Value
	float func(x, y float64) float64
	// divides gives NULL where the second operand is zero.
	divides bool
}

func (a arithmetic) meaning(e *Evaluator, n *Node, args operands, out []Value) {
	isFloat := n.Type.Kind == Float
	for i := range out {
		switch x, y := args[0].at(i), args[1].at(i); {
		case passAbsent(x, y, &out[i]):
		case a.divides && (isFloat && y.Float == 0 || !isFloat && signOf(y) == 0):
			out[i] = Value{Null: true}
		case isFloat:
			out[i] = Value{Float: a.float(x.Float, y.Float)}
		case x.Big == nil && y.Big == nil:
			if result, fits := a.small(x.Int, y.Int); fits {
				out[i] = Value{Int: result}
			} else if n.Type.Kind == Int {
				out[i] = e.failed(n, x, y)
			} else {
				out[i] = a.exact(*x, *y)
			}
		case n.hasInfinite(x, y):
			out[i] = e.onInfinite(n, x, y)
		default:
			out[i] = e.limited(n, a.exact(*x, *y), x, y)
		}
	}
}

func quotient64(x, y int64) (int64, bool)  { return x / y, x != math.MinInt64 || y != -1 }
func remainder64(x, y int64) (int64, bool) { return x % y, true }
func floatQuotient(x, y float64) float64   { return math.Trunc(x / y) }

func quotient(x, y Value) Value {
	whole, _ := divide(x, y)
	return whole
}

func remainder(x, y Value) Value {
	_, rest := divide(x, y)
	return rest
}

func movedByInterval(e *Evaluator, n *Node, x, interval *Value) Value {
	switch {
	case n.Type.Kind == Interval:
		return combinedInterval(e, n, x, interval)
	case n.hasInfinite(x, x):
		return infinity(signOf(x))
	}
	return e.limited(n, moveByInterval(*x, n.Type, *interval), x, interval)
}

func combinedInterval(e *Evaluator, n *Node, x, y *Value) Value {
	if v, ok := combineInterval(n.Op, *x, *y); ok {
		return v
	}
	return e.failed(n, x, y)
}

func negative(e *Evaluator, n *Node, x *Value) Value {
	switch {
	case n.Type.Kind == Float:
		return Value{Float: -x.Float}
	case n.hasInfinite(x, x):
		return infinity(-signOf(x))
	}
	return e.limited(n, subtract(Value{}, *x), x)
}

func absolute(e *Evaluator, n *Node, x *Value) Value {
	switch {
	case n.Type.Kind == Float:
		return Value{Float: math.Abs(x.Float)}
	case signOf(x) < 0:
		return negative(e, n, x)
	case n.hasInfinite(x, x):
		return *x
	}
	return e.limited(n, *x, x)
}

// rounding is floor or ceil, of a float or a decimal.
func rounding(float func(float64) float64, up bool) meaning {
	return strict1(func(_ *Evaluator, n *Node, x *Value) Value {
		if n.Type.Kind == Float {
			return Value{Float: float(x.Float)}
		}
		whole, rest := floorDivide(*x, powerOfTen(n.Args[0].Type.Scale))
		return add(whole, truth(up && signOf(&rest) != 0))
	})
}

func bitwise(f func(x, y uint64, unsigned bool) uint64) meaning {
	return strict2(func(_ *Evaluator, n *Node, x, y *Value) Value {
		pattern := f(LowBits(x), LowBits(y), n.Type.Unsigned)
		if n.Type.Unsigned {
			return fromUint(pattern)
		}
		return Value{Int: int64(pattern)}
	})
}

func shiftRight(x, count uint64, unsigned bool) uint64 {
	if unsigned || count > 63 {
		return x >> count
	}
	return uint64(int64(x) >> count)
}
