package keys

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
)

// packedTexts are rows in Arrow's usual layout for text, which is worth loops of its own.
type packedTexts struct {
	offsets []int32
	data    string
}

// packedOf returns nil unless the column has that layout, rows, and no NULL.
func packedOf(c *column) *packedTexts {
	data := c.values.Data()
	if id := data.DataType().ID(); id != arrow.STRING && id != arrow.BINARY || c.index != nil || c.nulls != nil || c.rows == 0 || data.Buffers()[2] == nil {
		return nil
	}
	bytes := data.Buffers()[2].Bytes()
	return &packedTexts{
		offsets: arrow.Int32Traits.CastFromBytes(data.Buffers()[1].Bytes())[data.Offset():][:c.rows+1],
		data:    unsafe.String(unsafe.SliceData(bytes), len(bytes)),
	}
}

func (p *packedTexts) text(row int) string { return p.data[p.offsets[row]:p.offsets[row+1]] }

// wordAt returns the 8 bytes from a place on, the first highest.
func wordAt(data string, at int) uint64 {
	return binary.BigEndian.Uint64(unsafe.Slice(unsafe.StringData(data[at:at+8]), 8))
}

// leading is the mask of a word's first bytes.
func leading(bytes int) uint64 { return ^(math.MaxUint64 >> (8 * uint(bytes))) }

// sharing returns the first row, from one on, that might not start with a prefix, and the longest text before it.
func (p *packedTexts) sharing(prefix string, row int) (end, longest int) {
	want, mask, data, start := head(prefix), leading(len(prefix)), p.data, int(p.offsets[row])
	for i, next := range p.offsets[row+1:] {
		length := int(next) - start
		if start+8 > len(data) || length < len(prefix) || wordAt(data, start)&mask != want || len(prefix) > 8 && data[start:][:len(prefix)] != prefix {
			return row + i, longest
		}
		start, longest = int(next), max(longest, length)
	}
	return len(p.offsets) - 1, longest
}

// encode gives each row the code of an Order without ranks.
func (p *packedTexts) encode(o *Order, codes []int64) {
	for row := 0; row < len(codes); row++ {
		end, _ := p.sharing(o.common, row)
		row += encodeTails(codes[row:end], p.offsets[row:end+1], p.data[min(len(p.data), len(o.common)):], len(o.common), o.width)
		if row < len(codes) {
			codes[row] = o.code(p.text(row))
		}
	}
}

// encodeTails encodes rows until one is too near the end of the data, and returns their number. The data starts
// after the first row's common prefix, so that an offset leads to a row's tail.
func encodeTails(codes []int64, offsets []int32, tails string, common, width int) int {
	var masks [16]uint64
	for length := range masks {
		masks[length] = leading(length)
	}
	start, shift := int(offsets[0]), uint(64-8*width)
	for i, next := range offsets[1:][:len(codes)] {
		if start+8 > len(tails) {
			return i
		}
		length := min(int(next)-start-common, width+1)
		codes[i], start = int64(wordAt(tails, start)&masks[length&15]>>shift<<lengthBits)|int64(length), int(next)
	}
	return len(codes)
}
