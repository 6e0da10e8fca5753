// Package driver takes a checked expression through the compiler's stages to kernel calls, for every caller:
// the join, the filter and the zone maps.
//
//	checked ─▶ hoisted ─▶ lowered ─▶ narrowed ─▶ kernels ─▶ exact finish
//
// Hoisting happens once. The next three stages depend on facts about the rows, such as their ranges, and run again
// when a batch outgrows those. The exact evaluator finishes what the kernels leave in doubt.
package driver

import (
	"slices"
	"sync"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/compile/narrow"
	"github.com/weft/weft/internal/expr"
)

// Compiler makes kernel calls of hoisted expressions. One goroutine at a time uses it.
type Compiler struct {
	// Graph has the nodes of every lowering, so that plans for different facts share what is equal.
	Graph   *lane.Graph
	Hoisted *lower.Hoisted
	// Name spells an input for people.
	Name func(input *lane.Node) string
	// Accelerator, unless it is nil, serves the runs of the programs over pairs.
	Accelerator cover.Accelerator
	catalog     *cover.Catalog
}

// New returns a Compiler that picks its kernels from a catalog.
func New(hoisted *lower.Hoisted, catalog *cover.Catalog) *Compiler {
	return &Compiler{Graph: new(lane.Graph), Hoisted: hoisted, Name: hoisted.Name, catalog: catalog}
}

// Hoist adds a checked expression to a set, and returns it in terms of the set's keys.
func Hoist(hoisted *lower.Hoisted, checked *expr.Node) *expr.Node {
	onKeys := hoisted.Add(checked)
	printHoisted(hoisted, checked, onKeys)
	return onKeys
}

// Lower returns the means to turn hoisted expressions into lanes, for rows of which some facts hold.
func (c *Compiler) Lower(facts []lower.Facts) *lower.Lowering { return c.Hoisted.With(c.Graph, facts) }

// OverRows compiles lowered values of one side.
func (c *Compiler) OverRows(values ...*lane.Node) *cover.Hoist {
	narrowed := narrow.Nodes(c.Graph, values...)
	hoist := cover.OverRows(c.catalog, narrowed)
	c.printStages("rows", values, narrowed, hoist.Kernels)
	return hoist
}

// Operands compiles values that are narrowed already, as a Program's Vectors are.
func (c *Compiler) Operands(narrowed ...*lane.Node) *cover.Hoist {
	return cover.OverRows(c.catalog, narrowed)
}

// OverPairs compiles lowered values of both sides.
func (c *Compiler) OverPairs(roots Roots) *Program {
	return c.overPairs(roots, narrow.Nodes(c.Graph, roots...))
}

// AsGenerated is like OverPairs, but gives all lanes one width, as weftgen does. Only so can its kernels match.
func (c *Compiler) AsGenerated(roots Roots) *Program {
	return c.overPairs(roots, narrow.Uniform(c.Graph, roots...))
}

// Bytewise is like OverPairs, but counts bits a byte at a time. It returns nil if that would change nothing.
func (c *Compiler) Bytewise(roots Roots) *Program {
	narrowed := narrow.Bytewise(c.Graph, roots...)
	if slices.Equal(narrowed, narrow.Nodes(c.Graph, roots...)) {
		return nil
	}
	return c.overPairs(roots, narrowed)
}

func (c *Compiler) overPairs(roots Roots, narrowed []*lane.Node) *Program {
	p := cover.OverPairs(c.catalog, narrowed)
	c.printStages("pairs", roots, narrowed, p.Kernels)
	overLists := sync.OnceValue(func() *cover.Program { return cover.OverLists(c.catalog, narrowed) })
	return &Program{Program: p, Build: c.Operands(p.Vectors...), Probe: c.Operands(p.Scalars...), OverLists: overLists, Accelerator: c.Accelerator}
}

// Roots are the values that a Program is to compute.
type Roots []*lane.Node

// Root names one of them. The zero Root stands for a value that was not asked for.
type Root int

// Add asks for a value, unless that is nil.
func (r *Roots) Add(value *lane.Node) Root {
	if value == nil {
		return 0
	}
	*r = append(*r, value)
	return Root(len(*r))
}

// AddMask is like Add, but does not ask for a mask that is never set.
func (r *Roots) AddMask(mask *lane.Node) Root {
	if mask.Never() {
		return 0
	}
	return r.Add(mask)
}

// Node returns the value that a Root names.
func (r Roots) Node(root Root) *lane.Node { return r[root-1] }

// Of picks a root's array from those that OverRows computes. It is nil for the zero Root.
func (root Root) Of(arrays []cover.Array) cover.Array {
	if root == 0 {
		return nil
	}
	return arrays[root-1]
}
