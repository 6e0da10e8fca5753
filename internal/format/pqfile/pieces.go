package pqfile

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
)

// pieces is a page of deltas or of split bytes. The fast path spells it out in the plain encoding, a piece at a time,
// since a few bytes can stand for any number of values, and reads each piece as it would a page.
type pieces struct {
	page held
	// end is the row after the page, and valid has the bits of the rows after the current piece.
	end   int64
	valid []byte
	rows  int // that a piece should have: a multiple of 8

	numbers deltas
	texts   deltaTexts
	last    []byte // the latest text, in the current piece
	split   []byte
	splitAt int
}

// startPieces takes over the column's page, whose values are data.
func (c *flatColumn) startPieces(h *pageHeader, data []byte) (err error) {
	const mostRows = 32 << 10
	p, types := &c.pieces, parquet.Types
	p.page, c.page = c.page, p.page
	p.end, p.valid, p.rows, p.last, c.end = c.end, c.valid, mostRows, nil, c.first
	switch e := h.encoding; {
	case e == deltaNumbers && (c.physical == types.Int32 || c.physical == types.Int64):
		p.numbers, err = newDeltas(data, h.values)
	case e == deltaLengths && c.width == 0, e == deltaPrefixes && (c.width == 0 || c.physical == types.FixedLenByteArray):
		p.texts, err = newDeltaTexts(data, e, h.values)
	case e == splitBytes && c.width > 0 && c.physical != types.Boolean && len(data)%c.width == 0:
		p.split, p.splitAt = data, 0
	default:
		err = damaged("a page of %s does not fit its encoding, %s", c.physical, parquet.Encoding(e))
	}
	return err
}

// nextPiece spells out the rows after the current ones.
func (c *flatColumn) nextPiece() error {
	p, encoding := &c.pieces, c.pages.header.encoding
	c.first, c.row, c.valid = c.end, c.end, p.valid
	for {
		rows := int(min(int64(p.rows), p.end-c.first))
		n := c.countValid(rows)
		size := int64(n) * int64(c.width)
		if encoding == deltaLengths || encoding == deltaPrefixes {
			trial := p.texts
			total, err := trial.next(n, nil)
			if err != nil {
				return err
			} else if c.width == 0 {
				size = total + 4*int64(n)
			} else if total != size {
				return errValuesEnd
			}
		}
		if size > c.budget.ArrayBytes && p.rows > 8 {
			p.rows /= 2
			continue
		}
		if c.end += int64(rows); p.valid != nil {
			p.valid = p.valid[rows/8:]
		}
		return c.spell(encoding, n, size)
	}
}

// spell makes the next n values, which take size bytes, those of the column's page.
func (c *flatColumn) spell(encoding, n int, size int64) (err error) {
	p := &c.pieces
	if c.values = nil; n == 0 {
		return nil
	} else if size > maxBufferBytes {
		return errTooLarge
	}
	if before := c.page.buffer; p.last != nil {
		before.Retain()
		defer before.Release()
	}
	if c.values, err = c.page.renew(int(size)); err != nil {
		return err
	}
	switch {
	case encoding == splitBytes:
		return p.join(c.values, c.width)
	case encoding == deltaNumbers && c.width == 4:
		return readDeltas(&p.numbers, arrow.GetData[int32](c.values))
	case encoding == deltaNumbers:
		return readDeltas(&p.numbers, arrow.GetData[int64](c.values))
	}
	page := c.values[:0]
	_, err = p.texts.next(n, func(prefix int, suffix []byte) {
		page, p.last = appendText(page, c.width == 0, p.last[:prefix], suffix)
	})
	return err
}

// join gathers the bytes of the next values from their streams.
func (p *pieces) join(dst []byte, width int) error {
	n, count := len(dst)/width, len(p.split)/width
	if n > count-p.splitAt {
		return errValuesEnd
	}
	stream := func(i int) []byte { return p.split[i*count+p.splitAt:][:n] }
	if width%4 == 0 {
		words, stride := arrow.GetData[uint32](dst), width/4
		for word := range stride {
			a, b, c, d := stream(4*word), stream(4*word+1), stream(4*word+2), stream(4*word+3)
			for i := range a {
				words[i*stride+word] = uint32(a[i]) | uint32(b[i])<<8 | uint32(c[i])<<16 | uint32(d[i])<<24
			}
		}
	} else {
		for place := range width {
			for i, b := range stream(place) {
				dst[i*width+place] = b
			}
		}
	}
	p.splitAt += n
	return nil
}
