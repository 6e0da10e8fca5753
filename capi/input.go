//go:build cgo

package main

// #include "bridge.h"
import "C"

import (
	"errors"
	"fmt"
	"runtime/cgo"
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/cdata"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/panics"
)

// input is a host's stream as an array.RecordReader. Unlike cdata's reader, it names its side in errors,
// and mends each batch before the import.
type input struct {
	side       string
	stream     *C.struct_ArrowArrayStream // in C's memory
	schema     *arrow.Schema
	references atomic.Int64
	// upstream is the stream's Go side, if it is the result of another query.
	upstream *result

	current arrow.RecordBatch
	err     error
}

// allocate returns a zeroed T in C's memory, where a host may keep pointers to it.
func allocate[T any]() *T {
	var zero T
	block := C.calloc(1, C.size_t(unsafe.Sizeof(zero)))
	if block == nil {
		panic("out of memory")
	}
	return (*T)(block)
}

// importStream moves a stream out of the host's struct, and reads its schema.
func importStream(side string, from *C.struct_ArrowArrayStream) (*input, error) {
	if from == nil || from.release == nil || from.get_schema == nil || from.get_next == nil {
		return nil, invalid("the %s input is NULL, or is a released stream", side)
	}
	in := &input{side: side}
	described := allocate[C.struct_ArrowSchema]()
	defer C.free(unsafe.Pointer(described))
	if errno := C.bridge_get_schema(from, described); errno != 0 {
		return nil, in.failure(from, errno)
	}
	var err error
	if in.schema, err = importSchema(side, described); err != nil {
		return nil, err
	}
	if handle := C.bridge_stream_handle(from); handle != 0 {
		in.upstream = cgo.Handle(handle).Value().(*result)
	}
	in.stream = allocate[C.struct_ArrowArrayStream]()
	C.bridge_move_stream(from, in.stream)
	in.references.Store(1)
	return in, nil
}

func (in *input) failure(stream *C.struct_ArrowArrayStream, errno C.int) error {
	if message := C.GoString(C.bridge_get_last_error(stream)); message != "" {
		return badInput("the %s input failed: %s", in.side, message)
	}
	return badInput("the %s input failed: %w", in.side, syscall.Errno(errno))
}

// importSchema releases from.
func importSchema(side string, from *C.struct_ArrowSchema) (*arrow.Schema, error) {
	if from == nil || from.release == nil {
		return nil, invalid("the %s schema is NULL or released", side)
	}
	if format := C.GoString(from.format); format != "+s" {
		C.bridge_release_schema(from)
		return nil, badInput("the %s input is not a table: its Arrow format is %q, not that of a struct", side, format)
	}
	markOrdered(from)
	schema, err := cdata.ImportCArrowSchema((*cdata.CArrowSchema)(unsafe.Pointer(from)))
	if err != nil {
		return nil, badInput("the %s input's schema: %w", side, err)
	}
	return schema, nil
}

// markOrdered copies the flag of an ordered dictionary to its values, which is where cdata looks for it.
func markOrdered(schema *C.struct_ArrowSchema) {
	if schema == nil {
		return
	}
	if values := schema.dictionary; values != nil {
		markOrdered(values)
		values.flags |= schema.flags & C.ARROW_FLAG_DICTIONARY_ORDERED
	}
	if schema.children != nil {
		for _, child := range unsafe.Slice(schema.children, max(schema.n_children, 0)) {
			markOrdered(child)
		}
	}
}

// mend rewrites what producers give and other consumers take, but cdata refuses.
func mend(a *C.struct_ArrowArray, t arrow.DataType) {
	if a == nil {
		return
	}
	var buffers []unsafe.Pointer
	if a.buffers != nil {
		buffers = unsafe.Slice(a.buffers, max(a.n_buffers, 0))
	}
	switch {
	case t.ID() == arrow.NULL:
		a.n_buffers = 0 // Polars gives one.
	case a.null_count == -1 && (len(buffers) == 0 || buffers[0] == nil || arrow.IsUnion(t.ID())):
		a.null_count = 0
	}
	switch t := t.(type) {
	case *arrow.DictionaryType:
		mend(a.dictionary, t.ValueType)
	case arrow.NestedType:
		if a.children != nil && int64(a.n_children) == int64(t.NumFields()) {
			fields := t.Fields()
			for i, child := range unsafe.Slice(a.children, a.n_children) {
				mend(child, fields[i].Type)
			}
		}
	}
}

// hasNullRows reports whether a batch, which is a struct, is itself NULL anywhere. cdata would give values there.
func hasNullRows(batch *C.struct_ArrowArray) bool {
	if batch.null_count >= 0 || batch.offset < 0 || batch.length < 0 || batch.buffers == nil || batch.n_buffers != 1 {
		return batch.null_count > 0
	}
	offset, length := int(batch.offset), int(batch.length)
	validity := unsafe.Slice((*byte)(*batch.buffers), bitutil.BytesForBits(int64(offset+length)))
	return bitutil.CountSetBits(validity, offset, length) < length
}

func (in *input) Next() bool {
	in.releaseCurrent()
	batch := allocate[C.struct_ArrowArray]()
	defer C.free(unsafe.Pointer(batch))
	if errno := C.bridge_get_next(in.stream, batch); errno != 0 {
		in.err = in.failure(in.stream, errno)
		return false
	}
	if batch.release == nil {
		return false
	}
	defer C.bridge_release_array(batch)
	if err := panics.Catch(func() error { return in.take(batch) }); err != nil {
		in.err = badInput("a batch of the %s input: %w", in.side, err)
	}
	return in.err == nil
}

func (in *input) take(batch *C.struct_ArrowArray) (err error) {
	if batch.length == 0 {
		// An empty batch may lack its offsets, which cdata requires.
		in.current = in.emptyBatch()
		return nil
	}
	mend(batch, arrow.StructOf(in.schema.Fields()...))
	if hasNullRows(batch) {
		return errors.New("a whole row is NULL, which a table cannot hold")
	}
	if batch.children != nil {
		for i, column := range unsafe.Slice(batch.children, max(batch.n_children, 0)) {
			if column != nil && column.length < batch.offset+batch.length {
				return fmt.Errorf("column %d has %d rows, not %d", i, column.length, batch.offset+batch.length)
			}
		}
	}
	in.current, err = cdata.ImportCRecordBatchWithSchema((*cdata.CArrowArray)(unsafe.Pointer(batch)), in.schema)
	return err
}

func (in *input) emptyBatch() arrow.RecordBatch {
	columns := make([]arrow.Array, in.schema.NumFields())
	for i := range columns {
		columns[i] = array.MakeArrayOfNull(memory.DefaultAllocator, in.schema.Field(i).Type, 0)
		defer columns[i].Release()
	}
	return array.NewRecordBatch(in.schema, columns, 0)
}

func (in *input) Schema() *arrow.Schema          { return in.schema }
func (in *input) RecordBatch() arrow.RecordBatch { return in.current }
func (in *input) Record() arrow.RecordBatch      { return in.current }
func (in *input) Err() error                     { return in.err }
func (in *input) Retain()                        { in.references.Add(1) }

func (in *input) Release() {
	if in.references.Add(-1) == 0 {
		in.releaseCurrent()
		C.bridge_release_stream(in.stream)
		C.free(unsafe.Pointer(in.stream))
	}
}

// close drops the plan's reference. A read that is still blocked has one of its own, and if it waits for
// another query, that one is stopped.
func (in *input) close() {
	if in.upstream != nil {
		in.upstream.abandon()
	}
	in.Release()
}

func (in *input) releaseCurrent() {
	if in.current != nil {
		in.current.Release()
		in.current = nil
	}
}
