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
	Screen *screen.Screen
	roots  []*lane.Node
	role   func(*lane.Node) lane.Role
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
	return &Whole{screen.New(roots, func(n *lane.Node) bool { return role(n) != lane.Computed }), roots, role}
}

// Manner is how a Kernel goes about its work.
type Manner uint8

// The manners.
const (
	Exact Manner = iota
	// Sifting gives only the masks that may be set, in float32. That is the least work where few are.
	Sifting
	// Screening gives the masks that are sure too.
	Screening
)

// Use says what a Kernel is for.
type Use struct {
	Manner Manner
	// Shared says that all rows meet the same lanes.
	Shared bool
}

// Uses lists them all.
var Uses = [...]Use{{Exact, false}, {Exact, true}, {Sifting, false}, {Sifting, true}, {Screening, false}, {Screening, true}}

// Kernel returns the kernel for a use, on a target with so many vector registers.
func (w *Whole) Kernel(use Use, registers int) (k Kernel) {
	switch {
	case use.Manner == Exact:
		k.Fusion, k.Operands = lane.Fuse(w.roots, w.role)
	// Where no lane is used twice, making its float32 costs more than that saves, unless a polynomial follows.
	case w.Screen != nil && (use.Shared || w.Screen.Curved) && (use.Manner == Sifting || w.Screen.Computes()):
		k.Fusion, k.Operands = w.Screen.Fuse(w.role, use.Manner == Screening)
	}
	if len(k.Steps) > MaxSteps {
		return Kernel{}
	}
	if use.Shared && k.Steps != nil {
		k.Fusion = k.Blocked(registers)
	}
	return k
}
