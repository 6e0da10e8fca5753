package finder

import (
	"context"
	"math"
	"slices"

	"github.com/weft/weft/internal/base/large"
	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/driver"
	"github.com/weft/weft/internal/compile/interval"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/exec/tileorder"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/operators/join/internal/tester"
	"github.com/weft/weft/operators/join/internal/tile"
	"github.com/weft/weft/operators/join/internal/zone"
)

// More dimensions than these would each get too few cuts to matter.
const (
	MaxDimensions = 6
	maxMasks      = 8
)

// Index puts build rows with like keys into the same tiles, and keeps the bounds of values for a tree of those tiles.
// No column is reordered. One goroutine at a time adds to it, and what a Tree has of it never changes.
type Index struct {
	Order *tile.Order
	build *state.Build
	// levels has the bounds of each level's entries. That of level 0 is empty.
	levels []zone.Map
	// turns has, for each entry above level 0, the best tester.Rank.Turn among its rows. It is nil until a plan ranks.
	turns [][]uint32
}

// NewIndex orders the rows by some of their values. Its memory is reserved with theirs.
func NewIndex(ctx context.Context, build *state.Build, d interval.Dimensions) (*Index, error) {
	x := &Index{Order: tile.NewOrder(build.Rows), build: build}
	for range x.Order.Counts {
		x.levels = append(x.levels, zone.Map{})
	}
	if err := build.Memory.Reserve(4 * int64(build.Rows)); err != nil {
		return nil, err
	}
	return x, x.arrange(ctx, d)
}

func (x *Index) arrange(ctx context.Context, d interval.Dimensions) error {
	b := x.build
	masks, equal := d.Masks[:min(len(d.Masks), maxMasks)], d.Equal[:min(len(d.Equal), MaxDimensions)]
	numbers := slices.Concat(equal, d.Ordered[:min(len(d.Ordered), MaxDimensions-len(equal))])
	temporary := int64(b.Rows) * int64(8*(len(numbers)+min(1, len(masks)))+tileorder.ScratchBytes+1)
	if err := b.Memory.Reserve(temporary); err != nil {
		return err
	}
	defer b.Memory.Release(temporary)
	arrays, err := b.Compute(ctx, b.Compiler.OverRows(slices.Concat(numbers, masks)...))
	if err != nil {
		return err
	}
	sortKeys, err := x.sortKeys(ctx, numbers, arrays)
	if err != nil {
		return err
	}
	grouping := min(1, len(masks)) + len(equal)
	x.Order.Rows, err = tileorder.Order(ctx, b.Rows, sortKeys[:grouping], sortKeys[grouping:], b.Run.Threads)
	// The integers are still at hand, which saves computing them again for their bounds.
	for i, n := range numbers {
		if err == nil && n.Type == lane.I64 {
			err = x.bound(ctx, n, arrays[i])
		}
	}
	return err
}

// sortKeys turns arrays of numbers into ordered integers, in place. Any further arrays are masks, and make one more
// key that comes first.
func (x *Index) sortKeys(ctx context.Context, numbers []*lane.Node, arrays []cover.Array) (sortKeys [][]int64, _ error) {
	masks := arrays[len(numbers):]
	if len(masks) > 0 {
		sortKeys = append(sortKeys, large.Make[int64](x.build.Rows))
	}
	for _, values := range arrays[:len(numbers)] {
		sortKeys = append(sortKeys, cover.As[int64](values)[:x.build.Rows])
	}
	return sortKeys, x.build.EachStrip(ctx, func(first, end int) {
		if len(masks) > 0 {
			clear(sortKeys[0][first:end])
		}
		for i, mask := range masks {
			for row := range bitset.Set(mask).Between(first, end) {
				sortKeys[0][row] |= 1 << i
			}
		}
		for i, n := range numbers {
			for row := first; row < end && n.Type == lane.F64; row++ {
				arrays[i][row] = uint64(tileorder.Ordered(math.Float64frombits(arrays[i][row])))
			}
		}
	})
}

// bound finds a value's bounds at every level, from its rows as they came.
func (x *Index) bound(ctx context.Context, n *lane.Node, values cover.Array) error {
	counts := x.Order.Counts
	levels := make([]zone.Bounds, len(counts))
	for level := 1; level < len(counts); level++ {
		if err := x.build.Memory.Reserve(zone.Bytes(n.Type, counts[level])); err != nil {
			return err
		}
		levels[level] = zone.New(n.Type, counts[level])
	}
	err := x.build.EachStrip(ctx, func(first, end int) {
		// So many rows stay in the first cache, and fill whole words of a mask's bounds.
		const rows = tile.Width * tile.Width
		var placed cover.Array
		if x.Order.Moves() {
			placed = make(cover.Array, cover.Words(n.Type, rows)+move.Slack/8)
		}
		for ; first < end; first += rows {
			part := values[cover.Words(n.Type, first):]
			if placed != nil {
				part = placed
				x.build.Place(x.Order, n.Type, part, values, first, min(end, first+rows))
			}
			levels[1].Reduce(n.Type, first/tile.Width, zone.Bounds{Lowest: part, Highest: part}, min(end-first, rows))
		}
	})
	if err != nil {
		return err
	}
	for level := 2; level < len(counts); level++ {
		levels[level].Reduce(n.Type, 0, levels[level-1], counts[level-1])
	}
	for level := 1; level < len(counts); level++ {
		levels[level].KeepInRange(n)
		x.levels[level][n] = levels[level]
	}
	return nil
}

// boundsProgram is kernels whose lanes are the entries of a level, with their vectors for each level but 0.
type boundsProgram struct {
	*driver.Program
	vectors [][]cover.Array
}

func (x *Index) compile(ctx context.Context, roots driver.Roots) (*boundsProgram, error) {
	b := x.build
	p := &boundsProgram{Program: b.Compiler.OverPairs(roots), vectors: make([][]cover.Array, len(x.levels))}
	for _, n := range zone.Needed(p.Build) {
		if _, known := x.levels[1][n]; known {
			continue
		}
		err := b.WithValues(ctx, b.Compiler.OverRows(n), func(arrays []cover.Array) error { return x.bound(ctx, n, arrays[0]) })
		if err != nil {
			return nil, err
		}
	}
	for level := 1; level < len(x.levels); level++ {
		entries := x.Order.Counts[level]
		if err := b.Memory.Reserve(p.Build.Bytes(entries)); err != nil {
			return nil, err
		}
		p.vectors[level] = x.levels[level].Vectors(p.Build, entries)
	}
	return p, nil
}

// findTurns lets a search pass over a tile that can only tie with the worst match that is kept, and would lose the tie.
func (x *Index) findTurns(rank *tester.Rank) {
	if x.turns != nil {
		return
	}
	counts := x.Order.Counts
	x.turns = make([][]uint32, len(counts))
	for level := 1; level < len(counts); level++ {
		turns := slices.Repeat([]uint32{math.MaxUint32}, counts[level])
		for below := range counts[level-1] {
			var turn uint32
			if level == 1 {
				turn = rank.Turn(x.Order.RowAt(below))
			} else {
				turn = x.turns[level-1][below]
			}
			turns[below/tile.Width] = min(turns[below/tile.Width], turn)
		}
		x.turns[level] = turns
	}
}
