// Package gather copies chosen rows out of many Arrow batches without concatenating them, for every Arrow type.
// Hosts see it through operators/gather, whose comment says what the output shares with the input.
package gather

import (
	"fmt"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
)

// MaxRows is the most rows that a Table holds.
const MaxRows = min(math.MaxUint32, math.MaxInt)

// Table holds batches as they came, and numbers their rows from 0.
// Any number of goroutines may read it at once, but none during Append or Release.
type Table struct {
	schema  *arrow.Schema
	batches []arrow.RecordBatch
	rows    rowMap
	columns []lazyColumn
}

type lazyColumn struct {
	once sync.Once
	prepared
	err error
}

// NewTable returns an empty table.
func NewTable(schema *arrow.Schema) *Table {
	return &Table{schema: schema, columns: make([]lazyColumn, schema.NumFields())}
}

// Append retains batch as the table's next segment, unless it is empty.
// Its columns must have the names and types of the table's.
func (t *Table) Append(batch arrow.RecordBatch) error {
	if err := t.checkSchema(batch.Schema()); err != nil {
		return err
	}
	if batch.NumRows() == 0 {
		return nil
	}
	if err := t.rows.add(batch.NumRows()); err != nil {
		return err
	}
	batch.Retain()
	t.batches = append(t.batches, batch)
	clear(t.columns)
	return nil
}

func (t *Table) checkSchema(schema *arrow.Schema) error {
	if schema == t.schema {
		return nil
	}
	if schema.NumFields() != t.schema.NumFields() {
		return fmt.Errorf("a batch has %d columns, but its table has %d", schema.NumFields(), t.schema.NumFields())
	}
	for i := range schema.NumFields() {
		got, want := schema.Field(i), t.schema.Field(i)
		if got.Name != want.Name || !arrow.TypeEqual(got.Type, want.Type) {
			return fmt.Errorf("a batch has the column %q (%s) where its table has %q (%s)", got.Name, got.Type, want.Name, want.Type)
		}
	}
	return nil
}

// NumRows returns the number of rows in all segments.
func (t *Table) NumRows() int { return int(t.rows.total) }

// NumSegments returns the number of batches held.
func (t *Table) NumSegments() int { return len(t.batches) }

// Segment returns the i-th batch, which is valid until Release, and the number of its first row.
func (t *Table) Segment(i int) (batch arrow.RecordBatch, firstRow int) {
	return t.batches[i], int(t.rows.starts[i])
}

// Locate returns the segment that has row, and the row's place in it. It panics if there is no such row.
func (t *Table) Locate(row int) (segment, offset int) {
	if row < 0 || row >= t.NumRows() {
		panic(t.rows.outOfRange(int64(row)))
	}
	t.rows.index()
	s, o := t.rows.locate(uint32(row))
	return int(s), int(o)
}

// Release lets go of the batches, and leaves the table empty. Arrays gathered from it stay valid.
func (t *Table) Release() {
	for _, batch := range t.batches {
		batch.Release()
	}
	t.batches, t.rows = nil, rowMap{}
	clear(t.columns)
}

// column checks and prepares a column on its first use.
func (t *Table) column(i int) (*prepared, error) {
	if i < 0 || i >= len(t.columns) {
		return nil, fmt.Errorf("column %d is out of range: the table has %d columns", i, len(t.columns))
	}
	c := &t.columns[i]
	c.once.Do(func() {
		parts := make([]part, len(t.batches))
		for s, batch := range t.batches {
			data := batch.Column(i).Data()
			parts[s] = part{data, data.Offset(), int(batch.NumRows())}
		}
		field := t.schema.Field(i)
		if c.prepared, c.err = prepare(field.Type, parts); c.err != nil {
			c.err = fmt.Errorf("column %q: %w", field.Name, c.err)
		}
	})
	return &c.prepared, c.err
}
