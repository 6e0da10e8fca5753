package expr

import "slices"

// floatWidth is the width of the widest float among nodes, or 0. A literal counts only if nothing else does.
func floatWidth(nodes ...*Node) int {
	bits, fallback := 0, 0
	for _, n := range nodes {
		switch {
		case n.Type.Kind != Float:
		case n.literal:
			fallback = 64
		default:
			bits = max(bits, widthOf(n.Type))
		}
	}
	if bits == 0 {
		return fallback
	}
	return bits
}

func (c *checker) toFloat(n *Node) *Node {
	switch n.Type.Kind {
	case Null:
		return c.null(n.span(), doubleType)
	case Float:
		return n
	}
	return c.node(n.span(), OpToFloat, doubleType, n)
}

// rescale gives an exact value another kind, or a scale that is no smaller.
func (c *checker) rescale(n *Node, kind Kind, scale int) *Node {
	if n.Type.Kind == kind && n.Type.Scale == scale {
		return n
	}
	factor := powerOfTen(scale - n.Type.Scale)
	if n.Type.Kind == Date {
		factor = dayLength(scale)
	}
	return c.seal(n.span(), &Node{Op: OpRescale, Type: Type{Kind: kind, Scale: scale}, Args: []*Node{n}, Value: factor})
}

func isTextLiteral(n *Node) bool {
	return n.Op == OpConst && isString(n.Type) && !isAbsent(&n.Value)
}

// readBeside reads a text literal as the type of the date, time, boolean, UUID or address beside it.
func (c *checker) readBeside(n *Node, other Type) *Node {
	if isTextLiteral(n) && (isTemporal(other.Kind) || other.Kind == Bool || isCoded(other) && n.Type.Form == Plain) {
		return c.typedLiteral(n.span(), n.Value.Text, other)
	}
	return n
}

// commonKind is the kind in which values of two kinds meet.
func commonKind(a, b Kind) (Kind, bool) {
	a, b = min(a, b), max(a, b)
	switch {
	case b >= Struct:
		return b, false
	case a == b, a == Null, a == Bool && b == Int:
		return b, true
	}
	return b, isNumeric(a) && isNumeric(b) || isInstant(a) && isInstant(b) || isElapsed(a) && isElapsed(b)
}

// common reads the text literals among nodes, and finds the kind and scale in which all of them meet.
// If there is none, it returns the two that clash.
func (c *checker) common(nodes []*Node) (t Type, clash []*Node) {
	if i := slices.IndexFunc(nodes, func(n *Node) bool { return n.Type.Kind != Null && !isString(n.Type) }); i >= 0 {
		for j, n := range nodes {
			nodes[j] = c.readBeside(n, nodes[i].Type)
		}
	}
	witness := nodes[0]
	for _, n := range nodes[1:] {
		kind, ok := commonKind(witness.Type.Kind, n.Type.Kind)
		if !ok || isCoded(witness.Type) && isCoded(n.Type) && witness.Type.Form != n.Type.Form {
			return t, []*Node{witness, n}
		}
		if kind != witness.Type.Kind || n.Type.Form > witness.Type.Form {
			witness = n
		}
	}
	t.Kind, t.Form = witness.Type.Kind, witness.Type.Form
	if t.Kind.Exact() {
		for _, n := range nodes {
			t.Scale = max(t.Scale, n.Type.Scale)
			t.Unsigned = t.Unsigned || t.Kind == Int && isUint64(n.Type)
		}
	}
	return t, nil
}

// convert takes n to the type that common found for it.
func (c *checker) convert(n *Node, t Type) *Node {
	switch {
	case n.Type.Kind == Null:
		return c.null(n.span(), t)
	case t.Kind == Float:
		return c.toFloat(n)
	case t.Kind.Exact() && n.Type.Kind.Exact():
		return c.rescale(n, t.Kind, t.Scale)
	case t.Kind != n.Type.Kind, isCoded(t) && !isCoded(n.Type):
		return c.node(n.span(), OpCast, plainType(t), n)
	}
	return n
}

// unify converts, in place, the values among which an operation chooses, and returns their type.
func (c *checker) unify(at span, user string, nodes []*Node) Type {
	t, clash := c.common(nodes)
	if clash != nil {
		c.fail(at, "%s cannot choose between %s and %s", user, c.describe(clash[0]), c.describe(clash[1]))
	}
	bits := floatWidth(nodes...)
	t.Bits = bits
	for i, n := range nodes {
		if t.Kind == Float {
			if n = c.narrowConstant(c.roundLiteral(n, bits), bits); n.Type.Kind != Null {
				t.Bits = max(t.Bits, widthOf(c.toFloat(n).Type))
			}
		}
		nodes[i] = c.convert(n, t)
	}
	return t
}

// narrowConstant makes an integer a float of this width if that holds it, so that coalesce(x, 0) is as wide as x.
func (c *checker) narrowConstant(n *Node, bits int) *Node {
	if n.Op != OpConst || n.Type.Kind != Int || isAbsent(&n.Value) {
		return n
	}
	f := roundRatio(ratio(n.Value, 0), bits)
	if compareMixed(&n.Value, 0, f) != 0 {
		return n
	}
	return c.constant(n.span(), Type{Kind: Float, Bits: bits}, Value{Float: f})
}

func (c *checker) compare(at span, op Op, a, b *Node) *Node {
	pair := []*Node{a, b}
	if (op == OpEq || op == OpSame) && (isNested(a.Type) || isNested(b.Type)) && canEqual(a.Type, b.Type) {
		return c.node(at, op, boolType, c.whole(a), c.whole(b))
	}
	t, clash := c.common(pair)
	if clash != nil {
		if a.Start > b.Start {
			a, b = b, a
		}
		c.fail(span{min(at.start, a.Start), max(at.end, b.End)}, "cannot compare %s with %s%s",
			c.describe(a), c.describe(b), castAdvice(a, b))
	}
	t.Bits = floatWidth(pair...)
	for i, n := range pair {
		switch {
		case t.Kind == Float && n.Type.Kind != Null:
			pair[i] = c.roundLiteral(n, t.Bits)
			if other := pair[1-i].Type; n.weak && other.Kind == Float {
				pair[i] = c.roundConstant(n, widthOf(other))
			}
		case t.Kind == Interval:
			pair[i] = c.cast(n.span(), n, Type{Kind: Duration, Scale: nanoScale})
		default:
			pair[i] = c.convert(n, t)
		}
	}
	if op == OpLt || op == OpLe {
		c.requireOrder(pair...)
	}
	return c.node(at, op, boolType, pair...)
}

func castAdvice(a, b *Node) string {
	if x, y := a.Type.Kind, b.Type.Kind; (x == Text || y == Text) && max(x, y) < Struct {
		return "; use CAST to convert one"
	}
	if isNested(a.Type) && isNested(b.Type) {
		return "; structs and lists take =, <> and IS DISTINCT FROM, where their fields have the same names and can be compared"
	}
	return ""
}

func castable(source, target Type) bool {
	from, to := source.Kind, target.Kind
	scalar := func(k Kind) bool { return k == Bool || isNumeric(k) }
	switch {
	case !hasValues(from):
		return false
	case isCoded(source):
		return to == Text && (source.Form == target.Form || target.Form == Plain || source.Form == UUID && target.Form == Binary)
	case isCoded(target):
		return from == Text || target.Form == Inet && (from == Int || from == Decimal && source.Scale <= 0)
	case from == to, from == Text, to == Text:
		return true
	}
	return scalar(from) && scalar(to) || isInstant(from) && isInstant(to) || isElapsed(from) && isElapsed(to) ||
		from == Timestamp && to == Time
}

func (c *checker) cast(at span, n *Node, to Type) *Node { return c.castWith(OpCast, at, n, to) }

// castWith uses op only for a conversion that may fail.
func (c *checker) castWith(op Op, at span, n *Node, to Type) *Node {
	from := n.Type
	switch {
	case from.Kind == Null:
		return c.null(at, to)
	case !castable(from, to):
		c.fail(at, "cannot cast %s to %s", c.describe(n), to)
	case to.Kind == Float:
		if to = plainType(to); from.Kind == Float && widthOf(from) == to.Bits {
			return n
		}
		if to.Bits == 64 && (from.Kind == Int || from.Kind == Decimal) {
			return c.node(at, OpToFloat, doubleType, n)
		}
	case from.Kind == Int && to.Kind == Int:
		if widthOf(to) == 64 && !to.Unsigned && !isUint64(from) {
			return n
		}
	case from.Kind == to.Kind && from.Form == to.Form && !to.Kind.Exact():
		return n
	case isTemporal(to.Kind) && from.Scale <= to.Scale && (from.Kind == to.Kind || from.Kind == Date):
		return c.rescale(n, to.Kind, to.Scale)
	}
	return c.node(at, op, to, n)
}
