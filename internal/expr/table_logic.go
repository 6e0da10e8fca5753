package expr

// logicRows has the operations on truth values, the comparisons, and those that choose among their operands.
func logicRows() []*Operation {
	return []*Operation{
		{Op: OpAnd, Symbol: "AND", Operands: two, typing: connective, control: (*Evaluator).connective, Lowering: "truth"},
		{Op: OpOr, Symbol: "OR", Operands: two, typing: connective, control: (*Evaluator).connective, Lowering: "truth", screen: withinRanges},
		{
			Op: OpNot, Symbol: "NOT", Operands: one, Lowering: "truth",
			typing:  func(c *checker, k call) *Node { return c.not(k.at, c.asCondition(k.args[0])) },
			meaning: ofOne(func(x *Value) Value { return truth(x.Int == 0) }),
		},
		{
			Op: OpIsNull, Symbol: "IS NULL", Operands: one, meaning: isNull, Lowering: "truth",
			typing: func(c *checker, k call) *Node { return c.node(k.at, OpIsNull, boolType, k.args[0]) },
		},

		{Op: OpEq, Symbol: "=", Operands: two, typing: comparing, meaning: comparison(false, true, false), Lowering: "truth", extent: equalExtent},
		{Op: OpLt, Symbol: "<", Operands: two, typing: comparing, meaning: comparison(true, false, false), Lowering: "truth", extent: lessExtent},
		{Op: OpLe, Symbol: "<=", Operands: two, typing: comparing, meaning: comparison(true, true, false), Lowering: "truth", extent: lessExtent},
		{Op: OpSame, Symbol: "IS NOT DISTINCT FROM", Operands: two, typing: comparing, meaning: comparison(false, true, false), Lowering: "truth"},
		{Symbol: ">", Operands: two, typing: func(c *checker, k call) *Node { return c.compare(k.at, OpLt, k.args[1], k.args[0]) }},
		{Symbol: ">=", Operands: two, typing: func(c *checker, k call) *Node { return c.compare(k.at, OpLe, k.args[1], k.args[0]) }},
		{Symbol: "<>", Operands: two, typing: unequal},
		{Symbol: "!=", Operands: two, typing: unequal},
		{Symbol: "IS", Operands: two, typing: func(c *checker, k call) *Node { return c.compare(k.at, OpSame, c.asCondition(k.args[0]), k.args[1]) }},
		{Symbol: "BETWEEN", Operands: three, typing: between},

		{Op: OpLeast, Name: "least", reserved: true, Operands: oneOrMore, typing: choosing, control: extreme(-1), Lowering: "least"},
		{Op: OpGreatest, Name: "greatest", reserved: true, Operands: oneOrMore, typing: choosing, control: extreme(1), Lowering: "greatest"},
		{Op: OpCoalesce, Name: "coalesce", reserved: true, Operands: oneOrMore, typing: choosing, control: (*Evaluator).coalesce, Lowering: "coalesce"},
		{Op: OpCase, control: (*Evaluator).cases, Lowering: "case"},
		{Name: "ifnull", Operands: two, typing: sameAs("coalesce")},
		{Name: "nullif", Operands: two, typing: nullIf},

		{Op: OpCall, control: (*Evaluator).call},
	}
}

func connective(c *checker, k call) *Node { return c.connect(k.at, k.Op, k.args...) }

func comparing(c *checker, k call) *Node { return c.compare(k.at, k.Op, k.args[0], k.args[1]) }

func unequal(c *checker, k call) *Node {
	return c.not(k.at, c.compare(k.at, OpEq, k.args[0], k.args[1]))
}

func between(c *checker, k call) *Node {
	subject, low, high := k.args[0], k.args[1], k.args[2]
	return c.connect(k.at, OpAnd, c.compare(k.at, OpLe, low, subject), c.compare(k.at, OpLe, subject, high))
}

func choosing(c *checker, k call) *Node {
	if len(k.args) == 1 {
		return k.args[0]
	}
	t := c.unify(k.at, k.name, k.args)
	if k.Op != OpCoalesce {
		c.requireOrder(k.args...)
	}
	return c.node(k.at, k.Op, t, k.args...)
}

func nullIf(c *checker, k call) *Node {
	value := k.args[0]
	equal := c.compare(k.at, OpEq, value, k.args[1])
	if value.Type.Kind == Null {
		return value
	}
	return c.node(k.at, OpCase, plainType(value.Type), equal, c.null(k.at, value.Type), value)
}

func isNull(_ *Evaluator, _ *Node, args operands, out []Value) {
	for i := range out {
		if x := args[0].at(i); x.Err != nil {
			out[i] = Value{Err: x.Err}
		} else {
			out[i] = truth(x.Null)
		}
	}
}

// comparison takes the result where the first operand is less than the second, equal to it, and greater.
func comparison(less, equal, greater bool) meaning {
	return func(_ *Evaluator, n *Node, args operands, out []Value) {
		compareVectors(n, [3]int64{truth(less).Int, truth(equal).Int, truth(greater).Int}, args[0], args[1], out)
	}
}
