package pqfile

import "encoding/binary"

// The types of Thrift's compact protocol.
const (
	thriftTrue = iota + 1
	thriftFalse
	thriftByte
	thriftI16
	thriftI32
	thriftI64
	thriftDouble
	thriftBinary
	thriftList
	thriftSet
	thriftMap
	thriftStruct
	thriftUUID
)

const maxThriftDepth = 64

// thrift reads Thrift's compact protocol. arrow-go keeps its page headers private, and trusts the lengths of lists.
// After a failure all reads give zero.
type thrift struct {
	data []byte
	// short says that the failure was for want of data.
	failed, short bool
	depth         int
	// These count what was passed.
	structs, items int64
}

func (t *thrift) fail(short bool) {
	if !t.failed {
		t.failed, t.short, t.data = true, short, nil
	}
}

func (t *thrift) take(n uint64) (taken []byte) {
	if n > uint64(len(t.data)) {
		t.fail(true)
		return nil
	}
	taken, t.data = t.data[:n], t.data[n:]
	return taken
}

func (t *thrift) byte() byte {
	if b := t.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (t *thrift) unsigned() uint64 {
	value, n := binary.Uvarint(t.data)
	if n <= 0 {
		t.fail(n == 0)
		return 0
	}
	t.data = t.data[n:]
	return value
}

func (t *thrift) int() int64 {
	value := t.unsigned()
	return int64(value>>1) ^ -int64(value&1)
}

// size reads an i32 that must not be negative.
func (t *thrift) size() int {
	value := t.int()
	if value < 0 || value >= 1<<31 {
		t.fail(false)
		return 0
	}
	return int(value)
}

func (t *thrift) binary() []byte { return t.take(t.unsigned()) }

// fields calls read for each field of a struct, and skips the field if that returns false.
func (t *thrift) fields(read func(id int64, kind byte) bool) {
	t.structs++
	for id, head := int64(0), t.byte(); head != 0; head = t.byte() {
		if id += int64(head >> 4); head>>4 == 0 {
			id = t.int()
		}
		if kind := head & 15; !read(id, kind) && kind != thriftTrue && kind != thriftFalse {
			t.skip(kind)
		}
	}
}

// list calls read for each element.
func (t *thrift) list(read func(kind byte)) {
	head := t.byte()
	count := uint64(head >> 4)
	if count == 15 {
		count = t.unsigned()
	}
	for ; count > 0 && !t.failed; count-- {
		t.items++
		read(head & 15)
	}
}

// listOf reads a list, and fails if it has more than so many elements.
func listOf[T any](t *thrift, most int, read func() T) []T {
	elements := make([]T, 0, most)
	t.list(func(byte) {
		if len(elements) == most {
			t.fail(false)
		} else {
			elements = append(elements, read())
		}
	})
	return elements
}

func (t *thrift) skip(kind byte) {
	if t.depth++; t.depth > maxThriftDepth {
		t.fail(false)
	}
	switch kind {
	case thriftTrue, thriftFalse, thriftByte:
		t.take(1)
	case thriftI16, thriftI32, thriftI64:
		t.unsigned()
	case thriftDouble:
		t.take(8)
	case thriftUUID:
		t.take(16)
	case thriftBinary:
		t.binary()
	case thriftList, thriftSet:
		t.list(t.skip)
	case thriftMap:
		if count := t.unsigned(); count > 0 {
			for kinds := t.byte(); count > 0 && !t.failed; count-- {
				t.skip(kinds >> 4)
				t.skip(kinds & 15)
			}
		}
	case thriftStruct:
		t.fields(func(int64, byte) bool { return false })
	default:
		t.fail(false)
	}
	t.depth--
}

// appendInts writes consecutive i32 fields of a struct.
func appendInts(out []byte, values ...int) []byte {
	for _, value := range values {
		out = binary.AppendVarint(append(out, 1<<4|thriftI32), int64(value))
	}
	return out
}
