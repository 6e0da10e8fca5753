package sink

import (
	"github.com/weft/weft/operators/join/internal/tester"
	"github.com/weft/weft/operators/join/internal/tile"
)

// Exists returns the sink of semi, anti and mark joins, which ask only whether a row has a match.
// One side has rows that stand alone. With nullAware, a row that has a NULL pair and no match is in neither
// MatchedRows nor UnmatchedRows, and its mark is NULL.
//
// A match excuses a row's errors, since the row could have stopped before them.
func Exists(alone Alone, nullAware bool) Sink {
	needs := tile.Needs{
		RepeatsHarmless: true, Whole: true, NullPairs: nullAware,
		ProbeStopsEarly: alone.Probe != NoRows, BuildStopsEarly: alone.Build != NoRows,
	}
	return newMarking(alone, needs, func(m marker) Taker { return &existsTaker{m} })
}

type existsTaker struct{ marker }

func (e *existsTaker) Take(o *tester.Outcome) error {
	t := o.Tile
	e.markTile(t, o.True, matchedSet)
	if o.Null != nil {
		e.markTile(t, o.Null, nullSet)
	}
	if t.Order != nil && !t.IsList() && e.levels != nil {
		// Later searches can pass over a tile whose rows all have their match.
		for _, start := range t.Starts {
			e.settle(0, int(start/64), 0)
		}
	}
	for _, failure := range o.Failed {
		kind := e.held.sink.failures.kindOf(failure.Err)
		if e.probes != nil {
			e.probes.fail(failure.Probe, failure.Err, kind)
		} else {
			e.held.rows.fail(failure.Build, failure.Err, kind)
		}
	}
	return nil
}

func (e *existsTaker) TakeRuns(r *tile.Runs) error {
	e.markRuns(r)
	return nil
}
