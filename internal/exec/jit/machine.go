package jit

import (
	"runtime"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/fuse"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/kernels"
)

// source is where an operand's values are.
type source struct {
	role lane.Role
	// index is among the program's Vectors or Scalars, or if it is single, among its screen's Singles or Margins.
	index          int
	single, margin bool
	// constant has the value of any other constant.
	constant uint64
}

func (p *program) sourceOf(n *lane.Node) source {
	if s := p.whole().Screen; s != nil {
		if i := slices.Index(s.Singles, n); i >= 0 {
			return source{role: p.Role(s.Sources[i]), index: i, single: true}
		}
		if i := slices.Index(s.Margins, n); i >= 0 {
			return source{role: lane.ConstantOperand, index: i, margin: true}
		}
	}
	if n.Op == lane.Const {
		return source{role: lane.ConstantOperand, constant: cover.Stored(n)}
	}
	if i := slices.Index(p.Vectors, n); i >= 0 {
		return source{role: lane.VectorOperand, index: i}
	}
	return source{role: lane.ScalarOperand, index: slices.Index(p.Scalars, n)}
}

// machine is one cover.Machine's shortcut.
type machine struct {
	*program
	screener *screener
	// exactOnly is set in the one that settles a screen's near ties.
	exactOnly bool
	operands  []kernels.Operand
	block     []uint64
}

// fewestSharing rows must meet the same lanes for a blocked kernel, which takes up to so many at a time.
const fewestSharing = 4

// Run implements cover.Shortcut.
func (m *machine) Run(c *cover.Call) bool {
	shared := len(c.Rows) >= fewestSharing && slices.Equal(c.Starts[1:], c.Starts[:len(c.Starts)-1])
	if !m.exactOnly && m.tryScreen(c, shared) {
		return true
	}
	k := m.kernel(fuse.Use{Shared: shared}, len(c.Rows)*c.Lanes)
	if k != nil {
		m.run(k, c, c.Results)
	}
	return k != nil
}

func (m *machine) run(k *ready, c *cover.Call, results []cover.Array) {
	rows := len(c.Rows)
	m.call(k, c, results, 0, rows-rows%k.Rows)
	if rows%k.Rows > 0 {
		// The last block does some rows again.
		m.call(k, c, results, rows-k.Rows, k.Rows)
	}
	clear(m.operands)
}

func (m *machine) call(k *ready, c *cover.Call, results []cover.Array, first, rows int) {
	m.operands = m.operands[:0]
	for i := range k.sources {
		var operand kernels.Operand
		switch s := &k.sources[i]; {
		case s.single || s.margin:
			operand = m.screener.operand(s, c, first)
		case s.role == lane.VectorOperand:
			operand = kernels.Operand{Base: unsafe.Pointer(&c.Vectors[s.index][0]), At: &c.Starts[first]}
		case s.role == lane.ScalarOperand:
			operand = kernels.Operand{Base: unsafe.Pointer(&c.Scalars[s.index][0]), At: &c.Rows[first]}
		default:
			operand.Base = unsafe.Pointer(&s.constant)
		}
		m.operands = append(m.operands, operand)
	}
	for i, step := range k.Results {
		m.operands = append(m.operands, kernels.Operand{Base: unsafe.Pointer(&results[i][cover.Words(k.Steps[step].Type, first*c.Lanes)])})
	}
	if in := unsafe.Pointer(&m.operands[0]); k.ahead != nil {
		k.ahead(nil, in, rows, c.Lanes, 0)
	} else {
		k.code.call(&m.block, in, rows, c.Lanes)
	}
}

// call passes the arguments of a kernels.LaneFunc in a block, which it grows as need be. in must not be on a stack.
func (c *code) call(block *[]uint64, in unsafe.Pointer, rows, lanes int) {
	const lineWords = 8
	if words := c.blockBytes/8 + lineWords; len(*block) < words {
		*block = make([]uint64, words)
	}
	aligned := (*block)[-uintptr(unsafe.Pointer(&(*block)[0]))/8%lineWords:]
	aligned[1], aligned[2], aligned[3] = uint64(uintptr(in)), uint64(rows), uint64(lanes)
	c.Call(unsafe.Pointer(&aligned[0]))
	runtime.KeepAlive(in)
}
