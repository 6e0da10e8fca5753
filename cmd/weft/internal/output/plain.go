package output

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// plainType returns the type that holds the same values without the layouts that the Parquet writer lacks.
func plainType(kind arrow.DataType) arrow.DataType {
	switch kind := kind.(type) {
	case *arrow.DictionaryType:
		return plainType(kind.ValueType)
	case *arrow.RunEndEncodedType:
		return plainType(kind.Encoded())
	case *arrow.StringViewType:
		return arrow.BinaryTypes.String
	case *arrow.BinaryViewType:
		return arrow.BinaryTypes.Binary
	case *arrow.Decimal32Type:
		return &arrow.Decimal128Type{Precision: kind.Precision, Scale: kind.Scale}
	case *arrow.Decimal64Type:
		return &arrow.Decimal128Type{Precision: kind.Precision, Scale: kind.Scale}
	case arrow.ExtensionType:
		if plain := plainType(kind.StorageType()); !arrow.TypeEqual(plain, kind.StorageType()) {
			return plain
		}
	case *arrow.MapType:
		return arrow.MapOf(plainType(kind.KeyType()), plainType(kind.ItemType()))
	case arrow.ListLikeType:
		return arrow.ListOfField(plainFields([]arrow.Field{kind.ElemField()})[0])
	case *arrow.StructType:
		return arrow.StructOf(plainFields(kind.Fields())...)
	}
	return kind
}

func plainFields(fields []arrow.Field) []arrow.Field {
	plain := make([]arrow.Field, len(fields))
	for i, field := range fields {
		plain[i] = field
		plain[i].Type = plainType(field.Type)
		// An encoded column can hold NULL among its values, whatever its field says.
		if id := field.Type.ID(); id == arrow.DICTIONARY || id == arrow.RUN_END_ENCODED {
			plain[i].Nullable = true
		}
	}
	return plain
}

// null is the row number that takes a NULL.
const null = -1

// takePlain copies rows of an array to Go's heap, as kind, which is the array's plainType. It overwrites rows.
func takePlain(values arrow.Array, rows []int, kind arrow.DataType) arrow.ArrayData {
	validity, nulls := make([]byte, bitutil.BytesForBits(int64(len(rows)))), 0
	for i, row := range rows {
		if row == null || values.IsNull(row) {
			rows[i] = null
			nulls++
		} else {
			bitutil.SetBit(validity, i)
		}
	}
	eachValid := func(use func(i, row int)) {
		for i, row := range rows {
			if row != null {
				use(i, row)
			}
		}
	}
	buffers := []*memory.Buffer{memory.NewBufferBytes(validity)}
	var children []arrow.ArrayData

	switch a := values.(type) {
	case *array.Null:
		return array.NewNull(len(rows)).Data()
	case *array.Dictionary:
		eachValid(func(i, row int) { rows[i] = a.GetValueIndex(row) })
		return takePlain(a.Dictionary(), rows, kind)
	case *array.RunEndEncoded:
		eachValid(func(i, row int) { rows[i] = a.GetPhysicalIndex(row) })
		return takePlain(a.Values(), rows, kind)
	case array.ExtensionArray:
		return retype(takePlain(a.Storage(), rows, plainType(a.Storage().DataType())), kind)
	case *array.Struct:
		for i, field := range kind.(*arrow.StructType).Fields() {
			children = append(children, takePlain(a.Field(i), append([]int(nil), rows...), field.Type))
		}
	case array.ListLike:
		offsets, items := takeLists(a, rows)
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(offsets)))
		children = append(children, takePlain(a.ListValues(), items, kind.(arrow.ListLikeType).Elem()))
	case *array.Boolean:
		bits := make([]byte, len(validity))
		eachValid(func(i, row int) { bitutil.SetBitTo(bits, i, a.Value(row)) })
		buffers = append(buffers, memory.NewBufferBytes(bits))
	case *array.Decimal32:
		wide := make([]decimal128.Num, len(rows))
		eachValid(func(i, row int) { wide[i] = decimal128.FromI64(int64(a.Value(row))) })
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(wide)))
	case *array.Decimal64:
		wide := make([]decimal128.Num, len(rows))
		eachValid(func(i, row int) { wide[i] = decimal128.FromI64(int64(a.Value(row))) })
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(wide)))
	default:
		if binary, ok := kind.(arrow.BinaryDataType); ok {
			return takeBytes(values, rows, binary)
		}
		width, data := kind.(arrow.FixedWidthDataType).Bytes(), values.Data()
		taken := make([]byte, width*len(rows))
		eachValid(func(i, row int) {
			copy(taken[i*width:][:width], data.Buffers()[1].Bytes()[(data.Offset()+row)*width:])
		})
		buffers = append(buffers, memory.NewBufferBytes(taken))
	}
	return array.NewData(kind, len(rows), buffers, children, nulls, 0)
}

func takeLists(lists array.ListLike, rows []int) (offsets []int32, items []int) {
	offsets = make([]int32, len(rows)+1)
	for i, row := range rows {
		if row != null {
			for item, end := lists.ValueOffsets(row); item < end; item++ {
				items = append(items, int(item))
			}
		}
		offsets[i+1] = int32(len(items))
	}
	return offsets, items
}

func takeBytes(values arrow.Array, rows []int, kind arrow.BinaryDataType) arrow.ArrayData {
	builder := array.NewBinaryBuilder(memory.DefaultAllocator, kind)
	for _, row := range rows {
		if row == null {
			builder.AppendNull()
		} else if text, ok := values.(interface{ Value(int) string }); ok {
			builder.AppendString(text.Value(row))
		} else {
			builder.Append(values.(interface{ Value(int) []byte }).Value(row))
		}
	}
	return builder.NewArray().Data()
}
