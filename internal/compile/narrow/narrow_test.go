package narrow_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/narrow"
	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/internal/testing/kerneltest"
)

var catalog = cover.CatalogOf(kernels.Scalar())

// interpreter returns a function that computes an expression of inputs 0 and 1.
func interpreter(root *lane.Node) func(build, probe int64) uint64 {
	var (
		shape    lane.Shape
		values   []uint64
		position = map[*lane.Node]int{}
		inputs   [2]int
	)
	// Step 0 takes the value of an input that the expression does not use.
	shape, values = append(shape, lane.Step{}), append(values, 0)
	lane.Walk([]*lane.Node{root}, (*lane.Node).Loaded, func(n *lane.Node) {
		step := lane.Step{Op: n.Op, Type: n.Type}
		for _, arg := range n.Args {
			step.Args = append(step.Args, position[arg])
		}
		if position[n] = len(shape); n.Op == lane.Input {
			inputs[n.Imm] = len(shape)
		} else if n.Op == lane.Const {
			step.Op = lane.Input
		}
		shape, values = append(shape, step), append(values, uint64(n.Imm)<<(64-n.Type.Bits())>>(64-n.Type.Bits()))
	})
	return func(build, probe int64) uint64 {
		values[inputs[0]], values[inputs[1]] = uint64(build), uint64(probe)
		if !kerneltest.Interpret(shape, values) {
			panic("an operand is out of bounds in " + shape.Formula())
		}
		return values[len(values)-1]
	}
}

// pairs is two inputs, and the values at which expressions of them are compared.
type pairs struct {
	lane.Graph
	build, probe   *lane.Node
	builds, probes []int64
}

func newPairs(builds, probes []int64) *pairs {
	p := &pairs{builds: builds, probes: probes}
	p.build = p.Input(0, lane.I64, lane.Build, lane.Range{Lo: slices.Min(builds), Hi: slices.Max(builds)})
	p.probe = p.Input(1, lane.I64, lane.Probe, lane.Range{Lo: slices.Min(probes), Hi: slices.Max(probes)})
	return p
}

// check compares a predicate with its narrowed forms, sees that kernels cover it, and returns its widest lanes.
func (p *pairs) check(t *testing.T, wide *lane.Node) lane.Type {
	t.Helper()
	text := wide.Format(func(n *lane.Node) string { return fmt.Sprintf("[%d to %d]", n.Range.Lo, n.Range.Hi) })
	defer func() {
		if failure := recover(); failure != nil {
			t.Fatalf("%s: %v", text, failure)
		}
	}()
	narrowed := narrow.Nodes(&p.Graph, wide)
	covered := cover.OverPairs(catalog, narrowed)
	cover.OverRows(catalog, slices.Concat(covered.Vectors, covered.Scalars))
	want := interpreter(wide)
	for _, form := range slices.Compact(slices.Concat(narrow.Uniform(&p.Graph, wide), narrowed, narrow.Bytewise(&p.Graph, wide))) {
		got := interpreter(form)
		for _, a := range p.builds {
			for _, b := range p.probes {
				if got(a, b) != want(a, b) {
					t.Fatalf("%s is wrong for %d and %d as %s", text, a, b, lane.ShapeOf(form))
				}
			}
		}
	}
	return lane.ShapeOf(narrowed[0]).Widest()
}

func between(lo, hi int64) (values []int64) {
	for v := lo; v <= hi; v++ {
		values = append(values, v)
	}
	return values
}

func TestEveryRemainderWindowIn8Bits(t *testing.T) {
	in8Bits := 0
	for d := int64(2); d <= 255; d++ {
		// A window fits a byte only for few dividends, so these sizes lie on both sides of the edge.
		for _, span := range [][2]int64{{0, d - 2}, {0, d}, {0, 2*d - 2}, {0, 40}, {0, 254}, {-40, 40}, {1000, 1030}} {
			p := newPairs(between(span[0], span[1]), []int64{0, 1})
			rem := p.Raw(lane.Rem, lane.I64, p.Op(lane.Add, p.build, p.probe), p.Int(d))
			bounds := between(-1, d)
			if d > 32 {
				bounds = []int64{0, 1, d - 1}
			}
			for _, bound := range bounds {
				for _, test := range []*lane.Node{p.Equal(rem, p.Int(bound)), p.Less(rem, p.Int(bound)), p.Less(p.Int(bound), rem)} {
					if p.check(t, test) == lane.I8 {
						in8Bits++
					}
				}
			}
		}
	}
	if in8Bits < 1000 {
		t.Errorf("only %d tests ran in 8 bits", in8Bits)
	}
}
