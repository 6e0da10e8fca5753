package expr

// conversionRows has what the checker makes of a CAST, and of operands that must meet in one type.
func conversionRows() []*Operation {
	return []*Operation{
		{Op: OpRescale, meaning: strict1(rescaled), Lowering: "rescale", extent: rising},
		{Op: OpToFloat, meaning: strict1(asFloat), Lowering: "to float"},
		{Op: OpCast, meaning: strict1(casted), failure: failedCast, cost: 12, Lowering: "cast", extent: castExtent},
		{Op: OpTryCast, meaning: strict1(triedCast), cost: 12, Lowering: "cast", extent: castExtent},
	}
}

func rescaled(_ *Evaluator, n *Node, x *Value) Value {
	if n.hasInfinite(x, x) {
		return infinity(signOf(x))
	}
	return multiply(*x, n.Value)
}

func asFloat(_ *Evaluator, n *Node, x *Value) Value {
	return Value{Float: NearestFloat(x, n.Args[0].Type.Scale)}
}

func casted(e *Evaluator, n *Node, x *Value) Value {
	if v, ok := castValue(*x, n.Args[0].Type, n.Type); ok {
		return v
	}
	return e.failed(n, x)
}

func triedCast(_ *Evaluator, n *Node, x *Value) Value {
	if v, ok := castValue(*x, n.Args[0].Type, n.Type); ok {
		return v
	}
	return Value{Null: true}
}

// castExtent relies on rounding keeping the order of exact values. A time of day wraps instead.
func castExtent(e *Evaluator, n *Node, args []Extent) Extent {
	if !n.Args[0].Type.Kind.Exact() || !n.Type.Kind.Exact() || n.Type.Kind == Time {
		return Extent{}
	}
	return rising(e, n, args)
}

func failedCast(n *Node) (string, error) {
	return "cannot cast " + n.Args[0].written() + " to " + n.Type.String(), ErrCast
}
