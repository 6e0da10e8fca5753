package sink

import (
	"math"
	"slices"
	"unsafe"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/tileorder"
	"github.com/weft/weft/operators/join/internal/tile"
)

// On a sphere, kernels give only bounds on each match's chord, and the distance itself is slow to compute. So matches
// wait as contenders. Only those whose bounds overlap go to the exact evaluator, and on to the shortlists.

// contender is a match, with the keys of the bounds on its chord.
type contender struct {
	least, greatest int64
	row             uint32
}

type contest struct {
	// Each row has room for Keep contenders, in the order of their greatest chords.
	contenders []contender
	counts     []uint8
	// worst has each row's worst chord that still counts.
	worst []tile.Bound
	// tied are the pairs that wait for the exact evaluator.
	tied tile.Pairs
}

// contestBytes is what a contest takes for each row.
func contestBytes(keep int) int64 {
	return int64(keep)*int64(unsafe.Sizeof(contender{})) + int64(unsafe.Sizeof(tile.Bound{})) + 1
}

func (n *nearestTaker) startContest() {
	c, keep := &n.contest, n.batch.sink.Keep
	c.contenders = slices.Grow(c.contenders[:0], n.Rows*keep)[:n.Rows*keep]
	c.counts, c.worst, c.tied = c.counts[:0], c.worst[:0], c.tied.Slice(0, 0)
	for row := range uint32(n.Rows) {
		c.counts, c.worst = append(c.counts, 0), append(c.worst, tile.NoBound)
		n.tighten(row)
	}
}

// tighten brings a row's worst chord down to what its shortlist allows.
func (n *nearestTaker) tighten(row uint32) {
	bound := n.best.worst[row]
	if distance := tileorder.Float(bound.Key); !math.IsNaN(distance) {
		bound = tile.Bound{Key: tileorder.Ordered(n.batch.sink.Chord.Above(distance)), Turn: tile.NoBound.Turn}
	}
	if n.contest.worst[row].Admits(bound) {
		n.contest.worst[row] = bound
	}
}

// contend enters the matches of a tile. Those in doubt go straight to the exact evaluator.
func (n *nearestTaker) contend(t *tile.Tile, matches, doubts bitset.Set, least, greatest cover.Array) error {
	pairs := n.Tester.Pairs(t, matches)
	for i, cell := range pairs.Cells {
		row := pairs.Probes[i] - n.ProbeRow(0)
		next := contender{n.rank.Key(least[cell]), n.rank.Key(greatest[cell]), pairs.Builds[i]}
		if next.least <= n.contest.worst[row].Key {
			n.enter(row, next)
		}
	}
	if doubts.Any() {
		pairs = n.Tester.Pairs(t, doubts)
		for i, build := range pairs.Builds {
			n.putOff(pairs.Probes[i]-n.ProbeRow(0), build)
		}
	}
	return n.breakTies()
}

func (n *nearestTaker) enter(row uint32, next contender) {
	c, keep := &n.contest, n.batch.sink.Keep
	if next.greatest == tile.NoBound.Key {
		n.putOff(row, next.row)
		return
	}
	list := c.contenders[int(row)*keep:][:c.counts[row]]
	for i := range list {
		if next.greatest < list[i].greatest || next.greatest == list[i].greatest && n.hasTurn(next, list[i]) {
			list[i], next = next, list[i]
		}
	}
	isFull := len(list) == keep
	if !isFull {
		list = append(list, next)
		c.counts[row]++
	}
	if len(list) == keep && list[keep-1].greatest < c.worst[row].Key {
		c.worst[row] = tile.Bound{Key: list[keep-1].greatest, Turn: tile.NoBound.Turn}
	}
	mayBeat := func(kept contender) bool { return next.least <= kept.greatest && !n.isTwin(next, kept) }
	if isFull && next.least <= c.worst[row].Key && slices.ContainsFunc(list, mayBeat) {
		n.putOff(row, next.row)
	}
}

// hasTurn reports whether one match wins over another that is equally far.
func (n *nearestTaker) hasTurn(a, b contender) bool {
	return n.best.compareTied(candidate{row: a.row}, candidate{row: b.row}) < 0
}

// isTwin reports whether a match that comes after another lies at the very same place, and so loses to it.
func (n *nearestTaker) isTwin(later, earlier contender) bool {
	s, keys := n.batch.sink, n.Probe.Build.Keys
	differs := func(key int) bool { return keys.Value(key, later.row) != keys.Value(key, earlier.row) }
	return later.greatest == earlier.greatest && s.keyDecides && s.Ties != AllTies && s.Chord.Place != nil && !slices.ContainsFunc(s.Chord.Place, differs)
}

func (n *nearestTaker) putOff(row, build uint32) {
	tied := &n.contest.tied
	tied.Cells, tied.Probes, tied.Builds = append(tied.Cells, 0), append(tied.Probes, n.ProbeRow(row)), append(tied.Builds, build)
}

func (n *nearestTaker) breakTies() error {
	tied := n.contest.tied
	n.contest.tied = tied.Slice(0, 0)
	if err := n.offerAllExactly(&tied); err != nil {
		return err
	}
	for _, probe := range slices.Compact(tied.Probes) {
		n.tighten(probe - n.ProbeRow(0))
	}
	return nil
}

// endContest moves the contenders to the shortlists. Where their order is plain, and nothing else will be compared
// with them, their chords serve as keys.
func (n *nearestTaker) endContest() error {
	c, s := &n.contest, n.batch.sink
	for row := range uint32(n.Rows) {
		list := c.contenders[int(row)*s.Keep:][:c.counts[row]]
		plain := s.keyDecides && n.batch.onward == nil && len(n.best.lists[row]) == 0
		for i := 1; i < len(list); i++ {
			plain = plain && list[i-1].greatest < list[i].least
		}
		for _, each := range list {
			if !plain {
				n.putOff(row, each.row)
			} else if err := n.best.offer(row, candidate{key: each.least, row: each.row}); err != nil {
				return err
			}
		}
		if len(c.tied.Cells) >= exactAtOnce {
			if err := n.breakTies(); err != nil {
				return err
			}
		}
	}
	return n.breakTies()
}
