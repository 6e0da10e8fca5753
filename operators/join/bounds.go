package join

import (
	"cmp"
	"math"
	"slices"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/narrow"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/exec/tileorder"
)

// bounds is the lowest and the highest of a value in each tile of a level.
type bounds struct{ lowest, highest cover.Array }

// bound finds a value's bounds at every level, from its rows in their own order.
func (x *index) bound(n *lane.Node, values cover.Array) error {
	levels := make([]bounds, len(x.counts))
	for level := 1; level < len(levels); level++ {
		words := cover.Words(n.Type, x.counts[level])
		if err := x.memory.Reserve(2 * 8 * int64(words)); err != nil {
			return err
		}
		levels[level] = bounds{make(cover.Array, words), make(cover.Array, words)}
	}
	err := x.eachStrip(func(first, end int) {
		// A few tiles at a time stay in L1, and fill whole words of a mask's bounds.
		const rows = tileorder.Tile * tileorder.Tile
		var scratch cover.Array
		for ; first < end; first += rows {
			part := values[cover.Words(n.Type, first):]
			if x.order != nil {
				if scratch == nil {
					scratch = make(cover.Array, cover.Words(n.Type, rows)+move.Slack/8)
				}
				part = scratch
				x.placeStrip(n.Type, part, values, first, min(end, first+rows))
			}
			levels[1].reduce(n, first/tileorder.Tile, bounds{part, part}, min(end-first, rows))
		}
	})
	for level := 2; level < len(levels); level++ {
		levels[level].reduce(n, 0, levels[level-1], x.counts[level-1])
	}
	for _, level := range levels {
		level.keepInRange(n)
	}
	x.bounds[n] = levels
	return err
}

// reduce sets the bounds of tiles from first on, from those of so many entries below them.
func (b bounds) reduce(n *lane.Node, first int, below bounds, entries int) {
	switch n.Type {
	case lane.Mask:
		for i := range ceilDiv(entries, 64) {
			present := bitset.Low(entries - i*64)
			if below.lowest[i]&present == present {
				bitset.Set(b.lowest).Add(first + i)
			}
			if below.highest[i]&present != 0 {
				bitset.Set(b.highest).Add(first + i)
			}
		}
	case lane.F64:
		reduceNumbers(b, first, below, entries, math.Inf(1), math.Inf(-1))
	default:
		reduceNumbers[int64](b, first, below, entries, math.MaxInt64, math.MinInt64)
	}
}

// reduceNumbers leaves NaN out, which no comparison picks.
func reduceNumbers[T int64 | float64](b bounds, first int, below bounds, entries int, greatest, least T) {
	lows, highs := cover.As[T](below.lowest)[:entries], cover.As[T](below.highest)[:entries]
	for tile := 0; tile*tileorder.Tile < entries; tile++ {
		lo, hi := greatest, least
		for i := tile * tileorder.Tile; i < min(entries, (tile+1)*tileorder.Tile); i++ {
			if lows[i] < lo {
				lo = lows[i]
			}
			if highs[i] > hi {
				hi = highs[i]
			}
		}
		cover.As[T](b.lowest)[first+tile], cover.As[T](b.highest)[first+tile] = lo, hi
	}
}

// emptyBounds are those of entries without rows, for widen to grow.
func emptyBounds(t lane.Type, entries int) bounds {
	lowest, highest := uint64(math.MaxInt64), uint64(1<<63)
	switch t {
	case lane.Mask:
		lowest, highest = math.MaxUint64, 0
	case lane.F64:
		lowest, highest = math.Float64bits(math.Inf(1)), math.Float64bits(math.Inf(-1))
	}
	words := cover.Words(t, entries)
	return bounds{slices.Repeat(cover.Array{lowest}, words), slices.Repeat(cover.Array{highest}, words)}
}

// widen makes the bounds of entry places[i] hold value i. touched is the set of those entries.
func (b bounds) widen(t lane.Type, values cover.Array, places []int32, touched bitset.Set) {
	switch {
	case t == lane.F64:
		widenNumbers[float64](b, values, places)
	case t == lane.I64:
		widenNumbers[int64](b, values, places)
	case !bitset.Set(values).Any():
		for i, word := range touched {
			b.lowest[i] &^= word
		}
	default:
		for row, to := range places {
			if bitset.Set(values).Has(row) {
				bitset.Set(b.highest).Add(int(to))
			} else {
				b.lowest[to/64] &^= 1 << (to % 64)
			}
		}
	}
}

func widenNumbers[T int64 | float64](b bounds, values cover.Array, places []int32) {
	lows, highs := cover.As[T](b.lowest), cover.As[T](b.highest)
	for row, v := range cover.As[T](values)[:len(places)] {
		if v < lows[places[row]] {
			lows[places[row]] = v
		}
		if v > highs[places[row]] {
			highs[places[row]] = v
		}
	}
}

// keepInRange gives an entry that has no rows, or only NaN, some bounds that its node could have.
func (b bounds) keepInRange(n *lane.Node) {
	switch n.Type {
	case lane.F64:
		fillEmpty(b, n.Range.Max)
	case lane.I64:
		fillEmpty(b, n.Range.Hi)
	}
}

func fillEmpty[T int64 | float64](b bounds, value T) {
	lows, highs := cover.As[T](b.lowest), cover.As[T](b.highest)
	for i := range lows {
		if lows[i] > highs[i] {
			lows[i], highs[i] = value, value
		}
	}
}

// boundedIn lists the values whose bounds a program's vectors are made of.
func boundedIn(hoist *cover.Hoist) (values []*lane.Node) {
	lane.Walk(hoist.Values, (*lane.Node).Loaded, func(n *lane.Node) {
		if n.Op == lane.Lowest || n.Op == lane.Highest {
			values = append(values, n.Args[0])
		}
	})
	return values
}

// tileLanes returns the vectors of a program over tiles, for each level but 0.
func (x *index) tileLanes(hoist *cover.Hoist) (levels [][]cover.Array, err error) {
	for _, n := range boundedIn(hoist) {
		if err == nil && x.bounds[n] == nil {
			err = x.withValues(narrow.Nodes(&x.graph, n)[0], func(values cover.Array) error { return x.bound(n, values) })
		}
	}
	levels = make([][]cover.Array, len(x.counts))
	hoister := hoist.NewHoister()
	for level := 1; level < len(levels); level++ {
		if err = cmp.Or(err, x.memory.Reserve(hoist.Bytes(x.counts[level]))); err != nil {
			return nil, err
		}
		levels[level] = hoist.Arrays(nil, x.counts[level])
		hoister.Run(levelSource{x.bounds, level}, 0, x.counts[level], levels[level], 0)
	}
	return levels, nil
}

// levelSource is a cover.Source of one level's bounds.
type levelSource struct {
	bounds map[*lane.Node][]bounds
	level  int
}

func (s levelSource) Read(leaf *lane.Node, first, n int, dst cover.Array) {
	b := s.bounds[leaf.Args[0]][s.level]
	from := b.highest
	if leaf.Op == lane.Lowest {
		from = b.lowest
	}
	copy(dst, from[cover.Words(leaf.Type, first):])
	for i := n; i < len(dst) && leaf.Type != lane.Mask; i++ {
		dst[i] = dst[0]
	}
}
