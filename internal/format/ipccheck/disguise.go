package ipccheck

import (
	"encoding/binary"
	"fmt"
)

// Unknown describes the types that arrow-go would refuse, by the place of the column that has one at any depth.
type Unknown map[int]string

// DisguiseMessage rewrites, in a schema message, the integers that are wider than Arrow allows, as Polars' are.
// They become bytes of the same width, so that arrow-go accepts the schema, and reads the other columns' values.
// The caller checks the message afterwards, since the tables of a damaged one may overlap.
func DisguiseMessage(data []byte) Unknown {
	b := messageOf(data)
	return b.disguise(b.follow(b.slot(b.follow(0), messageHeader)))
}

// DisguiseFooter is DisguiseMessage for the footer of an Arrow file.
func DisguiseFooter(data []byte) Unknown {
	b := flatBuffer{data: data, elementsLeft: uint32(len(data) / 4)}
	return b.disguise(b.follow(b.slot(b.follow(0), footerSchema)))
}

// wideInteger is where a field's kind of type and its width lie.
type wideInteger struct{ kindAt, widthAt, bits uint32 }

func (b *flatBuffer) disguise(schema uint32) Unknown {
	unknown := Unknown{}
	var all []wideInteger
	first, count := b.vector(schema, schemaFields)
	for column := range count {
		if found := b.wideIntegers(nil, b.follow(first+4*column), 0); len(found) > 0 {
			unknown[int(column)], all = fmt.Sprintf("an integer of %d bits", found[0].bits), append(all, found...)
		}
	}
	if b.failed {
		return nil
	}
	// Nothing is changed until all are found, since fields may share a type's table.
	for _, integer := range all {
		b.data[integer.kindAt] = fixedBytesKind
		binary.LittleEndian.PutUint32(b.data[integer.widthAt:], integer.bits/8)
	}
	return unknown
}

func (b *flatBuffer) wideIntegers(found []wideInteger, field uint32, depth int) []wideInteger {
	const width = 0 // the first member of both Int and FixedSizeBinary
	if kindAt := b.slot(field, fieldKind); kindAt != 0 && b.number(kindAt, 1) == integerKind {
		if at := b.slot(b.follow(b.slot(field, fieldType)), width); at != 0 && (b.number(at, 4) == 128 || b.number(at, 4) == 256) {
			found = append(found, wideInteger{kindAt, at, b.number(at, 4)})
		}
	}
	first, count := b.vector(field, fieldChildren)
	for i := uint32(0); i < count && depth < maxSchemaDepth && !b.failed; i++ {
		found = b.wideIntegers(found, b.follow(first+4*i), depth+1)
	}
	return found
}
