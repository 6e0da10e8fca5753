// Package bitset is sets of row numbers, laid out as kernels' masks are.
package bitset

import (
	"iter"
	"math/bits"
	"slices"
	"sync/atomic"
)

// Set has a bit for each row. A nil Set reads as empty.
type Set []uint64

// New returns an empty set for so many rows.
func New(rows int) Set { return make(Set, (rows+63)/64) }

// Has reports whether a row is in the set.
func (s Set) Has(row int) bool { return s != nil && s[row>>6]>>(row&63)&1 != 0 }

// Add puts a row in the set.
func (s Set) Add(row int) { s[row>>6] |= 1 << (row & 63) }

// Remove takes a row out of the set.
func (s Set) Remove(row int) { s[row/64] &^= 1 << (row % 64) }

// All returns the set of so many rows.
func All(rows int) Set {
	s := slices.Repeat(Set{1<<64 - 1}, (rows+63)/64)
	s.ClearFrom(rows)
	return s
}

// AddAll puts the rows of another set in.
func (s Set) AddAll(other Set) {
	for i, word := range other {
		s[i] |= word
	}
}

// AddShifted puts in row at+i for each row first+i of another set, with i below n.
func (s Set) AddShifted(at int, other Set, first, n int) {
	for other != nil && n > 0 {
		count := min(n, 64-first&63, 64-at&63)
		s[at>>6] |= other[first>>6] >> (first & 63) & Low(count) << (at & 63)
		at, first, n = at+count, first+count, n-count
	}
}

// Low is a word whose lowest n bits are set, for n from 0 up.
func Low(n int) uint64 { return 1<<n - 1 }

// ClearFrom takes out every row from first on.
func (s Set) ClearFrom(first int) {
	if word := first >> 6; word < len(s) {
		s[word] &= Low(first & 63)
		clear(s[word+1:])
	}
}

// Any reports whether the set has a row.
func (s Set) Any() bool {
	for _, word := range s {
		if word != 0 {
			return true
		}
	}
	return false
}

// Between lists the set's rows from first up to end.
func (s Set) Between(first, end int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := first &^ 63; s != nil && at < end; at += 64 {
			for word := s[at>>6] &^ Low(max(0, first-at)) & Low(end-at); word != 0; word &= word - 1 {
				if !yield(at + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// Shared is a Set that goroutines add to at once.
type Shared []atomic.Uint64

// NewShared returns an empty set for so many rows.
func NewShared(rows int) Shared { return make(Shared, (rows+63)/64) }

// Has reports whether a row is in the set.
func (s Shared) Has(row uint32) bool { return s[row>>6].Load()>>(row&63)&1 != 0 }

// Add puts a row in the set.
func (s Shared) Add(row uint32) { s.AddWord(int(row>>6), 1<<(row&63)) }

// AddNew puts a row in the set, and reports whether it was absent.
func (s Shared) AddNew(row uint32) bool {
	for word, bit := &s[row>>6], uint64(1)<<(row&63); ; {
		if old := word.Load(); old&bit != 0 || word.CompareAndSwap(old, old|bit) {
			return old&bit == 0
		}
	}
}

// AddWord puts rows in the set, and returns what its word then holds.
// It writes only if a row is new, so that cores keep sharing the cache line.
func (s Shared) AddWord(word int, rows uint64) uint64 {
	old := s[word].Load()
	if rows&^old != 0 {
		old = s[word].Or(rows)
	}
	return old | rows
}
