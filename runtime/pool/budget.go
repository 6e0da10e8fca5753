package pool

import (
	"runtime"
	"sync"
	"sync/atomic"
)

const (
	// maxFloor and floorShare bound a Budget's floor: so many bytes, and one part in so many of its size.
	maxFloor   = 32 << 20
	floorShare = 16
	// All floors together may overdraw a Budget by one part in overdraftShare.
	overdraftShare = 2
	// garbageShare is the part of a Budget that is released between two collections, while over half of it is taken.
	garbageShare = 4
)

// Budget is a memory limit that several pools share. It is safe for concurrent use.
//
// No pool waits for another, since the other may be paused for good. When the budget is taken, the consumers of each
// name in a pool may still hold a small floor. So a query that comes late spills and goes on, and one that already holds
// a large table can still read and write batches. Floors overdraw the budget by at most a half.
type Budget struct {
	size, floor int64
	taken       atomic.Int64
	// mu is the lock of all its pools, so that no two are granted the same bytes.
	mu sync.Mutex

	garbage    atomic.Int64 // the bytes released since the last collection
	collecting atomic.Bool
}

// NewBudget returns a budget of so many bytes, and at least one.
func NewBudget(bytes int64) *Budget {
	return &Budget{size: max(bytes, 1), floor: min(maxFloor, bytes/floorShare)}
}

// NewPool returns a pool that draws on the budget, and whose Limit is the budget's size. Its figures are its own.
// If it is garbage-collected with bytes still reserved, those return to the budget.
func (b *Budget) NewPool(options ...Option) *Pool {
	p := New(b.size, options...)
	p.mu, p.share = &b.mu, &share{budget: b}
	runtime.AddCleanup(p, func(s *share) { s.add(-s.taken.Load()) }, p.share)
	return p
}

// Used returns the bytes that all of the budget's pools have taken.
func (b *Budget) Used() int64 { return b.taken.Load() }

// free is negative when the budget is overdrawn.
func (b *Budget) free() int64 { return b.size - b.Used() }

// allows reports whether consumers of one name that hold so many bytes may have more.
func (b *Budget) allows(held, more int64) bool {
	return more <= b.free() || more <= b.floor-held && more-b.free() <= b.size/overdraftShare
}

// noteGarbage starts a collection if released memory could take the process far past the budget. By itself, Go
// waits until the heap has doubled, and twice the default budget is all of the machine's memory.
func (b *Budget) noteGarbage(bytes int64) {
	if b.Used() <= b.size/2 || b.garbage.Add(bytes) < b.size/garbageShare || b.collecting.Swap(true) {
		return
	}
	b.garbage.Store(0)
	go func() {
		defer b.collecting.Store(false)
		runtime.GC()
	}()
}

// share is one pool's part of a budget. It is apart from the pool, which it must outlive.
type share struct {
	budget *Budget
	taken  atomic.Int64
}

func (s *share) add(bytes int64) {
	s.taken.Add(bytes)
	s.budget.taken.Add(bytes)
}

// available is what the pool can plan with. A pool that has used up one floor has those of its other consumers.
func (s *share) available() int64 {
	b := s.budget
	return max(b.free(), b.floor-s.taken.Load(), b.floor/2)
}
