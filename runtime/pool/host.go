package pool

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/base/panics"
)

// Option ties a Pool to a host's memory management.
type Option func(*Pool)

// Hooks let a host count a pool's reservations in a budget of its own. Either may be nil.
// Many goroutines call them at once, with no lock of the pool held.
type Hooks struct {
	// Reserve is asked before the bytes are used. An error refuses them, as the pool's limit would.
	Reserve func(consumer string, bytes int64) error
	// Release gives back bytes that Reserve granted, in any portions.
	Release func(consumer string, bytes int64)
}

// WithHooks makes a pool report to a host. The pool's own limit still holds.
func WithHooks(hooks Hooks) Option { return func(p *Pool) { p.hooks = hooks } }

// WithAllocator makes Buffer and Allocator draw on allocator, unless that is nil. The pool then recycles nothing:
// each buffer goes back on its last Release. Like any Arrow allocator, it must give zeroed memory.
func WithAllocator(allocator memory.Allocator) Option {
	return func(p *Pool) {
		if p.host = nil; allocator != nil {
			p.host = &hostAllocator{pool: p, allocator: allocator}
		}
	}
}

// Err returns the first panic of the host's allocator or Release hook, whose callers can take no error.
// From then on every Reserve fails with it, which stops the pool's runs.
func (p *Pool) Err() error {
	if err := p.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// callHost reports whether call succeeded, and keeps its failure for Err.
func (p *Pool) callHost(what string, call func() error) bool {
	cause := panics.Catch(call)
	if cause != nil {
		err := fmt.Errorf("the host's %s: %w", what, cause)
		p.failure.CompareAndSwap(nil, &err)
	}
	return cause == nil
}

func (c *Consumer) askHost(bytes int64) error {
	p := c.pool
	// The host might make room at some cost, so it is not asked for what the limit refuses anyway.
	p.mu.Lock()
	err := c.check(bytes)
	p.mu.Unlock()
	if err != nil || p.hooks.Reserve == nil {
		return err
	}
	var refusal error
	if err := panics.Catch(func() error { refusal = p.hooks.Reserve(c.name, bytes); return nil }); err != nil {
		return fmt.Errorf("the host's reserve hook: %w", err)
	}
	if refusal == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	exhausted := p.exhausted(c.name, bytes, p.limit)
	exhausted.Cause = refusal
	return exhausted
}

func (c *Consumer) tellHost(released int64) {
	if release := c.pool.hooks.Release; release != nil && released > 0 {
		c.pool.callHost("release hook", func() error { release(c.name, released); return nil })
	}
}

// hostAllocator never panics, since arrow-go allocates in goroutines that nobody can guard, and leaks when it unwinds.
// Where the host fails, Go's heap stands in until the run has noticed.
type hostAllocator struct {
	pool      *Pool
	allocator memory.Allocator
	standIns  sync.Map // their first bytes
}

func (h *hostAllocator) Allocate(size int) (block []byte) {
	if h.pool.callHost("allocator", func() error {
		if block = h.allocator.Allocate(size); len(block) < size {
			return fmt.Errorf("it gave %d bytes for %d", len(block), size)
		}
		return nil
	}) {
		return block
	}
	block = newBlock(size)[:size]
	h.standIns.Store(unsafe.SliceData(block), nil)
	return block
}

// Reallocate does without the host's own, after whose panic nobody would know if b is still there.
func (h *hostAllocator) Reallocate(size int, b []byte) []byte {
	block := h.Allocate(size)
	copy(block, b)
	h.Free(b)
	return block
}

func (h *hostAllocator) Free(b []byte) {
	if b == nil {
		return
	}
	if h.pool.Err() != nil {
		if _, standIn := h.standIns.LoadAndDelete(unsafe.SliceData(b)); standIn {
			return
		}
	}
	h.pool.callHost("allocator", func() error { h.allocator.Free(b); return nil })
}

// alignedBlock is the allocator of one Buffer. It aligns what the host gives, and frees just what that gave.
type alignedBlock struct {
	host  *hostAllocator
	given []byte
}

func (a *alignedBlock) Allocate(size int) []byte {
	a.given = a.host.Allocate(size + alignment - 1)
	start := (alignment - misalignment(a.given)) % alignment
	return a.given[start : start+size : start+size]
}

func (a *alignedBlock) Reallocate(size int, b []byte) []byte {
	defer a.host.Free(a.given)
	block := a.Allocate(size)
	copy(block, b)
	return block
}

func (a *alignedBlock) Free([]byte) {
	a.host.Free(a.given)
	a.given = nil
}
