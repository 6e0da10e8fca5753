package interval

import (
	"slices"

	"github.com/weft/weft/internal/lane"
)

// Dimensions are the build-side values whose bounds can rule a tile out, and so those to order rows by.
// They bear on speed alone: bounds are right in any order.
type Dimensions struct {
	// Masks are conditions on a build row alone, such as not being NULL.
	Masks []*lane.Node
	// Equal must equal a probe-side value. Ordered are all the others.
	Equal, Ordered []*lane.Node
	// Direct says that one is compared with a probe-side value as it is, which nearly always prunes.
	Direct bool
}

// DimensionsOf finds the dimensions of a predicate, and of other masks and numbers that are bounded with it.
func DimensionsOf(predicate *lane.Node, others ...*lane.Node) Dimensions {
	var d Dimensions
	isConjunct := func(n *lane.Node) bool { return n.Op != lane.And || n.OneSided() }
	lane.Walk([]*lane.Node{predicate}, isConjunct, func(n *lane.Node) {
		if !isConjunct(n) {
			return
		}
		// An equality may come with cases for NULL, NaN or doubt, which compare nothing across sides.
		f := d.find(n)
		if len(f.comparisons) == 1 && f.comparisons[0].Op == lane.Eq && direct(f.comparisons[0]) {
			d.Equal = add(d.Equal, f.numbers...)
		} else {
			d.Ordered = add(d.Ordered, f.numbers...)
		}
		d.Direct = d.Direct || slices.ContainsFunc(f.comparisons, direct)
	})
	for _, n := range others {
		d.Ordered = add(d.Ordered, d.find(n).numbers...)
	}
	d.Ordered = slices.DeleteFunc(d.Ordered, func(n *lane.Node) bool { return slices.Contains(d.Equal, n) })
	return d
}

func direct(comparison *lane.Node) bool {
	return comparison.Args[0].OneSided() && comparison.Args[1].OneSided()
}

func add(list []*lane.Node, more ...*lane.Node) []*lane.Node {
	for _, n := range more {
		if !slices.Contains(list, n) {
			list = append(list, n)
		}
	}
	return list
}

type found struct{ comparisons, numbers []*lane.Node }

func (d *Dimensions) find(root *lane.Node) (f found) {
	// Bounds say next to nothing of a <> b.
	stop := func(n *lane.Node) bool {
		return n.OneSided() || n.Type != lane.Mask && !Follows(n) || n.Op == lane.Not && n.Args[0].Op == lane.Eq
	}
	lane.Walk([]*lane.Node{root}, stop, func(n *lane.Node) {
		switch {
		case n.Sides == lane.Build && n.Type == lane.Mask:
			d.Masks = add(d.Masks, n)
		case n.Sides == lane.Build:
			f.numbers = append(f.numbers, n)
		case n.Sides == lane.Pair && n.Op.Compares():
			f.comparisons = append(f.comparisons, n)
		}
	})
	return f
}
