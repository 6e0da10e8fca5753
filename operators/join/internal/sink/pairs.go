package sink

import (
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/operators/join/internal/tester"
	"github.com/weft/weft/operators/join/internal/tile"
)

// From one match in so many pairs, compressing columns by the mask beats gathering them by index.
const denseShare = 12

// Pairs returns the sink of inner and outer joins, which outputs each match.
func Pairs(alone Alone, gathersBuild bool) Sink {
	return newMarking(alone, tile.Needs{Whole: true, GathersBuild: gathersBuild}, func(m marker) Taker {
		p := state.Own[pairsTaker](m.Scratch)
		p.marker = m
		return p
	})
}

type pairsTaker struct {
	marker
	// dense says that the last tile had many matches, so that the next is likely to.
	dense bool

	// Whole runs may hold many batches of pairs, so they wait here. The one that is being listed is
	// a probe row, and the places from first to end.
	wholes     tile.Wholes
	row        uint32
	first, end int
}

func (p *pairsTaker) Drop() {
	p.marker, p.wholes, p.first, p.end = marker{}, tile.Wholes{True: p.wholes.True[:0]}, 0, 0
}

func (p *pairsTaker) Take(o *tester.Outcome) error {
	t, before := o.Tile, p.Output.Probe.Len()
	if p.dense && !t.Order.Moves() {
		p.markTile(t, o.True, matchedSet)
		p.listByMask(t, o.True)
	} else {
		pairs := p.Tester.Pairs(t, o.True)
		p.markPairs(pairs)
		p.Output.AddPairs(pairs.Probes, pairs.Builds)
	}
	p.dense = t.Lanes >= 256 && (p.Output.Probe.Len()-before)*denseShare >= len(o.True)*64
	return nil
}

func (p *pairsTaker) listByMask(t *tile.Tile, matches bitset.Set) {
	probe, build := p.Output.Probe, p.Output.Build
	for i, row := range t.Rows {
		before := build.Len()
		build.AppendMask(uint32(t.First(i)), t.Row(matches, i))
		probe.AppendRepeat(p.ProbeRow(row), build.Len()-before)
	}
}

func (p *pairsTaker) TakeWhole(w *tile.Wholes) error {
	p.markWholes(w)
	p.wholes = tile.Wholes{Order: w.Order, Level: w.Level, True: append(p.wholes.True[:0], w.True...)}
	return nil
}

func (p *pairsTaker) List() (listed bool, err error) {
	for p.Output.Room() > 0 && (p.first < p.end || p.takeRun()) {
		count := min(p.end-p.first, p.Output.Room())
		p.Output.Probe.AppendRepeat(p.row, count)
		if o := p.wholes.Order; o.Moves() {
			p.Output.Build.AppendIndexes(o.Rows[p.first:][:count])
		} else {
			p.Output.Build.AppendRange(uint32(p.first), count)
		}
		p.first, listed = p.first+count, true
	}
	return listed, nil
}

// takeRun reports whether another run was waiting.
func (p *pairsTaker) takeRun() bool {
	waiting := p.wholes.True
	if len(waiting) == 0 {
		return false
	}
	last := &waiting[len(waiting)-1]
	p.row = p.ProbeRow(last.Row)
	p.first, p.end = last.TakeRun(p.wholes.Order, p.wholes.Level)
	if last.Entries == 0 {
		p.wholes.True = waiting[:len(waiting)-1]
	}
	return true
}
