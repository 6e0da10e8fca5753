// Package conform checks a host's batches. It guards the kernels, which read a column's memory as the type
// that the schema promised.
package conform

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// Batch refuses a batch whose columns do not have the schema's types.
func Batch(schema *arrow.Schema, batch arrow.RecordBatch) error {
	if batch == nil {
		return errors.New("a batch is nil")
	}
	if int(batch.NumCols()) != schema.NumFields() {
		return fmt.Errorf("a batch has %d columns, but its source's schema has %d", batch.NumCols(), schema.NumFields())
	}
	for i, column := range batch.Columns() {
		if field := schema.Field(i); !arrow.TypeEqual(field.Type, column.DataType()) {
			return fmt.Errorf("column %q is %s in a batch, but %s in its source's schema", field.Name, column.DataType(), field.Type)
		}
	}
	return nil
}
