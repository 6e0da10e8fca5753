package sink

import (
	"maps"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators/join/internal/output"
	"github.com/weft/weft/operators/join/internal/state"
)

// marks say what kinds of pairs each row of a side has been in.
type marks struct {
	rows          int
	matched, null bitset.Shared

	mu sync.Mutex
	// failed has the rows of each kind of error. Such an error counts only if its row has no match in the end.
	failed map[*expr.Error]bitset.Set
	// examples has, for some of those rows, the error with its value.
	examples map[uint32]*expr.Error
	offered  int
}

func marksBytes(rows int) int64 { return int64(rows) / 4 }

func newMarks(rows int) *marks {
	return &marks{rows: rows, matched: bitset.NewShared(rows), null: bitset.NewShared(rows)}
}

// A markSet picks one of the sets.
type markSet func(*marks) bitset.Shared

func matchedSet(m *marks) bitset.Shared { return m.matched }
func nullSet(m *marks) bitset.Shared    { return m.null }

// match does nothing for a side that has no marks.
func (m *marks) match(rows []uint32) {
	if m != nil {
		for _, row := range rows {
			m.matched.Add(row)
		}
	}
}

// maxRowExamples rows that have no match yet keep their errors' values. A build row may wait long for its match.
const maxRowExamples = 1 << 14

// fail notes a row's error. kind is the same error without its value.
func (m *marks) fail(row uint32, err, kind *expr.Error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.failed == nil {
		m.failed, m.examples = map[*expr.Error]bitset.Set{}, map[uint32]*expr.Error{}
	}
	if m.failed[kind] == nil {
		m.failed[kind] = bitset.New(m.rows)
	}
	m.failed[kind].Add(int(row))
	m.offered++
	if m.offered%maxRowExamples == 0 {
		maps.DeleteFunc(m.examples, func(row uint32, _ *expr.Error) bool { return m.matched.Has(row) })
	}
	if len(m.examples) < maxRowExamples {
		m.examples[row] = err
	}
}

// failure returns an error of a row, with its value if that was kept, or nil.
func (m *marks) failure(row uint32) *expr.Error {
	if example := m.examples[row]; example != nil {
		return example
	}
	for kind, rows := range m.failed {
		if rows.Has(int(row)) {
			return kind
		}
	}
	return nil
}

// unexcused returns an error of a row from first to end that has no match. If final is not nil, only its rows count.
func (m *marks) unexcused(first, end int, final bitset.Set) (found *expr.Error) {
	for _, rows := range m.failed {
		for row := range rows.Between(first, end) {
			if m.matched.Has(uint32(row)) || final != nil && !final.Has(row) {
				continue
			}
			found = m.failure(uint32(row))
			if found.Value != "" {
				return found
			}
		}
	}
	return found
}

// list outputs a side's rows by their marks. first is a multiple of 64. If final is not nil, first is 0,
// and the marks of other rows may yet change.
func (m *marks) list(out *output.Output, run *state.Run, side expr.Side, which Lone, first, end int, final bitset.Set) error {
	if err := m.unexcused(first, end, final); err != nil {
		return err
	}
	chosen := bitset.New(end - first)
	for i := range chosen {
		matched, null := m.matched[first/64+i].Load(), m.null[first/64+i].Load()
		chosen[i] = [...]uint64{MatchedRows: matched, UnmatchedRows: ^matched &^ null, MarkedRows: 1<<64 - 1}[which]
		if final != nil {
			chosen[i] &= final[i]
		}
	}
	chosen.ClearFrom(end - first)
	out.AddAlone(side, first, chosen)
	if !out.WantsMade() {
		return nil
	}
	column := array.NewBooleanBuilder(run.Env.Pool.Allocator())
	defer column.Release()
	column.Reserve(move.Count(chosen))
	for i := range chosen.Between(0, end-first) {
		row := uint32(first + i)
		if matched := m.matched.Has(row); matched || !m.null.Has(row) {
			column.UnsafeAppend(matched)
		} else {
			column.UnsafeAppendBoolToBitmap(false)
		}
	}
	return out.AddMade(column.NewArray())
}

// The bits of the state that a marked probe row carries. Above them is the number of its error, if it has one.
const (
	stateMatched = 1 << iota
	stateNull
	stateError
)

var stateField = arrow.Field{Name: "state", Type: arrow.PrimitiveTypes.Int32, Nullable: true}

// restore reads the states that rows carry, in their last column.
func (m *marks) restore(probe *gather.Table, known *failures) {
	for i := range probe.NumSegments() {
		batch, first := probe.Segment(i)
		states := batch.Column(int(batch.NumCols()) - 1).(*array.Int32)
		if states.NullN() == states.Len() {
			continue
		}
		for at, carried := range states.Int32Values() {
			if states.IsNull(at) {
				continue
			}
			row := uint32(first + at)
			if carried&stateMatched != 0 {
				m.matched.Add(row)
			}
			if carried&stateNull != 0 {
				m.null.Add(row)
			}
			if carried >= stateError {
				err := known.byNumber(int(carried / stateError))
				m.fail(row, err, known.kindOf(err))
			}
		}
	}
}

// carriedMarks is the output.Part of some rows' states.
type carriedMarks struct {
	marks  *marks
	rows   []uint32
	known  *failures
	memory memory.Allocator
}

func (c carriedMarks) Fit(_ *gather.Gatherer, from, to int, _ int64) (end int, bytes int64, err error) {
	return to, 4 * int64(to-from), nil
}

func (c carriedMarks) Append(_ *gather.Gatherer, arrays []arrow.Array, from, to int) ([]arrow.Array, error) {
	states := array.NewInt32Builder(c.memory)
	defer states.Release()
	states.Reserve(to - from)
	for _, row := range c.rows[from:to] {
		var carried int32
		if c.marks.matched.Has(row) {
			carried = stateMatched
		} else if c.marks.null.Has(row) {
			carried = stateNull
		}
		if err := c.marks.failure(row); err != nil {
			carried |= int32(c.known.number(err)) * stateError
		}
		states.UnsafeAppend(carried)
	}
	return append(arrays, states.NewArray()), nil
}
