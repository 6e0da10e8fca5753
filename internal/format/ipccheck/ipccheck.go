// Package ipccheck looks at an Arrow schema before arrow-go does, which allocates by the counts in it,
// and follows fields that contain themselves.
package ipccheck

import "encoding/binary"

const maxSchemaDepth = 256

// Prefix returns the length of the prefix that starts a message, and the size that it gives. start has 8 bytes.
func Prefix(start []byte) (length int, size uint32) {
	if size = binary.LittleEndian.Uint32(start); size == 1<<32-1 {
		return 8, binary.LittleEndian.Uint32(start[4:])
	}
	return 4, size
}

// SoundMessage reports whether all that a schema message, with its prefix, counts is there.
func SoundMessage(data []byte) bool {
	if len(data) < 8 {
		return false
	}
	length, size := Prefix(data)
	if data = data[length:]; uint64(size) > uint64(len(data)) {
		return false
	}
	// The slots here are those of Arrow's Message.fbs, File.fbs and Schema.fbs.
	const header, bodyLength = 2, 3
	b := flatBuffer{data: data[:size], elementsLeft: size / 4}
	message := b.follow(0)
	if body := b.slot(message, bodyLength); body != 0 && b.number(body, 4)|b.number(body+4, 4) != 0 {
		return false
	}
	return b.soundSchema(b.follow(b.slot(message, header)))
}

// SoundFooter is SoundMessage for the footer of an Arrow file.
func SoundFooter(data []byte) bool {
	const schema = 1
	b := flatBuffer{data: data, elementsLeft: uint32(len(data) / 4)}
	return b.soundSchema(b.follow(b.slot(b.follow(0), schema)))
}

func (b *flatBuffer) soundSchema(schema uint32) bool {
	const fields, metadata = 1, 2
	b.vector(schema, metadata)
	b.fields(schema, fields, 0)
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
