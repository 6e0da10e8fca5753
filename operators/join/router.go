package join

import (
	"context"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/interval"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/narrow"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/exec/tileorder"
)

// maxPartitions keeps the pieces that rows are sorted into from getting tiny. Beyond it a partition has several chunks.
const maxPartitions = 1024

// router cuts a spilled build side into partitions by its keys, and finds those that a probe row may match.
// It evaluates the predicate on a partition's bounds as the index does on a tile's. Since it cannot know the rows
// to come, it is planned for any.
type router struct {
	*run
	orders     []*keys.Order // from the sample
	plan       *plan
	splitter   *tileorder.Splitter
	partitions int

	// values computes the dimensions, first the masks and then the numbers, and then whatever else has bounds.
	values         *cover.Hoist
	nodes          []*lane.Node
	masks, numbers int

	mu      sync.Mutex
	bounds  map[*lane.Node][]bounds
	present bitset.Set

	program *pairProgram
	lanes   []cover.Array
}

// The roots of a router's program. All but the first are for a nearest join.
const (
	mayMatch = iota
	mayFail
	leastDistance
	allMatch
	mostDistance
)

// newRouter returns nil if bounds say nothing of the predicate.
func (s *spilled) newRouter(partitions int) (_ *router, err error) {
	h := s.newHeld(s.schemas[s.build])
	defer h.free()
	for i := range s.sample.table.NumSegments() {
		batch, _ := s.sample.table.Segment(i)
		k, err := keys.NewBatch(s.ctx, s.env.Kernels, s.hoisted, s.build, batch)
		if err == nil {
			err = h.Append(batch, k)
		}
		if err != nil {
			return nil, err
		}
	}
	h.rows = h.Table.NumRows()
	t := &router{run: s.run, plan: h.newPlan(s.hoisted.AnyRows()), bounds: map[*lane.Node][]bounds{}}
	d := t.plan.dimensions
	if len(d.Equal)+len(d.Ordered) == 0 {
		return nil, nil
	}
	if t.orders, err = h.Orders(s.ctx, s.sample.memory.Reserve); err != nil {
		return nil, err
	}
	t.program = h.compile(t.roots(interval.New(&h.graph)), narrow.Nodes)
	masks := d.Masks[:min(len(d.Masks), 64)]
	t.nodes = slices.Concat(masks, d.Equal, d.Ordered)
	t.masks, t.numbers = len(masks), len(t.nodes)-len(masks)
	for _, n := range boundedIn(t.program.build) {
		if !slices.Contains(t.nodes, n) {
			t.nodes = append(t.nodes, n)
		}
	}
	t.values = cover.OverRows(s.catalog, narrow.Nodes(&h.graph, t.nodes...))
	arrays := t.values.Arrays(nil, h.rows)
	t.values.NewHoister().Run(h.Recoded(t.orders), 0, h.rows, arrays, 0)
	kinds, numbers := t.dimensionsOf(arrays, h.rows)
	t.splitter = tileorder.NewSplitter(kinds, numbers, len(d.Equal), partitions)
	t.partitions = t.splitter.Parts()
	t.present = bitset.New(t.partitions)
	for _, n := range t.nodes {
		t.bounds[n] = []bounds{emptyBounds(n.Type, t.partitions)}
	}
	return t, nil
}

func (t *router) roots(e *interval.Evaluator) []*lane.Node {
	p := t.plan
	roots := []*lane.Node{p.mayMatter(e)}
	if d := p.distance; d != nil {
		distance := e.Interval(d.value)
		settled := e.All(e.Truth(p.masks.True).Must, e.Not(e.Truth(d.unknown).May), e.Not(distance.NaN))
		roots = append(roots, e.Truth(d.mayFail).May, e.Least(d.value), settled, e.Interval(d.upper).Hi)
	}
	return roots
}

// dimensionsOf returns each row's masks as the bits of a word, and its numbers as ordered integers.
func (t *router) dimensionsOf(arrays []cover.Array, rows int) (kinds []uint64, numbers [][]int64) {
	kinds = make([]uint64, rows)
	for i, mask := range arrays[:t.masks] {
		for row := range bitset.Set(mask).Between(0, rows) {
			kinds[row] |= 1 << i
		}
	}
	for i := t.masks; i < t.masks+t.numbers; i++ {
		values := cover.As[int64](arrays[i])
		if t.nodes[i].Type == lane.F64 {
			values = ordered(lane.F64, nil, arrays[i])
		}
		numbers = append(numbers, values)
	}
	return kinds, numbers
}

// place finds the partition of each build row, and widens the partitions' bounds to hold them.
func (t *router) place(side *keys.Side) ([]int32, error) {
	rows := side.Table.NumRows()
	side = side.Recoded(t.orders)
	destinations, hoister := make([]int32, rows), t.values.NewHoister()
	var arrays []cover.Array
	for first := 0; first < rows; first += cover.MaxLanes {
		if t.ctx.Err() != nil {
			return nil, context.Cause(t.ctx)
		}
		places := destinations[first:min(rows, first+cover.MaxLanes)]
		arrays = hoister.Arrays(arrays, len(places))
		hoister.Run(side, first, len(places), arrays, 0)
		kinds, numbers := t.dimensionsOf(arrays, len(places))
		t.splitter.Place(kinds, numbers, places)
		t.widen(arrays, places)
	}
	return destinations, nil
}

func (t *router) widen(arrays []cover.Array, places []int32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	touched := bitset.New(t.partitions)
	for _, to := range places {
		touched.Add(int(to))
	}
	t.present.AddAll(touched)
	for i, n := range t.nodes {
		t.bounds[n][0].widen(n.Type, arrays[i], places, touched)
	}
}

// seal is called once every build row has its place.
func (t *router) seal() {
	for _, n := range t.nodes {
		t.bounds[n][0].keepInRange(n)
	}
	t.lanes = t.program.build.Arrays(nil, t.partitions)
	t.program.build.NewHoister().Run(levelSource{t.bounds, 0}, 0, t.partitions, t.lanes, 0)
}

// route finds, for each of some probe rows, the first partition from one on that it must meet, or -1.
// In a nearest join, best is what each row has found so far, or nil.
func (t *router) route(side *keys.Side, from int, best []candidate) (next []int32, err error) {
	next = slices.Repeat([]int32{-1}, side.Table.NumRows())
	search := t.newSearch(side)
	for first := 0; first < len(next); first += routeRows {
		if t.ctx.Err() != nil {
			return nil, context.Cause(t.ctx)
		}
		some := next[first:min(len(next), first+routeRows)]
		search.start(first, len(some), best[min(len(best), first):])
		search.findNext(from, some)
	}
	return next, nil
}

const routeRows = 256

type routeSearch struct {
	*router
	side         *keys.Side
	machine      *cover.Machine
	hoister      *cover.Hoister
	scalars      []cover.Array
	rows, starts []uint32
	// reach is a distance that each row's nearest match is known not to exceed.
	reach     [routeRows]int64
	distances []int64
}

func (t *router) newSearch(side *keys.Side) *routeSearch {
	return &routeSearch{router: t, side: side.Recoded(t.orders), machine: t.program.NewMachine(), hoister: t.program.probe.NewHoister()}
}

// start takes up at most routeRows probe rows.
func (s *routeSearch) start(first, count int, best []candidate) {
	s.scalars = s.hoister.Arrays(s.scalars, count)
	s.hoister.Run(s.side, first, count, s.scalars, 0)
	s.machine.Bind(s.lanes, s.scalars)
	s.rows = s.rows[:0]
	for row := range uint32(count) {
		s.rows = append(s.rows, row)
	}
	if s.plan.distance != nil {
		s.findReach(best)
	}
}

// bound runs the program for the rows against a block of 64 partitions.
func (s *routeSearch) bound(block int) {
	s.starts = s.starts[:0]
	for range s.rows {
		s.starts = append(s.starts, uint32(64*block))
	}
	s.machine.Run(s.rows, s.starts, 64)
}

// findReach uses the partitions in which every row matches, as all earlier ones do in an as-of join.
func (s *routeSearch) findReach(best []candidate) {
	for row := range s.rows {
		if s.reach[row] = math.MaxInt64; len(best) > 0 && best[row].found {
			s.reach[row] = best[row].key
		}
	}
	for block, present := range s.present {
		s.bound(block)
		s.distances = ordered(s.plan.distance.value.Type, s.distances, s.machine.Result(mostDistance))
		for row, all := range s.machine.Result(allMatch) {
			for all &= present; all != 0; all &= all - 1 {
				s.reach[row] = min(s.reach[row], s.distances[64*row+bits.TrailingZeros64(all)])
			}
		}
	}
}

func (s *routeSearch) findNext(from int, next []int32) {
	for block := from / 64; block < len(s.present) && len(s.rows) > 0; block++ {
		s.bound(block)
		if s.plan.distance != nil {
			s.distances = ordered(s.plan.distance.value.Type, s.distances, s.machine.Result(leastDistance))
		}
		wanted, unrouted := s.present[block]&^bitset.Low(max(0, from-64*block)), s.rows[:0]
		for i, may := range s.machine.Result(mayMatch) {
			row := s.rows[i]
			for may &= wanted; may != 0 && s.plan.distance != nil; may &= may - 1 {
				if entry := bits.TrailingZeros64(may); s.distances[64*i+entry] <= s.reach[row] || s.machine.Result(mayFail)[i]>>entry&1 != 0 {
					break
				}
			}
			if may == 0 {
				unrouted = append(unrouted, row)
			} else {
				next[row] = int32(64*block + bits.TrailingZeros64(may))
			}
		}
		s.rows = unrouted
	}
}
