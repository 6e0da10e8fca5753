package kdtree

import (
	"math"
	"math/bits"

	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/move"
)

// Found is a point, with the square of its distance.
type Found struct {
	Distance float64
	Place    uint32
}

// Slack says which distances are too close to tell apart.
type Slack struct{ Relative, Absolute float64 }

// Reach returns the greatest distance that may tie with another.
func (s Slack) Reach(distance float64) float64 {
	return distance + math.Abs(distance)*s.Relative + s.Absolute
}

// Search belongs to one goroutine at a time. Its zero value is ready.
type Search struct {
	// Ball is where to look. Run may shrink it.
	Ball move.Ball
	// Want, unless it is 0, asks for only so many of the nearest points in the ball, and those that may tie with them.
	Want  int
	Slack Slack
	// Most is the most points that are worth finding.
	Most int
	// Found is the result: the nearest first if Want is set.
	Found []Found

	waiting   []branch
	distances [move.LeafPoints]float64
}

// branch is a node that is put off, with the square of the distance to a plane or a box that it lies behind.
type branch struct {
	gap  float64
	node uint32
}

// Run searches the group that has the places from first to end. It gives up, and returns false, at more than Most points.
func (s *Search) Run(t *Tree, first, end uint32) bool {
	s.Found = s.Found[:0]
	if end-first <= move.LeafPoints {
		return s.scan(t, int(first), int(end))
	}
	var at uint32
	if len(t.roots) > 1 {
		at = t.roots[first]
	}
	nodes, waiting := t.nodes, s.waiting[:0]
	for leaves := 0; ; leaves++ {
		if leaves >= fewLeaves {
			at, waiting = t.descendByBoxes(at, waiting, &s.Ball)
		}
		n := &nodes[at]
		for n.count <= 0 {
			gap := s.Ball.Centre[-n.count] - n.split
			// A branch here would be guessed wrongly every other time.
			swap := (at + 1 ^ n.link) & uint32(int64(math.Float64bits(gap))>>63)
			waiting = append(waiting, branch{gap * gap, at + 1 ^ swap})
			at = n.link ^ swap
			n = &nodes[at]
		}
		// Any number of points may lie at one place, and then share a leaf.
		passed := n.count > move.LeafPoints && t.boxes[at].distance(&s.Ball.Centre) > s.Ball.Reach
		if s.waiting = waiting; !passed && !s.scan(t, int(n.link), int(n.link)+int(n.count)) {
			return false
		}
		last, reach := len(waiting)-1, s.Ball.Reach
		for last >= 0 && (waiting[last].gap > reach || t.boxes[waiting[last].node].distance(&s.Ball.Centre) > reach) {
			last--
		}
		if last < 0 {
			return true
		}
		at, waiting = waiting[last].node, waiting[:last]
	}
}

// After so many leaves, a search no longer trusts the planes. They can lead it to the far end of points that lie
// along a slanting line, and from there back through every leaf.
const fewLeaves = 12

// descendByBoxes goes down to a leaf by the nearer box of each two, and puts off the other if it is in the ball.
func (t *Tree) descendByBoxes(at uint32, waiting []branch, ball *move.Ball) (leaf uint32, _ []branch) {
	toward := func(node uint32) branch { return branch{t.boxes[node].distance(&ball.Centre), node} }
	for t.nodes[at].count <= 0 {
		near, far := toward(at+1), toward(t.nodes[at].link)
		if far.gap < near.gap {
			near, far = far, near
		}
		if at = near.node; far.gap <= ball.Reach {
			waiting = append(waiting, far)
		}
	}
	return at, waiting
}

// distance is never above that of a point in the box, as it is rounded in the same steps.
func (b *box) distance(from *[3]float64) (sum float64) {
	for d, x := range from {
		// Of two floats that are not negative, the bits order as they do. At most one of these is positive.
		gap := math.Float64frombits(uint64(max(int64(math.Float64bits(b.lo[d]-x)), int64(math.Float64bits(x-b.hi[d])), 0)))
		sum += float64(gap * gap)
	}
	return sum
}

func (s *Search) scan(t *Tree, first, end int) bool {
	for ; first < end; first += move.LeafPoints {
		count := min(end-first, move.LeafPoints)
		near := move.Near(t.kernels, &s.distances, t.axes, first, &s.Ball) & uint32(bitset.Low(count))
		if s.Want == 1 && near&(near-1) != 0 {
			near = s.shrinkToNearest(count)
		}
		for ; near != 0; near &= near - 1 {
			i := bits.TrailingZeros32(near) % move.LeafPoints
			if found := (Found{s.distances[i], uint32(first + i)}); s.Want == 0 {
				s.Found = append(s.Found, found)
			} else if found.Distance <= s.Ball.Reach {
				s.insert(found)
			}
		}
		if len(s.Found) > s.Most {
			return false
		}
	}
	return true
}

// shrinkToNearest returns the points of a leaf that are still in the ball. It does not branch on their distances.
func (s *Search) shrinkToNearest(count int) (near uint32) {
	least := uint64(math.MaxUint64)
	for _, distance := range s.distances[:count] {
		least = min(least, math.Float64bits(distance))
	}
	s.shrink(math.Float64frombits(least))
	reach := math.Float64bits(s.Ball.Reach)
	for i := count - 1; i >= 0; i-- {
		near = near<<1 | uint32((math.Float64bits(s.distances[i%move.LeafPoints])-reach-1)>>63)
	}
	return near
}

func (s *Search) shrink(distance float64) {
	if reach := s.Slack.Reach(distance); reach < s.Ball.Reach {
		s.Ball.Reach = reach
	}
}

func (s *Search) insert(found Found) {
	s.Found = append(s.Found, found)
	list, at := s.Found, len(s.Found)-1
	for ; at > 0 && list[at-1].Distance > found.Distance; at-- {
		list[at] = list[at-1]
	}
	if list[at] = found; len(list) < s.Want {
		return
	}
	s.shrink(list[s.Want-1].Distance)
	for list[len(list)-1].Distance > s.Ball.Reach {
		list = list[:len(list)-1]
	}
	s.Found = list
}
