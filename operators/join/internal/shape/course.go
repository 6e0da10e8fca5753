package shape

import (
	"math"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/exec/kdtree"
	"github.com/weft/weft/operators/join/internal/tester"
)

// Direction says where the best matches of an as-of join lie.
type Direction int8

// The directions.
const (
	// Backward has the greatest keys best, and Forward the least.
	Backward Direction = iota - 1
	// EitherWay has those best that are nearest to a value of the probe row.
	EitherWay
	Forward
)

// Course is a distance that follows from one build-side key, less a probe-side value.
type Course struct {
	Pair
	Direction Direction
	// Rounds says that different keys may give one distance, but only if their differences are within Rounding.
	Rounds bool

	// shifted says that more has been added to the difference.
	shifted bool
}

// Rounding is far more than the few operations of a distance can lose, whether they round or underflow.
var Rounding = kdtree.Slack{Relative: 0x1p-46, Absolute: 1e-60}

// maxSteps operations are looked through.
const maxSteps = 6

// courseOf returns nil if there is no rank, or if it has no such course.
func courseOf(g *lane.Graph, rank *tester.Rank) *Course {
	if rank == nil || rank.Best != rank.Worst {
		return nil
	}
	c := follow(g, rank.Best, maxSteps)
	if rank.Descending {
		return c.reversed()
	}
	return c
}

func (c *Course) reversed() *Course {
	if c == nil || c.Direction == EitherWay {
		return nil
	}
	c.Direction = -c.Direction
	return c
}

func follow(g *lane.Graph, n *lane.Node, steps int) *Course {
	isFloat := n.Type == lane.F64
	switch {
	case n.Sides&lane.Build == 0 || n.Wraps || isFloat && !n.Range.Finite() || steps == 0:
		return nil
	case n.Op == lane.Neg:
		return follow(g, n.Args[0], steps-1).reversed()
	case n.Sides == lane.Build:
		return &Course{Pair: Pair{n, g.Const(n.Type, 0)}, Direction: Forward}
	case n.Op == lane.Sub || n.Op == lane.Add:
		return followSum(g, n, steps)
	}
	c := follow(g, n.Args[0], steps-1)
	if c == nil || c.shifted && (isFloat || n.Op != lane.Mul) {
		return nil
	}
	c.Rounds = c.Rounds || isFloat
	switch last := n.Args[len(n.Args)-1]; {
	case n.Op == lane.ToFloat || n.Op == lane.Sqrt && c.Direction == EitherWay:
		return c
	case n.Op == lane.Abs || n.Op == lane.Square && c.Direction != EitherWay:
		c.Direction = EitherWay
		return c
	case (n.Op == lane.Mul || n.Op == lane.Div) && factor(last) > 0:
		return c
	case (n.Op == lane.Mul || n.Op == lane.Div) && factor(last) < 0:
		return c.reversed()
	}
	return nil
}

func followSum(g *lane.Graph, n *lane.Node, steps int) *Course {
	varying, other := n.Args[0], n.Args[1]
	if other.Sides&lane.Build != 0 {
		varying, other = other, varying
	}
	c := follow(g, varying, steps-1)
	switch {
	case c == nil || other.Sides&lane.Build != 0:
		return nil
	case n.Op == lane.Sub && varying == c.Build:
		c.Probe, c.Rounds = other, n.Type == lane.F64
	case n.Type == lane.F64:
		return nil
	default:
		c.shifted = true
	}
	if n.Op == lane.Sub && varying == n.Args[1] {
		return c.reversed()
	}
	return c
}

// factor returns a constant of moderate size, and otherwise 0.
func factor(n *lane.Node) float64 {
	value := float64(n.Imm)
	if n.Type == lane.F64 {
		value = n.Float64()
	}
	if size := math.Abs(value); n.Op == lane.Const && size > 0x1p-40 && size < 0x1p40 {
		return value
	}
	return 0
}
