// Package pool keeps a query's memory within a limit, and recycles its buffers.
//
// The two jobs are separate. An operator reserves bytes through a Consumer before it holds them,
// because an Arrow allocator can refuse only by panicking. Buffer and Allocator never refuse, and count nothing.
package pool

import (
	"fmt"
	"math"
	"sync"
)

// Pool is a memory limit and a store of free buffers. It is safe for concurrent use.
type Pool struct {
	limit    int64
	recycler recycler

	mu         sync.Mutex
	used, peak int64
	holders    map[*Consumer]struct{} // the consumers that hold any bytes
}

// New returns a pool whose consumers may together reserve limit bytes. Zero or less means no limit.
func New(limit int64) *Pool {
	p := &Pool{limit: max(limit, 0), holders: map[*Consumer]struct{}{}}
	p.recycler.init(p.limit)
	return p
}

// Limit returns the most bytes that may be reserved at once, or 0 if there is no limit.
func (p *Pool) Limit() int64 { return p.limit }

// Used returns the bytes that are reserved now.
func (p *Pool) Used() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used
}

// Available returns the bytes that the limit leaves, or the greatest int64 if there is no limit.
func (p *Pool) Available() int64 {
	if p.limit == 0 {
		return math.MaxInt64
	}
	return p.limit - p.Used()
}

// Peak returns the most bytes that were ever reserved at once.
func (p *Pool) Peak() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.peak
}

// Consumer is a named account in a Pool. It is safe for concurrent use.
type Consumer struct {
	pool *Pool
	name string
	held int64 // guarded by pool.mu
}

// Consumer opens an account. Its name appears in errors, where accounts of one name are added up.
func (p *Pool) Consumer(name string) *Consumer {
	return &Consumer{pool: p, name: name}
}

// Used returns the bytes that the account holds.
func (c *Consumer) Used() int64 {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	return c.held
}

// Reserve adds bytes to the account. If that would pass the limit, it adds nothing and returns an *ExhaustedError.
func (c *Consumer) Reserve(bytes int64) error {
	if bytes < 0 {
		return fmt.Errorf("%s cannot reserve %d bytes: the size is negative", c.name, bytes)
	}
	if bytes == 0 {
		return nil
	}
	p := c.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	limit := p.limit
	if limit == 0 {
		limit = math.MaxInt64
	}
	if bytes > limit-p.used {
		return p.exhausted(c.name, bytes, limit)
	}
	if c.held == 0 {
		p.holders[c] = struct{}{}
	}
	c.held += bytes
	p.used += bytes
	p.peak = max(p.peak, p.used)
	return nil
}

// Release gives bytes back, but never more than the account holds, so it is harmless after Close.
func (c *Consumer) Release(bytes int64) {
	if bytes <= 0 {
		return
	}
	p := c.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	bytes = min(bytes, c.held)
	c.held -= bytes
	p.used -= bytes
	if c.held == 0 {
		delete(p.holders, c)
	}
}

// Close releases all that the account still holds.
func (c *Consumer) Close() { c.Release(math.MaxInt64) }
