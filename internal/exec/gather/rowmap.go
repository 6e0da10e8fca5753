package gather

import (
	"fmt"
	"math/bits"
	"slices"
	"sync"
)

// rowMap turns a global row number into a segment and an offset.
type rowMap struct {
	starts []uint32 // each segment's first row, and then total
	total  uint32

	indexed sync.Once
	// directory has the segment of every row that is a multiple of 1<<shift.
	directory []signpost
	shift     uint8
}

// signpost has all that it takes to place a row in a segment or the next, so that a look-up is one load.
type signpost struct{ segment, first, end, nextEnd uint32 }

func (m *rowMap) segments() int { return max(len(m.starts)-1, 0) }

// reset empties the map, and keeps its memory.
func (m *rowMap) reset() {
	*m = rowMap{starts: append(m.starts[:0], 0), directory: m.directory[:0]}
}

func (m *rowMap) add(rows int64) error {
	if rows < 0 || rows > MaxRows-int64(m.total) {
		return fmt.Errorf("cannot add %d rows to %d: a table holds at most %d", rows, m.total, int64(MaxRows))
	}
	if m.starts == nil {
		m.starts = make([]uint32, 1, 2)
	}
	m.total += uint32(rows)
	m.starts = append(m.starts, m.total)
	m.indexed = sync.Once{}
	return nil
}

func (m *rowMap) outOfRange(row int64) error {
	return fmt.Errorf("row %d is out of range: the table has %d rows", row, m.total)
}

// index must be called between add and locate.
func (m *rowMap) index() {
	if m.segments() < 2 {
		return
	}
	m.indexed.Do(func() {
		// Two to four entries to a segment of average length.
		m.shift = uint8(max(bits.Len32(m.total/uint32(m.segments()))-2, 0))
		entries := int((m.total-1)>>m.shift + 1)
		m.directory = slices.Grow(m.directory[:0], entries)[:entries]
		segment := uint32(0)
		for i := range m.directory {
			for uint32(i)<<m.shift >= m.starts[segment+1] {
				segment++
			}
			m.directory[i] = signpost{segment, m.starts[segment], m.starts[segment+1], m.starts[min(int(segment)+2, m.segments())]}
		}
	})
}

func (m *rowMap) locate(row uint32) (segment, offset uint32) {
	if len(m.directory) == 0 {
		return 0, row
	}
	segment = m.directory[row>>m.shift].segment
	if row >= m.starts[segment+1] {
		segment = m.search(row, segment+1)
	}
	return segment, row - m.starts[segment]
}

// search finds the segment of row, which is not before first.
func (m *rowMap) search(row, first uint32) uint32 {
	if row < m.starts[first+1] {
		return first
	}
	i, found := slices.BinarySearch(m.starts[first:], row)
	if !found {
		i--
	}
	return first + uint32(i)
}

// locateAll is locate for many rows, in a table of several segments.
func (m *rowMap) locateAll(segments, offsets, rows []uint32) {
	const block = 256
	for len(rows) > 0 {
		n := min(block, len(rows))
		done := m.locateNeighbours(segments, offsets, rows[:n])
		m.locateScattered(segments[done:], offsets[done:], rows[done:n])
		segments, offsets, rows = segments[n:], offsets[n:], rows[n:]
	}
}

// locateNeighbours locates the leading rows that share a segment, as rows in order mostly do, and returns their count.
func (m *rowMap) locateNeighbours(segments, offsets, rows []uint32) int {
	segment, _ := m.locate(rows[0])
	first, length := m.starts[segment], m.starts[segment+1]-m.starts[segment]
	segments, offsets = segments[:len(rows)], offsets[:len(rows)]
	for i, row := range rows {
		if row-first >= length {
			return i
		}
		segments[i], offsets[i] = segment, row-first
	}
	return len(rows)
}

func (m *rowMap) locateScattered(segments, offsets, rows []uint32) {
	directory, shift := m.directory, m.shift&31
	segments, offsets = segments[:len(rows)], offsets[:len(rows)]
	var beyond uint64
	for i, row := range rows {
		e := &directory[row>>shift]
		// Arithmetic steps over one boundary, since a branch on it could not be predicted.
		within := uint32((uint64(row) - uint64(e.end)) >> 32)
		segments[i], offsets[i] = e.segment+1+within, row-e.end+(e.end-e.first)&within
		beyond |= ^(uint64(row) - uint64(e.nextEnd))
	}
	// Rows behind a short segment are rare, and a call in the loop above would cost it its registers.
	if beyond>>63 != 0 {
		for i, row := range rows {
			if row >= directory[row>>shift].nextEnd {
				segments[i], offsets[i] = m.locate(row)
			}
		}
	}
}
