package lower

import "github.com/weft/weft/internal/compile/lane"

// Masks is what a join must know of each pair.
type Masks struct {
	True *lane.Node
	// Maybe has the pairs of True, and those for the exact evaluator. It is nil if there are none of those.
	Maybe *lane.Node
	// Null is nil unless the join is null-aware and a pair can be NULL.
	Null *lane.Node
}

// Masks picks what a join needs of a predicate.
func (t Truth) Masks(g *lane.Graph, nullAware bool) Masks {
	m := Masks{True: t.True}
	if nullAware && !t.Null.Never() {
		m.Null = t.Null
	}
	if !t.Sure {
		if m.Maybe = t.Maybe; nullAware {
			m.Maybe = g.Not(g.Any(t.False, t.Null))
		}
	}
	return m
}

// Roots lists the masks that are not nil, in the order of their fields.
func (m Masks) Roots() []*lane.Node {
	roots := []*lane.Node{m.True}
	for _, mask := range []*lane.Node{m.Maybe, m.Null} {
		if mask != nil {
			roots = append(roots, mask)
		}
	}
	return roots
}
