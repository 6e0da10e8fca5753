package fuse

import (
	"math"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/lower"
)

// Assumption has the fields of a kernels.Assumption. The compiler cannot import that package, which it generates.
type Assumption struct {
	Min, Max        int64
	Nulls, AnyFloat bool
}

// Facts returns the most that the assumption allows of each input.
func (a Assumption) Facts(h *lower.Hoisted) []lower.Facts {
	facts := make([]lower.Facts, len(h.Inputs))
	for i, input := range h.Inputs {
		key := h.Keys[input.Key]
		f := lower.Facts{Range: lane.Range{Lo: a.Min, Hi: a.Max}, Nulls: a.Nulls, Unsigned: key.Unsigned()}
		switch t := key.Expr.Type; {
		case t.Kind == expr.Bool:
			f.Range = lane.Range{Hi: 1}
		case t.Kind == expr.Float:
			if f.Range = (lane.Range{Min: -math.MaxFloat32, Max: math.MaxFloat32}); a.AnyFloat {
				f.Range = lane.AnyFloat
			}
			f.Range.Single = t.Bits <= 32
		case t.Kind == expr.Date && a.Max != math.MaxInt32 && a.Max != math.MaxInt64:
			f.Range = lane.Range{Lo: max(a.Min, lower.OrdinaryDates.Lo), Hi: min(a.Max, lower.OrdinaryDates.Hi)}
		case f.Unsigned && a.Max < math.MaxInt64:
			f.Range.Lo = 0
		}
		facts[i] = f
	}
	return facts
}

// Covering returns the assumption's facts, if rows with the actual facts keep to them. NULLs may be added:
// kernels for a chain of ANDs serve unchanged then, with the NULLs masked out after them.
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
