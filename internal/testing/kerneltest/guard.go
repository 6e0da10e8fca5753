package kerneltest

import (
	"fmt"
	"runtime/debug"
	"testing"
	"unsafe"
)

// Fence is memory between two pages that cannot be read or written, on systems that have such pages.
type Fence struct{ memory []byte }

// NewFence returns at least size bytes, which last until the test ends.
func NewFence(t testing.TB, size int) Fence {
	t.Helper()
	return Fence{guarded(t, size)}
}

// Edge is the end of a buffer that touches a guard page.
type Edge bool

// The edges.
const (
	Front Edge = false
	Back  Edge = true
)

func (e Edge) String() string {
	if e == Front {
		return "guard in front"
	}
	return "guard behind"
}

// Place returns n values against one of the fence's guards. They overlap what earlier calls returned.
func Place[T any](f Fence, edge Edge, n int) []T {
	var value T
	size := n * int(unsafe.Sizeof(value))
	bytes := f.memory[:size]
	if edge == Back {
		bytes = f.memory[len(f.memory)-size:]
	}
	return unsafe.Slice((*T)(start(bytes)), n)
}

// Copy is like Place, for given values.
func Copy[T any](f Fence, edge Edge, values []T) []T {
	placed := Place[T](f, edge, len(values))
	copy(placed, values)
	return placed
}

// Try calls run, and returns a touch of a guard page or any other panic as an error.
func Try(run func()) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	run()
	return nil
}

func start[T any](s []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s)) }

// fences are reused from trial to trial, since mapping memory is slow under an emulator.
type fences struct {
	t    testing.TB
	all  []Fence
	used int
}

func (f *fences) next(size int) Fence {
	if f.used == len(f.all) {
		f.all = append(f.all, Fence{})
	}
	if len(f.all[f.used].memory) <= size {
		f.all[f.used] = NewFence(f.t, size)
	}
	f.used++
	return f.all[f.used-1]
}
