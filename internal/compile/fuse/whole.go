package fuse

import (
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/screen"
)

// MaxSteps is the most operations and operands that one fused kernel has.
const MaxSteps = 1000

// Kernel is a Fusion, with the node of each of its operands. The zero Kernel stands for none.
type Kernel struct {
	lane.Fusion
	Operands []*lane.Node
}

// Whole is the kernels that each do all of a program's work. weftgen and the run-time compiler both make these.
type Whole struct {
	// Screen is nil unless the program can be tested in float32 first.
	Screen          *screen.Screen
	exact, screened Kernel
}

// PairRole is that of a narrowed node in a program over pairs.
func PairRole(n *lane.Node) lane.Role {
	switch {
	case n.Op == lane.Const:
		return lane.ConstantOperand
	case n.Sides == lane.Pair:
		return lane.Computed
	case n.Sides == lane.Build:
		return lane.VectorOperand
	}
	return lane.ScalarOperand
}

// NewWhole takes narrowed roots.
func NewWhole(roots []*lane.Node, role func(*lane.Node) lane.Role) *Whole {
	w := new(Whole)
	if w.exact.Fusion, w.exact.Operands = lane.Fuse(roots, role); len(w.exact.Steps) > MaxSteps {
		return new(Whole)
	}
	if w.Screen = screen.New(roots, func(n *lane.Node) bool { return role(n) != lane.Computed }); w.Screen != nil {
		w.screened.Fusion, w.screened.Operands = w.Screen.Fuse(role)
	}
	return w
}

// Use says what a Kernel is for.
type Use struct {
	// Screens asks for the one in float32. Shared says that all rows meet the same lanes.
	Screens, Shared bool
}

// Uses lists them all.
var Uses = [...]Use{{false, false}, {false, true}, {true, false}, {true, true}}

// Kernel returns the kernel for a use, on a target with so many vector registers.
func (w *Whole) Kernel(use Use, registers int) Kernel {
	k := w.exact
	if use.Screens {
		// Where no lane is used twice, making its float32 costs more than that saves, unless a polynomial follows.
		if k = w.screened; w.Screen == nil || !use.Shared && !w.Screen.Curved || len(k.Steps) > MaxSteps {
			return Kernel{}
		}
	}
	if use.Shared && k.Steps != nil {
		k.Fusion = k.Blocked(registers)
	}
	return k
}
