package finder

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/compile/cover"
)

// sweepVisits are put in order at once. Their lists take 512 KiB.
const sweepVisits = 1 << 15

// sweep puts off a walk's visits to the tiles of level 0, and then makes them in the order of their places.
// Unsorted probe rows so read a large index as a stream, at a fraction of the cost of a cache miss for each.
type sweep struct {
	waiting, due visits
	done         int // how many of due
}

type visits struct{ rows, starts []uint32 }

func (v visits) emptied() visits { return visits{v.rows[:0], v.starts[:0]} }

// SweptRows is the length of a task that sweeps. The more visits share a stretch of the index, the better,
// as long as each thread still gets several tasks out of all the probe rows.
func SweptRows(probeRows int64, threads int) int {
	return int(min(max(probeRows/int64(8*threads), treeTaskRows), sweepVisits))
}

func (s *sweep) reset() { s.waiting, s.due, s.done = s.waiting.emptied(), s.due.emptied(), 0 }

func (s *sweep) isWaiting() bool { return len(s.waiting.rows) > 0 }

// add reports whether there is no room for another run of visits.
func (s *sweep) add(rows, starts []uint32) (full bool) {
	s.waiting = visits{append(s.waiting.rows, rows...), append(s.waiting.starts, starts...)}
	return len(s.waiting.rows) > sweepVisits-cover.MaxRows
}

// start sorts the waiting visits by the leading bits of their places, which is as near as a prefetcher needs.
func (s *sweep) start(places int) {
	const digit = 11
	w, n := s.waiting, len(s.waiting.rows)
	s.done = 0
	if slices.IsSorted(w.starts) {
		s.due, s.waiting = w, s.due.emptied()
		return
	}
	shift := uint(max(0, bits.Len(uint(places))-digit)) & 31
	var next [1 << digit]uint32
	for _, start := range w.starts {
		next[start>>shift%(1<<digit)]++
	}
	var total uint32
	for i, count := range next {
		next[i], total = total, total+count
	}
	rows, starts := slices.Grow(s.due.rows[:0], n)[:n], slices.Grow(s.due.starts[:0], n)[:n]
	for i, start := range w.starts {
		at := &next[start>>shift%(1<<digit)]
		rows[*at], starts[*at] = w.rows[i], start
		*at++
	}
	s.due, s.waiting = visits{rows, starts}, w.emptied()
}

// next returns a run of the visits that are due, which is empty once all are made.
func (s *sweep) next() (rows, starts []uint32) {
	from := s.done
	s.done = min(len(s.due.rows), from+cover.MaxRows)
	return s.due.rows[from:s.done], s.due.starts[from:s.done]
}
