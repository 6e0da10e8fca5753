package lane

import "math"

// Graph makes nodes, each once. Its methods other than Raw simplify, and work on I64, F64 and Mask.
// The zero value is ready for use.
type Graph struct{ nodes map[identity]*Node }

type identity struct {
	op    Op
	t     Type
	args  [3]*Node
	imm   int64
	sides Sides
	given Range
}

func (g *Graph) intern(id identity, args []*Node) *Node {
	if n := g.nodes[id]; n != nil {
		return n
	}
	if g.nodes == nil {
		g.nodes = map[identity]*Node{}
	}
	n := &Node{Op: id.op, Type: id.t, Args: args, Imm: id.imm, Sides: id.sides, Range: id.given}
	for _, arg := range args {
		n.Sides |= arg.Sides
	}
	n.deriveRange()
	g.nodes[id] = n
	return n
}

func (n *Node) deriveRange() {
	if n.Loaded() {
		return
	}
	first, last := n.Args[0].Range, n.Args[len(n.Args)-1].Range
	switch {
	case n.Op == Select:
		n.Range = n.Args[1].Range.Union(last)
	case n.Type == I64:
		n.Range, n.Wraps = intRange(n.Op, first, last)
	case n.Type == F64:
		n.Range = floatRange(n.Op, first, last)
	}
}

// Nodes returns the set of the graph's nodes.
func (g *Graph) Nodes() map[*Node]bool {
	all := make(map[*Node]bool, len(g.nodes))
	for _, n := range g.nodes {
		all[n] = true
	}
	return all
}

// Raw makes a node as it is given.
func (g *Graph) Raw(op Op, t Type, args ...*Node) *Node {
	id := identity{op: op, t: t}
	copy(id.args[:], args)
	return g.intern(id, args)
}

// Input is a value that the caller supplies, by number.
func (g *Graph) Input(number int, t Type, side Sides, values Range) *Node {
	return g.intern(identity{op: Input, t: t, imm: int64(number), sides: side, given: values}, nil)
}

// Bound is the Lowest or the Highest value of a build-side node in a tile.
func (g *Graph) Bound(op Op, of *Node) *Node {
	values := of.Range
	values.NaN = false
	return g.intern(identity{op: op, t: of.Type, args: [3]*Node{of}, given: values}, []*Node{of})
}

// Const is a constant of any type. That of an F32 is given as the bits of a float64.
func (g *Graph) Const(t Type, bits int64) *Node {
	values := Range{Lo: bits, Hi: bits}
	if f := math.Float64frombits(uint64(bits)); t.IsFloat() {
		values = Range{Min: f, Max: f, Single: float64(float32(f)) == f}
		if math.IsNaN(f) {
			values = Range{NaN: true}
		}
	}
	return g.intern(identity{op: Const, t: t, imm: bits, given: values}, nil)
}

// Int is a constant I64.
func (g *Graph) Int(v int64) *Node { return g.Const(I64, v) }

// Float is a constant F64.
func (g *Graph) Float(v float64) *Node { return g.Const(F64, int64(math.Float64bits(v))) }

// Bool is a constant Mask.
func (g *Graph) Bool(v bool) *Node {
	if v {
		return g.Const(Mask, -1)
	}
	return g.Const(Mask, 0)
}

// Is reports whether n is the integer constant v.
func (n *Node) Is(v int64) bool { return n.Op == Const && n.Imm == v && !n.Type.IsFloat() }

// Never reports whether a mask is false in every lane.
func (n *Node) Never() bool { return n.Is(0) }

// Always reports whether a mask is true in every lane.
func (n *Node) Always() bool { return n.Is(-1) }

// Float64 is the value of a float constant.
func (n *Node) Float64() float64 { return math.Float64frombits(uint64(n.Imm)) }

// Not inverts a mask.
func (g *Graph) Not(m *Node) *Node {
	switch m.Op {
	case Const:
		return g.Bool(m.Never())
	case Not:
		return m.Args[0]
	}
	return g.Raw(Not, Mask, m)
}

// All is true where every mask is.
func (g *Graph) All(masks ...*Node) *Node { return g.fold(And, g.Bool(true), masks) }

// Any is true where some mask is.
func (g *Graph) Any(masks ...*Node) *Node { return g.fold(Or, g.Bool(false), masks) }

func (g *Graph) fold(op Op, neutral *Node, masks []*Node) *Node {
	result := neutral
	for _, m := range masks {
		switch {
		case m == neutral || m == result:
		case m.Op == Const:
			return m
		case result == neutral:
			result = m
		default:
			result = g.Raw(op, Mask, result, m)
		}
	}
	return result
}

// Differ is true where exactly one of two masks is.
func (g *Graph) Differ(a, b *Node) *Node {
	if b.Op == Const {
		a, b = b, a
	}
	if a.Op == Const {
		return g.Select(a, g.Not(b), b)
	}
	return g.Raw(Xor, Mask, a, b)
}

// Select is a where the mask is set, and b elsewhere.
func (g *Graph) Select(mask, a, b *Node) *Node {
	switch {
	case mask.Always() || a == b:
		return a
	case mask.Never():
		return b
	case a.Type == Mask:
		return g.Any(g.All(mask, a), g.All(g.Not(mask), b))
	}
	return g.Raw(Select, a.Type, mask, a, b)
}

// Op is an operation on numbers that gives a number.
func (g *Graph) Op(op Op, args ...*Node) *Node {
	a, b := args[0], args[len(args)-1]
	t := op.Result(a.Type)
	switch {
	case a.Type == F64 && a.Op == Const && b.Op == Const && op.OnFloats() != nil:
		return g.Float(op.OnFloats()(a.Float64(), b.Float64()))
	case op == Square && a.Op == Abs && !a.Wraps:
		return g.Op(Square, a.Args[0])
	case op == Add && t == F64 && a.Op == Square && b.Op == Add:
		// Sums of squares lean one way, so that finders see one shape.
		return g.Op(Add, b, a)
	case op == Mul && a == b:
		return g.Op(Square, a)
	case op.Commutes(t) && a.Op == Const && b.Op != Const:
		return g.Op(op, b, a)
	case op == ToFloat && a.Op == Const:
		return g.Float(float64(a.Imm))
	case (op == Square || op == Abs) && a.Op == Sub && !a.Wraps && a.Args[0].Sides == Probe && a.Args[1].Sides == Build:
		// The order of a difference does not matter here, and kernels come in one.
		return g.Op(op, g.Op(Sub, a.Args[1], a.Args[0]))
	case t == I64 && leavesAlone(op, a, b):
		return a
	case t == I64 && op == Sub && b.Op == Const && b.Imm != math.MinInt64:
		return g.Op(Add, a, g.Int(-b.Imm))
	case t == I64 && op == Rem && b.Op == Const && a.Range.Lo >= 0 && b.Imm > 0 && b.Imm&(b.Imm-1) == 0:
		return g.Op(And, a, g.Int(b.Imm-1))
	}
	n := g.Raw(op, t, args...)
	if t == I64 && n.Range.Lo == n.Range.Hi {
		return g.Int(n.Range.Lo)
	}
	return n
}

func leavesAlone(op Op, a, b *Node) bool {
	switch op {
	case Add, Sub, Or, Xor, Shl, Shr:
		return b.Is(0)
	case Mul, Quo:
		return b.Is(1)
	case And:
		return b.Op == Const && b.Imm&(b.Imm+1) == 0 && a.Range.Within(0, b.Imm)
	case Abs:
		return a.Range.Lo >= 0
	case Min:
		return a == b || a.Range.Hi <= b.Range.Lo
	case Max:
		return a == b || a.Range.Lo >= b.Range.Hi
	}
	return false
}

// MayOverflow is true wherever an integer operation's true result is outside int64, and just inside its ends.
func (g *Graph) MayOverflow(n *Node) *Node {
	if !n.Wraps {
		return g.Bool(false)
	}
	if n.Op == Neg || n.Op == Abs || n.Op == Quo {
		return g.Equal(n.Args[0], g.Int(math.MinInt64))
	}
	args := make([]*Node, len(n.Args))
	for i, arg := range n.Args {
		args[i] = g.Op(ToFloat, arg)
	}
	// The margin is more than three roundings can add up to.
	return g.Less(g.Float(0x1p63-0x1p13), g.Op(Abs, g.Op(n.Op, args...)))
}
