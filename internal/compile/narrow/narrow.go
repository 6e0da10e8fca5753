// Package narrow gives each part of an expression the narrowest lanes that its ranges allow,
// and replaces division by a constant with multiplication.
//
// One-sided values stay 64 bits wide, and are cut down only as they enter a kernel over pairs.
package narrow

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/compile/lane"
)

type narrower struct {
	*lane.Graph
	done   map[request]*lane.Node
	needed map[*lane.Node]int
	// uniform, if not zero, is the width of every integer comparison.
	uniform int
	widest  int
	// bytewise asks for bits to be counted a byte at a time.
	bytewise bool
}

type request struct {
	*lane.Node
	as lane.Type
}

// Nodes rewrites expressions on 64-bit lanes. Each result has the type that it had.
func Nodes(g *lane.Graph, roots ...*lane.Node) []*lane.Node {
	return newNarrower(g, 0).all(roots)
}

// Uniform is Nodes for a single kernel, in which all lanes must have one width.
func Uniform(g *lane.Graph, roots ...*lane.Node) []*lane.Node {
	trial := newNarrower(g, 0)
	trial.all(roots)
	return newNarrower(g, max(8, trial.widest)).all(roots)
}

// Bytewise is Nodes, but gives each byte of a word whose bits are counted a vector of its own.
// That suits a CPU that cannot count the bits of a wide lane.
func Bytewise(g *lane.Graph, roots ...*lane.Node) []*lane.Node {
	w := newNarrower(g, 0)
	w.bytewise = true
	return w.all(roots)
}

func newNarrower(g *lane.Graph, uniform int) *narrower {
	return &narrower{Graph: g, done: map[request]*lane.Node{}, needed: map[*lane.Node]int{}, uniform: uniform}
}

func (w *narrower) all(roots []*lane.Node) (narrowed []*lane.Node) {
	for _, root := range roots {
		narrowed = append(narrowed, w.as(root, root.Type))
	}
	return narrowed
}

// intType is the type for a comparison that needs so many bits.
func (w *narrower) intType(width int) lane.Type {
	t := lane.Ints[slices.IndexFunc(lane.Ints, func(t lane.Type) bool { return t.Bits() >= max(width, w.uniform) })]
	w.widest = max(w.widest, t.Bits())
	return t
}

// as rewrites n to compute in lanes of type t. An integer that t cannot hold keeps only its low bits.
func (w *narrower) as(n *lane.Node, t lane.Type) *lane.Node {
	if n.Type == lane.Mask {
		t = lane.Mask
	}
	key := request{n, t}
	if w.done[key] == nil {
		w.done[key] = w.rewrite(n, t)
	}
	return w.done[key]
}

func (w *narrower) rewrite(n *lane.Node, t lane.Type) *lane.Node {
	switch {
	case n.Op == lane.Const:
		return w.Const(t, n.Imm)
	case n.OneSided() && t != n.Type:
		return w.Raw(lane.Convert, t, w.as(n, n.Type))
	case n.Loaded():
		return n
	case n.Op == lane.Not:
		// Its operand may narrow to a Not, and no kernel inverts twice.
		return w.Not(w.as(n.Args[0], t))
	case n.Op.Compares() && !n.OneSided():
		return w.comparison(n)
	case (n.Op == lane.And || n.Op == lane.Or) && t == lane.Mask && !n.OneSided():
		return w.logic(n)
	case (n.Op == lane.Quo || n.Op == lane.Rem) && !t.IsFloat():
		if quick := w.division(n, t); quick != nil {
			return quick
		}
	}
	args := make([]*lane.Node, len(n.Args))
	for i, arg := range n.Args {
		if arg.Type == n.Type {
			args[i] = w.as(arg, t)
		} else {
			args[i] = w.as(arg, arg.Type)
		}
	}
	return w.Raw(n.Op, t, args...)
}

// logic regroups a chain of And or Or. Masks of one side go together, so that they are combined once a row and not
// for each pair. Comparisons of one lane type are paired up, since stock kernels do two such tests in one pass.
func (w *narrower) logic(n *lane.Node) *lane.Node {
	combine := w.All
	if n.Op == lane.Or {
		combine = w.Any
	}
	var build, probe, pairs []*lane.Node
	unpaired := map[lane.Type]int{}
	isPart := func(m *lane.Node) bool { return m.Op != n.Op || m.OneSided() }
	lane.Walk([]*lane.Node{n}, isPart, func(m *lane.Node) {
		if !isPart(m) {
			return
		}
		switch m = w.as(m, lane.Mask); {
		case m.Sides == lane.Build:
			build = append(build, m)
		case m.OneSided():
			probe = append(probe, m)
		case (m.Op == lane.Lt || m.Op == lane.Le) && m.Args[0].OneSided() && m.Args[1].OneSided():
			t := m.Args[0].Type
			if i, waiting := unpaired[t]; waiting {
				pairs[i] = combine(pairs[i], m)
				delete(unpaired, t)
				return
			}
			unpaired[t] = len(pairs)
			fallthrough
		default:
			pairs = append(pairs, m)
		}
	})
	return combine(append(pairs, combine(build...), combine(probe...))...)
}

// need is the least width at which n's low bits come out right. Sums, products and bit logic need none,
// since their low bits depend on their operands' low bits alone.
func (w *narrower) need(n *lane.Node) int {
	if n.OneSided() || n.Type == lane.Mask {
		return 0
	}
	if width, known := w.needed[n]; known {
		return width
	}
	width := 0
	for _, arg := range n.Args {
		width = max(width, w.need(arg))
	}
	first, last := n.Args[0].Range, n.Args[len(n.Args)-1].Range
	switch n.Op {
	case lane.Abs, lane.Min, lane.Max:
		width = max(width, first.SignedBits(), last.SignedBits())
	case lane.Quo, lane.Rem:
		if width = max(width, first.SignedBits(), last.SignedBits(), bits.Len64(magnitude(last.Lo))+1); n.Args[1].Op != lane.Const {
			width = 64
		}
	case lane.Shl:
		width = max(width, int(last.Hi)+1)
	case lane.Shr:
		width = max(width, int(last.Hi)+1, unsignedBits(first))
	case lane.Popcount:
		width = max(width, unsignedBits(first))
	case lane.Add, lane.Sub, lane.Mul, lane.Square, lane.Neg, lane.And, lane.Or, lane.Xor, lane.Select:
	default:
		if !n.Type.IsFloat() {
			width = 64
		}
	}
	w.needed[n] = min(width, 64)
	return w.needed[n]
}

func unsignedBits(r lane.Range) int {
	if r.Lo < 0 {
		return 64
	}
	return bits.Len64(uint64(r.Hi))
}

func magnitude(v int64) uint64 {
	if v < 0 {
		return -uint64(v)
	}
	return uint64(v)
}
