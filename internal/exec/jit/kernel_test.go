package jit_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/exec/jit"
	"github.com/weft/weft/internal/exec/jit/pages"
	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/internal/testing/kerneltest"
)

// eachVariant leaves out the scalar one, for which nothing is compiled.
func eachVariant(t *testing.T, test func(*testing.T, *kernels.Set)) {
	if !pages.Supported {
		t.Skip(pages.ErrUnsupported)
	}
	for _, set := range kerneltest.Variants(t)[1:] {
		t.Run(set.ISA, func(t *testing.T) { test(t, set) })
	}
}

func rounds(full int) int {
	if testing.Short() {
		return full / 5
	}
	return full
}

// drawer makes up narrowed programs, whose numbers have any width and meet in their masks.
type drawer struct {
	*rand.Rand
	lane.Graph
	made map[lane.Type][]*lane.Node
}

var numberTypes = []lane.Type{lane.I8, lane.I16, lane.I32, lane.I64, lane.F32, lane.F64}

func anyOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (d *drawer) node(t lane.Type, depth int) *lane.Node {
	if known := d.made[t]; len(known) > 0 && d.IntN(5) == 0 {
		return anyOf(d.Rand, known...)
	}
	n := d.fresh(t, depth)
	d.made[t] = append(d.made[t], n)
	return n
}

func (d *drawer) fresh(t lane.Type, depth int) *lane.Node {
	apply := func(op lane.Op, to lane.Type, count int) *lane.Node {
		args := make([]*lane.Node, count)
		for i := range args {
			args[i] = d.node(to, depth-1)
		}
		return d.Raw(op, t, args...)
	}
	switch choice := d.IntN(10); {
	case depth <= 0 || choice == 0:
		return d.Input(d.IntN(1000), t, anyOf(d.Rand, lane.Build, lane.Build, lane.Probe, 0), lane.Range{})
	case t == lane.Mask && choice < 6:
		return apply(anyOf(d.Rand, lane.Lt, lane.Lt, lane.Eq), anyOf(d.Rand, numberTypes...), 2)
	case t == lane.Mask && choice == 6:
		return apply(lane.Not, t, 1)
	case t == lane.Mask:
		return apply(anyOf(d.Rand, lane.And, lane.Or, lane.Xor), t, 2)
	case choice == 1:
		return d.Raw(lane.Select, t, d.node(lane.Mask, depth-1), d.node(t, depth-1), d.node(t, depth-1))
	case choice == 2 && t == lane.F64:
		return apply(lane.ToFloat, lane.I64, 1)
	case choice == 2 && t == lane.I64:
		return d.Raw(lane.Add, t, apply(lane.Popcount, t, 1), d.Raw(lane.Add, t, apply(lane.Popcount, t, 1), apply(lane.Popcount, t, 1)))
	case choice == 2 && t == lane.I8:
		count := func() *lane.Node {
			of := func(side lane.Sides) *lane.Node { return d.Input(d.IntN(1000), t, side, lane.Range{}) }
			return d.Raw(lane.Popcount, t, d.Raw(anyOf(d.Rand, lane.And, lane.Or, lane.Xor), t, of(lane.Build), of(lane.Probe)))
		}
		return d.Raw(lane.Add, t, d.Raw(lane.Add, t, count(), count()), anyOf(d.Rand, count(), d.node(t, depth-1)))
	case choice < 5 && t.IsFloat():
		return apply(anyOf(d.Rand, lane.Neg, lane.Abs, lane.Square, lane.Sqrt), t, 1)
	case choice < 5:
		return apply(anyOf(d.Rand, lane.Neg, lane.Abs, lane.Square, lane.Popcount), t, 1)
	case t.IsFloat():
		return apply(anyOf(d.Rand, lane.Add, lane.Sub, lane.Mul, lane.Div, lane.Min, lane.Max), t, 2)
	}
	return apply(anyOf(d.Rand, lane.Add, lane.Sub, lane.Mul, lane.MulHi, lane.WithSign, lane.Min, lane.Max, lane.And, lane.Or, lane.Xor), t, 2)
}

func randomFusion(seed uint64) lane.Fusion {
	d := &drawer{Rand: rand.New(rand.NewPCG(seed, 1)), made: map[lane.Type][]*lane.Node{}}
	roots := make([]*lane.Node, 1+d.IntN(3))
	for i := range roots {
		roots[i] = d.node(anyOf(d.Rand, lane.Mask, anyOf(d.Rand, numberTypes...)), 1+d.IntN(6))
		if t := roots[i].Type; t.Bits() == 64 && d.IntN(3) == 0 {
			roots[i] = d.Raw(lane.Convert, map[lane.Type]lane.Type{lane.I64: anyOf(d.Rand, lane.Ints[:3]...), lane.F64: lane.F32}[t], roots[i])
		}
	}
	f, _ := lane.Fuse(roots, func(n *lane.Node) lane.Role {
		if n.Op != lane.Input {
			return lane.Computed
		}
		return map[lane.Sides]lane.Role{lane.Build: lane.VectorOperand, lane.Probe: lane.ScalarOperand, 0: lane.ConstantOperand}[n.Sides]
	})
	f.Rows = anyOf(d.Rand, 1, 2, 4)
	return f
}

func check(t *testing.T, set *kernels.Set, f lane.Fusion) {
	t.Helper()
	run, release, err := jit.Compile(set, f)
	if err != nil {
		t.Fatalf("%s: %v", f, err)
	}
	defer release()
	kerneltest.CheckWhole(t, kernels.Lane{Shape: f.String(), Run: run})
}

func TestRandomKernels(t *testing.T) {
	eachVariant(t, func(t *testing.T, set *kernels.Set) {
		for seed := 0; seed < rounds(300) && !t.Failed(); seed++ {
			check(t, set, randomFusion(uint64(seed)))
		}
		if cached := jit.Cached(); cached > jit.IdleBytes || cached == 0 {
			t.Errorf("%d bytes of code are idle", cached)
		}
	})
}

func TestEveryStockShapeCompiles(t *testing.T) {
	eachVariant(t, func(t *testing.T, set *kernels.Set) {
		for _, kernel := range kernels.Of(set).Lanes {
			shape, _ := lane.ParseShape(kernel.Shape)
			// Values are widened as they are read from their columns, which no program does.
			lacksVectors := slices.ContainsFunc(shape, func(s lane.Step) bool {
				return s.Op.Curve() != nil || slices.Contains([]lane.Op{lane.Quo, lane.Rem, lane.Pow, lane.Atan2}, s.Op) ||
					s.Op == lane.Convert && s.Type.Bits() == 64
			})
			f := lane.Fusion{Steps: shape, Results: []int{len(shape) - 1}, Rows: 2}
			if _, err := jit.MachineCode(set, f); (err != nil) != lacksVectors {
				t.Errorf("%s: got %v", f, err)
			} else if err == nil && !testing.Short() {
				check(t, set, f)
			}
		}
	})
}
