package jit

import (
	"os"
	"unsafe"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/exec/jit/pages"
	"github.com/weft/weft/internal/kernels"
)

// IdleBytes is the size of the cache.
const IdleBytes = idleBytes

// Compile returns a Fusion's kernel. It keeps its block, so one goroutine at a time uses it.
func Compile(set *kernels.Set, f lane.Fusion) (_ kernels.LaneFunc, release func(), _ error) {
	c, err := cache.acquire(targetOf(set), f, f.String())
	var block []uint64
	return func(_, in unsafe.Pointer, rows, lanes, _ int) { c.call(&block, in, rows, lanes) }, func() { cache.release(c) }, err
}

// MachineCode returns a Fusion's bytes.
func MachineCode(set *kernels.Set, f lane.Fusion) ([]byte, error) {
	code, _, err := targetOf(set).compile(f)
	return code, err
}

// Cached returns the size of all mapped code.
func Cached() (bytes int) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	for _, c := range cache.byKey {
		bytes += c.bytes
	}
	return bytes
}

// Refuse makes the system seem to refuse a Lease's pages, and returns the count of its requests.
func Refuse(l *Lease) (requests *int) {
	requests = new(int)
	l.cache = &codeCache{mapCode: func([]byte) (*pages.Code, error) {
		*requests++
		return nil, os.ErrPermission
	}}
	return requests
}
