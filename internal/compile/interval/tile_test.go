package interval_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/testing/kerneltest"
)

// bounds is the row number at which a node is evaluated for the tile as a whole.
const bounds = -1

// tile is a few build rows and one probe row, whose columns are made up as expressions ask for them.
type tile struct {
	*testing.T
	lane.Graph
	random  *rand.Rand
	seed    uint64
	rows    int
	columns [][]uint64
	inputs  []*lane.Node
	known   map[cell]uint64
	// narrowed is set once the nodes to evaluate no longer have ranges of their own.
	narrowed bool
}

type cell struct {
	*lane.Node
	row int
}

func newTile(t *testing.T, seed uint64) *tile {
	random := rand.New(rand.NewPCG(seed, 1))
	return &tile{T: t, random: random, seed: seed, rows: 1 + random.IntN(5), known: map[cell]uint64{}}
}

func pick[T any](w *tile, from ...T) T { return from[w.random.IntN(len(from))] }

func (w *tile) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w *tile) integers() func() int64 {
	edge := func() int64 {
		return pick[int64](w, 1, -1)<<pick(w, 7, 8, 15, 31, 32, 53, 62, 63, 63, w.random.IntN(64)) + w.random.Int64N(3) - 1
	}
	center := edge()
	return pick(w, edge,
		func() int64 { return center + w.random.Int64N(5) - 2 },
		func() int64 { return w.random.Int64N(9) - 4 },
		func() int64 { return 1 + w.random.Int64N(40) },
		func() int64 { return pick(w, 0, 1, -1, edge()) })
}

func (w *tile) floats() func() float64 {
	edge := func() float64 {
		size := pick(w, 0, 0, 5e-324, 0x1p-1022, 0.1, 0.5, 1, 1+0x1p-52, math.Pi/2, 1<<24, 1<<29, 0x1p63, 1e200, math.MaxFloat64, math.Inf(1), math.NaN())
		return size * pick(w, 1.0, -1)
	}
	center, width := pick(w, edge(), 3*w.random.NormFloat64()), pick(w, 1e-15, 1e-6, 0.1, 1)
	return pick(w, edge, edge,
		func() float64 { return center + width*w.random.NormFloat64() },
		func() float64 { return float64(w.random.IntN(9)-4) / 4 },
		func() float64 { return pick(w, w.random.Float64(), w.random.Float64(), edge()) })
}

// column makes an input. Its range covers its values, and often others that the tile does not hold.
func (w *tile) column(t lane.Type, side lane.Sides) *lane.Node {
	values, r := make([]uint64, w.rows+w.random.IntN(3)), lane.Range{}
	ints, floats := w.integers(), w.floats()
	var seen []lane.Range
	for i := range values {
		switch t {
		case lane.I64:
			values[i] = uint64(ints())
		case lane.F64:
			values[i] = math.Float64bits(floats())
		default:
			values[i] = uint64(w.random.IntN(2))
			continue
		}
		seen = append(seen, w.Const(t, int64(values[i])).Range)
		r = r.Union(seen[i])
		if i == 0 {
			r = seen[0]
		}
	}
	switch {
	case side == 0 && t == lane.Mask:
		return w.Bool(values[0] == 1)
	case side == 0:
		return w.Const(t, int64(values[0]))
	case t == lane.I64 && w.oneIn(8):
		r = lane.AnyInt
	case t == lane.F64 && w.oneIn(8):
		r = lane.AnyFloat
	}
	n := w.Input(len(w.columns), t, side, r)
	w.columns, w.inputs = append(w.columns, values[:w.rows]), append(w.inputs, n)
	return n
}

func (w *tile) value(n *lane.Node, row int) uint64 {
	bits, known := w.known[cell{n, row}]
	if !known {
		bits = w.compute(n, row)
		if w.known[cell{n, row}] = bits; !w.narrowed && !inRange(n, bits) {
			w.fail(n, "is %s, outside %+v", spell(n.Type, bits), n.Range)
		}
	}
	return bits
}

func (w *tile) compute(n *lane.Node, row int) uint64 {
	switch {
	case n.Op == lane.Const && n.Type == lane.F32:
		return uint64(math.Float32bits(float32(n.Float64())))
	case n.Op == lane.Const:
		return uint64(n.Imm) << (64 - n.Type.Bits()) >> (64 - n.Type.Bits())
	case n.Op == lane.Input && n.Sides == lane.Probe:
		return w.columns[n.Imm][0]
	case n.Op == lane.Input && row == bounds:
		w.fail(n, "is read by a bound")
	case n.Op == lane.Input:
		return w.columns[n.Imm][row]
	case n.Loaded():
		return w.extreme(n)
	}
	shape, values, step := lane.Shape{}, []uint64{}, lane.Step{Op: n.Op, Type: n.Type}
	for i, arg := range n.Args {
		shape, values, step.Args = append(shape, lane.Step{Type: arg.Type}), append(values, w.value(arg, row)), append(step.Args, i)
	}
	if values = append(values, 0); !kerneltest.Interpret(append(shape, step), values) {
		w.fail(n, "is not defined for %#x", values)
	}
	return values[len(n.Args)]
}

// extreme does what a join's index does: it leaves NaN out, and takes a value of the range if nothing is left.
func (w *tile) extreme(n *lane.Node) uint64 {
	var values []uint64
	for row := range w.rows {
		if bits := w.value(n.Args[0], row); !isNaN(n.Type, bits) {
			values = append(values, bits)
		}
	}
	if len(values) == 0 {
		return math.Float64bits(n.Range.Max)
	}
	best := values[0]
	for _, bits := range values {
		if n.Op == lane.Lowest && less(n.Type, bits, best) || n.Op == lane.Highest && less(n.Type, best, bits) {
			best = bits
		}
	}
	return best
}

func isNaN(t lane.Type, bits uint64) bool {
	return t == lane.F64 && math.IsNaN(math.Float64frombits(bits))
}

func less(t lane.Type, a, b uint64) bool {
	if t == lane.F64 {
		return math.Float64frombits(a) < math.Float64frombits(b)
	}
	return int64(a) < int64(b)
}

func inRange(n *lane.Node, bits uint64) bool {
	switch r, f := n.Range, math.Float64frombits(bits); {
	case n.Type == lane.I64:
		return r.Lo <= int64(bits) && int64(bits) <= r.Hi
	case n.Type != lane.F64:
		return true
	case math.IsNaN(f):
		return r.NaN
	default:
		return r.Min <= f && f <= r.Max
	}
}

func spell(t lane.Type, values ...uint64) string {
	var words []any
	for _, bits := range values {
		if t == lane.F64 {
			words = append(words, math.Float64frombits(bits))
		} else {
			words = append(words, int64(bits))
		}
	}
	return fmt.Sprint(words)
}

func (w *tile) fail(n *lane.Node, format string, args ...any) {
	w.Helper()
	text := n.Format(func(input *lane.Node) string {
		values := slices.Clone(w.columns[input.Imm])
		if input.Sides == lane.Probe {
			return "probe" + spell(input.Type, values[0])
		}
		return "build" + spell(input.Type, values...)
	})
	w.Fatalf("seed %d: %s %s", w.seed, text, fmt.Sprintf(format, args...))
}
