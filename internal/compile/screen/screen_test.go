package screen_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/screen"
	"github.com/weft/weft/internal/testing/kerneltest"
)

// The errors that Measure allows for are derived by hand. This holds each function to them, over stretches of all sizes.
func TestEachFunctionKeepsToItsBound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, name := range strings.Fields("sin cos tan asin acos atan exp ln log2 log10") {
		op, _ := lane.OpNamed(name)
		var g lane.Graph
		x := g.Input(0, lane.F64, lane.Build, lane.AnyFloat)
		root := g.Less(g.Op(op, x), g.Float(0))
		s := screen.New([]*lane.Node{root}, (*lane.Node).Loaded)
		value := s.Sure[0].Args[0]
		f, operands := lane.Fuse([]*lane.Node{value}, func(n *lane.Node) lane.Role {
			return map[bool]lane.Role{true: lane.VectorOperand, false: lane.Computed}[n.Op == lane.Const || n == s.Singles[0]]
		})
		var terms []screen.Enclosure
		measured := 0
		for range 400 {
			lo := math.Ldexp(random.NormFloat64(), random.IntN(30)-16)
			hi := lo + math.Abs(lo)*math.Ldexp(1, 2-random.IntN(12))
			if !s.Measure(make([]float32, 1), []screen.Enclosure{{Lo: float64(float32(lo)), Hi: float64(float32(hi))}, {}}, &terms) {
				continue
			}
			measured++
			for range 50 {
				at := lo + (hi-lo)*random.Float64()
				got, want, e := approximate(f, operands, at), op.Curve().F(at), terms[1]
				if !(math.Abs(got-want) <= e.Error/2 && min(got, want) >= e.Lo && max(got, want) <= e.Hi) {
					t.Fatalf("%v(%v) is %v, and approximately %v, but is said to be in %+v", op, at, want, got, e)
				}
			}
		}
		if measured < 100 {
			t.Errorf("%v has margins for only %d stretches", op, measured)
		}
	}
}

func approximate(f lane.Fusion, operands []*lane.Node, x float64) float64 {
	values := make([]uint64, len(f.Steps))
	for i, step := range f.Steps {
		if !step.IsOperand() {
			continue
		}
		if values[i] = uint64(math.Float32bits(float32(x))); operands[0].Op == lane.Const {
			values[i] = cover.Stored(operands[0])
		}
		operands = operands[1:]
	}
	kerneltest.Interpret(f.Steps, values)
	return float64(math.Float32frombits(uint32(values[f.Results[0]])))
}
