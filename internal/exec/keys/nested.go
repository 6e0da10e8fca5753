package keys

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/expr"
)

// wholeReader gives each struct or list as the text of its key, by which it is compared.
func (c *column) wholeReader() func(int) expr.Value {
	appendKey := c.keyAppender()
	var key []byte
	return func(row int) expr.Value {
		if c.nulls.Has(row) {
			return expr.Value{Null: true}
		}
		key = appendKey(key[:0], row)
		return expr.Value{Text: string(key)}
	}
}

func (c *column) isNested() bool {
	_, is := c.values.DataType().(arrow.NestedType)
	return is
}

func (c *column) keyAppender() func(key []byte, row int) []byte {
	t := TypeOf(c.values.DataType())
	read := c.exactReader(t)
	switch t.Kind {
	case expr.Struct:
		var fields []func([]byte, int) []byte
		for _, i := range expr.KeyOrder(t) {
			fields = append(fields, openColumn(c.values.(*array.Struct).Field(i), nil).keyAppender())
		}
		return func(key []byte, row int) []byte {
			key = expr.AppendKey(key, read(row), t)
			if !c.nulls.Has(row) {
				for _, appendField := range fields {
					key = appendField(key, c.place(row))
				}
			}
			return key
		}
	case expr.List:
		lists := c.values.(array.ListLike)
		appendElement := openColumn(lists.ListValues(), nil).keyAppender()
		return func(key []byte, row int) []byte {
			if c.nulls.Has(row) {
				return expr.AppendKey(key, expr.Value{Null: true}, t)
			}
			start, end := lists.ValueOffsets(c.place(row))
			key = expr.AppendKey(key, expr.Value{Int: end - start}, t)
			for element := start; element < end; element++ {
				key = appendElement(key, int(element))
			}
			return key
		}
	}
	return func(key []byte, row int) []byte { return expr.AppendKey(key, read(row), t) }
}
