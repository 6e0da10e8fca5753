package compute

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/flow"
	"github.com/weft/weft/internal/exec/gather"
)

// member returns a column, or a member of it at any depth, which is NULL wherever a struct above it is.
// The caller releases the result.
func member(env flow.Env, column arrow.Array, path []int) (arrow.Array, error) {
	if len(path) == 0 {
		column.Retain()
		return column, nil
	}
	// places has each row's place in the array that has been reached, or -1.
	places := make([]int, column.Len())
	for row := range places {
		places[row] = row
	}
	for _, field := range path {
		column = structOf(column, places).Field(field)
	}
	var rows gather.Rows
	for _, place := range places {
		if place < 0 {
			rows.AppendNulls(1)
		} else {
			rows.AppendRange(uint32(place), 1)
		}
	}
	schema := arrow.NewSchema([]arrow.Field{{Type: column.DataType(), Nullable: true}}, nil)
	table := gather.NewTable(schema)
	defer table.Release()
	if err := release.After(array.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len())), table.Append); err != nil {
		return nil, err
	}
	var taken [1]arrow.Array
	err := gather.NewGatherer(env).Gather(table, []int{0}, &rows, 0, rows.Len(), taken[:])
	return taken[0], err
}

// structOf returns the struct array behind any dictionary, runs or extension, and moves places into that.
func structOf(a arrow.Array, places []int) *array.Struct {
	inner, placeOf := a, func(place int) int { return place }
	switch a := a.(type) {
	case *array.Dictionary:
		inner, placeOf = a.Dictionary(), a.GetValueIndex
	case *array.RunEndEncoded:
		inner, placeOf = a.Values(), a.GetPhysicalIndex
	case array.ExtensionArray:
		inner = a.Storage()
	}
	for row, place := range places {
		if place >= 0 && a.IsValid(place) {
			places[row] = placeOf(place)
		} else {
			places[row] = -1
		}
	}
	if found, is := a.(*array.Struct); is {
		return found
	}
	return structOf(inner, places)
}
