package screen

import (
	"slices"

	"github.com/weft/weft/internal/compile/lane"
)

// Fuse returns the Screen as one kernel, and the node of each operand. role is that of the program's own nodes.
// The results are the masks that may be set, and with sure, then those that surely are.
func (s *Screen) Fuse(role func(*lane.Node) lane.Role, sure bool) (lane.Fusion, []*lane.Node) {
	roots := s.Maybe
	if sure {
		roots = slices.Concat(roots, s.Sure)
	}
	return lane.Fuse(roots, func(n *lane.Node) lane.Role {
		switch single := slices.Index(s.Singles, n); {
		case single >= 0:
			return role(s.Sources[single])
		case n.Op == lane.Const || slices.Contains(s.Margins, n):
			return lane.ConstantOperand
		case s.made[n]:
			return lane.Computed
		}
		return role(n)
	})
}
