package input

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/format/widen"
)

// unordered has the reasons why some text columns may not be ordered, by their places in the union.
type unordered map[int]string

// agreeOnText reads a column as text in every CSV file if it is text in one, as it would be if they were one file.
// The files are opened again, so that 1.50 stays as it is written. A pipe cannot be, and keeps its conflict.
func (in *Input) agreeOnText(ctx context.Context, o Options) (unordered, error) {
	// Columns are counted as in the union, where two that differ only in case may or may not be one.
	union, err := widen.Names(in.origins())
	if err != nil {
		return nil, err
	}
	textIn := make([]string, union.NumFields())
	for _, part := range in.parts {
		for column, place := range widen.Places(part.Schema(), union) {
			if part.Format == CSV && place >= 0 && part.Schema().Field(place).Type.ID() == arrow.STRING {
				textIn[column] = cmp.Or(textIn[column], part.Name)
			}
		}
	}
	reasons := unordered{}
	for i, part := range in.parts {
		if part.Format != CSV || part.file == nil {
			continue
		}
		var names []string
		for column, place := range widen.Places(part.Schema(), union) {
			if place < 0 || textIn[column] == "" {
				continue
			}
			field := part.Schema().Field(place)
			if id := field.Type.ID(); id == arrow.STRING || id == arrow.NULL || slices.Contains(o.CSV.TypedColumns(), field.Name) {
				continue
			}
			names = append(names, field.Name)
			if reasons[column] == "" && field.Type.ID() != arrow.BOOL {
				reasons[column] = fmt.Sprintf("it is %s in %s but text in %s: pass --csv-null if a word there stands for a missing value, "+
					"or cast the column, to text if its letters should decide", field.Type, part.Name, textIn[column])
			}
		}
		if names == nil || isPipe(part.Name) {
			continue
		}
		again, err := openOne(ctx, part.Name, nil, Options{CSV: o.CSV.WithText(names)})
		if err != nil {
			return nil, err
		}
		in.parts[i] = again
		if err := part.Close(); err != nil {
			return nil, err
		}
	}
	return reasons, nil
}

func (u unordered) mark(schema *arrow.Schema) *arrow.Schema {
	if len(u) == 0 {
		return schema
	}
	fields := schema.Fields()
	for column, reason := range u {
		fields[column] = widen.Unordered(fields[column], reason)
	}
	return arrow.NewSchema(fields, nil)
}
