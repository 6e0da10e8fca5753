package total

import (
	"slices"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/compute"
	"github.com/weft/weft/internal/expr"
)

// WriteLanes sets a column of the chosen Totals' results, as far as those are just what a Total holds.
// It returns the column's rows that are left to Result. lanes is memory to reuse.
func (f *Fold) WriteLanes(w *compute.Writer, totals []Total, chosen []int, lanes *cover.Array) (doubts bitset.Set) {
	kind := f.Aggregate.Result.Type.Kind
	if f.kind == deviation || f.Payload != nil || f.Aggregate.Reduction == expr.Avg || kind == expr.Bool || !lower.IsNumber(f.Aggregate.Result.Type) ||
		f.Aggregate.Result.Type.Unsigned {
		return bitset.All(len(chosen))
	}
	values, nulls, doubts := slices.Grow((*lanes)[:0], len(chosen))[:len(chosen)], bitset.New(len(chosen)), bitset.New(len(chosen))
	for i, row := range chosen {
		switch t := &totals[row]; {
		case t.rare != nil || f.kind == exactSum && t.high != int64(t.low)>>63:
			doubts.Add(i)
			values[i] = 0
		case f.kind == counting:
			values[i] = uint64(t.Count)
		case t.Count == 0:
			nulls.Add(i)
			values[i] = 0
		default:
			values[i] = t.low
		}
	}
	node := &lane.Node{Type: lane.I64, Range: lane.AnyInt}
	if kind == expr.Float {
		node = &lane.Node{Type: lane.F64, Range: lane.AnyFloat}
	}
	w.SetLanes(node, values, nulls, doubts)
	*lanes = values
	return doubts
}
