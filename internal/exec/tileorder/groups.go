package tileorder

import (
	"context"
	"slices"
	"sync/atomic"
)

// Groups is an order of rows, cut into stretches.
type Groups struct {
	// Rows has the row at each place, or is nil if each row is at the place of its own number.
	// Until Arrange, those of one group are as they came.
	Rows []uint32
	// Bounds has the place at which each group starts, and then the end of the last. Rows outside them stay as they are.
	Bounds []uint32
}

// Sort lists rows in the order of their keys, and those with equal keys as they came. It returns nil if that moves none.
func Sort(ctx context.Context, keys []int64, threads int) ([]uint32, error) {
	if c := newClusterer(ctx, len(keys), nil, nil, threads); c.sortByCounting(keys) {
		return c.result()
	}
	g := Groups{Bounds: []uint32{0, uint32(len(keys))}}
	_, err := g.Arrange(ctx, len(keys), nil, [][]int64{keys}, threads)
	return g.Rows, err
}

// Arrange orders the rows within each group. Without equal keys it sorts a group by the first ordered key, keeping the
// order of ties, and leaves it at that unless another is scattered. Otherwise it does as Order does.
// It returns the number of rows in the groups that are not simply sorted.
func (g *Groups) Arrange(ctx context.Context, rows int, equal, ordered [][]int64, threads int) (unsorted int, _ error) {
	c := newClusterer(ctx, rows, equal, ordered, threads)
	if len(equal) == 0 && len(ordered) == 1 && c.rises(ordered[0]) {
		return 0, context.Cause(ctx)
	}
	if c.order = g.Rows; g.Rows == nil && !c.startAsTheyCame(rows) {
		return 0, context.Cause(ctx)
	}
	var cut atomic.Int64
	// Groups are handed out many at a time, so that small ones are shared too.
	for bounds := g.Bounds; len(bounds) > 1 && ctx.Err() == nil; {
		count, _ := slices.BinarySearch(bounds[:len(bounds)-1], bounds[0]+2*handful)
		some := bounds[:max(1, count)+1]
		work := func() {
			for i := 1; i < len(some) && (i%handful != 0 || ctx.Err() == nil); i++ {
				if first, end := int(some[i-1]), int(some[i]); !c.sortOrCluster(first, end) {
					cut.Add(int64(end - first))
				}
			}
		}
		if bounds = bounds[len(some)-1:]; len(bounds) == 1 {
			work()
		} else {
			c.fork(&c.group, int(some[len(some)-1]-some[0]), work)
		}
	}
	var err error
	g.Rows, err = c.result()
	return int(cut.Load()), err
}

func (c *clusterer) sortOrCluster(first, end int) (sorted bool) {
	if len(c.equal) > 0 {
		c.partition(first, end, 0, false)
		return false
	}
	c.sort(first, end, c.ordered[0])
	if end-first <= Tile {
		return true
	}
	for next := 1; next < len(c.ordered); next++ {
		// Even a sorted key may seem to overlap, where it has long ties.
		if keys := c.ordered[next]; c.overlaps(first, end, keys) && !c.extentOf(c.order[first:end], keys).sorted {
			c.inSlabs(first, end, next)
			return false
		}
	}
	return true
}

// rises reports whether keys are in order as they came.
func (c *clusterer) rises(keys []int64) bool {
	var falls atomic.Bool
	c.inStrides(len(keys), func(_, from, to int) {
		if !falls.Load() && !slices.IsSorted(keys[max(0, from-1):to]) {
			falls.Store(true)
		}
	})
	return !falls.Load()
}
