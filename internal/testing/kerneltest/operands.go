package kerneltest

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/weft/weft/internal/compile/lane"
)

// drawer makes up the operands of a shape. A cell is one lane's values, a value for each step.
type drawer struct {
	*rand.Rand
	shape lane.Shape
}

// palette is a kind of value. A row keeps to one, so that its values meet and cancel.
type palette int

const (
	small palette = iota
	extreme
	ordinary
	anyBits
	mixed
	palettes
)

var extremeFloats = []float64{
	0, 0, math.NaN(), math.Inf(1), math.MaxFloat64, math.MaxFloat32, math.SmallestNonzeroFloat64, math.SmallestNonzeroFloat32,
	0x1p-1022, 0x1p-126, 0.5, 1, 1.5, 0x1p24 + 1, 0x1p31, 0x1p51 - 1, 0x1p52 - 0.5, 0x1p53, 0x1p63, math.Pi,
}

func (d drawer) value(t lane.Type, p palette) uint64 {
	if p == mixed {
		p = palette(d.IntN(int(mixed)))
	}
	sign := float64(1 - 2*d.IntN(2))
	switch {
	case p == anyBits || t == lane.Mask:
		return truncate(t, d.Uint64())
	case t.IsFloat() && p == small:
		return fromFloat(t, sign*float64(d.IntN(7))/2)
	case t.IsFloat() && p == extreme:
		return fromFloat(t, sign*extremeFloats[d.IntN(len(extremeFloats))])
	case t.IsFloat():
		return fromFloat(t, math.Ldexp(d.NormFloat64(), d.IntN(12)-4))
	case p == small:
		return truncate(t, d.Uint64N(7)-3)
	case p == extreme:
		// The ends of the lane, and of its halves and quarters, where sequences carry.
		edge := uint64(1) << (t.Bits()>>d.IntN(3) - d.IntN(2))
		return truncate(t, edge*uint64(int64(sign))+d.Uint64N(3)-1)
	}
	return truncate(t, uint64(int64(d.Uint64())>>d.IntN(64)))
}

// row returns the cells of one row, whose scalars are all the same. It returns nil if it finds no valid operands.
func (d drawer) row(lanes int, p palette, nearTie bool) [][]uint64 {
	model := d.model(p, nearTie)
	if model == nil {
		return nil
	}
	cells, values := make([][]uint64, lanes), slices.Repeat(model, lanes)
	for i := range cells {
		cell := values[i*len(model):][:len(model)]
		for at, step := range d.shape {
			switch {
			case step.Op != lane.Input || step.Scalar:
			case !nearTie || d.IntN(8) == 0:
				cell[at] = d.operand(at, p)
			default:
				cell[at] = truncate(step.Type, cell[at]+d.Uint64N(3)-1)
			}
		}
		if !Interpret(d.shape, cell) {
			copy(cell, model)
		}
		cells[i] = cell
	}
	return cells
}

// model returns a valid cell. If it is to tie, each operand that is compared equals what it is compared with.
func (d drawer) model(p palette, tie bool) []uint64 {
	cell := make([]uint64, len(d.shape))
	for attempt := range 1000 {
		if attempt > 100 {
			p = mixed
		}
		for at, step := range d.shape {
			if step.Op == lane.Input {
				cell[at] = d.operand(at, p)
			}
		}
		if !Interpret(d.shape, cell) {
			continue
		}
		for _, step := range d.shape {
			if !tie || !step.Op.Compares() {
				continue
			}
			if a, b := step.Args[0], step.Args[1]; d.shape[a].Op == lane.Input {
				cell[a] = cell[b]
			} else {
				cell[b] = cell[a]
			}
		}
		if Interpret(d.shape, cell) {
			return cell
		}
	}
	return nil
}

// operand draws a value that meets the preconditions which chance would seldom meet.
func (d drawer) operand(at int, p palette) uint64 {
	t := d.shape[at].Type
	for _, user := range d.shape[at+1:] {
		switch {
		case (user.Op == lane.Shl || user.Op == lane.Shr) && user.Args[1] == at:
			return d.value(t, p) % uint64(t.Bits())
		case user.Op == lane.ToInt && user.Args[0] == at:
			return fromFloat(t, float64(int64(d.value(lane.I64, p))%(1<<51)))
		}
	}
	return d.value(t, p)
}
