package pqwrite

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
)

// The codes of a dictionary do not depend on the seed, so neither does the file.
var seed = maphash.MakeSeed()

// dictionary numbers distinct values. It holds them as their page does, where a map would copy each to a string.
type dictionary struct {
	width  int      // of a value, or 0 if each follows its length
	plain  []byte   // the entries
	starts []int    // of each entry in plain, if the width is 0
	size   int      // the number of entries
	slots  []uint32 // a hash table of codes plus one, at most half full
}

// appendPlain adds a value in Parquet's plain encoding.
func appendPlain(dst, value []byte, width int) []byte {
	if width == 0 {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(len(value)))
	}
	return append(dst, value...)
}

func (d *dictionary) entry(code uint32) []byte {
	if d.width > 0 {
		return d.plain[int(code)*d.width:][:d.width]
	}
	entry := d.plain[d.starts[code]:]
	return entry[4:][:binary.LittleEndian.Uint32(entry)]
}

// code returns a value's number, and whether it is a new entry.
func (d *dictionary) code(value []byte) (code uint32, added bool) {
	if 2*d.size >= len(d.slots) {
		d.grow()
	}
	slot := d.find(value)
	if *slot != 0 {
		return *slot - 1, false
	}
	if d.width == 0 {
		d.starts = append(d.starts, len(d.plain))
	}
	d.plain = appendPlain(d.plain, value, d.width)
	d.size++
	*slot = uint32(d.size)
	return *slot - 1, true
}

// find returns the slot that has a value, or the empty one where it belongs.
func (d *dictionary) find(value []byte) *uint32 {
	mask := uint64(len(d.slots) - 1)
	for at := maphash.Bytes(seed, value); ; at++ {
		slot := &d.slots[at&mask]
		if *slot == 0 || bytes.Equal(d.entry(*slot-1), value) {
			return slot
		}
	}
}

func (d *dictionary) grow() {
	d.slots = make([]uint32, max(2*len(d.slots), 16))
	for code := range uint32(d.size) {
		*d.find(d.entry(code)) = code + 1
	}
}
