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

	// Runs may hold many batches of pairs, so they wait here. What is left of them starts at next.
	runs tile.Runs
	next int
}

func (p *pairsTaker) Drop() { p.marker, p.runs, p.next = marker{}, tile.Runs{True: p.runs.True[:0]}, 0 }

func (p *pairsTaker) Take(o *tester.Outcome) error {
	t, before := o.Tile, p.Output.Probe.Len()
	if p.dense && !t.IsList() && !t.Order.Moves() {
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

func (p *pairsTaker) TakeRuns(r *tile.Runs) error {
	p.markRuns(r)
	p.runs, p.next = tile.Runs{Order: r.Order, True: append(p.runs.True[:0], r.True...)}, 0
	return nil
}

func (p *pairsTaker) List() (listed bool, err error) {
	for p.Output.Room() > 0 && p.next < len(p.runs.True) {
		run := &p.runs.True[p.next]
		count := min(int(run.End-run.First), p.Output.Room())
		p.Output.Probe.AppendRepeat(p.ProbeRow(run.Row), count)
		if o := p.runs.Order; o.Moves() {
			p.Output.Build.AppendIndexes(o.Rows[run.First:][:count])
		} else {
			p.Output.Build.AppendRange(run.First, count)
		}
		if run.First += uint32(count); run.First == run.End {
			p.next++
		}
		listed = true
	}
	return listed, nil
}
