package main

import (
	"slices"
	"strings"

	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators/join"
)

// Each command's excluding gives, for each of its tables, a predicate that a row must be able to pass
// to have any effect on the result. The name=value folders that fail it are not opened.
// Where rows are numbered, every file counts.

func numbersRows(texts ...string) bool { return expr.MayMention("rowid", texts...) }

func (f *scanFlags) excluding() []expr.Unchecked {
	if numbersRows(f.where, f.columns) {
		return make([]expr.Unchecked, 1)
	}
	parameters, _ := parseParameters(f.parameters) // selectFrom reports a mistake.
	return []expr.Unchecked{{Text: f.where, Parameters: parameters}}
}

func (f *splitFlags) excluding() []expr.Unchecked {
	if numbersRows(slices.Concat(f.where, f.columns)...) {
		return make([]expr.Unchecked, 1)
	}
	return []expr.Unchecked{{Text: "(" + strings.Join(f.where, "\n) OR (") + "\n)"}}
}

// dropsUnmatched lists, for each side, the joins in which its rows without a match leave no trace.
var dropsUnmatched = [...][]join.Type{
	expr.Left:  {join.Inner, join.Right, join.LeftSemi, join.RightSemi, join.RightAnti, join.RightMark},
	expr.Right: {join.Inner, join.Left, join.RightSemi, join.LeftSemi, join.LeftAnti, join.LeftMark},
}

func (f *joinFlags) excluding() []expr.Unchecked {
	where := make([]expr.Unchecked, len(dropsUnmatched))
	if o := &f.options; numbersRows(o.On, o.Nearest, o.Select, o.Having) {
		return where
	}
	for side, types := range dropsUnmatched {
		// To a null-aware join, a NULL pair counts.
		if slices.Contains(types, f.options.Type) && !f.options.NullAware {
			where[side] = expr.Unchecked{Text: f.options.On, Parameters: f.options.Parameters, Joined: true, Side: expr.Side(side)}
		}
	}
	return where
}
