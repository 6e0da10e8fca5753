package expr

func (c *checker) arithmetic(at span, op Op, a, b *Node) *Node {
	var n *Node
	if x, y := a.Type.Kind, b.Type.Kind; isTemporal(x) || isTemporal(y) {
		n = c.onTimes(at, op, c.besideTime(op, a, b), c.besideTime(op, b, a))
	} else if (isNumeric(x) || x == Null) && (isNumeric(y) || y == Null) {
		n = c.onNumbers(at, op, a, b)
	}
	if n == nil {
		c.fail(at, "cannot apply %s to %s and %s%s", op.Row().Symbol, c.describe(a), c.describe(b), arithmeticAdvice(a, b))
	}
	return n
}

func arithmeticAdvice(a, b *Node) string {
	if x, y := a.Type.Kind, b.Type.Kind; isTemporal(x) && isNumeric(y) || isNumeric(x) && isTemporal(y) {
		return "; a length of time is written INTERVAL '5 minutes', and can be multiplied by an integer"
	}
	return ""
}

func (c *checker) onNumbers(at span, op Op, a, b *Node) *Node {
	if bits := floatWidth(a, b); bits > 0 {
		a, b = c.roundLiteral(a, bits), c.roundLiteral(b, bits)
	}
	t, _ := c.common([]*Node{a, b})
	if t.Kind == Float || op == OpDiv {
		return c.node(at, op, doubleType, c.toFloat(a), c.toFloat(b))
	}
	t = Type{Kind: max(t.Kind, Int), Scale: t.Scale}
	if op == OpMul {
		a, b = c.convert(a, Type{Kind: t.Kind, Scale: a.Type.Scale}), c.convert(b, Type{Kind: t.Kind, Scale: b.Type.Scale})
		if t.Scale = a.Type.Scale + b.Type.Scale; !validScale(t) {
			c.fail(at, "the product is too long: it has more than %d decimal places", maxScale)
		}
		return c.node(at, op, t, a, b)
	}
	a, b = c.convert(a, t), c.convert(b, t)
	if op == OpQuo {
		t.Scale = 0
	}
	return c.node(at, op, t, a, b)
}

// besideTime gives a type to a NULL or a text literal in arithmetic with a date or a time.
func (c *checker) besideTime(op Op, n, other *Node) *Node {
	first := n.Start < other.Start
	switch {
	case n.Type.Kind == Null && op == OpMul:
		return c.null(n.span(), intType)
	case n.Type.Kind == Null && op == OpSub && first:
		return c.null(n.span(), other.Type)
	case n.Type.Kind == Null && other.Type.Kind == Date:
		return c.null(n.span(), intType)
	case n.Type.Kind == Null:
		return c.null(n.span(), Type{Kind: Duration})
	case !isTextLiteral(n) || op != OpAdd && op != OpSub:
		return n
	}
	if _, ok := parseAs(n.Value.Text, other.Type); ok && op == OpSub {
		return c.readBeside(n, other.Type)
	}
	if _, ok := parseAs(n.Value.Text, Type{Kind: Timestamp}); ok {
		return c.readBeside(n, Type{Kind: Timestamp})
	}
	return c.readBeside(n, intervalType)
}

// onTimes returns nil where the operation has no meaning.
func (c *checker) onTimes(at span, op Op, a, b *Node) *Node {
	if x, y := a.Type.Kind, b.Type.Kind; op != OpSub && (x == Int || isElapsed(x) && y != Int || x == Time && y == Date) {
		a, b = b, a
	}
	x, y := a.Type.Kind, b.Type.Kind
	scale := max(a.Type.Scale, b.Type.Scale)
	exact := func(result, left, right Kind) *Node {
		return c.node(at, op, Type{Kind: result, Scale: scale}, c.rescale(a, left, scale), c.rescale(b, right, scale))
	}
	switch {
	case op == OpMul && x == Duration && y == Int:
		return c.node(at, OpMul, plainType(a.Type), a, b)
	case op == OpMul && x == Interval && y == Int:
		return c.node(at, OpMulInterval, intervalType, a, b)
	case op != OpAdd && op != OpSub:
		return nil
	case x == Date && y == Int:
		return exact(Date, Date, Int)
	case op == OpSub && x == Date && y == Date:
		return exact(Int, Date, Date)
	case op == OpSub && isInstant(x) && isInstant(y):
		return exact(Duration, Timestamp, Timestamp)
	case op == OpSub && x == Time && y == Time:
		return exact(Duration, Time, Time)
	case isInstant(x) && y == Duration, op == OpAdd && x == Date && y == Time:
		return exact(Timestamp, Timestamp, Duration)
	case x == Duration && y == Duration:
		return exact(Duration, Duration, Duration)
	case x == Time && y == Duration:
		return c.wrapAtMidnight(at, exact(Duration, Time, Duration))
	case isTemporal(x) && isElapsed(y):
		if b = c.convert(b, intervalType); op == OpSub {
			b = c.negate(at, b)
		}
		return c.addInterval(at, a, b)
	}
	return nil
}

func (c *checker) wrapAtMidnight(at span, n *Node) *Node {
	t := n.Type
	day := c.constant(at, t, dayLength(t.Scale))
	positive := c.node(at, OpAdd, t, c.node(at, OpRem, t, n, day), day)
	return c.node(at, OpRem, Type{Kind: Time, Scale: t.Scale}, positive, day)
}

func (c *checker) addInterval(at span, a, interval *Node) *Node {
	t := intervalType
	if !isElapsed(a.Type.Kind) {
		t = Type{Kind: max(a.Type.Kind, Timestamp), Scale: nanoScale}
		if interval.Op == OpConst {
			t.Scale = max(a.Type.Scale, coarsestScale(Value{Int: interval.Value.Int}))
		}
	}
	return c.node(at, OpAddInterval, t, c.convert(a, t), interval)
}

// signed refuses an operand that can have no sign.
func (c *checker) signed(user string, n *Node) *Node {
	if n.Type.Kind == Null {
		return c.null(n.span(), intType)
	}
	if !isNumeric(n.Type.Kind) && !isElapsed(n.Type.Kind) {
		c.fail(n.span(), "%s needs a number, not %s", user, c.describe(n))
	}
	return n
}

// signedType is the type of the negation or the magnitude of a t.
func signedType(t Type) Type {
	t = plainType(t)
	t.Unsigned = false
	return t
}

func (c *checker) negate(at span, n *Node) *Node {
	if n.Type.Kind == Interval {
		return c.node(at, OpMulInterval, intervalType, n, c.constant(at, intType, Value{Int: -1}))
	}
	return c.node(at, OpNeg, signedType(n.Type), n)
}
