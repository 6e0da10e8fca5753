//go:build cgo

package main

// #include "bridge.h"
import "C"

import (
	"errors"
	"runtime"
	"runtime/cgo"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/base/panics"
)

// loan is one array's buffers while C has them. They stay where the join wrote them, pinned, and go back to
// the pool afterwards. cdata's export pins nothing, so it would need every buffer to come from malloc.
// A host may move a child out of its parent, so each has a loan of its own.
type loan struct {
	data arrow.ArrayData
	pins runtime.Pinner
}

func (l *loan) end() {
	l.pins.Unpin()
	l.data.Release()
}

//export goArrayRelease
func goArrayRelease(handle C.uintptr_t) {
	// A release has no way to report.
	_ = panics.Catch(func() error {
		l := cgo.Handle(handle).Value().(*loan)
		cgo.Handle(handle).Delete()
		l.end()
		return nil
	})
}

// exportBatch fills out, which is zeroed, without copying any buffer.
func exportBatch(batch arrow.RecordBatch, out *C.struct_ArrowArray) error {
	columns := make([]arrow.ArrayData, batch.NumCols())
	for i, column := range batch.Columns() {
		columns[i] = column.Data()
	}
	rows := array.NewData(arrow.StructOf(batch.Schema().Fields()...), int(batch.NumRows()), []*memory.Buffer{nil}, columns, 0, 0)
	defer rows.Release()
	err := panics.Catch(func() error { return exportData(rows, out) })
	if err != nil {
		C.bridge_release_array(out)
	}
	return err
}

func exportData(data arrow.ArrayData, out *C.struct_ArrowArray) error {
	t := data.DataType()
	if extension, is := t.(arrow.ExtensionType); is {
		t = extension.StorageType()
	}
	buffers, hasValidity := cBuffers(t, data.Buffers())
	_, isView := t.(arrow.BinaryViewDataType)
	count, sizeCount := len(buffers), 0
	if isView {
		// A last buffer gives the size of each one after the views.
		count, sizeCount = count+1, count-2
	}
	var hasDictionary C.int
	if t.ID() == arrow.DICTIONARY {
		hasDictionary = 1
	}

	l := &loan{data: data}
	handle := cgo.NewHandle(l)
	sizes := C.bridge_init_array(out, C.uintptr_t(handle), C.int64_t(count), C.int64_t(len(data.Children())), hasDictionary, C.int64_t(sizeCount))
	if sizes == nil {
		handle.Delete()
		return errors.New("out of memory for a batch's description")
	}
	data.Retain()
	out.length, out.offset = C.int64_t(data.Len()), C.int64_t(data.Offset())

	pointers := unsafe.Slice(out.buffers, count)
	for i, buffer := range buffers {
		switch {
		case buffer != nil && buffer.Len() > 0:
			start := unsafe.SliceData(buffer.Bytes())
			l.pins.Pin(start)
			pointers[i] = unsafe.Pointer(start)
			if isView && i >= 2 {
				unsafe.Slice(sizes, sizeCount)[i-2] = C.int64_t(buffer.Len())
			}
		case i > 0 || !hasValidity:
			pointers[i] = C.bridge_zeros()
		}
	}
	if isView {
		pointers[count-1] = unsafe.Pointer(sizes)
	}
	if t.ID() == arrow.NULL {
		out.null_count = out.length
	} else if hasValidity && pointers[0] != nil {
		out.null_count = C.int64_t(countNulls(data))
	}

	for i, child := range unsafe.Slice(out.children, out.n_children) {
		if err := exportData(data.Children()[i], child); err != nil {
			return err
		}
	}
	if out.dictionary != nil {
		return exportData(data.Dictionary(), out.dictionary)
	}
	return nil
}

// cBuffers picks the buffers that the C interface has. arrow-go keeps a slot for validity in every type.
func cBuffers(t arrow.DataType, all []*memory.Buffer) (buffers []*memory.Buffer, hasValidity bool) {
	switch t.ID() {
	case arrow.NULL, arrow.RUN_END_ENCODED:
		return nil, false
	case arrow.SPARSE_UNION:
		return all[1:2], false
	case arrow.DENSE_UNION:
		return all[1:3], false
	case arrow.STRUCT, arrow.FIXED_SIZE_LIST:
		return all[:1], true
	}
	return all, true
}

func countNulls(data arrow.ArrayData) int {
	if known := data.NullN(); known >= 0 {
		return known
	}
	return data.Len() - bitutil.CountSetBits(data.Buffers()[0].Bytes(), data.Offset(), data.Len())
}
