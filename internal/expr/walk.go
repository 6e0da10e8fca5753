package expr

import "slices"

// Walk visits each distinct node of some expressions once, before its operands.
func Walk(visit func(*Node), roots ...*Node) {
	seen := map[*Node]bool{}
	var walk func(*Node)
	walk = func(n *Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		visit(n)
		for _, arg := range n.Args {
			walk(arg)
		}
	}
	for _, root := range roots {
		walk(root)
	}
}

// Conjuncts lists the parts of a predicate that AND joins.
func Conjuncts(n *Node) (parts []*Node) {
	if n.Op != OpAnd {
		return []*Node{n}
	}
	for _, arg := range n.Args {
		parts = append(parts, Conjuncts(arg)...)
	}
	return parts
}

// ColumnsOf lists, in ascending order, the columns of a side that some expressions read.
func ColumnsOf(side Side, roots ...*Node) (columns []int) {
	Walk(func(n *Node) {
		if n.Op == OpColumn && n.Side == side {
			columns = append(columns, n.Path[0])
		}
	}, roots...)
	slices.Sort(columns)
	return slices.Compact(columns)
}
