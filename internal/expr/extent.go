package expr

import "slices"

// Extent is what is known of an expression's values over some rows, such as those of a page in a file.
// The zero value is nothing.
type Extent struct {
	// Known says that no row is an error or NaN, and that each value but NULL is from Least to Greatest.
	Known           bool
	Least, Greatest Value
	MayBeNull       bool
}

// extentRule gives the extent of an operation from those of its operands, which are all known.
type extentRule func(e *Evaluator, n *Node, args []Extent) Extent

// maxExtentNodes keeps the work for each page small.
const maxExtentNodes = 200

// HasExtent reports whether the bounds of the columns in n can say anything of its values.
func HasExtent(n *Node) bool {
	lacks := func(arg *Node) bool { return !HasExtent(arg) }
	return len(n.Args) == 0 && n.Op != OpCall || n.Op.Row().extent != nil && n.known().size <= maxExtentNodes && !slices.ContainsFunc(n.Args, lacks)
}

// Extent bounds an expression that has no lanes, and so no interval rule there, from the bounds of its columns.
func (e *Evaluator) Extent(n *Node, ofColumn func(*Node) Extent) Extent {
	rule := n.Op.Row().extent
	switch {
	case n.Op == OpConst:
		return Extent{Known: !isAbsent(&n.Value), Least: n.Value, Greatest: n.Value}
	case n.Op == OpColumn:
		return ofColumn(n)
	case rule == nil:
		return Extent{}
	}
	args, mayBeNull := make([]Extent, len(n.Args)), false
	for i, arg := range n.Args {
		// Floats are left to lanes, which keep track of NaN.
		if args[i] = e.Extent(arg, ofColumn); !args[i].Known || arg.Type.Kind == Float {
			return Extent{}
		}
		mayBeNull = mayBeNull || args[i].MayBeNull
	}
	extent := rule(e, n, args)
	extent.MayBeNull = mayBeNull
	return extent
}

// at computes an operation for one value of each operand.
func (e *Evaluator) at(n *Node, values ...Value) Value {
	var args operands
	for i := range values {
		args[i] = vector{values: values[i : i+1]}
	}
	out := make([]Value, 1)
	n.Op.Row().meaning(e, n, args, out)
	return out[0]
}

func extentOf(least, greatest Value) Extent {
	return Extent{Known: !isAbsent(&least) && !isAbsent(&greatest), Least: least, Greatest: greatest}
}

// rising is the rule of an operation that never falls as its first operand rises, while the others are constants.
// It must fail or give NULL only beyond some value at either end.
func rising(e *Evaluator, n *Node, args []Extent) Extent {
	least, greatest := []Value{args[0].Least}, []Value{args[0].Greatest}
	for _, arg := range n.Args[1:] {
		if arg.Op != OpConst {
			return Extent{}
		}
		least, greatest = append(least, arg.Value), append(greatest, arg.Value)
	}
	return extentOf(e.at(n, least...), e.at(n, greatest...))
}

func lessExtent(e *Evaluator, n *Node, args []Extent) Extent {
	a, b := args[0], args[1]
	return extentOf(e.at(n, a.Greatest, b.Least), e.at(n, a.Least, b.Greatest))
}

func equalExtent(_ *Evaluator, n *Node, args []Extent) Extent {
	a, b, order := args[0], args[1], orderOf(n.Args[0].Type.Kind)
	return extentOf(truth(false), truth(order(&a.Least, &b.Greatest) <= 0 && order(&b.Least, &a.Greatest) <= 0))
}
