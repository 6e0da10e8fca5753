package fuse

import (
	"math"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/kernels"
)

// Assumption is a kind of data that weftgen compiles for, such as small integers without NULL. Generated code lists
// those for which it has kernels. A join that lowers the predicate under the same one gets the same graph, and so finds them.
type Assumption kernels.Assumption

// Facts describes the widest data that the assumption allows, for each input.
func (a Assumption) Facts(h *lower.Hoisted) []lower.Facts {
	facts := make([]lower.Facts, len(h.Inputs))
	for i, input := range h.Inputs {
		key := h.Keys[input.Key]
		f := lower.Facts{Range: lane.Range{Lo: a.Min, Hi: a.Max}, Nulls: a.Nulls, Unsigned: key.Unsigned()}
		switch t := key.Expr.Type; {
		case t.Kind == expr.Bool:
			f.Range = lane.Range{Hi: 1}
		case t.Kind == expr.Float:
			f.Range = lane.Range{Min: -math.MaxFloat32, Max: math.MaxFloat32}
			if a.AnyFloat {
				f.Range = lane.AnyFloat
			}
			f.Range.Single = t.Bits <= 32
		case t.Kind == expr.Date && a.Max != math.MaxInt32 && a.Max != math.MaxInt64:
			// Dates that may be infinite would leave their sums in doubt, so only "any integer" allows them.
			f.Range = lane.Range{Lo: max(a.Min, lower.OrdinaryDates.Lo), Hi: min(a.Max, lower.OrdinaryDates.Hi)}
		case f.Unsigned && a.Max < math.MaxInt64:
			// A negative lane would stand for a value of 2^63 or more.
			f.Range.Lo = 0
		}
		facts[i] = f
	}
	return facts
}

// Covering returns the assumption's facts, if rows with the actual facts keep to them. NULL alone does not break an
// assumption, and is added to its facts. Lowering then tests the values as before and masks the NULLs out afterwards,
// so the kernel of a chain of ANDs still matches. Where none does, stock kernels run.
func (a Assumption) Covering(h *lower.Hoisted, actual []lower.Facts) ([]lower.Facts, bool) {
	facts := a.Facts(h)
	for i, f := range actual {
		if f.Errors || f.Wide || facts[i].Range.Union(f.Range) != facts[i].Range {
			return nil, false
		}
		facts[i].Nulls = facts[i].Nulls || f.Nulls
	}
	return facts, true
}
