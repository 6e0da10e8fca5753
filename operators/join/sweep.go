package join

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/exec/tileorder"
)

const (
	// An index of fewer rows stays in cache, in whatever order it is read.
	leastSweptRows = 1 << 17
	// sweepVisits are put in order at once. Their lists take 512 KiB.
	sweepVisits = 1 << 15
	// Rows that each visit more tiles than this read runs of them anyway, and need short tasks to keep the cores level.
	mostSweptTiles = 8
)

// sweep puts off a walk's visits to the tiles of rows, and then makes them in the order of their places.
// Unsorted probe rows so read a large index as a stream, at a fraction of the cost of a cache miss for each.
type sweep struct {
	waiting, due visits
	done         int // how many of due
}

type visits struct{ rows, starts []uint32 }

// sweeps reports whether a batch like the one on trial should be swept. A row that stops early needs each answer at once.
func (t trial) sweeps(p *probeBatch) bool {
	r := p.held.run
	return p.held.rows >= leastSweptRows && r.options.Type.givesPairs() && r.distance == nil &&
		t.tested+t.whole <= mostSweptTiles*tileorder.Tile*t.rows
}

// sweptRows is the length of a task that sweeps. The more visits share a stretch of the index, the better,
// as long as each thread still gets several tasks.
func sweptRows(probeRows int64, threads int) int {
	return int(min(max(probeRows/int64(8*threads), indexedTaskRows), sweepVisits))
}

func (s *sweep) add(rows, starts []uint32, places int) {
	w := &s.waiting
	if w.rows, w.starts = append(w.rows, rows...), append(w.starts, starts...); len(w.rows) > sweepVisits-cover.MaxRows {
		s.start(places)
	}
}

// start sorts the waiting visits by the leading bits of their places, which is as near as a prefetcher needs.
func (s *sweep) start(places int) {
	const digit = 11
	w, n := s.waiting, len(s.waiting.rows)
	if s.done = 0; slices.IsSorted(w.starts) {
		s.due, s.waiting = w, visits{s.due.rows[:0], s.due.starts[:0]}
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
	s.due, s.waiting = visits{rows, starts}, visits{w.rows[:0], w.starts[:0]}
}

// next returns a run of the visits that are due, which is empty once all are made.
func (s *sweep) next() (rows, starts []uint32) {
	from := s.done
	s.done = min(len(s.due.rows), from+cover.MaxRows)
	return s.due.rows[from:s.done], s.due.starts[from:s.done]
}
