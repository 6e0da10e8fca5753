package cover

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/weft/weft/internal/base/large"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/kernels"
)

// The supplied vectors of a tile, and the values between its steps, each take up to a third or so of L1.
const (
	vectorBudget  = 16 << 10
	betweenBudget = 12 << 10
)

// The bounds of a run.
const (
	MaxLanes = 4096
	MaxRows  = 1024
)

// Array holds lanes of any type. Its length is a whole number of 64 lanes.
type Array []uint64

// Words is the length of an Array of n lanes.
func Words(t lane.Type, n int) int { return (n + 63) / 64 * t.Bits() }

// As views an array as lanes of a type. The view has the array's spare capacity too.
func As[T byte | int64 | float64](a Array) []T {
	perWord := 8 / int(unsafe.Sizeof(T(0)))
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(a))), cap(a)*perWord)[:len(a)*perWord]
}

var zeros [MaxRows]uint32

// Machine runs a program. It belongs to one goroutine at a time.
type Machine struct {
	*Program
	call        Call
	shortcut    Shortcut
	constants   []uint64
	buffers     []Array
	operands    []kernels.Operand
	betweenBits int
	// rowStarts is where each row begins in a buffer whose rows have so many lanes.
	rowStarts []uint32
	lanes     int
}

// NewMachine returns a machine with no arrays bound.
func (p *Program) NewMachine() *Machine {
	m := &Machine{Program: p, constants: make([]uint64, len(p.constants)), buffers: make([]Array, len(p.buffers))}
	for i, c := range p.constants {
		m.constants[i] = Stored(c)
	}
	most := 0
	for _, s := range p.steps {
		most = max(most, len(s.operands))
	}
	m.operands = make([]kernels.Operand, most)
	for _, b := range p.buffers {
		if !b.result {
			m.betweenBits += b.bits
		}
	}
	return m
}

// Stored returns a word that starts with a constant, as a kernel reads it.
func Stored(constant *lane.Node) (word uint64) {
	to := unsafe.Pointer(&word)
	switch constant.Type {
	case lane.I8:
		*(*int8)(to) = int8(constant.Imm)
	case lane.I16:
		*(*int16)(to) = int16(constant.Imm)
	case lane.I32:
		*(*int32)(to) = int32(constant.Imm)
	case lane.F32:
		*(*uint32)(to) = math.Float32bits(float32(constant.Float64()))
	default:
		*(*int64)(to) = constant.Imm
	}
	return word
}

// TileLanes is the number of lanes, a power of two, for which a tile stays in L1.
func (m *Machine) TileLanes() int {
	vectorBits := 0
	for _, v := range m.Vectors {
		vectorBits += v.Type.Bits()
	}
	lanes := min(8*vectorBudget/max(1, vectorBits), MaxLanes)
	// A shortcut keeps the values between steps in registers.
	if m.shortcut == nil {
		lanes = min(lanes, 8*betweenBudget/max(1, m.betweenBits))
	}
	return 1 << (bits.Len(uint(max(lanes, 256))) - 1)
}

// Bind supplies an array for each of the program's Vectors and Scalars.
func (m *Machine) Bind(vectors, scalars []Array) {
	m.call.Vectors, m.call.Scalars = vectors, scalars
	m.call.Binding++
}

// Unbind lets go of the arrays.
func (m *Machine) Unbind() {
	m.Bind(nil, nil)
	clear(m.operands)
}

// Run evaluates a row of lanes for each entry of rows, which is the position of its scalars.
// Its vectors start at the same entry of starts. Both lanes and starts are multiples of 64.
// The caller sees to it that all of those lie within the arrays.
func (m *Machine) Run(rows, starts []uint32, lanes int) {
	if len(rows) == 0 || len(rows) > MaxRows || len(starts) < len(rows) || lanes <= 0 || lanes%64 != 0 || lanes > MaxLanes {
		panic("weft: a tile has an impossible size")
	}
	atOnce := min(len(rows), max(1, 8*betweenBudget/max(1, m.betweenBits*lanes)))
	m.reserve(len(rows), atOnce, lanes)
	if m.shortcut != nil && m.tryShortcut(rows, starts, lanes) {
		return
	}
	for first := 0; first < len(rows); first += atOnce {
		for i := range m.steps {
			s := &m.steps[i]
			for j, from := range s.operands {
				switch from.kind {
				case fromVector:
					m.operands[j] = kernels.Operand{Base: unsafe.Pointer(&m.call.Vectors[from.index][0]), At: &starts[first]}
				case fromScalar:
					m.operands[j] = kernels.Operand{Base: unsafe.Pointer(&m.call.Scalars[from.index][0]), At: &rows[first]}
				case fromConstant:
					m.operands[j] = kernels.Operand{Base: unsafe.Pointer(&m.constants[from.index]), At: &zeros[0]}
				default:
					m.operands[j] = kernels.Operand{Base: m.output(m.steps[from.index].buffer, first), At: &m.rowStarts[0]}
				}
			}
			flip := 0
			if s.flip {
				flip = -1
			}
			s.run(m.output(s.buffer, first), unsafe.Pointer(&m.operands[0]), min(atOnce, len(rows)-first), lanes, flip)
		}
	}
}

func (m *Machine) reserve(rows, atOnce, lanes int) {
	if m.lanes != lanes {
		m.lanes, m.rowStarts = lanes, m.rowStarts[:0]
	}
	for len(m.rowStarts) < atOnce {
		m.rowStarts = append(m.rowStarts, uint32(len(m.rowStarts)*lanes))
	}
	for i, b := range m.Program.buffers {
		words := atOnce * lanes / 64 * b.bits
		if b.result {
			words = rows * lanes / 64 * b.bits
		}
		if cap(m.buffers[i]) < words {
			m.buffers[i] = large.Make[uint64](max(words, 2*cap(m.buffers[i])))
		}
		m.buffers[i] = m.buffers[i][:words]
	}
}

func (m *Machine) output(at, firstRow int) unsafe.Pointer {
	if b := m.Program.buffers[at]; b.result {
		return unsafe.Pointer(&m.buffers[at][firstRow*m.lanes/64*b.bits])
	}
	return unsafe.Pointer(&m.buffers[at][0])
}

// Result is the value of one of the program's roots in the last run, row after row.
func (m *Machine) Result(root int) Array { return m.buffers[m.steps[m.results[root]].buffer] }
