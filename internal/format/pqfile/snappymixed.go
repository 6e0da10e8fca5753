package pqfile

import (
	"encoding/binary"
	"unsafe"
)

// Columns compress to elements of a few bytes, in an order of kinds that no branch predictor learns.
// These decoders take the same instructions for each kind. They stop at whatever is unusual or wrong.

const (
	// snappyReach is more than they read or write for one element.
	snappyReach = 80
	// The input that goes to snappyUsual, before snappyPairs is tried again, doubles between these.
	leastStretch, mostStretch = 2, 8192
)

// snappyTable has what each tag says of its element. One register reaches it all.
type snappyTable struct {
	// The offset is the four bytes after the tag, masked, plus high. It is 0 for a literal.
	mask, high [256]uint32
	// least is the offset from which moves of 16 bytes are right.
	least [256]uint32
	// An element writes length bytes, and takes step.
	length, step [256]uint8
}

var snappyTags = func() *snappyTable {
	t := new(snappyTable)
	for tag := range uint32(256) {
		length, step := tag>>2+1, uint32(0)
		switch tag & 3 {
		case 0:
			step = 1 + length
		case 1:
			t.mask[tag], t.high[tag], length, step = 0xFF, tag>>5<<8, 4+tag>>2&7, 2
		case 2:
			t.mask[tag], step = 0xFFFF, 3
		case 3:
			t.mask[tag], step = 0xFFFFFFFF, 5
		}
		if t.length[tag], t.step[tag] = uint8(length), uint8(step); tag&3 != 0 {
			t.least[tag] = min(length, 16)
		} else if length > 60 {
			t.least[tag] = 1 // Its length follows its tag.
		}
	}
	return t
}()

func move16(to, from unsafe.Pointer) { *(*[16]byte)(to) = *(*[16]byte)(from) }

// snappyUsual decodes the elements that start before end, which is snappyReach or more before the end of src.
func snappyUsual(dst, src []byte, d, s, end int) (written, read int) {
	in, out := unsafe.Pointer(unsafe.SliceData(src)), unsafe.Pointer(unsafe.SliceData(dst))
	t, room := snappyTags, len(dst)-snappyReach
	for _ = t.step[0]; s < end && d < room; {
		tag := *(*byte)(unsafe.Add(in, s))
		offset := uint32(load(in, uint64(s+1)))&t.mask[tag] + t.high[tag]
		if offset < t.least[tag] || uint(offset) > uint(d) {
			break
		}
		// Each element is moved as a literal, and then as a copy, which leaves a literal where it is.
		to := unsafe.Add(out, d)
		move16(to, unsafe.Add(in, s+1))
		move16(to, unsafe.Add(to, -int(offset)))
		length := int(t.length[tag])
		if length > 16 {
			for i := 16; i < length; i += 16 {
				move16(unsafe.Add(to, i), unsafe.Add(in, s+1+i))
				move16(unsafe.Add(to, i), unsafe.Add(to, i-int(offset)))
			}
		}
		d, s = d+length, s+int(t.step[tag])
	}
	return d, s
}

// snappyPairs decodes what numbers of 8 bytes come to: a literal of up to four bytes and a copy of the others, in turns.
func snappyPairs(dst, src []byte, d, s int) (written, read int) {
	in, out := unsafe.Pointer(unsafe.SliceData(src)), unsafe.Pointer(unsafe.SliceData(dst))
	t, room, end := snappyTags, len(dst)-snappyReach, len(src)-snappyReach
	for _ = t.step[0]; s < end && d < room; d += 8 {
		word := load(in, uint64(s))
		more := word & 0x0C // four times the literal's bytes after its first
		second := word >> 16 >> (2 * more)
		tag, literal := byte(second), int(more>>2)+1
		offset := uint32(second>>8)&t.mask[tag] + t.high[tag]
		if word&0xF3 != 0 || (tag-1)&2 != 0 || int(t.length[tag])+literal != 8 || offset < 8 || uint(offset) > uint(d) {
			break
		}
		low := uint64(0x100)<<(2*more) - 1
		binary.LittleEndian.PutUint64((*[8]byte)(unsafe.Add(out, d))[:], word>>8&low|load(out, uint64(d)-uint64(offset))&^low)
		s += literal + 2 + int(tag&3)
	}
	return d, s
}

// snappyMixed decodes from d and s on. It gives up where unusual elements are so many that the library is faster.
func snappyMixed(dst, src []byte, d, s int) (sound, finished bool) {
	const manyPairsBytes = 64
	for unusual, first, stretch := 0, d, leastStretch; s < len(src); {
		before := d
		if d, s = snappyPairs(dst, src, d, s); d-before >= manyPairsBytes {
			stretch = leastStretch
		} else {
			end := min(s+stretch, len(src)-snappyReach)
			stretch = min(2*stretch, mostStretch)
			if d, s = snappyUsual(dst, src, d, s, end); s < end {
				unusual++
			}
		}
		if unusual > 64+(d-first)/128 {
			return false, false
		}
		// Pairs start after a copy.
		for literal := true; literal && s < len(src); {
			var ok bool
			literal = src[s]&3 == 0
			if d, s, ok = snappyElement(dst, src, d, s); !ok {
				return false, true
			}
		}
	}
	return d == len(dst), true
}
