package pqfile

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// checkReferences refuses an array whose indexes or offsets lead outside it. arrow-go takes them from the file on
// trust, and so do the kernels from here on. Its own validation would also go over each dictionary with every batch.
func checkReferences(a arrow.Array) error {
	switch a := a.(type) {
	case *array.Dictionary:
		checked, err := array.NewValidatedDictionaryArray(a.DataType().(*arrow.DictionaryType), a.Indices(), a.Dictionary())
		if err != nil {
			return damaged("a page refers to a value outside its dictionary of %d", a.Dictionary().Len())
		}
		checked.Release()
	case *array.Struct:
		for i := range a.NumField() {
			if a.Field(i).Len() < a.Len() {
				return errValuesEnd
			}
			if err := checkReferences(a.Field(i)); err != nil {
				return err
			}
		}
	case array.ListLike:
		// Offsets are counted up from levels, so the last is the greatest.
		if a.Len() > 0 {
			if _, end := a.ValueOffsets(a.Len() - 1); end > int64(a.ListValues().Len()) {
				return errValuesEnd
			}
		}
		return checkReferences(a.ListValues())
	}
	return nil
}

// addMissingDictionaries mends what arrow-go makes of lists that are all empty or NULL: items without any dictionary.
func addMissingDictionaries(data arrow.ArrayData) {
	for _, child := range data.Children() {
		addMissingDictionaries(child)
	}
	coded, isCoded := data.DataType().(*arrow.DictionaryType)
	if values, _ := data.Dictionary().(*array.Data); isCoded && values == nil {
		empty := array.MakeArrayOfNull(memory.DefaultAllocator, coded.ValueType, 0)
		defer empty.Release()
		data.(*array.Data).SetDictionary(empty.Data())
	}
}

// emptyNullLists mends what arrow-go makes of DuckDB's NULL arrays of a fixed size. Those have a level for each item
// that they lack, which is counted in the offsets but gives no item.
func emptyNullLists(data arrow.ArrayData) {
	for _, child := range data.Children() {
		emptyNullLists(child)
	}
	if data.DataType().ID() != arrow.LIST || data.NullN() == 0 || data.Buffers()[0] == nil {
		return
	}
	valid, offsets := data.Buffers()[0].Bytes(), arrow.GetData[int32](data.Buffers()[1].Bytes())[data.Offset():]
	if int(offsets[data.Len()]) <= data.Children()[0].Len() {
		return
	}
	start := offsets[0]
	for row := range data.Len() {
		end := offsets[row+1]
		if offsets[row+1] = offsets[row]; bitutil.BitIsSet(valid, data.Offset()+row) {
			offsets[row+1] += end - start
		}
		start = end
	}
}
