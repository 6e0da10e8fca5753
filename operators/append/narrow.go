package append

import (
	"slices"

	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/operators"
)

// Narrow passes columns and where on to each child that is an operators.Narrower, and cuts the others' columns.
func (a *Append) Narrow(columns []int, where operators.Condition) operators.Source {
	children := slices.Clone(a.children)
	for i, child := range children {
		if narrower, ok := child.Source.(operators.Narrower); ok {
			children[i].Source = narrower.Narrow(columns, where)
		} else {
			children[i].Source = filter.NewSource(child.Source, nil, columns)
		}
	}
	return &Append{children: children, options: a.options}
}
