package join

import (
	"sync"

	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/expr"
)

// marks say what kinds of pairs each row of a side has been in.
type marks struct {
	rows          int
	matched, null bitset.Shared

	mu sync.Mutex
	// failures has the rows of each error. An expression has few distinct ones.
	failures map[*expr.Error]bitset.Set
}

func marksBytes(rows int) int64 { return int64(rows) / 4 }

func newMarks(rows int) *marks {
	return &marks{rows: rows, matched: bitset.NewShared(rows), null: bitset.NewShared(rows)}
}

func matchedOf(m *marks) bitset.Shared { return m.matched }
func nullOf(m *marks) bitset.Shared    { return m.null }

// needsMarks reports whether the join must remember which of a side's rows have matched.
func (o *Options) needsMarks(side expr.Side) bool {
	return o.Type.loneRows(side) != noRows || o.Single && side == expr.Left
}

// match does nothing for a side that has no marks.
func (m *marks) match(rows []uint32) {
	if m != nil {
		for _, row := range rows {
			m.matched.Add(row)
		}
	}
}

// fail notes an error that counts only if the row has no match in the end.
func (m *marks) fail(row uint32, err *expr.Error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.failures == nil {
		m.failures = map[*expr.Error]bitset.Set{}
	}
	if m.failures[err] == nil {
		m.failures[err] = bitset.New(m.rows)
	}
	m.failures[err].Add(int(row))
}

// loneRowsAtOnce is a multiple of 64.
const loneRowsAtOnce = 1 << 16

// giveLone lists a side's rows for output by their final marks. first is a multiple of 64.
// If among is not nil, first is 0, and the marks of other rows are not final yet.
func (w *worker) giveLone(side expr.Side, table *gather.Table, m *marks, first, end int, among bitset.Set) error {
	for err, rows := range m.failures {
		for row := range rows.Between(first, end) {
			if !m.matched.Has(uint32(row)) && (among == nil || among.Has(row)) {
				return err
			}
		}
	}
	kind := w.run.options.Type.loneRows(side)
	chosen := bitset.New(end - first)
	for i := range chosen {
		matched := m.matched[first/64+i].Load()
		chosen[i] = [...]uint64{matchedRows: matched, unmatchedRows: ^matched &^ m.null[first/64+i].Load(), markedRows: 1<<64 - 1}[kind]
		if among != nil {
			chosen[i] &= among[i]
		}
	}
	chosen.ClearFrom(end - first)
	w.output.addLone(side, table, m, first, chosen)
	return nil
}
