package join

import (
	"slices"
	"sync"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/exec/bitset"
)

const (
	// stripRows build rows have their lanes computed together.
	stripRows = 4 * cover.MaxLanes
	// A task takes about a millisecond: long enough to hide its set-up, short enough to keep the cores level.
	taskPairs   = 1 << 23
	minTaskRows = 256
	maxTaskRows = 1 << 14
	// tilePairs are tested at once. Their mask takes 8 KiB.
	tilePairs = 1 << 16
	// Lanes that fewer probe rows will meet are not kept at first, so that a large build side is not held twice
	// for the sake of a handful of lookups.
	rowsWorthKeeping = 32
)

// strips caches the build side's lanes.
type strips struct{ each []strip }

type strip struct {
	mu     sync.Mutex
	arrays []cover.Array
	used   bool
}

func newStrips(rows int) *strips { return &strips{each: make([]strip, ceilDiv(rows, stripRows))} }

// nestedLoopJob cuts all pairs into a grid of tasks.
func (p *probeBatch) nestedLoopJob(mostNearestRows int) *job {
	buildRows := p.held.rows
	rowsEach := min(max(taskPairs/max(1, buildRows), minTaskRows), maxTaskRows, p.rows)
	buildEach := ceilDiv(taskPairs/max(rowsEach, rowsWorthKeeping), stripRows) * stripRows
	if p.plan.distance != nil {
		// A row's best match is kept within its task.
		rowsEach, buildEach = min(rowsEach, mostNearestRows), max(1, buildRows)
	}
	across := max(1, ceilDiv(buildRows, buildEach))
	return &job{
		tasks: ceilDiv(p.rows, rowsEach) * across,
		start: func(w *worker, task int) {
			firstRow, firstBuild := task/across*rowsEach, task%across*buildEach
			w.meet(p, p.plan, firstRow, min(rowsEach, p.rows-firstRow))
			w.loop.start(w, firstBuild, min(buildRows, firstBuild+buildEach))
		},
	}
}

// nestedLoop takes a task's probe rows past a range of build rows, a tile at a time.
type nestedLoop struct {
	*worker
	first, end int // the build rows that remain
	lanes      int
	active     []uint32 // probe rows that have no match yet, or need them all
	done       int      // how many of those have met the current build rows
	starts     []uint32

	stripFirst int
	scratch    [2][]cover.Array
}

func (l *nestedLoop) start(w *worker, first, end int) {
	l.worker, l.first, l.end, l.done, l.stripFirst = w, first, end, 0, -1
	l.active = l.active[:0]
	for row := range uint32(w.probeRows) {
		l.active = append(l.active, row)
	}
	w.step = l.nextTile
}

func (l *nestedLoop) nextTile() error {
	if l.done == 0 && !l.startBuildRows() {
		l.endTests(true)
		return nil
	}
	if err := l.bindStrips(); err != nil {
		return err
	}
	rows := l.active[l.done:min(len(l.active), l.done+len(l.starts))]
	t := tile{rows: rows, starts: l.starts[:len(rows)], base: l.stripFirst, lanes: l.lanes}
	err := l.test(&t)
	if l.done += len(rows); l.done == len(l.active) || l.buildRowsSettled() {
		l.first, l.done = l.first+l.lanes, 0
	}
	return err
}

// startBuildRows readies the next tile's worth of build rows that need testing, if there is one.
func (l *nestedLoop) startBuildRows() bool {
	if l.probeStopsEarly {
		l.active = slices.DeleteFunc(l.active, l.probeMatched)
	}
	for ; l.first < l.end && len(l.active) > 0; l.first += l.lanes {
		if l.lanes = min(l.tester.TileLanes(), (l.end-l.first+63)&^63); l.buildRowsSettled() {
			continue
		}
		pairs := tilePairs
		if l.plan.distance != nil {
			pairs = cover.MaxLanes // each has a distance of 8 bytes
		}
		l.starts = l.starts[:0]
		for range min(len(l.active), cover.MaxRows, pairs/l.lanes) {
			l.starts = append(l.starts, uint32(l.first%stripRows))
		}
		return true
	}
	return false
}

// buildRowsSettled reports whether each current build row has the one match that it needs.
func (l *nestedLoop) buildRowsSettled() bool {
	if !l.buildStopsEarly {
		return false
	}
	for first := l.first; first < l.first+l.lanes; first += 64 {
		if l.held.marks.matched[first/64].Load() != bitset.Low(l.end-first) {
			return false
		}
	}
	return true
}

// bindStrips gives the testers the lanes of the strip that has the current build rows.
func (l *nestedLoop) bindStrips() error {
	first := l.first / stripRows * stripRows
	if first == l.stripFirst {
		return nil
	}
	l.stripFirst = first
	if err := l.bindStrip(l.tester, l.plan.strips, &l.scratch[0]); err != nil || l.plan.distance == nil {
		return err
	}
	return l.bindStrip(l.nearest.tester, l.plan.distance.strips, &l.scratch[1])
}

func (l *nestedLoop) bindStrip(t *tester, cache *strips, scratch *[]cover.Array) (err error) {
	s, rows := &cache.each[l.stripFirst/stripRows], min(stripRows, l.held.rows-l.stripFirst)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.arrays != nil {
		t.Bind(s.arrays, t.scalars)
		return nil
	}
	keep := s.used || l.batch.rows >= rowsWorthKeeping
	if s.used = true; keep {
		if keep, err = l.held.reserveSpare(t.build.Bytes(rows)); err != nil {
			return err
		}
	}
	arrays := scratch
	if keep {
		arrays = new([]cover.Array)
	}
	*arrays = t.build.Arrays(*arrays, rows)
	if t.build.Run(l.held.Side, l.stripFirst, rows, *arrays, 0); keep {
		s.arrays = *arrays
	}
	t.Bind(*arrays, t.scalars)
	return nil
}
