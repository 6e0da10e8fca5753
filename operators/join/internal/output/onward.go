package output

import (
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/operators/join/internal/tile"
)

// Onward takes the probe rows that have more chunks of a spilled build side to meet.
type Onward interface {
	// Send writes those of some rows that must go on, with what they carry. It returns the others, whose results are
	// final, counted from progress.First.
	Send(a *Assembler, progress Progress) (final bitset.Set, err error)
}

// Progress is what a sink knows of some rows of a probe batch, once they have met a chunk.
type Progress struct {
	First, Rows int
	// Done and Worst are as in tile.Feedback, and may be nil.
	Done  bitset.Shared
	Worst []tile.Bound
	// Nulled has the rows that need no more NULL pairs, and may be nil.
	Nulled bitset.Shared
	// Carry returns the sink's carried columns for some rows of the batch. It is nil if the sink has none.
	Carry func(rows []uint32) Part
}
