package chooser

import (
	"slices"

	"github.com/weft/weft/internal/compile/interval"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/operators/join/internal/finder"
	"github.com/weft/weft/operators/join/internal/shape"
)

// keyedIndex is an index, and the inputs by whose values its rows are ordered.
type keyedIndex struct {
	*finder.Index
	inputs []int
}

func inputsOf(d interval.Dimensions) (inputs []int) {
	lane.Walk(slices.Concat(d.Equal, d.Ordered), (*lane.Node).Loaded, func(n *lane.Node) {
		if n.Op == lane.Input {
			input, _ := lower.InputOf(n)
			inputs = append(inputs, input)
		}
	})
	return inputs
}

// knownIndex returns one that suits a shape, or without one, that is ordered by some inputs. It may return nil.
// A branch's place in its plan would not tell, since the ranges of a probe batch can rule other branches out.
func (c *Chooser) knownIndex(s *shape.Shape, inputs []int) *finder.Index {
	for _, known := range c.indexes {
		missing := func(input int) bool { return !slices.Contains(known.inputs, input) }
		if known.Serves(s) && (s != nil || !slices.ContainsFunc(inputs, missing)) {
			return known.Index
		}
	}
	return nil
}
