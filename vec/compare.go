package vec

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/kernels"
)

// Op is a comparison. It gives what Go's operator does, so with a NaN only Ne holds.
type Op uint8

// The comparisons ==, !=, <, <=, > and >=.
const (
	Eq Op = iota
	Ne
	Lt
	Le
	Gt
	Ge
)

// Compare returns the mask of values[i] op value.
func (k *Kernels[T]) Compare(dst Mask, values []T, op Op, value T) (Mask, error) {
	return k.compare(dst, values, op, nil, value)
}

// CompareSlices returns the mask of a[i] op b[i]. The slices must have the same length.
func (k *Kernels[T]) CompareSlices(dst Mask, a []T, op Op, b []T) (Mask, error) {
	if len(a) != len(b) {
		return nil, fmt.Errorf("cannot compare %d values with %d", len(a), len(b))
	}
	return k.compare(dst, a, op, b, 0)
}

// comparison is an Op in terms of a kernel.
type comparison struct {
	run  kernels.LaneFunc
	swap bool // the operands
	flip int  // -1 inverts the result
}

func (k *Kernels[T]) findComparisons() {
	lane := fmt.Sprint("i", 8*size[T]())
	if k.float {
		lane = "f" + lane[1:]
	}
	find := func(shape string) kernels.LaneFunc {
		shape = strings.ReplaceAll(shape, "T", lane)
		return kernels.Of(k.set).Lanes[slices.IndexFunc(kernels.Of(k.set).Lanes, func(l kernels.Lane) bool { return l.Shape == shape })].Run
	}
	table := func(b string) [Ge + 1]comparison {
		straight := func(op string, flip int) comparison {
			return comparison{find("v.T " + b + " " + op + ".mask:0,1"), false, flip}
		}
		swapped := func(op string, flip int) comparison {
			return comparison{find(b + " v.T " + op + ".mask:0,1"), true, flip}
		}
		t := [...]comparison{
			Eq: straight("eq", 0), Ne: straight("eq", -1),
			Lt: straight("lt", 0), Le: swapped("lt", -1), Gt: swapped("lt", 0), Ge: straight("lt", -1),
		}
		if k.float {
			t[Le], t[Ge] = straight("le", 0), swapped("le", 0)
		}
		return t
	}
	k.withValue, k.withSlice = table("s.T"), table("v.T")
	if k.unsigned {
		k.xor = find("v.T s.T xor.T:0,1")
	}
}

// tile is the most values in one call of a kernel: the scheduler cannot interrupt it, and copies should stay in L1.
const tile = 2048

// scratch is pooled, since a kernel's arguments escape.
type scratch struct {
	copies     [2][tile + move.Slack/8]uint64
	value, top uint64
	first      uint32 // always 0
	operands   [2]kernels.Operand
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (s *scratch) run(kernel kernels.LaneFunc, out, a, b unsafe.Pointer, lanes, flip int) {
	s.operands = [2]kernels.Operand{{Base: a, At: &s.first}, {Base: b, At: &s.first}}
	kernel(out, unsafe.Pointer(&s.operands), 1, lanes, flip)
	s.operands = [2]kernels.Operand{}
}

// compare uses value where b is nil.
func (k *Kernels[T]) compare(dst Mask, a []T, op Op, b []T, value T) (Mask, error) {
	if op > Ge {
		return nil, fmt.Errorf("there is no comparison %d", op)
	}
	c := k.withSlice[op]
	if b == nil {
		c = k.withValue[op]
	}
	dst = room(dst, words(len(a)), bytesOf(a), bytesOf(b))
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	// Kernels order signed integers, and unsigned ones are in that order once their top bit is inverted.
	invert := k.unsigned && op >= Lt
	if invert {
		top := T(uint64(1) << (8*size[T]() - 1))
		*(*T)(unsafe.Pointer(&s.top)), value = top, value+top
	}
	*(*T)(unsafe.Pointer(&s.value)) = value
	for done := 0; done < len(a); {
		n := min(tile, len(a)-done)
		if n > 64 {
			n &^= 63
		}
		x, y := k.lanes(s, 0, a[done:done+n], invert), unsafe.Pointer(&s.value)
		if b != nil {
			y = k.lanes(s, 1, b[done:done+n], invert)
		}
		if c.swap {
			x, y = y, x
		}
		s.run(c.run, start(dst[done/64:]), x, y, words(n)*64, c.flip)
		done += n
	}
	if rest := len(a) % 64; rest > 0 {
		dst[len(dst)-1] &= 1<<rest - 1
	}
	return dst, nil
}

// lanes returns the values where a kernel can read a multiple of 64 of them. They are such a multiple, or fewer.
func (k *Kernels[T]) lanes(s *scratch, operand int, values []T, invert bool) unsafe.Pointer {
	from, copied := start(values), unsafe.Pointer(&s.copies[operand])
	if len(values) < 64 {
		from = unsafe.Add(copied, 128*size[T]()) // clear of what xor writes
		copy(unsafe.Slice((*T)(from), 64), values)
	}
	if !invert {
		return from
	}
	s.run(k.xor, copied, from, unsafe.Pointer(&s.top), words(len(values))*64, 0)
	return copied
}
