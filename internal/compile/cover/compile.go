package cover

import (
	"slices"
	"sync"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/kernels"
)

// Program is a list of kernel calls. It is not changed after it is made.
type Program struct {
	// Vectors and Scalars are the values that the caller supplies.
	Vectors, Scalars []*lane.Node
	Roots            []*lane.Node

	steps     []step
	constants []*lane.Node
	results   []int // steps
	buffers   []buffer

	isLeaf, isScalar func(*lane.Node) bool
	sharedOnce       sync.Once
	shared           any
}

type step struct {
	entry
	operands []source
	flip     bool
	buffer   int
}

// source is where an operand comes from.
type source struct {
	kind  sourceKind
	index int
}

type sourceKind uint8

const (
	fromVector sourceKind = iota
	fromScalar
	fromConstant
	fromStep
)

// buffer holds the output of steps. Only one for a result must outlast a few rows.
type buffer struct {
	bits   int
	result bool
}

type compiler struct {
	*Program
	catalog  *Catalog
	leaves   map[*lane.Node]source
	computed map[*lane.Node]int
}

// OverPairs compiles narrowed expressions whose one-sided parts are supplied.
func OverPairs(catalog *Catalog, roots []*lane.Node) *Program {
	return compile(catalog, roots, (*lane.Node).OneSided, func(n *lane.Node) bool { return n.Sides&lane.Build == 0 })
}

// OverLists compiles the same for a list of pairs, in which the values of both sides vary from lane to lane.
func OverLists(catalog *Catalog, roots []*lane.Node) *Program {
	return compile(catalog, roots, (*lane.Node).OneSided, func(n *lane.Node) bool { return n.Op == lane.Const })
}

func compile(catalog *Catalog, roots []*lane.Node, isLeaf, isScalar func(*lane.Node) bool) *Program {
	c := &compiler{
		Program: &Program{Roots: roots, isLeaf: isLeaf, isScalar: isScalar}, catalog: catalog,
		leaves: map[*lane.Node]source{}, computed: map[*lane.Node]int{},
	}
	for _, root := range roots {
		at := c.compute(root)
		// Each result has a buffer of its own, which the caller may change.
		if slices.Contains(c.results, at) && root.Type == lane.Mask {
			c.steps = append(c.steps, step{entry: catalog.copier(lane.Mask, false), operands: []source{{fromStep, at}}})
			at = len(c.steps) - 1
		}
		c.results = append(c.results, at)
	}
	c.assignBuffers()
	return c.Program
}

func (c *compiler) leaf(n *lane.Node) source {
	s, known := c.leaves[n]
	if !known {
		list := &c.Vectors
		if n.Op == lane.Const {
			s.kind, list = fromConstant, &c.constants
		} else if c.isScalar(n) {
			s.kind, list = fromScalar, &c.Scalars
		}
		s.index = len(*list)
		*list = append(*list, n)
		c.leaves[n] = s
	}
	return s
}

func (c *compiler) operand(n *lane.Node, scalar bool) source {
	if c.isLeaf(n) && c.isScalar(n) == scalar {
		return c.leaf(n)
	}
	return source{fromStep, c.compute(n)}
}

// compute returns the step that gives n.
func (c *compiler) compute(n *lane.Node) int {
	if at, known := c.computed[n]; known {
		return at
	}
	s, wanted := step{}, n
	if n.Op == lane.Not && !c.isLeaf(n) {
		s.flip, wanted = true, n.Args[0]
	}
	var bound []*lane.Node
	if _, known := c.computed[wanted]; known || c.isLeaf(wanted) {
		s.entry, bound = c.catalog.copier(wanted.Type, !known && c.isScalar(wanted)), []*lane.Node{wanted}
	} else {
		s.entry, bound = c.cover(wanted)
	}
	for i, input := range s.shape {
		if input.Op == lane.Input {
			s.operands = append(s.operands, c.operand(bound[i], input.Scalar))
		}
	}
	c.computed[n] = len(c.steps)
	c.steps = append(c.steps, s)
	return c.computed[n]
}

// cover returns the best kernel that ends in n, and the node that each of its steps stands for.
func (c *compiler) cover(n *lane.Node) (best entry, bestBound []*lane.Node) {
	bestScore := 0
	for _, e := range c.catalog.entries[head{n.Op, n.Type}] {
		bound := make([]*lane.Node, len(e.shape))
		if !c.match(e.shape, len(e.shape)-1, n, bound) {
			continue
		}
		score := 2 * e.operations
		for i, input := range e.shape {
			if input.Op == lane.Input && !input.Scalar && c.isScalar(bound[i]) {
				score -= 3 // a scalar must first be made a vector
			}
		}
		if bestBound == nil || score > bestScore || score == bestScore && e.fused {
			best, bestBound, bestScore = e, bound, score
		}
	}
	if bestBound == nil {
		panic("weft: no kernel computes " + n.Op.String() + " on " + n.Args[0].Type.String())
	}
	return best, bestBound
}

func (c *compiler) match(shape lane.Shape, at int, n *lane.Node, bound []*lane.Node) bool {
	wanted := shape[at]
	switch {
	case bound[at] != nil || wanted.Type != n.Type:
		return bound[at] == n
	case wanted.Op == lane.Input:
		bound[at] = n
		return !wanted.Scalar || c.isScalar(n)
	case wanted.Op != n.Op || c.isLeaf(n) || len(wanted.Args) != len(n.Args):
		return false
	}
	inOrder := func(args []*lane.Node) bool {
		for i, arg := range args {
			if !c.match(shape, wanted.Args[i], arg, bound) {
				return false
			}
		}
		bound[at] = n
		return true
	}
	if !n.Op.Commutes(n.Args[0].Type) {
		return inOrder(n.Args)
	}
	before := slices.Clone(bound)
	if inOrder(n.Args) {
		return true
	}
	copy(bound, before)
	return inOrder([]*lane.Node{n.Args[1], n.Args[0]})
}

// assignBuffers lets a step reuse the buffer of one whose output is no longer needed.
func (p *Program) assignBuffers() {
	lastUse := make([]int, len(p.steps))
	for at, s := range p.steps {
		for _, operand := range s.operands {
			if operand.kind == fromStep {
				lastUse[operand.index] = at
			}
		}
	}
	free := map[buffer][]int{}
	for at := range p.steps {
		s := &p.steps[at]
		wanted := buffer{bits: s.shape.Result().Type.Bits(), result: slices.Contains(p.results, at)}
		if spare := free[wanted]; len(spare) > 0 && !wanted.result {
			s.buffer, free[wanted] = spare[len(spare)-1], spare[:len(spare)-1]
		} else {
			s.buffer, p.buffers = len(p.buffers), append(p.buffers, wanted)
		}
		for i, operand := range s.operands {
			if operand.kind == fromStep && lastUse[operand.index] == at && !slices.Contains(s.operands[:i], operand) {
				done := p.steps[operand.index].buffer
				free[p.buffers[done]] = append(free[p.buffers[done]], done)
			}
		}
	}
}

// Nanoseconds is a rough cost of one lane, to weigh programs against each other.
func (p *Program) Nanoseconds(set *kernels.Set) (total float64) {
	const perVectorBit, perScalarOperation, perCurve, perCount = 0.0005, 0.3, 5, 5
	for _, s := range p.steps {
		each := perVectorBit * float64(s.shape.Widest().Bits())
		if set.ISA == "scalar" && s.shape.Widest() != lane.Mask {
			each = perScalarOperation
		}
		if slices.ContainsFunc(s.shape, func(step lane.Step) bool { return step.Op.Curve() != nil }) {
			each = perCurve
		}
		operations := s.operations + 1
		// Most CPUs count bits through tables.
		if slices.ContainsFunc(s.shape, func(step lane.Step) bool { return step.Op == lane.Popcount }) {
			operations += perCount
		}
		total += each * float64(operations)
	}
	return total
}

// Fused reports whether the program calls a user's kernel.
func (p *Program) Fused() bool {
	return slices.ContainsFunc(p.steps, func(s step) bool { return s.fused })
}

// Kernels describes each call, in order.
func (p *Program) Kernels() (descriptions []string) {
	for _, s := range p.steps {
		text := s.shape.Formula()
		if s.flip {
			text = "not " + text
		}
		if s.fused {
			text += " (from weftgen)"
		}
		descriptions = append(descriptions, s.shape.Widest().String()+" lanes: "+text)
	}
	return descriptions
}
