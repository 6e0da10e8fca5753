package gather

import (
	"math"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// runColumn is run-end encoded. Neighbours in the output that come from one run stay one run.
type runColumn[E int16 | int32 | int64] struct {
	node
	endType arrow.DataType
	maxRows int64
	ends    [][]E   // of the runs that each segment uses
	offsets []int64 // of each segment's first row, as ends count
	values  column
}

func newRuns(p *prepared, n node, t *arrow.RunEndEncodedType, parts []part) (column, error) {
	p.arrays++ // the run ends
	switch t.RunEnds().ID() {
	case arrow.INT16:
		return newRunsOf[int16](p, n, t, math.MaxInt16, parts)
	case arrow.INT32:
		return newRunsOf[int32](p, n, t, math.MaxInt32, parts)
	}
	return newRunsOf[int64](p, n, t, math.MaxInt64, parts)
}

func newRunsOf[E int16 | int32 | int64](p *prepared, n node, t *arrow.RunEndEncodedType, maxRows int64, parts []part) (_ column, err error) {
	c := &runColumn[E]{node: n, endType: t.RunEnds(), maxRows: maxRows, ends: make([][]E, len(parts)), offsets: make([]int64, len(parts))}
	firstRuns := make([]int, len(parts))
	for segment, each := range parts {
		c.offsets[segment] = int64(each.offset)
		if c.ends[segment], firstRuns[segment], err = usedRuns[E](each, c.endType); err != nil {
			return nil, err
		}
	}
	c.values, err = p.child(t.Encoded(), parts, 1, func(segment int) (lo, hi int64) {
		return int64(firstRuns[segment]), int64(firstRuns[segment] + len(c.ends[segment]))
	})
	return c, err
}

// usedRuns returns the ends of the runs that p's rows lie in, and the number of the first.
func usedRuns[E int16 | int32 | int64](p part, endType arrow.DataType) (ends []E, first int, err error) {
	if p.length == 0 {
		return nil, 0, nil
	}
	child, err := p.child(0, 0, 0)
	if err != nil {
		return nil, 0, err
	}
	child = whole(child.data)
	if err := child.check(endType); err != nil {
		return nil, 0, err
	}
	if ends, err = slotsOf[E](child, 1, child.length); err != nil {
		return nil, 0, err
	}
	first = runAt(ends, int64(p.offset))
	previous := int64(p.offset)
	for i, end := range ends[first:] {
		if int64(end) <= previous {
			return nil, 0, p.damaged("its run ends are out of order")
		}
		if previous = int64(end); previous >= int64(p.offset+p.length) {
			return ends[first:][:i+1], first, nil
		}
	}
	return nil, 0, p.damaged("its runs end before its last row")
}

func runAt[E int16 | int32 | int64](ends []E, row int64) int {
	return sort.Search(len(ends), func(i int) bool { return int64(ends[i]) > row })
}

func (c *runColumn[E]) run(segment, row int) int {
	if segment == nullSegment {
		return 0
	}
	return runAt(c.ends[segment], c.offsets[segment]+int64(row))
}

func (c *runColumn[E]) inRun(segment, row, run int) bool {
	if segment == nullSegment {
		return true
	}
	ends, at := c.ends[segment], c.offsets[segment]+int64(row)
	return at < int64(ends[run]) && (run == 0 || at >= int64(ends[run-1]))
}

func (c *runColumn[E]) gather(g *Gatherer, sel *selection) (arrow.ArrayData, error) {
	if int64(sel.length) > c.maxRows {
		return nil, c.tooLarge("rows", c.maxRows)
	}
	runs := g.borrow(sel.segments)
	defer g.giveBack(runs)
	ends := g.starts64[:0]
	var rows int64
	var lastSegment, lastRun int
	for segment, row := range sel.all(g.env.Kernels) {
		if rows == 0 || segment != lastSegment || !c.inRun(segment, row, lastRun) {
			lastSegment, lastRun = segment, c.run(segment, row)
			runs.addRows(segment, lastRun, lastRun+1)
			ends = append(ends, 0)
		}
		rows++
		ends[len(ends)-1] = rows
	}
	g.starts64 = ends

	buffer, narrow := newBuffer[E](g, len(ends))
	defer buffer.Release()
	for i, end := range ends {
		narrow[i] = E(end)
	}
	values, err := c.values.gather(g, runs)
	if err != nil {
		return nil, err
	}
	endData := array.NewData(c.endType, len(narrow), []*memory.Buffer{nil, buffer}, nil, 0, 0)
	return c.assemble(sel.length, 0, []*memory.Buffer{nil}, []arrow.ArrayData{endData, values}), nil
}

func (c *runColumn[E]) bound(rows float64) float64 {
	return within(rows, c.maxRows)*float64(sizeOf[E]()) + c.values.bound(rows)
}

func (c *runColumn[E]) measure(m *meter, segment, lo, hi int) float64 {
	m.add(c.id, int64(hi-lo), c.maxRows)
	first, end := c.run(segment, lo), c.run(segment, hi-1)+1
	return float64((end-first)*sizeOf[E]()) + c.values.measure(m, segment, first, end)
}

func (c *runColumn[E]) appendKey(key []byte, segment, row int) []byte {
	return c.values.appendKey(key, segment, c.run(segment, row))
}
