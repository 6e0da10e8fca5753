package operators

import (
	"github.com/weft/weft/internal/exec/compute"
	"github.com/weft/weft/internal/expr"
)

// SelectOptions says what [Select] gives.
type SelectOptions struct {
	// Select lists the output columns, as in "* EXCLUDE (lo), hi - lo AS length". The default is all of the source's.
	Select string
	// Where, unless it is empty, keeps only the rows for which it is TRUE. It reads the source's columns.
	Where string
	// Parameters are the values of $name, and Functions the host's own, as in a join.
	Parameters map[string]any
	Functions  []*expr.Function
}

// Select filters a source's rows, and computes columns of them. It asks a Narrower for no more than it needs.
// A mistake in an expression is an *expr.Error. With rowid, all rows come in partition 0.
func Select(source Source, options SelectOptions) (Source, error) {
	text := compute.Text{Select: options.Select, Where: options.Where, Parameters: options.Parameters, Functions: options.Functions}
	query, err := text.Check(source.Schema())
	if err == nil {
		err = expr.CheckUsed(options.Parameters, options.Select, options.Where)
	}
	if err != nil {
		return nil, err
	}
	return query.Source(source), nil
}
