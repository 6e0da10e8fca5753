package pqfile

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

var errValuesEnd = damaged("a page has fewer values than it claims")

// hybrid decodes Parquet's mix of repeats and bit-packed runs. Its data must have 8 bytes of spare capacity.
type hybrid struct {
	data  []byte // after the current run
	width int
	left  int // in the current run
	// A run is of one value if packed is nil.
	value  uint32
	packed []byte
	bit    uint64
}

func (h *hybrid) nextRun() error {
	head, n := binary.Uvarint(h.data)
	if n <= 0 || head>>1 == 0 || head >= 1<<32 {
		return errValuesEnd
	}
	h.data = h.data[n:]
	count := head >> 1
	if head&1 == 0 {
		size := (h.width + 7) / 8
		if size > len(h.data) {
			return errValuesEnd
		}
		h.left, h.packed = int(count), nil
		h.value = binary.LittleEndian.Uint32(h.data[:4]) & uint32(uint64(1)<<(8*size)-1)
		h.data = h.data[size:]
		return nil
	}
	// Some writers leave out the padding of the last run.
	size := min(count*uint64(h.width), uint64(len(h.data)))
	if count *= 8; h.width > 0 {
		count = min(count, size*8/uint64(h.width))
	}
	h.left, h.packed, h.bit, h.data = int(min(count, 1<<31-1)), h.data[:size], 0, h.data[size:]
	return nil
}

// step takes at most n values of one run, and returns their number and the bit at which they start.
func (h *hybrid) step(n int) (count int, bit uint64, err error) {
	for h.left == 0 {
		if err := h.nextRun(); err != nil {
			return 0, 0, err
		}
	}
	count, bit = min(n, h.left), h.bit
	h.left -= count
	h.bit += uint64(count) * uint64(h.width)
	return count, bit, nil
}

func (h *hybrid) skip(n int) error {
	for n > 0 {
		count, _, err := h.step(n)
		if err != nil {
			return err
		}
		n -= count
	}
	return nil
}

func (h *hybrid) read(dst []uint32) error {
	for len(dst) > 0 {
		count, bit, err := h.step(len(dst))
		if err != nil {
			return err
		}
		if h.packed != nil {
			unpack(dst[:count], h.packed, bit, uint64(h.width))
		} else {
			for i, value := 0, h.value; i < count; i++ {
				dst[i] = value
			}
		}
		dst = dst[count:]
	}
	return nil
}

// readBits decodes n values of width 1 into a bitmap.
func (h *hybrid) readBits(bitmap []byte, n int) error {
	for at := 0; at < n; {
		count, bit, err := h.step(n - at)
		switch {
		case err != nil:
			return err
		case h.packed != nil:
			bitutil.CopyBitmap(h.packed, int(bit), count, bitmap, at)
		case h.value > 1:
			return damaged("a page has the definition level %d in a flat column", h.value)
		default:
			bitutil.SetBitsTo(bitmap, int64(at), int64(count), h.value == 1)
		}
		at += count
	}
	return nil
}

// load reads 8 bytes with no check of bounds.
func load(base unsafe.Pointer, offset uint64) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(base, offset))[:])
}

// unpack reads values of a width from a bit on. It may load 8 bytes past them.
func unpack(dst []uint32, src []byte, bit, width uint64) {
	_ = src[:(bit+uint64(len(dst))*width)/8+8]
	base, mask := unsafe.Pointer(unsafe.SliceData(src)), uint32(uint64(1)<<width-1)
	switch {
	case width <= 14:
		for ; len(dst) >= 4; dst, bit = dst[4:], bit+4*width {
			word := load(base, bit>>3) >> (bit & 7)
			dst[0] = uint32(word) & mask
			word >>= width & 63
			dst[1] = uint32(word) & mask
			word >>= width & 63
			dst[2] = uint32(word) & mask
			dst[3] = uint32(word>>(width&63)) & mask
		}
	case width <= 28:
		for ; len(dst) >= 2; dst, bit = dst[2:], bit+2*width {
			word := load(base, bit>>3) >> (bit & 7)
			dst[0], dst[1] = uint32(word)&mask, uint32(word>>(width&63))&mask
		}
	}
	for i := range dst {
		dst[i] = uint32(load(base, bit>>3)>>(bit&7)) & mask
		bit += width
	}
}

// reverseBits turns the oldest encoding of levels, highest bit first, into a bitmap.
func reverseBits(bitmap, src []byte) {
	for i, b := range src {
		bitmap[i] = bits.Reverse8(b)
	}
}
