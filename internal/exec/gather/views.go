package gather

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const (
	viewBytes   = 16
	inlineBytes = 12
)

// view is Arrow's header of a string: its length, and then either its bytes or a prefix, a buffer and an offset.
type view []int32

func viewAt(views []int32, row int) view { return views[4*row:][:4] }

func (v view) length() int { return int(v[0]) }
func (v view) buffer() int { return int(v[2]) }
func (v view) offset() int { return int(v[3]) }

// viewColumn copies long strings into a buffer of the output's own, since IPC writes a shared buffer whole.
type viewColumn struct {
	*fixedColumn
	views   [][]int32
	buffers [][][]byte
	longest int // of the strings that are not inline
}

func newViews(n node, parts []part) (column, error) {
	headers, err := newFixed(n, viewBytes, parts)
	if err != nil {
		return nil, err
	}
	c := &viewColumn{fixedColumn: headers, views: make([][]int32, len(parts)), buffers: make([][][]byte, len(parts))}
	for segment, each := range parts {
		var buffers [][]byte
		for i := 2; i < len(each.data.Buffers()); i++ {
			buffers = append(buffers, each.buffer(i))
		}
		c.views[segment], c.buffers[segment] = arrow.GetData[int32](headers.values[segment]), buffers
		for row := range each.length {
			v := viewAt(c.views[segment], row)
			if uint(v.length()) <= inlineBytes || !c.isValid(segment, row) {
				continue
			}
			if v.length() < 0 || uint(v.buffer()) >= uint(len(buffers)) || v.offset() < 0 || v.offset() > len(buffers[v.buffer()])-v.length() {
				return nil, each.damaged("the view of row %d points outside its buffers", row)
			}
			c.longest = max(c.longest, v.length())
		}
	}
	return c, nil
}

// outOfLine returns a row's string, or nil if it is NULL or inline.
func (c *viewColumn) outOfLine(segment, row int) []byte {
	if !c.isValid(segment, row) {
		return nil
	}
	v := viewAt(c.views[segment], row)
	if v.length() <= inlineBytes {
		return nil
	}
	return c.buffers[segment][v.buffer()][v.offset():][:v.length()]
}

func (c *viewColumn) gather(g *Gatherer, sel *selection) (arrow.ArrayData, error) {
	headers, err := c.gatherValues(g, sel)
	if err != nil {
		return nil, err
	}
	buffers := append(make([]*memory.Buffer, 0, 3), nil, headers)
	views := arrow.GetData[int32](headers.Bytes())
	if c.validity != nil {
		// A NULL row's view may be anything, and was not checked.
		i := 0
		for segment, row := range sel.all(g.env.Kernels) {
			if !c.isValid(segment, row) {
				clear(viewAt(views, i))
			}
			i++
		}
	}
	var total int64
	for i := range sel.length {
		if length := viewAt(views, i).length(); length > inlineBytes {
			total += int64(length)
		}
	}
	if total > maxOffset[int32]() {
		headers.Release()
		return nil, c.tooLarge("bytes", maxOffset[int32]())
	}
	if total > 0 {
		data := g.env.Pool.Buffer(int(total))
		c.copyStrings(g, sel, views, data.Bytes())
		buffers = append(buffers, data)
	}
	return c.finish(g, sel, buffers), nil
}

// copyStrings copies the long strings that the gathered views point at into data, and points them there.
func (c *viewColumn) copyStrings(g *Gatherer, sel *selection, views []int32, data []byte) {
	i, end := 0, 0
	for segment := range sel.all(g.env.Kernels) {
		if v := viewAt(views, i); v.length() > inlineBytes {
			copy(data[end:], c.buffers[segment][v.buffer()][v.offset():][:v.length()])
			v[2], v[3] = 0, int32(end)
			end += v.length()
		}
		i++
	}
}

func (c *viewColumn) bound(rows float64) float64 {
	return c.fixedColumn.bound(rows) + within(rows*float64(c.longest), maxOffset[int32]())
}

func (c *viewColumn) measure(m *meter, segment, lo, hi int) float64 {
	var length int64
	for row := lo; row < hi; row++ {
		length += int64(len(c.outOfLine(segment, row)))
	}
	m.add(c.id, length, maxOffset[int32]())
	return c.fixedColumn.bound(float64(hi-lo)) + float64(length)
}

func (c *viewColumn) appendKey(key []byte, segment, row int) []byte {
	key, valid := c.startKey(key, segment, row)
	if !valid {
		return key
	}
	if value := c.outOfLine(segment, row); value != nil {
		return appendSized(key, value)
	}
	return appendSized(key, c.value(segment, row)[4:][:viewAt(c.views[segment], row).length()])
}
