package output

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/expr"
)

// unmarked returns a schema without the metadata that weft puts on columns for its own use.
func unmarked(schema *arrow.Schema) *arrow.Schema {
	fields := schema.Fields()
	for i, field := range fields {
		if at := field.Metadata.FindKey(expr.UnorderedKey); at >= 0 {
			keys, values := slices.Clone(field.Metadata.Keys()), slices.Clone(field.Metadata.Values())
			fields[i].Metadata = arrow.NewMetadata(slices.Delete(keys, at, at+1), slices.Delete(values, at, at+1))
		}
	}
	return arrow.NewSchemaWithEndian(fields, new(schema.Metadata()), schema.Endianness())
}

// relabelling gives each batch the schema that its Writer was made with.
type relabelling struct {
	Writer
	schema *arrow.Schema
}

func (r relabelling) Write(batch arrow.RecordBatch) error {
	batch = array.NewRecordBatch(r.schema, batch.Columns(), batch.NumRows())
	defer batch.Release()
	return r.Writer.Write(batch)
}
