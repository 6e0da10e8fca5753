package gather

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/exec/move"
)

// maskSpan returns one more than the place of the last set bit, which must be in the last word.
func maskSpan(mask []uint64) int {
	return 64*(len(mask)-1) + bits.Len64(mask[len(mask)-1])
}

// nthBit returns the place of the set bit that has n others before it.
func nthBit(mask []uint64, n int) int {
	i := 0
	for ; n >= bits.OnesCount64(mask[i]); i++ {
		n -= bits.OnesCount64(mask[i])
	}
	word := mask[i]
	for range n {
		word &= word - 1
	}
	return 64*i + bits.TrailingZeros64(word)
}

// appendBits appends bits lo to hi of mask, moved down to bit 0 of a new word.
func appendBits(dst, mask []uint64, lo, hi int) []uint64 {
	for ; lo < hi; lo += 64 {
		word := mask[lo/64] >> (lo % 64)
		if lo/64+1 < len(mask) {
			word |= mask[lo/64+1] << (64 - lo%64)
		}
		dst = append(dst, word&lowBits(hi-lo))
	}
	return dst
}

// lowBits returns a word with its lowest n bits set, or all if n is 64 or more.
func lowBits(n int) uint64 { return 1<<uint(n) - 1 }

func bitmapBytes(rows int) int { return int((uint(rows) + 7) / 8) }

// loadBits returns the 64 bits from place at on, with zeros for those past the end.
func loadBits(bitmap []byte, at int) uint64 {
	bitmap = bitmap[at/8:]
	if len(bitmap) < 9 {
		var padded [9]byte
		copy(padded[:], bitmap)
		bitmap = padded[:]
	}
	return binary.LittleEndian.Uint64(bitmap)>>(at%8) | uint64(bitmap[8])<<(64-at%8)
}

// clearBits clears bit at+i for each set bit i of word. It needs room past the bitmap's end.
func clearBits(bitmap []byte, at int, word uint64) {
	nine := bitmap[at/8 : at/8+9]
	binary.LittleEndian.PutUint64(nine, binary.LittleEndian.Uint64(nine)&^(word<<(at%8)))
	nine[8] &^= byte(word >> (64 - at%8))
}

// copyZeros clears those of count bits in dst that are clear in src.
func copyZeros(dst []byte, to int, src []byte, from, count int) {
	for i := 0; i < count; i += 64 {
		clearBits(dst, to+i, ^loadBits(src, from+i)&lowBits(count-i))
	}
}

// compressZeros is copyZeros for the bits of src that mask picks. Its work grows with the zeros, and NULLs are mostly few.
func compressZeros(dst []byte, to int, src []byte, from int, mask []uint64) {
	for i, word := range mask {
		var packed uint64
		for zeros := word &^ loadBits(src, from+64*i); zeros != 0; zeros &= zeros - 1 {
			packed |= 1 << (bits.OnesCount64(word&(zeros&-zeros-1)) & 63)
		}
		clearBits(dst, to, packed)
		to += bits.OnesCount64(word)
	}
}

// bitmaps has a bitmap for each segment, whose row 0 is bit 0. Nil stands for all ones.
type bitmaps [][]byte

// alignedBits returns length bits from offset on, and copies them only if they start within a byte.
func alignedBits(bitmap []byte, offset, length int) []byte {
	if offset%8 == 0 {
		return bitmap[offset/8:][:bitmapBytes(length)]
	}
	aligned := make([]byte, bitmapBytes(length))
	bitutil.CopyBitmap(bitmap, offset, length, aligned, 0)
	return aligned
}

func (b bitmaps) isSet(segment, row int) bool {
	return b == nil || bitutil.BitIsSet(b[segment], row)
}

// gather returns the selected bits, with zeros for NULL rows and after the last row.
func (b bitmaps) gather(g *Gatherer, sel *selection) *memory.Buffer {
	buffer := g.env.Pool.Buffer(bitmapBytes(sel.length))
	dst := buffer.Bytes()
	if b != nil && sel.onlyIndexes() {
		move.GatherBits(g.env.Kernels, dst, b, sel.indexed)
	} else {
		b.gatherSteps(g, dst, sel)
	}
	if rest := sel.length % 8; rest != 0 {
		dst[len(dst)-1] &= byte(lowBits(rest))
	}
	return buffer
}

// gatherSteps starts from all ones, and clears.
func (b bitmaps) gatherSteps(g *Gatherer, dst []byte, sel *selection) {
	move.Fill(g.env.Kernels, dst, allOnes, len(dst))
	if count := len(sel.indexed.Offsets); b != nil && count > 0 {
		g.bits = resized(g.bits, bitmapBytes(count))
		move.GatherBits(g.env.Kernels, g.bits, b, sel.indexed)
	}
	to, indexed := 0, 0
	for i := range sel.steps {
		s := &sel.steps[i]
		switch {
		case s.form == formNulls, s.form == formRepeat && !b.isSet(int(s.segment), int(s.offset)):
			bitutil.SetBitsTo(dst, int64(to), int64(s.count), false)
		case b == nil:
		case s.form == formRange:
			copyZeros(dst, to, b[s.segment], int(s.offset), s.count)
		case s.form == formMask:
			compressZeros(dst, to, b[s.segment], int(s.offset), s.mask)
		case s.form == formIndexes:
			copyZeros(dst, to, g.bits, indexed, s.count)
			indexed += s.count
		}
		to += s.count
	}
}

var allOnes = []byte{0xff}
