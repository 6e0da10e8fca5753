package finder

import (
	"context"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/exec/hashtable"
	"github.com/weft/weft/internal/exec/tileorder"
	"github.com/weft/weft/operators/join/internal/shape"
	"github.com/weft/weft/operators/join/internal/tile"
)

// groups puts the build rows that have one code next to each other, and finds them again by that code.
type groups struct {
	// table is nil if all rows are one group. A value has its group's end in the lower half,
	// and in the upper its length less 1.
	table *hashtable.Table
	// bounds is as in tileorder.Groups. It is nil if each row is a group of its own.
	bounds  []uint32
	longest int
}

// group gives the Index its groups, and an order in which they lie as their first rows came.
func (x *Index) group(ctx context.Context, s *shape.Shape) error {
	b := x.build
	if s.Code.Build.Is(1) && len(s.Floats) == 0 {
		x.groups = groups{bounds: []uint32{0, uint32(b.Rows)}, longest: b.Rows}
		return nil
	}
	means := b.Run.Means(ctx, b.Memory)
	return b.WithValues(ctx, b.Compiler.OverRows(append(shape.Builds(s.Floats), s.Code.Build)...), func(arrays []cover.Array) error {
		codes := arrays[len(s.Floats)][:b.Rows]
		for _, floats := range arrays[:len(s.Floats)] {
			if err := b.EachStrip(ctx, func(first, end int) { s.AddFloats(codes[first:end], cover.As[float64](floats)[first:]) }); err != nil {
				return err
			}
		}
		table, err := newTable(means, codes, s.Dense)
		if err != nil {
			return err
		}
		x.groups, x.reserved = groups{table: table, longest: 1}, x.reserved+table.Bytes()
		if !table.Repeats {
			return nil
		}
		if err := b.EachStrip(ctx, func(first, end int) { table.Lookup(codes[first:end], codes[first:end]) }); err != nil {
			return err
		}
		if err := x.sortByFirstRow(ctx, cover.As[int64](codes)); err != nil {
			return err
		}
		x.groups.findBounds(x.Order, codes)
		return table.Revalue(means, codes)
	})
}

func newTable(m hashtable.Means, codes []uint64, dense int) (*hashtable.Table, error) {
	if dense > 0 {
		return hashtable.NewDirect(m, codes, dense)
	}
	return hashtable.New(m, codes)
}

func (x *Index) sortByFirstRow(ctx context.Context, firsts []int64) error {
	b := x.build
	if err := x.reserve(4 * int64(b.Rows+x.groups.table.Distinct)); err != nil {
		return err
	}
	return b.WithMemory(tileorder.ScratchBytes*int64(b.Rows), func() (err error) {
		x.Order.Rows, err = tileorder.Sort(ctx, firsts, b.Run.Threads)
		return err
	})
}

// findBounds takes 1 plus each row's first row, or 0 for one in no group. It leaves each group's value at its first row.
func (g *groups) findBounds(o *tile.Order, firsts []uint64) {
	g.bounds = make([]uint32, 0, g.table.Distinct+1)
	end := func(place int) int {
		own := firsts[o.RowAt(place)]
		return place + gallop(len(firsts)-place, func(i int) bool { return firsts[o.RowAt(place+i)] == own })
	}
	place := 0
	if firsts[o.RowAt(0)] == 0 {
		place = end(0)
	}
	for place < len(firsts) {
		next := end(place)
		firsts[o.RowAt(place)] = uint64(next-place-1)<<32 | uint64(next)
		g.bounds, g.longest, place = append(g.bounds, uint32(place)), max(g.longest, next-place), next
	}
	g.bounds = append(g.bounds, uint32(place))
}

// gallop returns for how many of the numbers below n something holds. It does for 0, and for none after one that it fails for.
func gallop(n int, holds func(i int) bool) int {
	last := 0
	for step := 1; step > 0; {
		if last+step < n && holds(last+step) {
			last, step = last+step, 2*step
		} else {
			step /= 2
		}
	}
	return last + 1
}

// find writes the places at which the group of each code starts and ends. It changes the codes.
func (g *groups) find(firsts, ends []int64, codes []uint64) {
	if g.table == nil {
		clear(firsts)
		for i, code := range codes {
			ends[i] = int64(code) * int64(g.longest)
		}
		return
	}
	g.table.Lookup(codes, codes)
	for i, value := range codes {
		end := int64(uint32(value))
		firsts[i], ends[i] = max(0, end-1-int64(value>>32)), end
	}
}
