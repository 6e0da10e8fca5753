package interval_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/weft/weft/internal/compile/interval"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/narrow"
)

var seeds = flag.Uint64("seeds", 4000, "how many random expressions to bound")

var operations = map[lane.Type][]lane.Op{
	lane.I64:  append(lane.Arithmetic(lane.I64), lane.Select),
	lane.F64:  append(lane.Arithmetic(lane.F64), lane.ToFloat, lane.Select),
	lane.Mask: {lane.Lt, lane.Le, lane.Eq, lane.Not, lane.And, lane.Or, lane.Xor, lane.Select},
}

var types = []lane.Type{lane.I64, lane.F64, lane.Mask}

func (w *tile) expression(t lane.Type, depth int) *lane.Node {
	if depth > 0 {
		op := pick(w, operations[t]...)
		if t != lane.Mask && w.oneIn(3) {
			op = pick(w, lane.Add, lane.Sub)
		}
		return w.operation(t, op, func(t lane.Type) *lane.Node { return w.expression(t, max(depth-1-w.random.IntN(2), 0)) })
	}
	if len(w.inputs) > 0 && w.oneIn(5) {
		if again := pick(w, w.inputs...); again.Type == t {
			return again
		}
	}
	return w.column(t, pick(w, lane.Build, lane.Build, lane.Build, lane.Probe, lane.Probe, 0))
}

func (w *tile) operation(t lane.Type, op lane.Op, operand func(lane.Type) *lane.Node) *lane.Node {
	switch {
	case op == lane.Select:
		return w.Select(operand(lane.Mask), operand(t), operand(t))
	case t == lane.Mask:
		return w.logic(op, operand)
	case op == lane.ToFloat:
		return w.Op(op, operand(lane.I64))
	case op == lane.Shl || op == lane.Shr:
		shifted := operand(t)
		return w.Op(op, pick(w, shifted, w.Op(lane.Max, shifted, w.Int(0))), pick(w, w.Int(w.random.Int64N(64)), w.Op(lane.And, operand(t), w.Int(63))))
	case t == lane.I64 && (op == lane.Quo || op == lane.Rem):
		d := operand(t)
		return w.Op(op, operand(t), pick(w, w.Op(lane.Max, d, w.Int(1)), w.Select(w.Equal(d, w.Int(0)), w.Int(1), d)))
	case op == lane.Rem:
		d := operand(t)
		return w.Op(op, operand(t), w.Select(w.Equal(d, w.Float(0)), w.Float(1), d))
	case op.Operands() == 1:
		return w.Op(op, operand(t))
	}
	return w.Op(op, operand(t), operand(t))
}

func (w *tile) logic(op lane.Op, operand func(lane.Type) *lane.Node) *lane.Node {
	t := lane.Mask
	if op.Compares() {
		t = pick(w, lane.I64, lane.F64)
	}
	a, b := operand(t), operand(t)
	if op.Compares() && w.oneIn(3) {
		// A value of its own makes the comparison a close one.
		b = pick(w, a, w.Const(t, int64(w.value(a, 0))), w.Const(t, int64(w.value(a, w.rows-1))))
	}
	switch op {
	case lane.Lt:
		return w.Less(a, b)
	case lane.Le:
		return w.AtMost(a, b)
	case lane.Eq:
		return w.Equal(a, b)
	case lane.And:
		return w.All(a, b)
	case lane.Or:
		return w.Any(a, b)
	case lane.Xor:
		return w.Differ(a, b)
	}
	return w.Not(a)
}

// check compares the bounds of every part of an expression with its value in each row, before and after narrowing.
func (w *tile) check(root *lane.Node) {
	e := interval.New(&w.Graph)
	var made []*lane.Node
	lane.Walk([]*lane.Node{root}, (*lane.Node).OneSided, func(n *lane.Node) {
		if n.Type == lane.Mask {
			t := e.Truth(n)
			w.checkTruth(n, t)
			made = append(made, t.Must, t.May)
		} else {
			v := e.Interval(n)
			w.checkInterval(n, v)
			made = append(made, v.Lo, v.Hi, v.NaN, v.Real, e.Least(n))
		}
	})
	w.narrowed = true
	for i, n := range narrow.Nodes(&w.Graph, made...) {
		if got, want := w.value(n, bounds), w.value(made[i], bounds); less(n.Type, got, want) || less(n.Type, want, got) || isNaN(n.Type, got) != isNaN(n.Type, want) {
			w.fail(made[i], "is %s, and %s once narrowed", spell(n.Type, want), spell(n.Type, got))
		}
	}
}

func (w *tile) checkTruth(n *lane.Node, t interval.Truth) {
	must, may := w.value(t.Must, bounds), w.value(t.May, bounds)
	for row := range w.rows {
		if holds := w.value(n, row); holds < must || holds > may {
			w.fail(n, "is %d in row %d, but Must is %d and May is %d", holds, row, must, may)
		}
	}
}

func (w *tile) checkInterval(n *lane.Node, v interval.Interval) {
	lo, hi, mayBeNaN, mayBeReal := w.value(v.Lo, bounds), w.value(v.Hi, bounds), w.value(v.NaN, bounds) == 1, w.value(v.Real, bounds) == 1
	for row := range w.rows {
		bits := w.value(n, row)
		covered := mayBeReal && !less(n.Type, bits, lo) && !less(n.Type, hi, bits)
		if isNaN(n.Type, bits) {
			covered = mayBeNaN
		}
		if !covered || isNaN(n.Type, lo) || isNaN(n.Type, hi) {
			w.fail(n, "is %s in row %d, but is bounded by %s, NaN %t, real %t", spell(n.Type, bits), row, spell(n.Type, lo, hi), mayBeNaN, mayBeReal)
		}
	}
}

func TestBoundsHoldForEachOperation(t *testing.T) {
	for _, of := range types {
		for _, op := range operations[of] {
			t.Run(fmt.Sprint(op, ".", of), func(t *testing.T) {
				for seed := range *seeds / 20 {
					w := newTile(t, seed)
					// Only an operation on both sides has its bounds calculated. The others' are looked up.
					w.check(w.operation(of, op, func(t lane.Type) *lane.Node {
						if t == lane.Mask {
							return w.expression(t, 1)
						}
						build, probe := w.column(t, lane.Build), w.column(t, lane.Probe)
						return pick(w, build, probe, w.Op(lane.Sub, build, probe), w.Select(w.column(lane.Mask, lane.Probe), build, probe))
					}))
				}
			})
		}
	}
}

func TestBoundsHoldForRandomExpressions(t *testing.T) {
	for seed := range *seeds {
		w := newTile(t, seed)
		w.check(w.expression(pick(w, types...), 2+w.random.IntN(4)))
	}
}

// Bounds that said nothing would pass the tests above.
func TestBoundsAreTight(t *testing.T) {
	w := newTile(t, 0)
	w.rows, w.columns = 3, [][]uint64{{10, 14, 12}, {11}}
	wide := lane.Range{Lo: -1000, Hi: 1000}
	build, probe := w.Input(0, lane.I64, lane.Build, wide), w.Input(1, lane.I64, lane.Probe, wide)
	e, difference := interval.New(&w.Graph), w.Op(lane.Sub, build, probe)
	for n, want := range map[*lane.Node]string{
		difference:                           "[-1 3]",
		w.Op(lane.Abs, difference):           "[0 3]",
		w.Op(lane.Square, difference):        "[0 9]",
		w.Op(lane.Neg, difference):           "[-3 1]",
		w.Op(lane.Mul, build, probe):         "[110 154]",
		w.Op(lane.Min, build, probe):         "[10 11]",
		w.Op(lane.Quo, difference, w.Int(2)): "[0 1]",
		w.Op(lane.ToFloat, difference):       "[-1 3]",
	} {
		v := e.Interval(n)
		if got := spell(n.Type, w.value(v.Lo, bounds), w.value(v.Hi, bounds)); got != want {
			w.fail(n, "is bounded by %s, want %s", got, want)
		}
	}
	for limit, want := range map[int64]string{-1: "[0 0]", 0: "[0 1]", 3: "[0 1]", 4: "[1 1]"} {
		n := w.Less(difference, w.Int(limit))
		if got := spell(lane.Mask, w.value(e.Truth(n).Must, bounds), w.value(e.Truth(n).May, bounds)); got != want {
			w.fail(n, "has Must and May %s, want %s", got, want)
		}
	}
}

func TestDimensions(t *testing.T) {
	var g lane.Graph
	input := func(number int, side lane.Sides) *lane.Node {
		return g.Input(number, lane.I64, side, lane.Range{Hi: 1000})
	}
	key, time, other, probe := input(0, lane.Build), input(1, lane.Build), input(2, lane.Build), input(3, lane.Probe)
	valid := g.Input(4, lane.Mask, lane.Build, lane.Range{})
	opaque := g.Less(g.Op(lane.Xor, other, probe), g.Int(5))
	d := interval.DimensionsOf(g.All(valid, g.Equal(key, probe), g.Less(time, probe), g.Not(g.Equal(other, probe)), opaque))
	if !d.Direct || !slices.Equal(slices.Concat(d.Masks, d.Equal, d.Ordered), []*lane.Node{valid, key, time}) || len(d.Equal) != 1 {
		t.Errorf("a key and a range have the dimensions %+v", d)
	}
	if d := interval.DimensionsOf(opaque); d.Direct || len(d.Masks)+len(d.Equal)+len(d.Ordered) > 0 {
		t.Errorf("an exclusive or has the dimensions %+v", d)
	}
}
