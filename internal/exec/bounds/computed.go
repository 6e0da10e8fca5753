package bounds

import "github.com/weft/weft/internal/expr"

// computed bounds a key that is computed from columns, such as a local date or a text's prefix.
// If the bounds are Known, it is not an error in any row.
func (j *Judge) computed(e *expr.Evaluator, key *expr.Node, boundsOf func(column int) Bounds) Bounds {
	extent := e.Extent(key, func(column *expr.Node) expr.Extent {
		place := j.placeOf(column)
		b, isRank := boundsOf(place), j.Columns[place].Type.Kind != column.Type.Kind
		return expr.Extent{
			Known: b.Known && !b.AllNull && !isRank, MayBeNull: !b.NoNulls,
			Least: expr.FromStored(b.Min, column.Type), Greatest: expr.FromStored(b.Max, column.Type),
		}
	})
	fitsLanes := func(v expr.Value) bool {
		_, fits := expr.ToStored(v, key.Type)
		return fits && v.Big == nil
	}
	if !extent.Known || !fitsLanes(extent.Least) || !fitsLanes(extent.Greatest) {
		return Bounds{}
	}
	return Bounds{Min: extent.Least, Max: extent.Greatest, Known: true, NoNulls: !extent.MayBeNull, NoNaN: true}
}
