// Package coalesce copies the rows of many batches into one. Kernels append flat columns as they come;
// the arrays of other types are held, and gathered at the end.
package coalesce

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/flow"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/move"
)

// Buffer is a batch under construction. One goroutine at a time uses it, and after an error only to release it.
// It reserves nothing, and takes up to twice the size of its rows.
type Buffer struct {
	env     flow.Env
	schema  *arrow.Schema
	columns []column
	rows    int
}

// Merges reports whether a Buffer can take more than one batch of a schema. It cannot where a few small batches
// could overflow a dictionary's indexes or a run's ends, or lose a dictionary's order.
func Merges(schema *arrow.Schema) bool { return !slices.ContainsFunc(schema.Fields(), isFragile) }

func isFragile(field arrow.Field) bool {
	switch t := field.Type.(type) {
	case arrow.ExtensionType:
		return isFragile(arrow.Field{Type: t.StorageType()})
	case *arrow.DictionaryType:
		return t.Ordered || t.BitWidth() < 32 || isFragile(arrow.Field{Type: t.ValueType})
	case *arrow.RunEndEncodedType:
		return t.RunEnds().ID() == arrow.INT16 || isFragile(arrow.Field{Type: t.Encoded()})
	case arrow.NestedType:
		return slices.ContainsFunc(t.Fields(), isFragile)
	}
	return false
}

// New returns an empty Buffer.
func New(env flow.Env, schema *arrow.Schema) *Buffer {
	b := &Buffer{env: env, schema: schema, columns: make([]column, schema.NumFields())}
	for i := range b.columns {
		b.columns[i] = newColumn(schema.Field(i).Type)
	}
	return b
}

// Rows returns the number of rows so far.
func (b *Buffer) Rows() int { return b.rows }

// Append adds all rows of a batch that has the schema's types.
func (b *Buffer) Append(batch arrow.RecordBatch) {
	rows := int(batch.NumRows())
	if rows == 0 {
		return
	}
	for i := range b.columns {
		b.columns[i].append(&b.env, b.rows, batch.Column(i), rows)
	}
	b.rows += rows
}

// AppendMasked adds the rows whose bit is set. It keeps nothing of the batch but dictionaries.
func (b *Buffer) AppendMasked(g *gather.Gatherer, batch arrow.RecordBatch, mask []uint64) error {
	rows := move.Count(mask)
	if rows == 0 {
		return nil
	}
	var rest []int
	for i := range b.columns {
		if !b.columns[i].compress(&b.env, b.rows, batch.Column(i), mask, rows) {
			rest = append(rest, i)
		}
	}
	if len(rest) > 0 {
		var picked gather.Rows
		picked.AppendMask(0, mask)
		arrays, err := take(g, []arrow.RecordBatch{batch}, rest, &picked)
		if err != nil {
			return err
		}
		defer release.All(arrays)
		for at, i := range rest {
			b.columns[i].append(&b.env, b.rows, arrays[at], rows)
		}
	}
	b.rows += rows
	return nil
}

// Finish returns the batch, which must have rows and which the caller releases. It releases the Buffer.
func (b *Buffer) Finish() (arrow.RecordBatch, error) {
	defer b.Release()
	arrays := make([]arrow.Array, 0, len(b.columns))
	defer func() { release.All(arrays) }()
	for i := range b.columns {
		finished, err := b.columns[i].finish(&b.env, b.rows)
		if err != nil {
			return nil, err
		}
		arrays = append(arrays, finished)
	}
	return array.NewRecordBatch(b.schema, arrays, int64(b.rows)), nil
}

// Release frees the Buffer. It is harmless a second time.
func (b *Buffer) Release() {
	for i := range b.columns {
		b.columns[i].release()
	}
	b.columns = nil
}

// Concatenate copies batches whose schema Merges into one, which the caller releases.
func Concatenate(env flow.Env, batches []arrow.RecordBatch) (arrow.RecordBatch, error) {
	schema, rows := batches[0].Schema(), int64(0)
	for _, batch := range batches {
		rows += batch.NumRows()
	}
	var all gather.Rows
	all.AppendRange(0, int(rows))
	columns := make([]int, schema.NumFields())
	for i := range columns {
		columns[i] = i
	}
	arrays, err := take(gather.NewGatherer(env), batches, columns, &all)
	if err != nil {
		return nil, err
	}
	defer release.All(arrays)
	return array.NewRecordBatch(schema, arrays, rows), nil
}

func take(g *gather.Gatherer, batches []arrow.RecordBatch, columns []int, rows *gather.Rows) ([]arrow.Array, error) {
	table := gather.NewTable(batches[0].Schema())
	defer table.Release()
	for _, batch := range batches {
		if err := table.Append(batch); err != nil {
			return nil, err
		}
	}
	arrays := make([]arrow.Array, len(columns))
	return arrays, g.Gather(table, columns, rows, 0, rows.Len(), arrays)
}
