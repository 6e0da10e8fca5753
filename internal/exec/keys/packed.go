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

// word returns the 8 bytes from a place on, the first highest.
func (p *packedTexts) word(at int) uint64 {
	return binary.BigEndian.Uint64(unsafe.Slice(unsafe.StringData(p.data[at:at+8]), 8))
}

// leading is the mask of a word's first bytes.
func leading(bytes int) uint64 { return ^(math.MaxUint64 >> (8 * uint(bytes))) }

// sharing returns the first row, from one on, that might not start with a prefix, and the longest text before it.
func (p *packedTexts) sharing(prefix string, row int) (end, longest int) {
	want, mask := head(prefix), leading(len(prefix))
	for last := len(p.data) - 8; row+1 < len(p.offsets); row++ {
		start, length := int(p.offsets[row]), int(p.offsets[row+1]-p.offsets[row])
		if start > last || length < len(prefix) || p.word(start)&mask != want || len(prefix) > 8 && p.data[start:][:len(prefix)] != prefix {
			break
		}
		longest = max(longest, length)
	}
	return row, longest
}

// encode gives each row the code of an Order without ranks.
func (p *packedTexts) encode(o *Order, codes []int64) {
	skip, width := len(o.common), o.width
	for row := 0; row < len(codes); row++ {
		end, _ := p.sharing(o.common, row)
		for ; row < end && int(p.offsets[row])+skip+8 <= len(p.data); row++ {
			start := int(p.offsets[row]) + skip
			length := min(int(p.offsets[row+1])-start, width+1)
			codes[row] = int64(p.word(start)&leading(length)>>(64-8*uint(width))<<lengthBits) | int64(length)
		}
		if row < len(codes) {
			codes[row] = o.code(p.text(row))
		}
	}
}
