package widen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/exec/keys"
)

// Constant is a column that has one value in each table of a union, such as the one that its folder's name gives.
type Constant struct {
	Field  arrow.Field
	Values []expr.Value // by table
}

// NewConstant copies an array that has a row for each table.
func NewConstant(field arrow.Field, values arrow.Array) (Constant, error) {
	c := Constant{field, slices.Repeat([]expr.Value{{Null: true}}, values.Len())}
	if field.Type.ID() == arrow.NULL {
		return c, nil
	}
	builder := array.NewBuilder(memory.DefaultAllocator, field.Type)
	defer builder.Release()
	if appender(builder) == nil {
		return c, fmt.Errorf("column %q is %s, and not a number, a boolean, a time, text or bytes", field.Name, field.Type)
	}
	value := keys.Values(values)
	for row := range c.Values {
		c.Values[row] = value(row)
		c.Values[row].Text = strings.Clone(c.Values[row].Text)
	}
	return c, nil
}

// Array returns the values as an array on Go's heap.
func (c Constant) Array() (arrow.Array, error) {
	if c.Field.Type.ID() == arrow.NULL {
		return array.NewNull(len(c.Values)), nil
	}
	return Build(memory.DefaultAllocator, c.Field.Type, len(c.Values), func(row int) expr.Value { return c.Values[row] })
}

// Repeat returns an array of one value, which may be NULL in any type. The caller releases it.
func Repeat(allocator memory.Allocator, t arrow.DataType, rows int, v expr.Value) (arrow.Array, error) {
	if v.Null {
		return Nulls(allocator, t, rows), nil
	}
	return Build(allocator, t, rows, func(int) expr.Value { return v })
}

// Fills has the values of the columns that tables do not store, by column and then by table. A column's list is nil
// if they are all NULL.
type Fills [][]expr.Value

// At returns the value of a column in a table that lacks it.
func (f Fills) At(column, table int) expr.Value {
	if f[column] == nil {
		return expr.Value{Null: true}
	}
	return f[column][table]
}

// Of returns At for each column.
func (f Fills) Of(table int) []expr.Value {
	values := make([]expr.Value, len(f))
	for column := range f {
		values[column] = f.At(column, table)
	}
	return values
}

// Extend puts constants after the columns of the tables' union. A table's own column of the same name wins.
func Extend(union *arrow.Schema, tables []Origin, constants []Constant) (*arrow.Schema, Fills, error) {
	fields, fills := union.Fields(), make(Fills, union.NumFields())
	if len(constants) == 0 {
		return union, fills, nil
	}
	for _, c := range constants {
		places := Lookup(union, c.Field.Name)
		if len(places) == 0 {
			fields, fills = append(fields, c.Field), append(fills, c.Values)
			continue
		}
		stores := func(table Origin) bool { return len(Lookup(table.Schema, c.Field.Name)) > 0 }
		lacking := slices.IndexFunc(tables, func(table Origin) bool { return !stores(table) })
		if lacking < 0 {
			continue
		}
		place := places[0]
		wide := wider(fields[place].Type, c.Field.Type)
		if wide == nil {
			return nil, nil, fmt.Errorf("column %q is %s in %s but %s in the folders of %s, and %w",
				c.Field.Name, fields[place].Type, tables[slices.IndexFunc(tables, stores)].Name, c.Field.Type, tables[lacking].Name, ErrTypes)
		}
		fields[place], fills[place] = merged(fields[place], c.Field, wide), make([]expr.Value, len(c.Values))
		from, to := keys.TypeOf(c.Field.Type), keys.TypeOf(wide)
		for i, v := range c.Values {
			fills[place][i] = Value(v, from, to)
		}
	}
	return arrow.NewSchema(fields, nil), fills, nil
}
