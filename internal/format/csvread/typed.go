package csvread

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/expr"
)

// TypedColumn gives values the type that they would have as a CSV column. The field has no name. Values that can be
// read in two ways stay text, with expr.UnorderedKey. null is nil, or has an entry for each value.
func TypedColumn(values []string, null []bool) (arrow.Field, arrow.Array, error) {
	if len(null) == 0 {
		null = make([]bool, len(values))
	}
	text := bytes.NewBufferString("k,v\n")
	for i, value := range values {
		if null[i] {
			text.WriteString("k,\n")
		} else {
			fmt.Fprintf(text, "k,\"%s\"\n", strings.ReplaceAll(value, `"`, `""`))
		}
	}
	r, doubt := FromFile(bytes.NewReader(text.Bytes()), Options{delimiter: ',', header: "yes"})
	field := arrow.Field{Type: arrow.BinaryTypes.String, Nullable: true}
	if doubt != nil {
		field.Metadata = arrow.MetadataFrom(map[string]string{expr.UnorderedKey: "its values can be read in two ways: cast it"})
		r = &Reader{columns: make([]column, 2)}
	} else {
		field.Type = r.columns[1].dataType()
	}
	builder := array.NewBuilder(memory.DefaultAllocator, field.Type)
	defer builder.Release()
	for i, value := range values {
		switch c, trimmed := &r.columns[1], strings.TrimSpace(value); {
		case null[i], c.kind != textKind && trimmed == "":
			builder.AppendNull()
		case c.kind == textKind:
			builder.(*array.StringBuilder).Append(value)
		case !c.append(builder, trimmed, 0):
			return field, nil, fmt.Errorf("%.60q does not fit the type %s", value, field.Type)
		}
	}
	return field, builder.NewArray(), nil
}
