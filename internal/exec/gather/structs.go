package gather

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/base/release"
)

// fields are children that have a row for each of their parent's, as those of a struct or a sparse union do.
type fields []column

func newFields(p *prepared, t arrow.NestedType, parts []part) (_ fields, err error) {
	all := make(fields, t.NumFields())
	for i, field := range t.Fields() {
		all[i], err = p.child(field.Type, parts, i, func(segment int) (lo, hi int64) {
			each := parts[segment]
			return int64(each.offset), int64(each.offset + each.length)
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// gather takes from each field the rows that selected gives for it.
func (f fields) gather(g *Gatherer, selected func(field int) *selection) ([]arrow.ArrayData, error) {
	children := make([]arrow.ArrayData, 0, len(f))
	for i, field := range f {
		child, err := field.gather(g, selected(i))
		if err != nil {
			release.All(children)
			return nil, err
		}
		children = append(children, child)
	}
	return children, nil
}

func (f fields) bound(rows float64) (bytes float64) {
	for _, field := range f {
		bytes += field.bound(rows)
	}
	return bytes
}

func (f fields) measure(m *meter, segment, lo, hi int) (bytes float64) {
	for _, field := range f {
		bytes += field.measure(m, segment, lo, hi)
	}
	return bytes
}

type structColumn struct {
	node
	fields fields
}

func newStructs(p *prepared, n node, t *arrow.StructType, parts []part) (column, error) {
	all, err := newFields(p, t, parts)
	return &structColumn{n, all}, err
}

func (c *structColumn) gather(g *Gatherer, sel *selection) (arrow.ArrayData, error) {
	children, err := c.fields.gather(g, func(int) *selection { return sel })
	if err != nil {
		return nil, err
	}
	return c.finish(g, sel, []*memory.Buffer{nil}, children...), nil
}

func (c *structColumn) bound(rows float64) float64 { return rows*validityBytes + c.fields.bound(rows) }

func (c *structColumn) measure(m *meter, segment, lo, hi int) float64 {
	return float64(hi-lo)*validityBytes + c.fields.measure(m, segment, lo, hi)
}

func (c *structColumn) appendKey(key []byte, segment, row int) []byte {
	key, valid := c.startKey(key, segment, row)
	if valid {
		for _, field := range c.fields {
			key = field.appendKey(key, segment, row)
		}
	}
	return key
}
