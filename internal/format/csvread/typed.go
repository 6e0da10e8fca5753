package csvread

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
)

// TypedColumn gives values the type that they would have as a CSV column. The field has no name. Values that can be
// read in two ways stay text, with expr.UnorderedKey. null is nil, or has an entry for each value.
func TypedColumn(values []string, null []bool) (arrow.Field, arrow.Array, error) {
	var (
		options Options
		text    strings.Builder
		seen    evidence
	)
	b := block{dialect: newDialect(&options, ",", false), width: 1}
	for i, value := range values {
		if !utf8.ValidString(value) {
			return arrow.Field{}, nil, fmt.Errorf("%.*q is not text in UTF-8", quotedLength, value)
		}
		f := field{start: int32(text.Len())}
		if f.quoted = len(null) == 0 || !null[i]; f.quoted {
			text.WriteString(value)
		}
		f.end = int32(text.Len())
		b.fields, b.lines = append(b.fields, f), append(b.lines, i+1)
	}
	b.text = text.String()
	seen.addColumn(&options, &b, 0, true)
	c := seen.column("", &options, &layout{dialect: b.dialect}, true)
	typed := arrow.Field{Type: c.dataType(), Nullable: true, Metadata: c.codeMark()}
	if d := c.doubt; d != nil {
		typed.Metadata = unordered(fmt.Sprintf("%.*q %s: cast it, as with ::%s", quotedLength, d.at.text, d.cause, cmp.Or(d.cast, "INT or ::TEXT")))
	}
	parsed, err := c.parse(&options, &b, 0)
	return typed, parsed, err
}
