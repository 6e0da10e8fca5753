package gather

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/exec/move"
)

// stringColumn is text or binary with offsets. After its segments comes one with an empty string, for NULL rows.
type stringColumn[O offset] struct {
	node
	offsets [][]O
	data    [][]byte
	longest int64
	// unscanned says that the offsets have not been checked, so gather must check those that it picks.
	unscanned bool
}

func newStrings[O offset](n node, parts []part) (column, error) {
	c := &stringColumn[O]{node: n, offsets: make([][]O, len(parts)+1), data: make([][]byte, len(parts)+1)}
	for segment, each := range parts {
		offsets, longest, err := offsetsOf[O](each)
		if err != nil {
			return nil, err
		}
		data := each.buffer(2)
		if end := int64(offsets[each.length]); end > int64(len(data)) {
			return nil, each.damaged("its offsets reach %d, but it has %d bytes", end, len(data))
		}
		c.offsets[segment], c.data[segment], c.longest = offsets, data, max(c.longest, longest)
	}
	c.offsets[len(parts)] = []O{0, 0}
	return c, nil
}

func (c *stringColumn[O]) gather(g *Gatherer, sel *selection) (arrow.ArrayData, error) {
	k := g.env.Kernels
	at := sel.picks(k)
	starts := startsScratch[O](g, sel.length)
	offsetBuffer, offsets := newBuffer[O](g, sel.length+1)
	total := move.Spans(k, offsets, starts, c.offsets, at)
	if total > maxOffset[O]() {
		offsetBuffer.Release()
		return nil, c.tooLarge("bytes", maxOffset[O]())
	}
	if c.unscanned && !c.holds(offsets, starts, at.Segments) {
		offsetBuffer.Release()
		return nil, arrow.ErrInvalid
	}
	data := g.env.Pool.Buffer(int(total))
	move.CopySpans(k, data.Bytes(), c.data, offsets, starts, at)
	return c.finish(g, sel, []*memory.Buffer{nil, offsetBuffer, data}), nil
}

// holds reports whether each picked string lies within its segment's bytes, and no output offset has wrapped around.
func (c *stringColumn[O]) holds(offsets, starts []O, segments []uint32) bool {
	size := func(data []byte) O { return O(min(int64(len(data)), maxOffset[O]())) }
	ends := offsets[1:][:len(starts)]
	var signs, previous O
	if segments == nil {
		limit := size(c.data[0])
		for i, start := range starts {
			length, room := ends[i]-previous, limit-start
			signs |= start | ends[i] | length | room | (room - length)
			previous = ends[i]
		}
		return signs >= 0
	}
	data, segments := c.data, segments[:len(starts)]
	for i, start := range starts {
		length, room := ends[i]-previous, size(data[segments[i]])-start
		signs |= start | ends[i] | length | room | (room - length)
		previous = ends[i]
	}
	return signs >= 0
}

func startsScratch[O offset](g *Gatherer, n int) []O {
	scratch, ok := any(&g.starts32).(*[]O)
	if !ok {
		scratch = any(&g.starts64).(*[]O)
	}
	*scratch = resized(*scratch, n)
	return *scratch
}

func (c *stringColumn[O]) bound(rows float64) float64 {
	return rows*(float64(sizeOf[O]())+validityBytes) + within(rows*float64(c.longest), maxOffset[O]())
}

func (c *stringColumn[O]) measure(m *meter, segment, lo, hi int) float64 {
	var length int64
	if segment != nullSegment {
		length = int64(c.offsets[segment][hi] - c.offsets[segment][lo])
		m.add(c.id, length, maxOffset[O]())
	}
	return float64(hi-lo)*(float64(sizeOf[O]())+validityBytes) + float64(length)
}

func (c *stringColumn[O]) appendKey(key []byte, segment, row int) []byte {
	key, valid := c.startKey(key, segment, row)
	if !valid {
		return key
	}
	return appendSized(key, c.data[segment][c.offsets[segment][row]:c.offsets[segment][row+1]])
}

func appendSized(key, value []byte) []byte {
	return append(binary.AppendUvarint(key, uint64(len(value))), value...)
}
