package pqfile

import (
	"encoding/base64"
	"encoding/binary"
	"strings"
)

const maxSchemaDepth = 256

// soundStoredSchema reports whether all that the Arrow schema in a footer counts is there.
// arrow-go allocates by those counts, and follows fields that contain themselves.
func soundStoredSchema(encoded string) bool {
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	if err != nil || len(data) < 8 {
		return false
	}
	if binary.LittleEndian.Uint32(data) == 1<<32-1 {
		data = data[4:]
	}
	size := binary.LittleEndian.Uint32(data)
	if data = data[4:]; uint64(size) > uint64(len(data)) {
		return false
	}
	// The slots are those of Arrow's Message.fbs and Schema.fbs.
	const header, bodyLength, schemaFields, schemaMetadata = 2, 3, 1, 2
	b := flatBuffer{data: data[:size], elementsLeft: size / 4}
	message := b.follow(0)
	if body := b.slot(message, bodyLength); body != 0 && b.number(body, 4)|b.number(body+4, 4) != 0 {
		return false
	}
	schema := b.follow(b.slot(message, header))
	b.vector(schema, schemaMetadata)
	b.fields(schema, schemaFields, 0)
	return !b.failed
}

// flatBuffer walks FlatBuffers' tables, whose places wrap around as they do in arrow-go. After a failure reads give zero.
type flatBuffer struct {
	data         []byte
	elementsLeft uint32
	failed       bool
}

func (b *flatBuffer) number(at, size uint32) (n uint32) {
	if b.failed = b.failed || uint64(at)+uint64(size) > uint64(len(b.data)); b.failed {
		return 0
	}
	for i := range size {
		n |= uint32(b.data[at+i]) << (8 * i)
	}
	return n
}

func (b *flatBuffer) follow(at uint32) uint32 { return at + b.number(at, 4) }

// slot returns where a table's member lies, or 0 if it has none.
func (b *flatBuffer) slot(table, slot uint32) uint32 {
	layout, entry := table-b.number(table, 4), 4+2*slot
	if entry >= b.number(layout, 2) || b.number(layout+entry, 2) == 0 {
		return 0
	}
	return table + b.number(layout+entry, 2)
}

// vector returns where a member's elements of 4 bytes start, and their number.
func (b *flatBuffer) vector(table, slot uint32) (first, count uint32) {
	at := b.slot(table, slot)
	if at == 0 {
		return 0, 0
	}
	at = b.follow(at)
	if count = b.number(at, 4); count > b.elementsLeft {
		b.failed = true
		return 0, 0
	}
	b.elementsLeft -= count
	return at + 4, count
}

func (b *flatBuffer) fields(table, slot uint32, depth int) {
	const typeKind, typeTable, children, metadata, union, unionIDs = 2, 3, 5, 6, 14, 1
	b.failed = b.failed || depth > maxSchemaDepth
	first, count := b.vector(table, slot)
	for i := uint32(0); i < count && !b.failed; i++ {
		field := b.follow(first + 4*i)
		if kind := b.slot(field, typeKind); kind != 0 && b.number(kind, 1) == union {
			b.vector(b.follow(b.slot(field, typeTable)), unionIDs)
		}
		b.vector(field, metadata)
		b.fields(field, children, depth+1)
	}
}
