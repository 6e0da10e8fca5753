package join

import (
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/gather"
)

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
		if err := release.After(array.NewRecordBatch(s.schemas[s.build], carried[3:], batch.NumRows()), y.brought.Append); err != nil {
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
	return table, release.After(builder.NewRecordBatch(), table.Append)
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
	write := func(rows []uint32, match ...part) error {
		parts := []part{{y.Table, own, rows}}
		if states != nil {
			parts = append(parts, part{states, len(fields), rows})
		}
		return s.write(g, s.probe, rows, next, append(parts, match...)...)
	}
	rows := s.byPartition(next)
	switch {
	case s.distance == nil:
		return write(rows)
	case y.best == nil:
		return write(rows, part{gather.NewTable(s.schemas[s.build]), buildColumns, nil})
	}
	fresh, kept := y.winners(rows, false), y.winners(rows, true)
	if err := write(fresh.probes, part{y.held.Table, buildColumns, fresh.builds}); err != nil {
		return err
	}
	return write(kept.probes, part{y.brought, buildColumns, kept.builds})
}
