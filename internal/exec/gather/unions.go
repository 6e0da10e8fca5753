package gather

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// unionColumn has no validity of its own: a NULL row is a NULL of its first member.
type unionColumn struct {
	node
	members  fields
	codeOf   []int8 // by member
	memberOf []int  // by code
	codes    [][]int8

	// Only for dense unions.
	offsets [][]int32
	used    [][]extent // by segment and member
}

func newUnions(p *prepared, n node, t arrow.UnionType, parts []part) (_ column, err error) {
	c := &unionColumn{node: n, codeOf: t.TypeCodes(), memberOf: t.ChildIDs(), codes: make([][]int8, len(parts))}
	for segment, each := range parts {
		if c.codes[segment], err = slotsOf[int8](each, 1, each.length); err != nil {
			return nil, err
		}
		for row, code := range c.codes[segment] {
			if code < 0 || int(code) >= len(c.memberOf) || c.memberOf[code] < 0 {
				return nil, each.damaged("row %d has the unknown type code %d", row, code)
			}
		}
	}
	if t.Mode() == arrow.DenseMode {
		return c, c.prepareDense(p, t, parts)
	}
	c.members, err = newFields(p, t, parts)
	return c, err
}

func (c *unionColumn) prepareDense(p *prepared, t arrow.UnionType, parts []part) (err error) {
	c.offsets, c.used = make([][]int32, len(parts)), make([][]extent, len(parts))
	for segment, each := range parts {
		if c.offsets[segment], err = slotsOf[int32](each, 2, each.length); err != nil {
			return err
		}
		c.used[segment] = make([]extent, t.NumFields())
		for row, at := range c.offsets[segment] {
			c.used[segment][c.memberOf[c.codes[segment][row]]].cover(int64(at), int64(at)+1)
		}
	}
	c.members = make(fields, t.NumFields())
	for i, field := range t.Fields() {
		c.members[i], err = p.child(field.Type, parts, i, func(segment int) (lo, hi int64) {
			return c.used[segment][i].lo, c.used[segment][i].hi
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *unionColumn) isDense() bool { return c.offsets != nil }

// find returns the member that has a row's value, and the value's row there.
func (c *unionColumn) find(segment, row int) (member, at int) {
	if segment == nullSegment {
		return 0, 0
	}
	member = c.memberOf[c.codes[segment][row]]
	if c.isDense() {
		return member, int(int64(c.offsets[segment][row]) - c.used[segment][member].lo)
	}
	return member, row
}

func (c *unionColumn) gather(g *Gatherer, sel *selection) (arrow.ArrayData, error) {
	if len(c.members) == 0 && sel.length > 0 {
		return nil, fmt.Errorf("%s has no member that could hold a NULL", c.dtype)
	}
	if c.isDense() {
		return c.gatherDense(g, sel)
	}
	children, err := c.members.gather(g, func(int) *selection { return sel })
	if err != nil {
		return nil, err
	}
	return c.assemble(sel.length, 0, []*memory.Buffer{nil, c.gatherCodes(g, sel)}, children), nil
}

func (c *unionColumn) gatherCodes(g *Gatherer, sel *selection) *memory.Buffer {
	buffer, codes := newBuffer[int8](g, sel.length)
	codes = codes[:0]
	for segment, row := range sel.all(g.env.Kernels) {
		if segment == nullSegment {
			codes = append(codes, c.codeOf[0])
		} else {
			codes = append(codes, c.codes[segment][row])
		}
	}
	return buffer
}

func (c *unionColumn) gatherDense(g *Gatherer, sel *selection) (arrow.ArrayData, error) {
	if sel.length > math.MaxInt32 {
		return nil, c.tooLarge("rows", math.MaxInt32)
	}
	selected := make([]*selection, len(c.members))
	for i := range selected {
		selected[i] = g.borrow(sel.segments)
	}
	defer func() { g.spare = append(g.spare, selected...) }()
	offsetBuffer, offsets := newBuffer[int32](g, sel.length)
	offsets = offsets[:0]
	for segment, row := range sel.all(g.env.Kernels) {
		member, at := c.find(segment, row)
		offsets = append(offsets, int32(selected[member].length))
		selected[member].addRows(segment, at, at+1)
	}
	children, err := c.members.gather(g, func(member int) *selection { return selected[member] })
	if err != nil {
		offsetBuffer.Release()
		return nil, err
	}
	return c.assemble(sel.length, 0, []*memory.Buffer{nil, c.gatherCodes(g, sel), offsetBuffer}, children), nil
}

// denseRowBytes is a type code and an offset.
const denseRowBytes = 5

func (c *unionColumn) bound(rows float64) float64 {
	if c.isDense() {
		return denseRowBytes*within(rows, math.MaxInt32) + c.members.bound(rows)
	}
	return rows + c.members.bound(rows)
}

func (c *unionColumn) measure(m *meter, segment, lo, hi int) float64 {
	if !c.isDense() || len(c.members) == 0 {
		return float64(hi-lo) + c.members.measure(m, segment, lo, hi)
	}
	m.add(c.id, int64(hi-lo), math.MaxInt32)
	bytes := denseRowBytes * float64(hi-lo)
	for row := lo; row < hi; row++ {
		member, at := c.find(segment, row)
		bytes += c.members[member].measure(m, segment, at, at+1)
	}
	return bytes
}

func (c *unionColumn) appendKey(key []byte, segment, row int) []byte {
	member, at := c.find(segment, row)
	return c.members[member].appendKey(append(key, byte(member)), segment, at)
}
