package cover

import "github.com/weft/weft/internal/compile/lane"

// Call is one run of a Machine. Results has room for each root's lanes.
type Call struct {
	Vectors, Scalars []Array
	// Binding changes whenever other arrays are bound. Without that, their values change only where Rows has one entry.
	Binding      int
	Rows, Starts []uint32
	Lanes        int
	Results      []Array
}

// Shortcut may do a Machine's runs in a quicker way, to the same results.
type Shortcut interface {
	// Run reports whether it has filled the results.
	Run(*Call) bool
}

// Accelerator makes shortcuts. It is safe for concurrent use.
type Accelerator interface {
	// Shortcut returns one for one Machine, or nil.
	Shortcut(*Program) Shortcut
}

// Accelerated gives the Machine a shortcut, if a is not nil. Since that may compile code, no lock may be held during a run.
func (m *Machine) Accelerated(a Accelerator) *Machine {
	if a != nil && len(m.steps) > 0 {
		m.shortcut = a.Shortcut(m.Program)
	}
	return m
}

// Accelerated is as for a Machine.
func (r *Hoister) Accelerated(a Accelerator) *Hoister {
	r.machine.Accelerated(a)
	return r
}

// Use gives the Machine a shortcut.
func (m *Machine) Use(s Shortcut) { m.shortcut = s }

func (m *Machine) tryShortcut(rows, starts []uint32, lanes int) bool {
	c := &m.call
	c.Rows, c.Starts, c.Lanes, c.Results = rows, starts[:len(rows)], lanes, c.Results[:0]
	for root := range m.results {
		c.Results = append(c.Results, m.Result(root))
	}
	return m.shortcut.Run(c)
}

// Role says how a node enters the program.
func (p *Program) Role(n *lane.Node) lane.Role {
	switch {
	case !p.isLeaf(n):
		return lane.Computed
	case n.Op == lane.Const:
		return lane.ConstantOperand
	case p.isScalar(n):
		return lane.ScalarOperand
	}
	return lane.VectorOperand
}

// Calls is the number of kernels that a run calls.
func (p *Program) Calls() int { return len(p.steps) }

// Shared returns what the shortcuts of all of the program's machines have in common. The first call makes it.
func (p *Program) Shared(create func() any) any {
	p.sharedOnce.Do(func() { p.shared = create() })
	return p.shared
}
