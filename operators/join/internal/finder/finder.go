// Package finder finds the build rows that a probe row may match, or surely does. It hands them on as tiles,
// lists and runs, and does not know what becomes of a match.
package finder

import (
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/operators/join/internal/schedule"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/operators/join/internal/tester"
	"github.com/weft/weft/operators/join/internal/tile"
)

// Finder is one way to search the build rows in memory. It never changes, so any number of tasks use it at once.
type Finder interface {
	// Cut says how many rows of each side one task should have, if so many probe rows are to keep some threads busy.
	Cut(probeRows, threads int) (probeEach, buildEach int)
	// Start returns the step of a task's search.
	Start(task *state.Task, to Consumer) schedule.Step
	// Indexed reports whether the finder passes over pairs.
	Indexed() bool
}

// Consumer takes what a Finder finds. All that it is given lasts only until it returns.
type Consumer interface {
	// Enter says by which plan, and so in which order, the tiles that follow are to be tested.
	Enter(plan *tester.Plan) tile.Feedback
	Test(t *tile.Tile) error
	// Screen returns the pairs of a list that surely match, and takes none.
	Screen(list *tile.Tile) (bitset.Set, error)
	// TakeList takes pairs that all match.
	TakeList(list *tile.Tile) error
	// TakeBest is as in sink.BestTaker, and is called only if the feedback allows it.
	TakeBest(list *tile.Tile) error
	// TakeRuns is called only if the sink's needs allow it, and at most once in a step.
	TakeRuns(r *tile.Runs) error
}

// levelRows is the most probe rows that a task may have, if each of several threads is to get a few tasks.
func levelRows(probeRows, threads int) int {
	if threads <= 1 {
		return probeRows
	}
	return tile.CeilDiv(probeRows, 4*threads)
}
