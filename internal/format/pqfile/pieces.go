package pqfile

// pieces is a page of deltas or of split bytes. The fast path spells it out in the plain encoding, a piece at a time,
// since a few bytes can stand for any number of values, and reads each piece as it would a page.
type pieces struct {
	speller
	page held
	// end is the row after the page, and valid has the bits of the rows after the current piece.
	end   int64
	valid []byte
	rows  int // that a piece should have: a multiple of 8
}

// startPieces takes over the column's page, whose values are data.
func (c *flatColumn) startPieces(h *pageHeader, data []byte) error {
	const mostRows = 32 << 10
	p := &c.pieces
	p.page, c.page = c.page, p.page
	p.end, p.valid, p.rows, c.end = c.end, c.valid, mostRows, c.first
	return p.start(h, data, c.physical, c.width)
}

// nextPiece spells out the rows after the current ones.
func (c *flatColumn) nextPiece() error {
	p := &c.pieces
	c.first, c.row, c.valid = c.end, c.end, p.valid
	for {
		rows := int(min(int64(p.rows), p.end-c.first))
		n := c.countValid(rows)
		size, err := p.size(n)
		if err != nil {
			return err
		}
		if size > c.budget.ArrayBytes && p.rows > 8 {
			p.rows /= 2
			continue
		}
		if c.end += int64(rows); p.valid != nil {
			p.valid = p.valid[rows/8:]
		}
		return c.spell(n, size)
	}
}

// spell makes the next n values, which take size bytes, those of the column's page.
func (c *flatColumn) spell(n int, size int64) (err error) {
	if c.values = nil; n == 0 {
		return nil
	} else if size > maxBufferBytes {
		return errTooLarge
	}
	if before := c.page.buffer; c.pieces.last != nil {
		before.Retain()
		defer before.Release()
	}
	if c.values, err = c.page.renew(int(size)); err != nil {
		return err
	}
	return c.pieces.spell(c.values, n)
}
