package spill

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/keys"
)

// orient puts the buckets in the order in which probe rows tend to meet their closest one first. What they find there
// spares them the others: a row of an as-of join then visits one bucket, not two. It comes before any row is routed.
func (s *Spill) orient(probe *keys.Side) {
	t := s.router
	if t.newSearch(probe).earlierIsCloser() {
		return
	}
	count := len(t.sizes)
	for i, k := 0, count-1; i < k; i, k = i+1, k-1 {
		s.buckets[i].pieces, s.buckets[k].pieces = s.buckets[k].pieces, s.buckets[i].pieces
	}
	slices.Reverse(t.sizes)
	for n, b := range t.bounds {
		reverse(n.Type, b.Lowest, count)
		reverse(n.Type, b.Highest, count)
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

// earlierIsCloser lets the first probe rows vote between the first and the last bucket that each must meet.
func (s *search) earlierIsCloser() bool {
	s.start(0, min(routeRows, s.probe.Table.NumRows()), nil)
	met := make([][]int64, len(s.rows))
	for block, present := range s.router.present {
		s.run(block, s.router.hope)
		for row, may := range s.runner.Result(s.router.mayMatter) {
			for entry := range (bitset.Set{may & present}).Between(0, 64) {
				if hope := s.keys[64*row+entry]; hope <= s.reach[row] {
					met[row] = append(met[row], hope)
				}
			}
		}
	}
	votes := 0
	for _, hopes := range met {
		if len(hopes) > 0 {
			votes += cmp.Compare(hopes[len(hopes)-1], hopes[0])
		}
	}
	return votes > 0
}
