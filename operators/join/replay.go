package join

import (
	"math"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/bitset"
	"github.com/weft/weft/internal/keys"
	"github.com/weft/weft/internal/spillfile"
	"github.com/weft/weft/operators/gather"
)

// addProbe collects probe rows until there are enough to sort into partitions.
func (s *spilled) addProbe(batch arrow.RecordBatch) error {
	bytes := gather.BatchBytes(batch) + batch.NumRows()*(s.budget.probeRow+s.keyRow+16)
	if err := s.probeMemory.Reserve(bytes); err != nil {
		return err
	}
	batch.Retain()
	s.mu.Lock()
	s.window, s.windowBytes = append(s.window, batch), s.windowBytes+bytes
	most, _ := s.windowSize()
	full := s.windowBytes >= most || s.router == nil
	s.mu.Unlock()
	if !full {
		return nil
	}
	return s.routeWindow(s.takeWindow())
}

func (s *spilled) takeWindow() (window []arrow.RecordBatch, bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	window, bytes, s.window, s.windowBytes = s.window, s.windowBytes, nil, 0
	return window, bytes
}

// routeWindow writes probe rows to the first partition that each must meet.
func (s *spilled) routeWindow(window []arrow.RecordBatch, bytes int64) error {
	defer s.probeMemory.Release(bytes)
	defer releaseAll(window)
	side := keys.NewSide(s.hoisted, s.catalog, s.inputs[s.probe].Schema())
	defer side.Table.Release()
	for _, batch := range window {
		k, err := keys.NewBatch(s.ctx, s.hoisted, s.probe, batch)
		if err == nil {
			err = side.Append(batch, k)
		}
		if err != nil {
			return err
		}
	}
	next, err := s.nextPartitions(side, 0, nil)
	if err != nil {
		return err
	}
	for row, to := range next {
		if to < 0 && s.options.Type.loneRows(s.probe) >= unmatchedRows {
			next[row] = int32(len(s.partitions) - 1)
		}
	}
	return s.forward(gather.NewGatherer(s.env), &replay{probeBatch: &probeBatch{Side: side}}, next)
}

func (s *spilled) nextPartitions(side *keys.Side, from int, best []candidate) ([]int32, error) {
	switch rows := side.Table.NumRows(); {
	case from >= len(s.partitions)-1:
		return slices.Repeat([]int32{-1}, rows), nil
	case s.router == nil:
		return make([]int32, rows), nil
	}
	return s.router.route(side, from, best)
}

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
	defer func() { releaseAll(batches) }()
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
	s.freePieces(s.probe, pieces)
	p, err := s.newProbeBatch(s.held, s.schemas[s.probe], batches...)
	if err != nil {
		return err
	}
	p.replay = &replay{probeBatch: p, spilled: s, partition: partition, more: more}
	if err := p.replay.restore(); err != nil {
		p.free()
		return err
	}
	return s.queue(p)
}

// lastSteps follow the tests: they send rows on, and in a nearest join output those that are final.
func (y *replay) lastSteps() []func(*worker) error {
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
	next := slices.Repeat([]int32{int32(y.partition)}, y.rows)
	if !y.more {
		if next, err = s.nextPartitions(y.Side, y.partition+1, y.best); err != nil {
			return err
		}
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

// The bits of a probe row's state. Above them is the number of its error, counted from 1.
const (
	stateMatched = 1 << iota
	stateNull
	stateError
)

// carriedFields follow a probe row's own columns: its state, and in a nearest join its best distance and match.
func (s *spilled) carriedFields() []arrow.Field {
	if s.distance == nil && !s.options.needsMarks(s.probe) {
		return nil
	}
	fields := []arrow.Field{{Name: "state", Type: arrow.PrimitiveTypes.Int32}}
	if s.distance == nil {
		return fields
	}
	fields = append(fields, arrow.Field{Name: "distance", Type: arrow.PrimitiveTypes.Int64}, arrow.Field{Name: "large", Type: arrow.BinaryTypes.String})
	for _, field := range s.schemas[s.build].Fields() {
		field.Nullable = true
		fields = append(fields, field)
	}
	return fields
}

// restore reads what the rows carry.
func (y *replay) restore() error {
	s := y.spilled
	own := s.inputs[s.probe].Schema().NumFields()
	if s.distance != nil {
		y.brought, y.earlier = gather.NewTable(s.schemas[s.build]), make([]candidate, y.rows)
	}
	for i := 0; i < y.Table.NumSegments() && own < s.schemas[s.probe].NumFields(); i++ {
		batch, first := y.Table.Segment(i)
		carried := batch.Columns()[own:]
		states := carried[0].(*array.Int32).Int32Values()
		if s.distance == nil {
			y.marks.restore(first, states, s.failure)
			continue
		}
		for row, state := range states {
			c := candidate{key: carried[1].(*array.Int64).Value(row), row: broughtRow, found: state == stateMatched}
			if digits := carried[2].(*array.String).Value(row); digits != "" {
				c.large, _ = new(big.Int).SetString(digits, 10)
			}
			y.earlier[first+row] = c
		}
		if err := useAndRelease(array.NewRecordBatch(s.schemas[s.build], carried[3:], batch.NumRows()), y.brought.Append); err != nil {
			return err
		}
	}
	y.best = slices.Clone(y.earlier)
	return nil
}

func (m *marks) restore(first int, states []int32, failure func(number int32) *expr.Error) {
	for i, state := range states {
		row := uint32(first + i)
		if state&stateMatched != 0 {
			m.matched.Add(row)
		}
		if state&stateNull != 0 {
			m.null.Add(row)
		}
		if state >= stateError {
			m.fail(row, failure(state/stateError))
		}
	}
}

func (s *spilled) failure(number int32) *expr.Error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failures[number-1]
}

func (s *spilled) failureNumber(err *expr.Error) int32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.failures, err) {
		s.failures = append(s.failures, err)
	}
	return int32(slices.Index(s.failures, err) + 1)
}

// states returns a table of the columns that rows carry, but for a nearest join's match.
func (s *spilled) states(y *replay, fields []arrow.Field) (*gather.Table, error) {
	rows, schema := y.Table.NumRows(), arrow.NewSchema(fields, nil)
	states := make([]int32, rows)
	if m := y.marks; m != nil {
		for err, failed := range m.failures {
			number := s.failureNumber(err)
			for row := range failed.Between(0, rows) {
				states[row] = number * stateError
			}
		}
		for row := range states {
			if m.matched.Has(uint32(row)) {
				states[row] |= stateMatched
			} else if m.null.Has(uint32(row)) {
				states[row] |= stateNull
			}
		}
	}
	builder := array.NewRecordBuilder(s.env.Pool.Allocator(), schema)
	defer builder.Release()
	for row := 0; row < rows && s.distance != nil; row++ {
		best, digits := candidate{}, ""
		if y.best != nil && y.best[row].found {
			best, states[row] = y.best[row], stateMatched
		}
		if best.large != nil {
			digits = best.large.String()
		}
		builder.Field(1).(*array.Int64Builder).Append(best.key)
		builder.Field(2).(*array.StringBuilder).Append(digits)
	}
	builder.Field(0).(*array.Int32Builder).AppendValues(states, nil)
	table := gather.NewTable(schema)
	return table, useAndRelease(builder.NewRecordBatch(), table.Append)
}

// forward writes each row to its next partition, if it has one, with what it carries.
func (s *spilled) forward(g *gather.Gatherer, y *replay, next []int32) error {
	if !slices.ContainsFunc(next, func(to int32) bool { return to >= 0 }) {
		return nil
	}
	own, buildColumns := s.inputs[s.probe].Schema().NumFields(), s.schemas[s.build].NumFields()
	fields := s.carriedFields()
	fields = fields[:min(3, len(fields))]
	var states *gather.Table
	if len(fields) > 0 {
		var err error
		if states, err = s.states(y, fields); err != nil {
			return err
		}
		defer states.Release()
	}
	write := func(to int, rows []uint32, match ...part) error {
		parts := []part{{y.Table, own, rows}}
		if states != nil {
			parts = append(parts, part{states, len(fields), rows})
		}
		return s.write(g, s.probe, to, len(rows), append(parts, match...)...)
	}
	for to, rows := range listsOf(next, len(s.partitions)) {
		var err error
		switch {
		case len(rows) == 0:
		case s.distance == nil:
			err = write(to, rows)
		case y.best == nil:
			err = write(to, rows, part{gather.NewTable(s.schemas[s.build]), buildColumns, nil})
		default:
			fresh, kept := y.winners(rows, false), y.winners(rows, true)
			if err = write(to, fresh.probes, part{y.held.Table, buildColumns, fresh.builds}); err == nil {
				err = write(to, kept.probes, part{y.brought, buildColumns, kept.builds})
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
