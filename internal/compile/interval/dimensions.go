package interval

import (
	"slices"

	"github.com/weft/weft/internal/compile/lane"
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

// Any reports whether bounds can say anything of the predicate.
func (d Dimensions) Any() bool { return len(d.Masks)+len(d.Equal)+len(d.Ordered) > 0 }

// Among keeps those that are dimensions of another predicate too.
func (d Dimensions) Among(other Dimensions) Dimensions {
	all := slices.Concat(other.Masks, other.Equal, other.Ordered)
	for _, list := range []*[]*lane.Node{&d.Masks, &d.Equal, &d.Ordered} {
		*list = slices.DeleteFunc(slices.Clone(*list), func(n *lane.Node) bool { return !slices.Contains(all, n) })
	}
	return d
}

// DimensionsOf finds the dimensions of a predicate, and of other masks and numbers that are bounded with it.
func DimensionsOf(predicate *lane.Node, others ...*lane.Node) Dimensions {
	var d Dimensions
	for _, n := range partsOf(predicate, lane.And) {
		// An equality may come with cases for NULL, NaN or doubt, which compare nothing across sides.
		f := d.find(n)
		if len(f.comparisons) == 1 && f.comparisons[0].Op == lane.Eq && direct(f.comparisons[0]) {
			d.Equal = add(d.Equal, f.numbers...)
		} else {
			d.Ordered = add(d.Ordered, f.numbers...)
		}
		d.Direct = d.Direct || slices.ContainsFunc(f.comparisons, direct)
	}
	for _, n := range others {
		d.Ordered = add(d.Ordered, d.find(n).numbers...)
	}
	d.Ordered = slices.DeleteFunc(d.Ordered, func(n *lane.Node) bool { return slices.Contains(d.Equal, n) })
	return d
}

// partsOf lists the operands of a chain of And or Or over pairs.
func partsOf(chain *lane.Node, op lane.Op) (parts []*lane.Node) {
	isPart := func(n *lane.Node) bool { return n.Op != op || n.OneSided() }
	lane.Walk([]*lane.Node{chain}, isPart, func(n *lane.Node) {
		if isPart(n) {
			parts = append(parts, n)
		}
	})
	return parts
}

// maxBranches bounds the number of orders in which the build side's keys are held. Further parts share those.
const maxBranches = 16

// Branches finds a conjunct of the predicate that is an Or of tests on different values, as in a = x OR b = y.
// No one order of the build rows serves both well: each test would rule out all but about the square root of the
// tiles. So the join may index the rows once for each part. It returns the parts, with their dimensions.
func Branches(g *lane.Graph, predicate *lane.Node, others ...*lane.Node) (branches []*lane.Node, dimensions []Dimensions) {
	conjuncts := partsOf(predicate, lane.And)
	for i, conjunct := range conjuncts {
		if branches = byValues(g, partsOf(conjunct, lane.Or)); len(branches) < 2 {
			continue
		}
		for j := maxBranches; j < len(branches); j++ {
			branches[j%maxBranches] = g.Any(branches[j%maxBranches], branches[j])
		}
		branches = branches[:min(len(branches), maxBranches)]
		rest := g.All(slices.Delete(conjuncts, i, i+1)...)
		for _, branch := range branches {
			dimensions = append(dimensions, DimensionsOf(g.All(rest, branch), others...))
		}
		return branches, dimensions
	}
	return nil, nil
}

// byValues joins the parts of an Or that bound the same values, and those that bound none with the first.
// It gives up if a part is a lone inequality: that matches whole tiles, which one order serves better.
func byValues(g *lane.Graph, parts []*lane.Node) (groups []*lane.Node) {
	var values [][]*lane.Node
	others := g.Bool(false)
	for _, part := range parts {
		f := new(Dimensions).find(part)
		i := slices.IndexFunc(values, func(known []*lane.Node) bool {
			return len(known) == len(f.numbers) && len(add(slices.Clone(known), f.numbers...)) == len(known)
		})
		switch {
		case len(f.numbers) == 0:
			others = g.Any(others, part)
		case len(f.comparisons) == 1 && f.comparisons[0].Op != lane.Eq && direct(f.comparisons[0]):
			return nil
		case i >= 0:
			groups[i] = g.Any(groups[i], part)
		default:
			groups, values = append(groups, part), append(values, f.numbers)
		}
	}
	if len(groups) > 0 {
		groups[0] = g.Any(groups[0], others)
	}
	return groups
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
