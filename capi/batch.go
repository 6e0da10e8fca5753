//go:build cgo

package main

// #include "bridge.h"
import "C"

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// lease is a host's batch while Go reads it in place. As the allocator of its buffers, it releases the batch with
// the last of them. cdata's import reads the offsets of an empty array, which need not exist, and refuses forms
// that other consumers take. The batch cannot be mended for it, since its release may rely on any field.
type lease struct {
	memory.Allocator                      // nil: only Free is called
	batch            *C.struct_ArrowArray // in C's memory
	references       atomic.Int64
}

func newLease() *lease {
	l := &lease{batch: allocate[C.struct_ArrowArray](1)}
	l.references.Store(1)
	return l
}

func (l *lease) Free([]byte) { l.release() }

func (l *lease) release() {
	if l.references.Add(-1) == 0 {
		C.bridge_release_array(l.batch)
		C.free(unsafe.Pointer(l.batch))
	}
}

// importer wraps the arrays of one batch. It checks their shape, and trusts their contents.
type importer struct {
	lease *lease
	made  []interface{ Release() }
}

func (l *lease) importBatch(schema *arrow.Schema) (arrow.RecordBatch, error) {
	im := importer{lease: l}
	defer func() {
		for _, part := range im.made {
			part.Release()
		}
	}()
	data, err := im.data(l.batch, arrow.StructOf(schema.Fields()...))
	if err != nil {
		return nil, err
	}
	if data.Buffers()[0] != nil && countNulls(data) > 0 {
		return nil, errors.New("a whole row is NULL, which a table cannot hold")
	}
	columns := make([]arrow.Array, schema.NumFields())
	for i, child := range data.Children() {
		if data.Offset() != 0 || child.Len() != data.Len() {
			child = array.NewSliceData(child, int64(data.Offset()), int64(data.Offset()+data.Len()))
			im.made = append(im.made, child)
		}
		columns[i] = array.MakeFromData(child)
		im.made = append(im.made, columns[i])
	}
	return array.NewRecordBatch(schema, columns, int64(data.Len())), nil
}

// maxRows keeps the size of any buffer within an int64.
const maxRows = min(math.MaxInt, 1<<48)

func (im *importer) data(a *C.struct_ArrowArray, t arrow.DataType) (*array.Data, error) {
	switch {
	case a == nil:
		return nil, fmt.Errorf("an array of %s is NULL", t)
	case a.length == 0:
		// Its buffers may be missing, or point to nothing, whatever its offset is.
		a = &C.struct_ArrowArray{dictionary: a.dictionary}
	case a.length < 0 || a.offset < 0 || a.offset > maxRows-a.length || a.null_count < -1 || a.null_count > a.length:
		return nil, fmt.Errorf("an array of %s has the length %d, the offset %d and the null count %d",
			t, a.length, a.offset, a.null_count)
	}
	buffers, err := im.buffers(a, t)
	if err != nil {
		return nil, fmt.Errorf("an array of %s %w", t, err)
	}
	children, err := im.children(a, t, buffers)
	if err != nil {
		return nil, err
	}
	nulls := int(a.null_count)
	if t.ID() == arrow.NULL {
		nulls = int(a.length)
	} else if buffers[0] == nil {
		nulls = 0
	}
	data := array.NewData(t, int(a.length), buffers, children, nulls, int(a.offset))
	im.made = append(im.made, data)

	if t, is := t.(*arrow.DictionaryType); is {
		if a.length == 0 && a.dictionary == nil {
			a.dictionary = &C.struct_ArrowArray{}
		}
		values, err := im.data(a.dictionary, t.ValueType)
		if err != nil {
			return nil, err
		}
		data.SetDictionary(values)
	}
	return data, nil
}

func (im *importer) children(a *C.struct_ArrowArray, t arrow.DataType, buffers []*memory.Buffer) ([]arrow.ArrayData, error) {
	var fields []arrow.Field
	if nested, is := t.(arrow.NestedType); is {
		fields = nested.Fields()
	}
	given := listOf(a.children, a.n_children)
	if a.length > 0 && len(given) != len(fields) {
		return nil, fmt.Errorf("an array of %s has %d children, not %d", t, len(given), len(fields))
	}
	var least int64
	switch end := int64(a.offset + a.length); t := t.(type) {
	case *arrow.StructType, *arrow.SparseUnionType:
		least = end
	case *arrow.FixedSizeListType:
		least = product(end, int64(t.Len()))
	case *arrow.ListType, *arrow.LargeListType, *arrow.MapType:
		least = lastOffset(buffers[1], t)
	}
	children := make([]arrow.ArrayData, len(fields))
	for i, field := range fields {
		from := &C.struct_ArrowArray{}
		if a.length > 0 {
			from = given[i]
		}
		child, err := im.data(from, field.Type)
		if err != nil {
			return nil, fmt.Errorf("in %q, %w", field.Name, err)
		}
		if int64(child.Len()) < least {
			return nil, fmt.Errorf("%q has %d rows, not %d", field.Name, child.Len(), least)
		}
		children[i] = child
	}
	return children, nil
}

// bufferSizes gives the bytes of each buffer after the validity, but for those that hold text.
func bufferSizes(t arrow.DataType, rows int64) (sizes []int64, hasValidity bool) {
	switch t := t.(type) {
	case *arrow.NullType, *arrow.RunEndEncodedType:
		return nil, false
	case *arrow.SparseUnionType:
		return []int64{rows}, false
	case *arrow.DenseUnionType:
		return []int64{rows, 4 * rows}, false
	case *arrow.ListViewType, *arrow.LargeListViewType:
		return []int64{rows * offsetBytes(t), rows * offsetBytes(t)}, true
	case arrow.BinaryViewDataType:
		return []int64{rows * int64(arrow.ViewHeaderSizeBytes)}, true
	case arrow.BinaryDataType, *arrow.ListType, *arrow.LargeListType, *arrow.MapType:
		return []int64{(rows + 1) * offsetBytes(t)}, true
	case *arrow.BooleanType:
		return []int64{bitutil.BytesForBits(rows)}, true
	case arrow.FixedWidthDataType:
		return []int64{product(rows, int64(t.Bytes()))}, true
	}
	return nil, true
}

// buffers returns them as arrow-go has them, with a slot for validity in every type.
func (im *importer) buffers(a *C.struct_ArrowArray, t arrow.DataType) ([]*memory.Buffer, error) {
	rows := int64(a.offset + a.length)
	sizes, hasValidity := bufferSizes(t, rows)
	_, isView := t.(arrow.BinaryViewDataType)
	_, isText := t.(arrow.BinaryDataType)
	buffers := []*memory.Buffer{nil}
	if a.length == 0 {
		if isText && !isView {
			sizes = append(sizes, 0)
		}
		for _, size := range sizes {
			buffers = append(buffers, memory.NewBufferBytes(make([]byte, size, 8)))
		}
		return buffers, nil
	}

	starts, count := listOf(a.buffers, a.n_buffers), len(sizes)
	if isText {
		count++
	}
	// Polars gives the Null type a slot for validity, and old producers give one to a union.
	if len(starts) > 0 && (hasValidity || len(starts) > count) {
		if hasValidity && a.null_count != 0 && starts[0] != nil {
			buffers[0] = im.wrap(starts[0], bitutil.BytesForBits(rows))
		}
		starts = starts[1:]
	}
	switch {
	case len(starts) < count || len(starts) > count && !isView:
		return nil, fmt.Errorf("cannot have %d buffers", a.n_buffers)
	case hasValidity && a.null_count > 0 && buffers[0] == nil:
		return nil, errors.New("has NULLs, but no validity")
	case isView && len(starts) > count:
		// A last buffer gives the size of each one after the views.
		if starts[len(starts)-1] == nil {
			return nil, errors.New("lacks the sizes of its buffers")
		}
		sizes = append(sizes, unsafe.Slice((*int64)(starts[len(starts)-1]), len(starts)-count)...)
	}
	for i := 0; i < len(sizes); i++ {
		if sizes[i] < 0 || sizes[i] >= math.MaxInt || sizes[i] > 0 && starts[i] == nil {
			return nil, fmt.Errorf("needs a buffer of %d bytes, which it lacks", sizes[i])
		}
		buffers = append(buffers, im.wrap(starts[i], sizes[i]))
		if i == 0 && isText && !isView {
			sizes = append(sizes, lastOffset(buffers[1], t))
		}
	}
	return buffers, nil
}

func (im *importer) wrap(start unsafe.Pointer, size int64) *memory.Buffer {
	if size == 0 {
		return memory.NewBufferBytes([]byte{})
	}
	buffer := memory.NewBufferWithAllocator(unsafe.Slice((*byte)(start), size), im.lease)
	im.lease.references.Add(1)
	im.made = append(im.made, buffer)
	return buffer
}

func offsetBytes(t arrow.DataType) int64 { return int64(t.Layout().Buffers[1].ByteWidth) }

func lastOffset(offsets *memory.Buffer, t arrow.DataType) int64 {
	if offsetBytes(t) == 8 {
		return arrow.GetData[int64](offsets.Bytes())[offsets.Len()/8-1]
	}
	return int64(arrow.GetData[int32](offsets.Bytes())[offsets.Len()/4-1])
}

// product saturates.
func product(a, b int64) int64 {
	if b > 0 && a > math.MaxInt64/b {
		return math.MaxInt64
	}
	return a * b
}

// listOf returns a C array as a slice, which is empty if the array is NULL.
func listOf[T any](first *T, count C.int64_t) []T {
	if first == nil {
		return nil
	}
	return unsafe.Slice(first, max(count, 0))
}
