package pqfile

import (
	"encoding/binary"
	"unsafe"
)

// maxDeltaBlock is the most values in a block of deltas. Writers put a few thousand at most.
const maxDeltaBlock = 1 << 20

// deltas decodes numbers that are stored as bit-packed differences. A copy goes on from the same place.
// Its data must have 16 bytes of spare capacity.
type deltas struct {
	data                 []byte // after the current miniblock
	miniblocks, miniSize int
	// left counts the values to come, and inMini those of them in the current miniblock.
	left, inMini int
	last, least  uint64
	widths       []byte // of the block's later miniblocks
	packed       []byte
	bit, width   uint64
}

// newDeltas starts on a run of at most so many values.
func newDeltas(data []byte, most int) (deltas, error) {
	if len(data) == 0 {
		return deltas{}, nil // A page of only NULL need not have a header.
	}
	t := thrift{data: data}
	block, miniblocks, count, first := t.unsigned(), t.unsigned(), t.unsigned(), t.int()
	switch {
	case t.failed:
		return deltas{}, errValuesEnd
	case block == 0 || block > maxDeltaBlock || miniblocks == 0 || block%miniblocks != 0 || block/miniblocks%8 != 0:
		return deltas{}, damaged("a page claims blocks of %d deltas in %d parts", block, miniblocks)
	case count > uint64(most):
		return deltas{}, damaged("a page of %d values claims %d deltas", most, count)
	}
	// The first value is a miniblock of its own, whose one difference is 0.
	return deltas{
		data: t.data, miniblocks: int(miniblocks), miniSize: int(block / miniblocks),
		left: int(count), inMini: min(int(count), 1), last: uint64(first), packed: data,
	}, nil
}

func (d *deltas) nextMiniblock() error {
	if len(d.widths) == 0 {
		t := thrift{data: d.data}
		d.least = uint64(t.int())
		d.widths = t.take(uint64(d.miniblocks))
		if d.data = t.data; t.failed {
			return errValuesEnd
		}
	}
	d.width, d.widths, d.bit, d.inMini = uint64(d.widths[0]), d.widths[1:], 0, min(d.miniSize, d.left)
	if d.width > 64 {
		return damaged("a page has deltas of %d bits", d.width)
	}
	// Some writers leave out the padding of the last miniblock.
	size := min(d.miniSize/8*int(d.width), len(d.data))
	if d.inMini*int(d.width) > 8*size {
		return errValuesEnd
	}
	d.packed, d.data = d.data[:size], d.data[size:]
	return nil
}

// rest returns what follows the values.
func (d deltas) rest() ([]byte, error) {
	for d.left -= d.inMini; d.left > 0; d.left -= d.inMini {
		if err := d.nextMiniblock(); err != nil {
			return nil, err
		}
	}
	return d.data, nil
}

// readDeltas decodes the next values. Sums wrap around, as the format wants.
func readDeltas[T int32 | int64](d *deltas, dst []T) error {
	if len(dst) > d.left {
		return errValuesEnd
	}
	for len(dst) > 0 {
		if d.inMini == 0 {
			if err := d.nextMiniblock(); err != nil {
				return err
			}
		}
		n := min(len(dst), d.inMini)
		d.last = addUp(dst[:n], d.packed, d.bit, d.width, d.last, d.least)
		dst, d.bit, d.left, d.inMini = dst[n:], d.bit+uint64(n)*d.width, d.left-n, d.inMini-n
	}
	return nil
}

func addUp[T int32 | int64](dst []T, packed []byte, bit, width, last, least uint64) uint64 {
	_ = packed[:(bit+uint64(len(dst))*width)/8+16]
	base, mask := unsafe.Pointer(unsafe.SliceData(packed)), uint64(1)<<width-1
	for i := range dst {
		word := load(base, bit>>3) >> (bit & 7)
		if width > 56 {
			word |= load(base, bit>>3+8) << (64 - bit&7)
		}
		last, bit = last+least+word&mask, bit+width
		dst[i] = T(last)
	}
	return last
}

// deltaTexts decodes texts whose lengths are deltas, and that may each start with a part of the last.
// A copy goes on from the same place.
type deltaTexts struct {
	shared            bool
	prefixes, lengths deltas
	bytes             []byte
	lastSize          int64
}

func newDeltaTexts(data []byte, encoding, most int) (t deltaTexts, err error) {
	if t.shared = encoding == deltaPrefixes; t.shared {
		if t.prefixes, err = newDeltas(data, most); err != nil {
			return t, err
		}
		if data, err = t.prefixes.rest(); err != nil {
			return t, err
		}
	}
	if t.lengths, err = newDeltas(data, most); err != nil {
		return t, err
	}
	t.bytes, err = t.lengths.rest()
	return t, err
}

// next passes n texts, checks their lengths, and returns their total. It gives visit, unless that is nil,
// how much each has of the last, and the rest of it.
func (t *deltaTexts) next(n int, visit func(prefix int, suffix []byte)) (total int64, err error) {
	var prefixes, lengths [256]int32
	for ; n > 0; n -= len(lengths) {
		count := min(n, len(lengths))
		if err = readDeltas(&t.lengths, lengths[:count]); err == nil && t.shared {
			err = readDeltas(&t.prefixes, prefixes[:count])
		}
		if err != nil {
			return 0, err
		}
		for i, length := range lengths[:count] {
			if length < 0 || int(length) > len(t.bytes) {
				return 0, errValuesEnd
			}
			if prefixes[i] < 0 || int64(prefixes[i]) > t.lastSize {
				return 0, damaged("a text claims the first %d bytes of one of %d", prefixes[i], t.lastSize)
			}
			if visit != nil {
				visit(int(prefixes[i]), t.bytes[:length])
			}
			t.bytes, t.lastSize = t.bytes[length:], int64(prefixes[i])+int64(length)
			total += t.lastSize
		}
	}
	return total, nil
}

// appendText appends a text in the plain encoding, with its length if sized, and returns it too.
func appendText(page []byte, sized bool, prefix, suffix []byte) (grown, text []byte) {
	if sized {
		page = binary.LittleEndian.AppendUint32(page, uint32(len(prefix)+len(suffix)))
	}
	grown = append(append(page, prefix...), suffix...)
	return grown, grown[len(page):]
}
