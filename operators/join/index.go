package join

import (
	"math"
	"slices"

	"github.com/weft/weft/internal/base/large"
	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/interval"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/narrow"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/exec/tileorder"
)

// index orders the build side's keys, and keeps their bounds for a tree of tiles. Level 0 is the rows, by their
// place in that order, and each entry of a higher level stands for 64 of the level below. No column is reordered.
type index struct {
	*held
	// next is the same rows in another order, for the next branch of an OR.
	next *index
	// order is the row at each place. It is nil if rows are in their own order.
	order []uint32
	// counts is the number of entries of each level. The last has at most 64.
	counts []int
	// placed has marks for each level, if the build side has any. A tile's mark stands for all of its rows.
	placed []*marks
	// firstRows is the least row number in each tile, for a nearest join's ties.
	firstRows [][]uint32

	// Guarded by held.mu. Arrays do not change once they are here.
	lanes  map[*lane.Node]cover.Array
	bounds map[*lane.Node][]bounds
}

// More dimensions than these would each get too few cuts to matter.
const (
	maxDimensions = 6
	maxMasks      = 8
)

func (h *held) newIndex(d interval.Dimensions) (*index, error) {
	x := &index{held: h, counts: []int{h.rows}, lanes: map[*lane.Node]cover.Array{}, bounds: map[*lane.Node][]bounds{}}
	for len(x.counts) == 1 || x.counts[len(x.counts)-1] > tileorder.Tile {
		x.counts = append(x.counts, ceilDiv(x.counts[len(x.counts)-1], tileorder.Tile))
	}
	if err := h.memory.Reserve(4*int64(h.rows) + 2*marksBytes(h.rows)); err != nil {
		return nil, err
	}
	if err := x.arrange(d); err != nil {
		return nil, err
	}
	if h.marks != nil {
		for _, count := range x.counts {
			x.placed = append(x.placed, newMarks(count))
		}
	}
	if h.run.distance != nil {
		x.findFirstRows()
	}
	return x, nil
}

func (x *index) arrange(d interval.Dimensions) (err error) {
	masks, equal := d.Masks[:min(len(d.Masks), maxMasks)], d.Equal[:min(len(d.Equal), maxDimensions)]
	numbers := slices.Concat(equal, d.Ordered[:min(len(d.Ordered), maxDimensions-len(equal))])
	temporary := int64(x.rows) * int64(8*(len(numbers)+min(1, len(masks)))+tileorder.ScratchBytes+1)
	if err := x.memory.Reserve(temporary); err != nil {
		return err
	}
	defer x.memory.Release(temporary)
	arrays, err := x.compute(narrow.Nodes(&x.graph, slices.Concat(numbers, masks)...))
	if err != nil {
		return err
	}
	var keys [][]int64
	if len(masks) > 0 {
		keys = append(keys, large.Make[int64](x.rows))
	}
	partitioning := len(keys) + len(equal)
	for _, values := range arrays[:len(numbers)] {
		keys = append(keys, cover.As[int64](values)[:x.rows])
	}
	err = x.eachStrip(func(first, end int) {
		if len(masks) > 0 {
			clear(keys[0][first:end])
		}
		for i, mask := range arrays[len(numbers):] {
			for row := range bitset.Set(mask).Between(first, end) {
				keys[0][row] |= 1 << i
			}
		}
		for i, n := range numbers {
			for row := first; row < end && n.Type == lane.F64; row++ {
				arrays[i][row] = uint64(tileorder.Ordered(math.Float64frombits(arrays[i][row])))
			}
		}
	})
	if err == nil {
		x.order, err = tileorder.Order(x.run.ctx, x.rows, keys[:partitioning], keys[partitioning:], x.run.threads)
	}
	for i, n := range numbers {
		if err == nil && n.Type == lane.I64 {
			err = x.bound(n, arrays[i])
		}
	}
	return err
}

// eachStrip shares the build side's rows among the threads.
func (h *held) eachStrip(work func(first, end int)) error {
	return h.run.eachOf(ceilDiv(h.rows, stripRows), func(i int) { work(i*stripRows, min(h.rows, (i+1)*stripRows)) })
}

// compute evaluates narrowed build-side values for all rows, in their own order.
func (h *held) compute(values []*lane.Node) ([]cover.Array, error) {
	hoist := cover.OverRows(h.run.catalog, values)
	arrays := hoist.Arrays(nil, h.rows)
	return arrays, h.eachStrip(func(first, end int) { hoist.NewHoister().Run(h.Side, first, end-first, arrays, first) })
}

// withValues lends use a value for all rows, in their own order.
func (h *held) withValues(narrowed *lane.Node, use func(cover.Array) error) error {
	bytes := 8 * int64(cover.Words(narrowed.Type, h.rows))
	if err := h.memory.Reserve(bytes); err != nil {
		return err
	}
	defer h.memory.Release(bytes)
	arrays, err := h.compute([]*lane.Node{narrowed})
	if err != nil {
		return err
	}
	return use(arrays[0])
}

// placeStrip copies values into the index's order. dst is for the places from first on, and has move.Slack.
func (x *index) placeStrip(t lane.Type, dst, values cover.Array, first, end int) {
	from, at := [][]byte{cover.As[byte](values)}, move.Picks{Offsets: x.order[first:end]}
	if t == lane.Mask {
		move.GatherBits(x.run.env.Kernels, cover.As[byte](dst), from, at)
	} else {
		move.Gather(x.run.env.Kernels, cover.As[byte](dst), from, t.Bytes(), at)
	}
}

// rowLanes returns narrowed build-side values in the index's order.
func (x *index) rowLanes(values []*lane.Node) (arrays []cover.Array, err error) {
	for _, v := range values {
		if x.lanes[v] == nil {
			if x.lanes[v], err = x.placedValues(v); err != nil {
				return nil, err
			}
		}
		arrays = append(arrays, x.lanes[v])
	}
	return arrays, nil
}

func (x *index) placedValues(v *lane.Node) (placed cover.Array, err error) {
	words := cover.Words(v.Type, x.rows)
	if err := x.memory.Reserve(8 * int64(words)); err != nil {
		return nil, err
	}
	err = x.withValues(v, func(values cover.Array) error {
		if placed = values; x.order == nil {
			return nil
		}
		placed = large.Make[uint64](words + move.Slack/8)
		// The lanes past the last row must keep to the value's range too.
		last := cover.Words(v.Type, x.rows&^63)
		copy(placed[last:], values[last:])
		return x.eachStrip(func(first, end int) { x.placeStrip(v.Type, placed[cover.Words(v.Type, first):], values, first, end) })
	})
	return placed, err
}

func (x *index) rowAt(place int) uint32 {
	if x.order == nil {
		return uint32(place)
	}
	return x.order[place]
}

func (x *index) findFirstRows() {
	x.firstRows = make([][]uint32, len(x.counts))
	for level, below := 1, x.order; level < len(x.counts); level++ {
		x.firstRows[level] = make([]uint32, x.counts[level])
		for tile := range x.firstRows[level] {
			if first := tile * tileorder.Tile; below == nil {
				x.firstRows[level][tile] = uint32(first)
			} else {
				x.firstRows[level][tile] = slices.Min(below[first:min(len(below), first+tileorder.Tile)])
			}
		}
		below = x.firstRows[level]
	}
}

// settle marks entries of a level as matched, and so their tile once all of its entries are.
func (x *index) settle(level, word int, entries uint64) {
	for ; level < len(x.counts); level++ {
		if x.placed[level].matched.AddWord(word, entries) != bitset.Low(x.counts[level]-word*64) {
			return
		}
		word, entries = word/64, 1<<(word%64)
	}
}

// mergeMarks hands the marks of tiles down to places, and those to the rows, for this index and the next.
func (x *index) mergeMarks() error {
	if x == nil {
		return nil
	}
	for _, which := range []func(*marks) bitset.Shared{matchedOf, nullOf} {
		for level := len(x.counts) - 1; level > 0; level-- {
			for tile := range x.counts[level] {
				if which(x.placed[level]).Has(uint32(tile)) {
					which(x.placed[level-1]).AddWord(tile, bitset.Low(x.counts[level-1]-tile*64))
				}
			}
		}
		from, to := which(x.placed[0]), which(x.marks)
		err := x.eachStrip(func(first, end int) {
			for word := first / 64; word*64 < end; word++ {
				for i := range (bitset.Set{from[word].Load()}).Between(0, 64) {
					to.Add(x.rowAt(word*64 + i))
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return x.next.mergeMarks()
}
