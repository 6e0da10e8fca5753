package sorted

import (
	"context"
	"errors"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/spillfile"
	"github.com/weft/weft/runtime/pool"
)

// merge reads runs in rounds. Each run has one piece in memory. A round takes the rows that no unread piece can
// come before, which are those up to the least last row of such a piece, and sorts them.
type merge struct {
	sorter  *Sorter
	cursors []cursor
	rows    buffer
}

type cursor struct {
	unread []spillfile.Piece
	// batch is the piece in memory, if any. Its rows from at on are still to be taken.
	batch    arrow.RecordBatch
	at       int
	reserved int64
}

func (s *Sorter) newMerge(runs [][]spillfile.Piece) *merge {
	m := &merge{sorter: s, rows: newBuffer(s.order)}
	for _, run := range runs {
		m.cursors = append(m.cursors, cursor{unread: run})
	}
	return m
}

// refill starts a round once the last one's rows are drained. They stay so at the end of the runs.
func (m *merge) refill(ctx context.Context) error {
	if !m.rows.drained() {
		return nil
	}
	m.rows.clear()
	order, bound := m.sorter.order, entry{keys: [2]uint64{last, last}}
	for i := range m.cursors {
		c := &m.cursors[i]
		if err := m.advance(c); err != nil {
			return err
		}
		if len(c.unread) == 0 {
			continue
		}
		if end := order.entryOf(c.batch, int(c.batch.NumRows())-1); compare(end, bound) < 0 {
			bound = end
		}
	}
	for i := range m.cursors {
		c := &m.cursors[i]
		if c.batch == nil {
			continue
		}
		count := sort.Search(int(c.batch.NumRows())-c.at, func(i int) bool { return compare(order.entryOf(c.batch, c.at+i), bound) > 0 })
		if count == 0 {
			continue
		}
		if err := release.After(c.batch.NewSlice(int64(c.at), int64(c.at+count)), m.rows.add); err != nil {
			return err
		}
		c.at += count
	}
	return m.rows.sort(ctx)
}

// advance replaces a cursor's piece once all its rows are taken.
func (m *merge) advance(c *cursor) (err error) {
	if c.batch != nil && c.at < int(c.batch.NumRows()) {
		return nil
	}
	m.drop(c)
	if len(c.unread) == 0 {
		return nil
	}
	piece := c.unread[0]
	bytes := piece.Bytes + int64(piece.Rows)*rowBytes
	// Pieces so small go on even in a full pool, since merging is what empties it.
	const alwaysAllowed = 16 << 10
	switch err := m.sorter.account.Reserve(bytes); {
	case err == nil:
		c.reserved = bytes
	case !errors.Is(err, pool.ErrExhausted) || bytes > alwaysAllowed:
		return err
	}
	c.batch, err = m.sorter.file.Read(piece)
	c.unread, c.at = c.unread[1:], 0
	m.sorter.file.Free(piece)
	return err
}

func (m *merge) drop(c *cursor) {
	batch, bytes := c.batch, c.reserved
	c.batch, c.reserved = nil, 0
	if batch != nil {
		batch.Release()
	}
	m.sorter.account.Release(bytes)
}

func (m *merge) close() {
	m.rows.clear()
	for i := range m.cursors {
		m.drop(&m.cursors[i])
	}
}
