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

// Substitute returns an expression with something else in place of each column. It keeps nil.
func Substitute(root *Node, column func(*Node) *Node) *Node {
	done := map[*Node]*Node{nil: nil}
	var rewrite func(*Node) *Node
	rewrite = func(n *Node) *Node {
		result, known := done[n]
		switch {
		case known:
			return result
		case n.Op == OpColumn:
			result = column(n)
		default:
			args := make([]*Node, len(n.Args))
			for i, arg := range n.Args {
				args[i] = rewrite(arg)
			}
			result = n.WithArgs(args)
		}
		done[n] = result
		return result
	}
	return rewrite(root)
}

// At returns a node that reads the same value as a column node, from another column of the left side.
func (n *Node) At(column int) *Node {
	moved := NewColumn(Left, append([]int{column}, n.Path[1:]...), n.Type, "")
	moved.Source, moved.Start, moved.End = n.Source, n.Start, n.End
	return moved
}

// Chooses reports whether the value of n is always that of one of its operands.
func (n *Node) Chooses() bool {
	return slices.Contains([]Op{OpLeast, OpGreatest, OpCoalesce, OpCase}, n.Op)
}
