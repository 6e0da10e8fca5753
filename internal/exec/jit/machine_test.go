package jit_test

import (
	"bytes"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"weak"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/exec/jit"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/runtime/pool"
)

// rig is a program on two vectors and two scalars, all floats, with a machine of stock kernels and an accelerated one.
type rig struct {
	*jit.Lease
	pool        *pool.Pool
	stock, fast *cover.Machine
}

type formula func(g *lane.Graph, x, y, a, b *lane.Node) *lane.Node

func newRig(t *testing.T, set *kernels.Set, limit int64, f formula) *rig {
	var g lane.Graph
	input := func(i int, side lane.Sides) *lane.Node { return g.Input(i, lane.F64, side, lane.AnyFloat) }
	program := cover.OverPairs(cover.CatalogOf(set), []*lane.Node{f(&g, input(0, lane.Build), input(1, lane.Build), input(2, lane.Probe), input(3, lane.Probe))})
	r := &rig{pool: pool.New(limit), stock: program.NewMachine()}
	r.Lease = jit.NewLease(set, r.pool)
	r.Counts, r.fast = new(jit.Counts), program.NewMachine().Accelerated(r.Lease)
	t.Cleanup(r.Release)
	return r
}

const rigRows, rigLanes = 23, 512

// run compares the two machines on drawn values, and returns how many lanes are set.
func (r *rig) run(t *testing.T, draw func() float64, shared bool) int {
	t.Helper()
	arrays := func(count, length int) (all []cover.Array) {
		for range count {
			values := make(cover.Array, length)
			for i := range values {
				values[i] = math.Float64bits(draw())
			}
			all = append(all, values)
		}
		return all
	}
	vectors, scalars := arrays(len(r.stock.Vectors), 2*rigLanes), arrays(len(r.stock.Scalars), 64)
	for _, start := range []uint32{0, rigLanes} {
		rows, starts := make([]uint32, rigRows), make([]uint32, rigRows)
		for i := range rows {
			if rows[i], starts[i] = uint32(i)+start/16, start; !shared {
				starts[i] = uint32(i % 8 * 64)
			}
		}
		for _, m := range []*cover.Machine{r.stock, r.fast} {
			if start == 0 {
				m.Bind(vectors, scalars)
			}
			m.Run(rows, starts, rigLanes)
		}
		if !slices.Equal(r.stock.Result(0), r.fast.Result(0)) {
			t.Errorf("%v differ", r.stock.Kernels())
		}
	}
	return move.Count(r.fast.Result(0))
}

func cross(g *lane.Graph, x, y, a, b *lane.Node) *lane.Node {
	return g.Less(g.Op(lane.Abs, g.Op(lane.Sub, g.Op(lane.Mul, x, b), g.Op(lane.Mul, y, a))), g.Float(0.06))
}

// below compares a function of one product with the same function of another, so that close products are near ties.
func below(name string, scale, offset float64) formula {
	return func(g *lane.Graph, x, y, a, b *lane.Node) *lane.Node {
		op, _ := lane.OpNamed(name)
		of := func(p, q *lane.Node) *lane.Node {
			return g.Op(op, g.Op(lane.Add, g.Op(lane.Mul, g.Op(lane.Mul, p, q), g.Float(scale)), g.Float(offset)))
		}
		return g.Not(g.AtMost(of(x, a), of(y, b)))
	}
}

var formulas = map[string]formula{
	"cross": cross, "rare": func(g *lane.Graph, x, y, a, b *lane.Node) *lane.Node {
		return g.Less(g.Op(lane.Abs, g.Op(lane.Sub, g.Op(lane.Mul, x, b), g.Op(lane.Mul, y, a))), g.Float(0.0004))
	},
	"sin": below("sin", 300, 0), "cos": below("cos", 9, 0), "tan": below("tan", 1.5, 0), "asin": below("asin", 0.999, 0),
	"acos": below("acos", 0.999, 0), "atan": below("atan", 30, 0), "exp": below("exp", 3, 1), "ln": below("ln", 50, 50.1),
	"log2": below("log2", 1, 1.5), "log10": below("log10", 1e9, 2e9), "sqrt": below("sqrt", 1, 1.001),
	"choice": func(g *lane.Graph, x, y, a, b *lane.Node) *lane.Node {
		chosen := g.Select(g.Less(x, a), g.Op(lane.Max, y, b), g.Op(lane.Div, g.Op(lane.Square, g.Op(lane.Sub, x, b)), g.Op(lane.Add, y, g.Float(3))))
		return g.Any(g.Less(g.Float(0.7), chosen), g.Equal(g.Op(lane.Add, x, a), y))
	},
}

func TestFloat32ChangesNoResult(t *testing.T) {
	t.Setenv("WEFT_JIT", "always")
	eachVariant(t, func(t *testing.T, set *kernels.Set) {
		random := rand.New(rand.NewPCG(1, 1))
		even := func() float64 { return 2*random.Float64() - 1 }
		// Values that differ only beyond float32's precision make near ties.
		close := func() float64 {
			return anyOf(random, 0.2, 0.3, -0.5, 0.1, 0.6) * (1 + even()*math.Ldexp(1, -20-random.IntN(30)))
		}
		rarely := func(odd func() float64, share int) func() float64 {
			return func() float64 { return map[bool]func() float64{true: odd, false: even}[random.IntN(share) == 0]() }
		}
		wild := func() float64 { return anyOf(random, math.NaN(), math.Inf(-1), 1e300, 1e-60, -1e-310, 0) }
		for name, f := range formulas {
			for i, draw := range []func() float64{even, rarely(close, 4), close, rarely(wild, 700), func() float64 { return 1e-25 * even() }} {
				r := newRig(t, set, 0, f)
				for round := range rounds(10) {
					if set := r.run(t, draw, round%2 == 0); i == 0 && (set == 0 || set == rigRows*rigLanes) {
						t.Errorf("%s: %d lanes are set", name, set)
					}
				}
				if r.Counts.Screens.Load() == 0 {
					t.Errorf("%s is not screened", name)
				}
			}
		}
	})
}

func TestCodeCountsInThePoolWhileItIsUsed(t *testing.T) {
	t.Setenv("WEFT_JIT", "always")
	eachVariant(t, func(t *testing.T, set *kernels.Set) {
		r, tight := newRig(t, set, 0, cross), newRig(t, set, 512<<10, cross)
		for range 2 {
			if r.run(t, rand.Float64, true); r.pool.Used() < 4096 {
				t.Errorf("%d bytes are reserved", r.pool.Used())
			}
			maps, _ := os.ReadFile("/proc/self/maps")
			if r.Release(); r.pool.Used() != 0 || bytes.Contains(maps, []byte(" rwx")) {
				t.Errorf("%d bytes stay reserved, and these pages are mapped:\n%s", r.pool.Used(), maps)
			}
		}
		if tight.run(t, rand.Float64, true); tight.Counts.Kernels.Load() != 0 {
			t.Error("code takes memory that a query may need")
		}
	})
}

// A sorted or spilled join has new programs for each chunk, and one Lease for all.
func TestALeaseKeepsNoProgramAlive(t *testing.T) {
	t.Setenv("WEFT_JIT", "always")
	eachVariant(t, func(t *testing.T, set *kernels.Set) {
		r := newRig(t, set, 0, cross)
		r.run(t, rand.New(rand.NewPCG(1, 0)).Float64, true)
		program := weak.Make(r.fast.Program)
		r.stock, r.fast = nil, nil
		if runtime.GC(); program.Value() != nil || r.pool.Used() == 0 {
			t.Errorf("with %d bytes of code, the program is %p", r.pool.Used(), program.Value())
		}
	})
}

func TestCompilingWaitsUntilItRepays(t *testing.T) {
	for mode, want := range map[string][2]bool{"": {false, true}, "off": {false, false}, "always": {true, true}} {
		t.Setenv("WEFT_JIT", mode)
		eachVariant(t, func(t *testing.T, set *kernels.Set) {
			r := newRig(t, set, 0, formulas["cos"])
			for i, runs := range []int{1, 5} {
				for range runs {
					r.run(t, rand.Float64, true)
				}
				if compiled := r.Counts.Kernels.Load() > 0; compiled != want[i] {
					t.Errorf("WEFT_JIT=%s: compiled is %t after %d more runs", mode, compiled, runs)
				}
			}
		})
	}
}

func TestStockKernelsRunWherePagesAreRefused(t *testing.T) {
	t.Setenv("WEFT_JIT", "always")
	eachVariant(t, func(t *testing.T, set *kernels.Set) {
		r := newRig(t, set, 0, cross)
		requests := jit.Refuse(r.Lease)
		r.run(t, rand.Float64, true)
		r.run(t, rand.Float64, false)
		if text := r.Describe(r.fast.Program, true); *requests != 1 || r.Counts.Kernels.Load() != 0 || !strings.Contains(text, "permission denied") {
			t.Errorf("%d requests: %s", *requests, text)
		}
	})
}

func TestConstantsAreNoPartOfTheCode(t *testing.T) {
	t.Setenv("WEFT_JIT", "always")
	eachVariant(t, func(t *testing.T, set *kernels.Set) {
		var sizes []int
		for _, limit := range []float64{0.3125, 0.71} {
			r := newRig(t, set, 0, func(g *lane.Graph, x, _, a, _ *lane.Node) *lane.Node {
				return g.Less(g.Op(lane.Floor, g.Op(lane.Div, g.Op(lane.Mul, x, a), g.Float(limit))), g.Float(limit))
			})
			r.run(t, rand.Float64, true)
			if sizes = append(sizes, jit.Cached()); r.Counts.Kernels.Load() != 1 {
				t.Errorf("%d kernels", r.Counts.Kernels.Load())
			}
		}
		if sizes[0] != sizes[1] {
			t.Errorf("another constant has taken the cache from %d bytes to %d", sizes[0], sizes[1])
		}
	})
}

func TestCodeRunsBesideTheCollectorAndTheProfiler(t *testing.T) {
	t.Setenv("WEFT_JIT", "always")
	if pprof.StartCPUProfile(io.Discard) == nil {
		defer pprof.StopCPUProfile()
	}
	eachVariant(t, func(t *testing.T, set *kernels.Set) {
		var workers sync.WaitGroup
		for range 6 {
			r := newRig(t, set, 0, cross)
			workers.Go(func() {
				for round := range rounds(100) {
					if r.run(t, rand.Float64, round%2 == 0); round%10 == 0 {
						r.Release()
						runtime.GC()
					}
				}
			})
		}
		workers.Wait()
	})
}
