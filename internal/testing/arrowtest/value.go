package arrowtest

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Null is the Value of a NULL.
const Null = "null"

// Values returns the Value of each row.
func Values(a arrow.Array) []string {
	values := make([]string, a.Len())
	for row := range values {
		values[row] = Value(a, row)
	}
	return values
}

// Value returns a text that is the same for two rows of one type only if their values are, bit for bit.
func Value(a arrow.Array, row int) string {
	if extension, ok := a.(array.ExtensionArray); ok {
		return Value(extension.Storage(), row)
	}
	if a.DataType().ID() == arrow.NULL || a.IsNull(row) {
		return Null
	}
	var items []string
	switch a := a.(type) {
	case *array.Dictionary:
		return Value(a.Dictionary(), a.GetValueIndex(row))
	case *array.RunEndEncoded:
		return Value(a.Values(), a.GetPhysicalIndex(row))
	case *array.SparseUnion:
		return member(a.TypeCode(row), Value(a.Field(a.ChildID(row)), row))
	case *array.DenseUnion:
		return member(a.TypeCode(row), Value(a.Field(a.ChildID(row)), int(a.ValueOffset(row))))
	case *array.Struct:
		for i := range a.NumField() {
			items = append(items, Value(a.Field(i), row))
		}
	case array.ListLike:
		for at, end := a.ValueOffsets(row); at < end; at++ {
			items = append(items, Value(a.ListValues(), int(at)))
		}
	default:
		return flatValue(a, row)
	}
	return "[" + strings.Join(items, " ") + "]"
}

func member(code arrow.UnionTypeCode, value string) string {
	if value == Null {
		return Null
	}
	return strconv.Itoa(int(code)) + ":" + value
}

func flatValue(a arrow.Array, row int) string {
	fixed, ok := a.DataType().(arrow.FixedWidthDataType)
	if !ok || fixed.ID() == arrow.BOOL {
		return strconv.Quote(a.ValueStr(row))
	}
	size := width(fixed)
	return hex.EncodeToString(a.Data().Buffers()[1].Bytes()[(a.Data().Offset()+row)*size:][:size])
}
