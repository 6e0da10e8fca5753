package keys

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/exec/gather"
)

// Side is batches of one of a join's inputs, with their keys, under one row number.
type Side struct {
	Table   *gather.Table
	Batches []*Batch

	hoisted *lower.Hoisted
	catalog *cover.Catalog
}

// NewSide returns a Side without rows. Releasing its Table frees it.
func NewSide(hoisted *lower.Hoisted, catalog *cover.Catalog, schema *arrow.Schema) *Side {
	return &Side{Table: gather.NewTable(schema), hoisted: hoisted, catalog: catalog}
}

// Append adds a batch that has rows.
func (s *Side) Append(batch arrow.RecordBatch, keys *Batch) error {
	err := s.Table.Append(batch)
	if err == nil {
		s.Batches = append(s.Batches, keys)
	}
	return err
}

// Recoded returns a view of the same rows, with their text encoded in other orders.
func (s *Side) Recoded(orders []*Order) *Side {
	view := *s
	view.Batches = make([]*Batch, len(s.Batches))
	for i, b := range s.Batches {
		recoded := *b
		recoded.inputs = slices.Clone(b.inputs)
		recoded.Encode(orders)
		view.Batches[i] = &recoded
	}
	return &view
}

// Facts writes what holds for all rows into the entries of this side's inputs.
func (s *Side) Facts(facts []lower.Facts) {
	for i := range facts {
		if len(s.Batches) == 0 || s.Batches[0].inputs[i] == nil {
			continue
		}
		all, hasValues := s.Batches[0].inputs[i].facts, false
		for _, b := range s.Batches {
			v := b.inputs[i]
			values := all.Range
			switch all = all.Union(v.facts); {
			case !v.hasValues:
				all.Range = values
			case !hasValues:
				all.Range, hasValues = v.facts.Range, true
			}
		}
		all.AllWide = all.Wide && !hasValues
		facts[i] = all
	}
}

// Within reports whether some facts hold for all rows.
func (s *Side) Within(facts []lower.Facts) bool {
	own := slices.Clone(facts)
	s.Facts(own)
	return slices.EqualFunc(facts, own, func(claimed, found lower.Facts) bool { return claimed.Union(found) == claimed })
}

// Read implements cover.Source.
func (s *Side) Read(leaf *lane.Node, first, n int, dst cover.Array) {
	if leaf.Type == lane.Mask {
		clear(dst)
	} else {
		for i := n; i < len(dst); i++ {
			dst[i] = filler(leaf)
		}
	}
	input, _ := lower.InputOf(leaf)
	segment, offset := s.Table.Locate(first)
	for at := 0; at < n; segment, offset = segment+1, 0 {
		b := s.Batches[segment]
		count := min(n-at, b.rows-offset)
		b.inputs[input].read(s.catalog, leaf, offset, count, dst, at)
		at += count
	}
}

// Value returns a key's value in a row.
func (s *Side) Value(key int, row uint32) expr.Value {
	segment, offset := s.Table.Locate(int(row))
	return s.Batches[segment].keys[key].value(offset)
}
