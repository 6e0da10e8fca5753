package folders

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/format/widen"
)

// Pick returns the listing of some of the files. Its keys keep their types.
func (l Listing) Pick(places []int) Listing {
	picked := Listing{Files: filter.Pick(l.Files, places)}
	for _, k := range l.Keys {
		picked.Keys = append(picked.Keys, widen.Constant{Field: k.Field, Values: filter.Pick(k.Values, places)})
	}
	return picked
}

// Opener makes a table of a listing. It also returns the columns that each file stores.
type Opener[T io.Closer] func(Listing) (table T, files []widen.Origin, err error)

// Open opens the files whose folders the predicate does not exclude, and reports whether it left any out.
// The table still has to be filtered. If a file turns out to store a key's column, the names of the folders
// say nothing of that column, and the table is closed and opened again with more files.
func Open[T io.Closer](l Listing, where expr.Unchecked, open Opener[T]) (table T, leftOut bool, err error) {
	trusted := l.Keys
	for passing := l.passing(where, trusted); ; {
		var files []widen.Origin
		if len(passing) > 0 || len(l.Files) == 0 {
			table, files, err = open(l.Pick(passing))
		} else {
			table, files, err = openAny(l, open)
		}
		if err != nil || len(passing) == len(l.Files) {
			return table, false, err
		}
		trusted = slices.DeleteFunc(slices.Clone(trusted), func(k widen.Constant) bool { return stores(files, k.Field.Name) })
		more := l.passing(where, trusted)
		if slices.Equal(more, passing) {
			return table, true, nil
		}
		if err := table.Close(); err != nil {
			return *new(T), false, err
		}
		passing = more
	}
}

// openAny opens the first file that can be opened, since even a table without rows needs columns.
func openAny[T io.Closer](l Listing, open Opener[T]) (table T, files []widen.Origin, first error) {
	for place := range l.Files {
		table, files, err := open(l.Pick([]int{place}))
		if err == nil {
			return table, files, nil
		}
		first = cmp.Or(first, err)
	}
	return table, nil, first
}

func stores(files []widen.Origin, column string) bool {
	return slices.ContainsFunc(files, func(f widen.Origin) bool {
		return slices.ContainsFunc(f.Schema.Fields(), func(field arrow.Field) bool { return strings.EqualFold(field.Name, column) })
	})
}

// keyValues gives the evaluator a row for each file.
type keyValues []widen.Constant

func (k keyValues) Load(column *expr.Node, rows []int32, out []expr.Value) {
	for i, row := range rows {
		out[i] = k[column.Path[0]].Values[row]
	}
}

// passing lists the files for which the predicate may be TRUE or an error, to judge by some of their keys.
func (l Listing) passing(where expr.Unchecked, by []widen.Constant) (places []int) {
	var implied *expr.Node
	if len(by) > 0 {
		fields := make([]arrow.Field, len(by))
		for i, k := range by {
			fields[i] = k.Field
		}
		implied = where.Implied(keys.Fields(fields))
	}
	var evaluator expr.Evaluator
	verdict := make([]expr.Value, 1)
	for place := range l.Files {
		if implied == nil || evaluator.Eval(implied, keyValues(by), []int32{int32(place)}, verdict) != nil ||
			verdict[0].Err != nil || !verdict[0].Null && verdict[0].Int != 0 {
			places = append(places, place)
		}
	}
	return places
}
