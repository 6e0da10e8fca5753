// Package sink says what a match means: a row of output, a mark, a count, or a candidate for the nearest.
// A sink does not know how its matches were found.
//
// A sink's state has one interface for each span of time: Sink for a run, Held for the build rows in memory,
// Batch for a batch of probe rows, and Taker for a task.
package sink

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/operators/join/internal/output"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/operators/join/internal/tester"
	"github.com/weft/weft/operators/join/internal/tile"
)

// Sink is one way to use matches, for one run.
type Sink interface {
	Needs() tile.Needs
	// Wants says what the tester is to compute for the sink, for rows of which some facts hold.
	Wants(l *lower.Lowering, predicate lower.Truth) tester.Wanted
	// Carried lists the columns in which a probe row takes its state from chunk to chunk of a spilled build side,
	// whose rows have the given schema. Before its first chunk a row has NULL in them.
	Carried(build *arrow.Schema) []arrow.Field
	Hold(build *state.Build) (Held, error)
}

// Held is a sink's state for the build rows in memory.
type Held interface {
	// Arrange is called before any tile has an order. One goroutine at a time calls it.
	Arrange(ctx context.Context, o *tile.Order) error
	// Meet takes up a batch of probe rows. If onward is not nil they end in the carried columns,
	// and each row is sent there once it has met these build rows.
	Meet(probe *state.Probe, onward output.Onward) (Batch, error)
	// Finish is called once no probe row is left to meet. It returns nil if no build row is output on its own.
	Finish(ctx context.Context) (ListAlone, error)
}

// Marker is the Held of a sink that keeps the build side.
type Marker interface {
	// Matched returns the rows that have had a match, after Finish. The rows must not be Numbered.
	Matched() bitset.Shared
}

// ListAlone outputs those of some build rows that stand on their own. first is a multiple of 64.
type ListAlone func(out *output.Output, first, end int) error

// Batch is a sink's state for a batch of probe rows. Several of its tasks run at once.
type Batch interface {
	Start(task Task) (Taker, error)
	// End is called once all tasks have ended.
	End(out *output.Output) error
	Free()
}

// Task is a task, with the parts of its worker that a sink uses.
type Task struct {
	*state.Task
	Tester *tester.Tester
	Output *output.Output
}

// Taker takes one task's matches. Until End it may fail with state.ErrTooManyRows, if it has output nothing.
type Taker interface {
	tester.Taker
	// Enter is called before the tiles of each plan.
	Enter(plan *tester.Plan) tile.Feedback
	// TakeRuns is called only if the needs allow it, and at most once in a step.
	TakeRuns(r *tile.Runs) error
	// End is called once the task has no more matches.
	End() error
	// List is called before each step of the search, and after End. It adds rows that the Taker has put off,
	// up to about a batch, and reports whether it had any.
	List() (listed bool, err error)
}

// BestTaker is a Taker whose feedback may say that it TakesBest.
type BestTaker interface {
	// TakeBest takes all the matches that some rows keep. Those of one row are neighbours in the list, the best first.
	TakeBest(list *tile.Tile) error
}

// Lone says which rows of a side are output on their own, once all their pairs are known.
type Lone uint8

// The choices. A marked row comes with a made column that says whether it has a match.
const (
	NoRows Lone = iota
	MatchedRows
	UnmatchedRows
	MarkedRows
)

// needsNoMatch reports whether a row may be output without having a match.
func (l Lone) needsNoMatch() bool { return l == UnmatchedRows || l == MarkedRows }
