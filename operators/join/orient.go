package join

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/keys"
)

// orient puts a nearest join's partitions in the order in which probe rows tend to meet their closest one first.
// What they find there spares them the others: a row of an as-of join then visits one partition, not two.
// It is called before any probe row is routed.
func (s *spilled) orient(probe *keys.Side) {
	t := s.router
	if t.newSearch(probe).earlierIsCloser() {
		return
	}
	for i, k := 0, t.partitions-1; i < k; i, k = i+1, k-1 {
		s.partitions[i].pieces, s.partitions[k].pieces = s.partitions[k].pieces, s.partitions[i].pieces
	}
	reverse(lane.Mask, cover.Array(t.present), t.partitions)
	for n, b := range t.bounds {
		reverse(n.Type, b[0].lowest, t.partitions)
		reverse(n.Type, b[0].highest, t.partitions)
	}
	t.seal()
}

// reverse turns round the first entries of a mask or of 64-bit numbers.
func reverse(t lane.Type, values cover.Array, entries int) {
	if t != lane.Mask {
		slices.Reverse(values[:entries])
		return
	}
	old := bitset.Set(slices.Clone(values))
	clear(values)
	for entry := range old.Between(0, entries) {
		bitset.Set(values).Add(entries - 1 - entry)
	}
}

// earlierIsCloser lets the first probe rows vote between the first and the last partition that each must meet.
func (s *routeSearch) earlierIsCloser() bool {
	s.start(0, min(routeRows, s.side.Table.NumRows()), nil)
	met := make([][]int64, len(s.rows))
	for block, present := range s.present {
		s.bound(block)
		s.distances = ordered(s.plan.distance.value.Type, s.distances, s.machine.Result(leastDistance))
		for row, may := range s.machine.Result(mayMatch) {
			for entry := range (bitset.Set{may & present}).Between(0, 64) {
				if least := s.distances[64*row+entry]; least <= s.reach[row] {
					met[row] = append(met[row], least)
				}
			}
		}
	}
	votes := 0
	for _, distances := range met {
		if len(distances) > 0 {
			votes += cmp.Compare(distances[len(distances)-1], distances[0])
		}
	}
	return votes > 0
}
