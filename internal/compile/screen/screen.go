// Package screen rewrites a program of masks to compare in float32, which has twice the lanes, and in which
// polynomials can stand in for the trigonometric and exponential functions.
//
// Each comparison gets a margin, which is more than all errors on the way to it can add up to. So the screen gives,
// for each mask, the lanes that are surely set and those that may be. Where the two differ, the program as it was decides.
// The margins are worked out anew for each tile, from the bounds of its operands.
package screen

import (
	"slices"

	"github.com/weft/weft/internal/compile/lane"
)

// Screen is a program's stand-in. It never changes.
type Screen struct {
	// These have a mask for each of the program's roots.
	Maybe, Sure []*lane.Node
	// Singles are the float32 copies of those of the program's operands that are in Sources.
	Singles, Sources []*lane.Node
	// Margins are constants whose values come from Measure.
	Margins []*lane.Node
	// Curved says that a polynomial stands in for a function that has no vector form.
	Curved bool

	// terms are the program's floats that are approximated, operands first.
	terms []term
	// compared has the two terms of each margin.
	compared [][2]int
	// made has the nodes that are the screen's own.
	made map[*lane.Node]bool
}

// term is an operation on earlier terms, or with the Op Input, one of Sources.
type term struct {
	op   lane.Op
	args [2]int
}

type builder struct {
	lane.Graph
	*Screen
	isOperand func(*lane.Node) bool
	verdicts  map[*lane.Node]verdict
	singles   map[*lane.Node]single
	fits      map[*lane.Node]bool
}

type verdict struct{ sure, maybe *lane.Node }

type single struct {
	*lane.Node
	term int
}

// New returns nil unless all roots are masks, and some comparison in them can be approximated.
func New(roots []*lane.Node, isOperand func(*lane.Node) bool) *Screen {
	b := &builder{
		Screen: new(Screen), isOperand: isOperand,
		verdicts: map[*lane.Node]verdict{}, singles: map[*lane.Node]single{}, fits: map[*lane.Node]bool{},
	}
	for _, root := range roots {
		if root.Type != lane.Mask {
			return nil
		}
		v := b.verdict(root)
		b.Maybe, b.Sure = append(b.Maybe, v.maybe), append(b.Sure, v.sure)
	}
	if len(b.Margins) == 0 {
		return nil
	}
	b.made = b.Nodes()
	return b.Screen
}

// Computes reports whether any arithmetic is done in float32. Without that, finding the sure masks too costs all that it saves.
func (s *Screen) Computes() bool { return len(s.terms) > len(s.Sources) }

func (b *builder) verdict(n *lane.Node) verdict {
	v, known := b.verdicts[n]
	if !known {
		v = b.judge(n)
		b.verdicts[n] = v
	}
	return v
}

func (b *builder) judge(n *lane.Node) verdict {
	switch {
	case b.isOperand(n) || n.Op == lane.Xor:
		return verdict{n, n}
	case n.Op.Compares() && b.canApproximate(n.Args[0]) && b.canApproximate(n.Args[1]):
		return b.compare(n)
	case n.Op.Compares():
		return verdict{n, n}
	}
	x, y := b.verdict(n.Args[0]), b.verdict(n.Args[len(n.Args)-1])
	switch {
	case x.sure == x.maybe && y.sure == y.maybe:
		return verdict{n, n}
	case n.Op == lane.Not:
		return verdict{b.Not(x.maybe), b.Not(x.sure)}
	}
	return verdict{b.Raw(n.Op, lane.Mask, x.sure, y.sure), b.Raw(n.Op, lane.Mask, x.maybe, y.maybe)}
}

func (b *builder) canApproximate(n *lane.Node) bool {
	fits, known := b.fits[n]
	if !known {
		numbers := n.Args
		if n.Op == lane.Select {
			numbers = numbers[1:]
		}
		fits = n.Type == lane.F64 &&
			(b.isOperand(n) || ruleOf(n.Op) != nil && !slices.ContainsFunc(numbers, func(arg *lane.Node) bool { return !b.canApproximate(arg) }))
		b.fits[n] = fits
	}
	return fits
}

func (b *builder) compare(n *lane.Node) verdict {
	x, y := b.single(n.Args[0]), b.single(n.Args[1])
	margin := b.Input(len(b.Margins), lane.F32, 0, lane.Range{})
	b.Margins, b.compared = append(b.Margins, margin), append(b.compared, [2]int{x.term, y.term})
	less := func(p, q *lane.Node) *lane.Node { return b.Raw(lane.Lt, lane.Mask, p, q) }
	// The margin goes with the value that is the same in all lanes, if one is, and is then added once a row.
	switch {
	case n.Op == lane.Eq:
		return verdict{b.Bool(false), less(b.op(lane.Abs, b.op(lane.Sub, x.Node, y.Node)), margin)}
	case x.Sides&lane.Build == 0 && y.Sides&lane.Build != 0:
		return verdict{less(b.op(lane.Add, x.Node, margin), y.Node), less(b.op(lane.Sub, x.Node, margin), y.Node)}
	}
	return verdict{less(x.Node, b.op(lane.Sub, y.Node, margin)), less(x.Node, b.op(lane.Add, y.Node, margin))}
}

func (b *builder) op(op lane.Op, args ...*lane.Node) *lane.Node {
	return b.Raw(op, args[len(args)-1].Type, args...)
}

func (b *builder) single(n *lane.Node) single {
	s, known := b.singles[n]
	if known {
		return s
	}
	t := term{op: n.Op}
	switch {
	case b.isOperand(n):
		t, s.Node = term{lane.Input, [2]int{len(b.Sources)}}, b.Raw(lane.Convert, lane.F32, n)
		b.Sources, b.Singles = append(b.Sources, n), append(b.Singles, s.Node)
	case n.Op == lane.Select:
		// Its condition is computed as it was.
		x, y := b.single(n.Args[1]), b.single(n.Args[2])
		t.args, s.Node = [2]int{x.term, y.term}, b.op(n.Op, n.Args[0], x.Node, y.Node)
	default:
		x, y := b.single(n.Args[0]), b.single(n.Args[len(n.Args)-1])
		if t.args = [2]int{x.term, y.term}; ruleOf(n.Op).spell != nil {
			s.Node, b.Curved = ruleOf(n.Op).spell(b, x.Node), b.Curved || n.Op.Curve() != nil
		} else {
			s.Node = b.op(n.Op, []*lane.Node{x.Node, y.Node}[:len(n.Args)]...)
		}
	}
	s.term, b.terms = len(b.terms), append(b.terms, t)
	b.singles[n] = s
	return s
}
