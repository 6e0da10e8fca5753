package kerneltest

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/kernels"
)

// CheckWhole is CheckLane for a kernel whose shape is a lane.Fusion.
func CheckWhole(t testing.TB, kernel kernels.Lane) {
	t.Helper()
	f, ok := lane.ParseFusion(kernel.Shape)
	if !ok {
		t.Fatalf("%q is no fusion", kernel.Shape)
	}
	// To the drawer a constant is one more scalar.
	shape := slices.Clone(f.Steps)
	for i := range shape {
		if shape[i].Op == lane.Const {
			shape[i].Op, shape[i].Scalar = lane.Input, true
		}
	}
	c := wholeCheck{Fusion: f, run: kernel.Run, fences: &fences{t: t}}
	c.drawer = drawer{rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(kernel.Shape))), 1)), shape}
	for call := range int(palettes) {
		c.edge, c.fences.used = call%2 == 0, 0
		if err := c.call(palette(call)); err != nil {
			t.Errorf("%s, %v: %v", kernel.Shape, c.edge, err)
			return
		}
	}
}

type wholeCheck struct {
	drawer
	lane.Fusion
	run    kernels.LaneFunc
	fences *fences
	edge   Edge
}

func (c *wholeCheck) call(p palette) error {
	lanes, count := 64*(1+c.IntN(2)), c.Rows*(1+c.IntN(2))
	cells := c.row(lanes+64, p, c.IntN(2) == 0)
	if cells == nil {
		return errors.New("found no operands that meet the preconditions")
	}
	rows, starts := make([][][]uint64, count), make([]uint32, count)
	for i := range rows {
		if starts[i] = starts[i-i%c.Rows]; i%c.Rows == 0 {
			starts[i] = uint32(64 * c.IntN(2))
		}
		rows[i] = c.withOtherScalars(cells[starts[i]:][:lanes], p)
	}
	var operands []kernels.Operand
	for at, step := range c.Steps {
		if step.IsOperand() {
			operands = append(operands, c.layOut(at, cells, rows, starts))
		}
	}
	var outputs [][]byte
	for _, result := range c.Results {
		outputs = append(outputs, c.place(c.Steps[result].Type, count*lanes))
		operands = append(operands, kernels.Operand{Base: start(outputs[len(outputs)-1])})
	}
	in := Copy(c.fences.next(16*len(operands)), c.edge, operands)
	if err := Try(func() { c.run(nil, start(in), count, lanes, 0) }); err != nil {
		return err
	}
	for i, result := range c.Results {
		for at := range count * lanes {
			t, cell := c.Steps[result].Type, rows[at/lanes][at%lanes]
			if got := load(outputs[i], t, at); !alike(t, got, cell[result]) {
				return fmt.Errorf("result %d in row %d, lane %d of %x is %s, want %s", i, at/lanes, at%lanes, cell, spell(t, got), spell(t, cell[result]))
			}
		}
	}
	return nil
}

// withOtherScalars returns the cells as they are if the scalars that it draws break a precondition.
func (c *wholeCheck) withOtherScalars(cells [][]uint64, p palette) (changed [][]uint64) {
	scalars := map[int]uint64{}
	for at, step := range c.Steps {
		if step.Scalar {
			scalars[at] = c.operand(at, p)
		}
	}
	for _, cell := range cells {
		cell = slices.Clone(cell)
		for at, value := range scalars {
			cell[at] = value
		}
		if changed = append(changed, cell); !Interpret(c.shape, cell) {
			return cells
		}
	}
	return changed
}

func (c *wholeCheck) place(t lane.Type, values int) []byte {
	size := values * t.Bytes()
	if t == lane.Mask {
		size = (values + 63) / 64 * 8
	}
	return Place[byte](c.fences.next(size), c.edge, size)
}

func (c *wholeCheck) layOut(at int, cells [][]uint64, rows [][][]uint64, starts []uint32) kernels.Operand {
	step := c.Steps[at]
	if step.Op == lane.Const {
		// A constant mask has a whole word.
		memory := c.place(step.Type, 1)
		for bit := range map[bool]int{true: 64, false: 1}[step.Type == lane.Mask] {
			store(memory, step.Type, bit, cells[0][at])
		}
		return kernels.Operand{Base: start(memory)}
	}
	if step.Scalar {
		cells, starts = nil, nil
		for i := range rows {
			cells, starts = append(cells, rows[len(rows)-1-i][0]), append(starts, uint32(len(rows)-1-i))
		}
	}
	memory := c.place(step.Type, len(cells))
	for i, cell := range cells {
		store(memory, step.Type, i, cell[at])
	}
	return kernels.Operand{Base: start(memory), At: &Copy(c.fences.next(4*len(starts)), c.edge, starts)[0]}
}
