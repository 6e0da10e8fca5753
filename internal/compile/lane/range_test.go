package lane_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/testing/kerneltest"
)

// sample is a node and its value in one lane, worked out from the operations as they were asked for.
type sample struct {
	*lane.Node
	bits uint64
}

// world makes inputs with random ranges, and knows a value of each.
type world struct {
	lane.Graph
	*rand.Rand
	values map[*lane.Node]uint64
}

func newWorld(seed uint64) *world {
	return &world{Rand: rand.New(rand.NewPCG(seed, 1)), values: map[*lane.Node]uint64{}}
}

func (w *world) leaf(t lane.Type, r lane.Range, bits uint64) sample {
	if w.IntN(4) == 0 {
		return sample{w.Const(t, int64(bits)), bits}
	}
	n := w.Input(len(w.values), t, lane.Build<<w.IntN(2), r)
	w.values[n] = bits
	return sample{n, bits}
}

func (w *world) integer() sample {
	pick := func() int64 {
		if w.IntN(2) == 0 {
			return w.Int64N(70) - 4
		}
		return int64(1-2*w.IntN(2))<<w.IntN(64) + w.Int64N(3) - 1
	}
	a, b, v := pick(), pick(), pick()
	return w.leaf(lane.I64, lane.Range{Lo: min(a, b, v), Hi: max(a, b, v)}, uint64(v))
}

func (w *world) float() sample {
	sizes := []float64{0, 5e-324, 0.1, 0.5, 1, 1.5, 3, 1 << 24, 1e200, math.MaxFloat64, math.Inf(1)}
	pick := func() float64 { return math.Copysign(sizes[w.IntN(len(sizes))], w.NormFloat64()) }
	a, v := pick(), pick()
	r := lane.Range{Min: min(a, v), Max: max(a, v), NaN: w.IntN(8) == 0, Single: float64(float32(v)) == v}
	if r.NaN && w.IntN(2) == 0 {
		v = math.NaN()
	}
	return w.leaf(lane.F64, r, math.Float64bits(v))
}

func compute(op lane.Op, args ...sample) (bits uint64, defined bool) {
	shape, values := lane.Shape{}, []uint64{}
	step := lane.Step{Op: op, Type: op.Result(args[len(args)-1].Type)}
	for i, arg := range args {
		shape, values, step.Args = append(shape, lane.Step{Type: arg.Type}), append(values, arg.bits), append(step.Args, i)
	}
	values = append(values, 0)
	defined = kerneltest.Interpret(append(shape, step), values)
	return values[len(args)], defined
}

// evaluate gives the value of a node as the graph built it, and checks the range of each part.
func (w *world) evaluate(t *testing.T, n *lane.Node) uint64 {
	bits := w.values[n]
	switch {
	case n.Op == lane.Const && n.Type == lane.Mask:
		bits = uint64(n.Imm & 1)
	case n.Op == lane.Const:
		bits = uint64(n.Imm)
	case n.Op != lane.Input:
		var args []sample
		for _, arg := range n.Args {
			args = append(args, sample{arg, w.evaluate(t, arg)})
		}
		bits, _ = compute(n.Op, args...)
	}
	r, i, f := n.Range, int64(bits), math.Float64frombits(bits)
	badFloat := !(f >= r.Min && f <= r.Max) || r.Single && float64(float32(f)) != f
	if math.IsNaN(f) {
		badFloat = !r.NaN
	}
	if n.Type == lane.I64 && (i < r.Lo || i > r.Hi) || n.Type == lane.F64 && badFloat {
		t.Fatalf("%s is %d or %v, outside %+v", w.spell(n), i, f, r)
	}
	return bits
}

func (w *world) spell(n *lane.Node) string {
	return n.Format(func(n *lane.Node) string { return big.NewInt(int64(w.values[n])).String() })
}

func (w *world) expect(t *testing.T, n *lane.Node, want uint64) {
	got := w.evaluate(t, n)
	bothNaN := n.Type == lane.F64 && math.IsNaN(math.Float64frombits(got)) && math.IsNaN(math.Float64frombits(want))
	if got != want && !bothNaN {
		t.Fatalf("%s is %#x, want %#x", w.spell(n), got, want)
	}
}

// taking lists the operations on a type that have a number of operands.
func taking(operands int, t lane.Type) []lane.Op {
	return slices.DeleteFunc(lane.Arithmetic(t), func(op lane.Op) bool { return op.Operands() != operands })
}

var (
	unary = map[lane.Type][]lane.Op{lane.I64: taking(1, lane.I64), lane.F64: taking(1, lane.F64)}
	// Sums come more often, since comparisons rewrite them.
	binary = map[lane.Type][]lane.Op{lane.I64: append(taking(2, lane.I64), lane.Add, lane.Sub), lane.F64: taking(2, lane.F64)}
)

func (w *world) number(t lane.Type, depth int) sample {
	switch {
	case depth == 0 && t == lane.I64:
		return w.integer()
	case depth == 0:
		return w.float()
	}
	ops, args := unary[t], []sample{w.number(t, w.IntN(depth))}
	switch choice := w.IntN(10); {
	case choice == 0 && t == lane.F64:
		ops, args = []lane.Op{lane.ToFloat}, []sample{w.number(lane.I64, depth-1)}
	case choice == 1:
		mask, other := w.comparison(t, depth-1), w.number(t, depth-1)
		bits, _ := compute(lane.Select, mask, args[0], other)
		return sample{w.Select(mask.Node, args[0].Node, other.Node), bits}
	case choice > 3:
		ops, args = binary[t], append(args, w.number(t, w.IntN(depth)))
	}
	op := ops[w.IntN(len(ops))]
	bits, defined := compute(op, args...)
	if !defined {
		return args[0]
	}
	var nodes []*lane.Node
	for _, arg := range args {
		nodes = append(nodes, arg.Node)
	}
	return sample{w.Op(op, nodes...), bits}
}

func (w *world) comparison(t lane.Type, depth int) sample {
	a, b := w.number(t, depth), w.number(t, w.IntN(depth+1))
	less, _ := compute(lane.Lt, a, b)
	equal, _ := compute(lane.Eq, a, b)
	switch w.IntN(3) {
	case 0:
		return sample{w.Less(a.Node, b.Node), less}
	case 1:
		return sample{w.AtMost(a.Node, b.Node), less | equal}
	}
	return sample{w.Equal(a.Node, b.Node), equal}
}

func TestRangesHoldAndRewritesKeepValues(t *testing.T) {
	for seed := range uint64(20_000) {
		w := newWorld(seed)
		for _, of := range []lane.Type{lane.I64, lane.F64} {
			for _, s := range []sample{w.number(of, 3), w.comparison(of, 2)} {
				w.expect(t, s.Node, s.bits)
			}
		}
	}
}

func TestNoOverflowIsMissed(t *testing.T) {
	exact := map[lane.Op]func(z, a, b *big.Int) *big.Int{
		lane.Add: (*big.Int).Add, lane.Sub: (*big.Int).Sub, lane.Mul: (*big.Int).Mul, lane.Quo: (*big.Int).Quo,
	}
	for seed := range uint64(30_000) {
		w := newWorld(seed)
		a, b := w.integer(), w.integer()
		for op, operate := range exact {
			if b.bits == 0 || operate(new(big.Int), big.NewInt(int64(a.bits)), big.NewInt(int64(b.bits))).IsInt64() {
				continue
			}
			w.expect(t, w.MayOverflow(w.Op(op, a.Node, b.Node)), 1)
		}
	}
}
