package expr

import "slices"

// IsLongList reports whether n is an IN list that costs less to look a value up in than to test item by item.
func (n *Node) IsLongList() bool {
	// Lanes test a number against so many items in the time of one look-up. They cannot test texts at all.
	const mostInLanes = 64
	members := n.known().members
	return members != nil && (len(n.Args) > mostInLanes || members.subject.Type.Kind == Text)
}

// withinRanges screens a long list of numbers by a few ranges that hold them, and that leave out the widest gaps.
func withinRanges(c *checker, n *Node) *Node {
	const mostRanges = 8
	if !n.IsLongList() || n.known().members.subject.Type.Kind == Text {
		return nil
	}
	var (
		at, members   = n.span(), n.known().members
		items, ranges []*Node
	)
	for _, test := range n.Args {
		if item := test.Args[1]; !item.Value.Null {
			items = append(items, item)
		}
	}
	if members.miss.Null {
		ranges = append(ranges, c.null(at, boolType))
	}
	if len(items) == 0 {
		return nil
	}
	// Only a float meets items of several types, and it holds each of them exactly.
	if members.subject.Type.Kind == Float {
		for i, item := range items {
			items[i] = c.toFloat(item)
		}
	}
	slices.SortFunc(items, func(a, b *Node) int { return Compare(&a.Type, &a.Value, &b.Value) })
	gapBefore := make([]float64, len(items))
	starts := make([]int, 0, len(items))
	for i := 1; i < len(items); i++ {
		gapBefore[i], starts = floatOfItem(items[i])-floatOfItem(items[i-1]), append(starts, i)
	}
	slices.SortStableFunc(starts, func(a, b int) int { return compareFloats(gapBefore[b], gapBefore[a]) })
	ends := append(starts[:min(len(starts), mostRanges-1)], len(items))
	slices.Sort(ends)
	first := 0
	for _, end := range ends {
		from, to := c.node(at, OpLe, boolType, items[first], members.subject), c.node(at, OpLe, boolType, members.subject, items[end-1])
		ranges, first = append(ranges, c.connect(at, OpAnd, from, to)), end
	}
	return c.connect(at, OpOr, ranges...)
}

func floatOfItem(item *Node) float64 {
	if item.Type.Kind == Float {
		return item.Value.Float
	}
	return NearestFloat(&item.Value, item.Type.Scale)
}
