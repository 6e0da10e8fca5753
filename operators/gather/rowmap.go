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
	directory []uint32
	shift     uint8
}

func (m *rowMap) segments() int { return max(len(m.starts)-1, 0) }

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
		m.directory = make([]uint32, (m.total-1)>>m.shift+1)
		segment := uint32(0)
		for i := range m.directory {
			for uint32(i)<<m.shift >= m.starts[segment+1] {
				segment++
			}
			m.directory[i] = segment
		}
	})
}

func (m *rowMap) locate(row uint32) (segment, offset uint32) {
	if m.directory == nil {
		return 0, row
	}
	segment = m.directory[row>>m.shift]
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

// locateAll is locate for rows in no order, in a table of several segments.
func (m *rowMap) locateAll(segments, offsets, rows []uint32) {
	directory, starts, shift := m.directory, m.starts, m.shift&31
	segments, offsets = segments[:len(rows)], offsets[:len(rows)]
	for i, row := range rows {
		segment := directory[row>>shift]
		// Arithmetic steps over one boundary, since a branch on it could not be predicted.
		segment += uint32((uint64(starts[segment+1]) - 1 - uint64(row)) >> 63)
		if row >= starts[segment+1] {
			segment = m.search(row, segment+1)
		}
		segments[i], offsets[i] = segment, row-starts[segment]
	}
}
