package kerneltest

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strings"
	"testing"
	"unsafe"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/kernels"
)

const (
	mostRows  = 4
	mostLanes = 320
	// mostGap bounds the unused elements before a row.
	mostGap = 64
)

// CheckLane runs a kernel on seeded operands that lie against guard pages, and compares each lane with Interpret.
// It returns how many of the results were zero and how many were not, to show that a comparison went both ways.
func CheckLane(t testing.TB, kernel kernels.Lane) (zero, other int) {
	t.Helper()
	shape, err := lane.ParseShape(kernel.Shape)
	if err != nil {
		t.Fatal(err)
	}
	c := laneCheck{run: kernel.Run, drawer: drawer{rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(kernel.Shape))), 1)), shape}}
	const size = mostRows*(mostLanes+mostGap)*8 + move.Slack
	c.out, c.in = NewFence(t, size), NewFence(t, len(shape)*int(unsafe.Sizeof(kernels.Operand{})))
	for at, step := range shape {
		if step.Op == lane.Input {
			c.inputs = append(c.inputs, input{at, NewFence(t, size), NewFence(t, 4*(mostRows+1))})
		}
	}
	calls := 100
	if testing.Short() {
		calls = 8
	}
	for call := range calls {
		if err := c.call(Edge(call&1 == 1), -(call >> 1 & 1)); err != nil {
			t.Errorf("%s, which is %q: %v", shape.Formula(), kernel.Shape, err)
			break
		}
	}
	return c.zero, c.other
}

type input struct {
	step           int
	values, starts Fence
}

type laneCheck struct {
	drawer
	run         kernels.LaneFunc
	inputs      []input
	in, out     Fence
	rowsDrawn   int
	zero, other int
}

func (c *laneCheck) call(edge Edge, flip int) error {
	lanes := 64 * (1 + c.IntN(1+c.IntN(mostLanes/64)))
	rows := make([][][]uint64, 1+c.IntN(mostRows-1))
	for i := range rows {
		c.rowsDrawn++
		if rows[i] = c.row(lanes, palette(c.rowsDrawn)%palettes, c.rowsDrawn%2 == 0); rows[i] == nil {
			return errors.New("found no operands that meet the preconditions")
		}
	}
	// The call lists the rows in any order, and may list one twice.
	order := c.Perm(len(rows))
	if c.IntN(2) == 0 {
		order = append(order, order[0])
	}
	operands := Place[kernels.Operand](c.in, edge, len(c.inputs))
	for i, in := range c.inputs {
		operands[i] = c.layOut(in, edge, rows, order)
	}
	result := c.shape.Result().Type
	out := Place[byte](c.out, edge, len(order)*lanes*result.Bits()/8+move.Slack)
	c.scribble(out)
	where := fmt.Sprintf("%d rows of %d lanes, flip %d, %v", len(order), lanes, flip, edge)
	if err := Try(func() { c.run(start(out), start(operands), len(order), lanes, flip) }); err != nil {
		return fmt.Errorf("%s: %w", where, err)
	}
	for i, row := range order {
		for j, cell := range rows[row] {
			want, got := cell[len(cell)-1], load(out, result, i*lanes+j)
			c.zero, c.other = c.zero+int(truth(want == 0)), c.other+int(truth(want != 0))
			if result == lane.Mask && flip != 0 {
				want ^= 1
			}
			if !alike(result, got, want) {
				return fmt.Errorf("%s: row %d, lane %d of (%s) is %s, want %s", where, i, j, c.spellOperands(cell), spell(result, got), spell(result, want))
			}
		}
	}
	return nil
}

// layOut stores one operand of each row, with rubbish between the rows and none next to the guard.
func (c *laneCheck) layOut(in input, edge Edge, rows [][][]uint64, order []int) kernels.Operand {
	step := c.shape[in.step]
	length := len(rows[0])
	if step.Scalar {
		length = 1
	}
	firsts, end := make([]int, len(rows)), 0
	for i := range rows {
		switch {
		case i == 0 && edge == Front:
		case step.Type == lane.Mask && !step.Scalar:
			end += 64 * c.IntN(2)
		default:
			end += c.IntN(mostGap)
		}
		firsts[i], end = end, end+length
	}
	size := end * step.Type.Bytes()
	if step.Type == lane.Mask {
		size = (end + 63) / 64 * 8
	}
	memory := Place[byte](in.values, edge, size)
	c.scribble(memory)
	for i, cells := range rows {
		for j, cell := range cells[:length] {
			store(memory, step.Type, firsts[i]+j, cell[in.step])
		}
	}
	starts := Place[uint32](in.starts, edge, len(order))
	for i, row := range order {
		starts[i] = uint32(firsts[row])
	}
	return kernels.Operand{Base: start(memory), At: &starts[0]}
}

func (c *laneCheck) scribble(memory []byte) {
	for filled := copy(memory, []byte{byte(c.Uint32()), 0x5a, byte(c.Uint32())}); filled < len(memory); {
		filled += copy(memory[filled:], memory[:filled])
	}
}

func (c *laneCheck) spellOperands(cell []uint64) string {
	var texts []string
	for _, in := range c.inputs {
		texts = append(texts, spell(c.shape[in.step].Type, cell[in.step]))
	}
	return strings.Join(texts, ", ")
}

func element[T any](memory []byte, i int) *T {
	var value T
	return (*T)(unsafe.Pointer(&memory[i*int(unsafe.Sizeof(value))]))
}

func load(memory []byte, t lane.Type, i int) uint64 {
	switch t.Bits() {
	case 1:
		return *element[uint64](memory, i/64) >> (i % 64) & 1
	case 8:
		return uint64(memory[i])
	case 16:
		return uint64(*element[uint16](memory, i))
	case 32:
		return uint64(*element[uint32](memory, i))
	}
	return *element[uint64](memory, i)
}

func store(memory []byte, t lane.Type, i int, v uint64) {
	switch t.Bits() {
	case 1:
		word := element[uint64](memory, i/64)
		*word = *word&^(1<<(i%64)) | v<<(i%64)
	case 8:
		memory[i] = byte(v)
	case 16:
		*element[uint16](memory, i) = uint16(v)
	case 32:
		*element[uint32](memory, i) = uint32(v)
	default:
		*element[uint64](memory, i) = v
	}
}
