package join

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/spillfile"
)

// replay is probe rows that were read back to meet one chunk.
type replay struct {
	*probeBatch
	spilled   *spilled
	partition int
	// more says that the partition has another chunk.
	more bool
	// final has the rows that have met their last chunk, once they have met this one.
	final bitset.Set

	// In a nearest join, brought has the build row that each probe row came with, and earlier its distance.
	// best starts as earlier.
	brought       *gather.Table
	earlier, best []candidate
}

// broughtRow marks a candidate from an earlier chunk. It loses every tie, and is then reconsidered.
const broughtRow = math.MaxUint32

func (y *replay) free() {
	if y.brought != nil {
		y.brought.Release()
	}
}

func (s *spilled) queueReplay(pieces []spillfile.Piece, partition int, more bool) error {
	var batches []arrow.RecordBatch
	defer func() { release.All(batches) }()
	for _, piece := range pieces {
		// The batch that they become is reserved with its keys.
		if err := s.reserveProbe(piece.Bytes); err != nil {
			return err
		}
		batch, err := s.files[s.probe].Read(piece)
		if s.probeMemory.Release(piece.Bytes); err != nil {
			return err
		}
		batches = append(batches, batch)
	}
	if more && len(s.carriedFields()) == 0 {
		// Rows that carry nothing meet the next chunk as they are.
		s.partitions[partition].add(s.probe, pieces)
	} else {
		s.freePieces(s.probe, pieces)
	}
	p, err := s.newProbeBatch(s.held, s.schemas[s.probe], batches...)
	if err != nil {
		return err
	}
	p.replay = &replay{probeBatch: p, spilled: s, partition: partition, more: more}
	if err := s.guarded(p.replay.restore); err != nil {
		p.free()
		return err
	}
	return s.queue(p)
}

// lastSteps follow the tests: they send rows on, and in a nearest join output those that are final.
func (y *replay) lastSteps() []func(*worker) error {
	if y.more && len(y.spilled.carriedFields()) == 0 {
		return nil
	}
	steps := []func(*worker) error{y.moveOn}
	if y.best != nil {
		steps = append(steps, y.giveNearest(y.held.Table, false), y.giveNearest(y.brought, true))
	}
	return steps
}

func (y *replay) moveOn(w *worker) (err error) {
	s := y.spilled
	if y.best != nil {
		y.settleTies()
	}
	var next []int32
	if y.more {
		next = slices.Repeat([]int32{int32(y.partition)}, y.rows)
	} else if next, err = s.nextPartitions(y.Side, y.partition+1, y.best); err != nil {
		return err
	}
	y.final = bitset.New(y.rows)
	for row, to := range next {
		if to < 0 || w.probeStopsEarly && y.marks.matched.Has(uint32(row)) {
			next[row] = -1
			y.final.Add(row)
		}
	}
	return s.forward(w.output.gatherer, y, next)
}

// settleTies gives a tie between chunks to the row that came first in the input.
func (y *replay) settleTies() {
	number := func(t *gather.Table, row int) int64 {
		segment, offset := t.Locate(row)
		batch, _ := t.Segment(segment)
		return batch.Column(int(batch.NumCols()) - 1).(*array.Int64).Value(offset)
	}
	for row, best := range y.best {
		earlier := y.earlier[row]
		if earlier.row = best.row; earlier.found && best.row != broughtRow && !best.beats(&earlier) &&
			number(y.brought, row) < number(y.held.Table, int(best.row)) {
			y.best[row] = y.earlier[row]
		}
	}
}

// winners picks the rows whose best match is in this chunk, or else the others, and lists where those matches are.
func (y *replay) winners(rows []uint32, brought bool) (p pairs) {
	for _, row := range rows {
		switch best := y.best[row]; {
		case brought && (!best.found || best.row == broughtRow):
			p.probes, p.builds = append(p.probes, row), append(p.builds, row)
		case !brought && best.found && best.row != broughtRow:
			p.probes, p.builds = append(p.probes, row), append(p.builds, best.row)
		}
	}
	return p
}

func (y *replay) giveNearest(from *gather.Table, brought bool) func(*worker) error {
	return func(w *worker) error {
		var rows []uint32
		for row := range y.final.Between(0, y.rows) {
			if y.best[row].found {
				rows = append(rows, uint32(row))
			}
		}
		p := y.winners(rows, brought)
		w.output.tables[w.run.build] = from
		w.give(&p)
		return nil
	}
}
