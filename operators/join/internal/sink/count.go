package sink

import (
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/operators/join/internal/tester"
	"github.com/weft/weft/operators/join/internal/tile"
)

// Count returns the sink of inner and outer joins whose output has no columns. It lists no pair.
func Count(alone Alone) Sink {
	return newMarking(alone, tile.Needs{Whole: true}, func(m marker) Taker { return &countTaker{m} })
}

type countTaker struct{ marker }

func (c *countTaker) Take(o *tester.Outcome) error {
	c.markTile(o.Tile, o.True, matchedSet)
	c.Output.Count(int64(move.Count(o.True)))
	return nil
}

func (c *countTaker) TakeRuns(r *tile.Runs) error {
	c.markRuns(r)
	c.Output.Count(r.Pairs())
	return nil
}
