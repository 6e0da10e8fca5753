package tileorder_test

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/weft/weft/internal/exec/tileorder"
)

func keysOf(rows int, key func(row int) int64) []int64 {
	keys := make([]int64, rows)
	for row := range keys {
		keys[row] = key(row)
	}
	return keys
}

func anyKeys(r *rand.Rand, rows int) []int64 {
	spreads := []func(row int) int64{
		func(int) int64 { return 7 },
		func(int) int64 { return r.Int64N(3) },
		func(int) int64 { return r.Int64N(2000) - 1000 },
		func(int) int64 { return int64(r.Uint64()) },
		func(int) int64 { return int64(r.Uint64()) >> r.IntN(64) },
		func(int) int64 { return math.MaxInt64 + r.Int64N(6) - 2 }, // both ends of int64
		func(int) int64 { return r.Int64N(4)<<61 | r.Int64N(1<<20) },
		func(int) int64 { return tileorder.Ordered(r.NormFloat64()) },
		func(row int) int64 { return int64(row / 3) },
		func(row int) int64 { return int64(-row) },
		func(row int) int64 { return int64(row % 1000) },
	}
	return keysOf(rows, spreads[r.IntN(len(spreads))])
}

// order checks that the result is a permutation, and spells out one that is nil.
func order(t *testing.T, rows int, equal, ordered [][]int64, threads int) []uint32 {
	t.Helper()
	places, err := tileorder.Order(t.Context(), rows, equal, ordered, threads)
	if err != nil {
		t.Fatal(err)
	}
	if places == nil {
		for row := range rows {
			places = append(places, uint32(row))
		}
	}
	seen := make([]bool, rows)
	for _, row := range places {
		seen[row] = true
	}
	if len(places) != rows || slices.Contains(seen, false) {
		t.Fatalf("the order of %d rows is no permutation", rows)
	}
	return places
}

func TestRowsAreSortedByEqualKeysWithAnyThreads(t *testing.T) {
	// Groups this small are left as they are, as is one that lies within a tile.
	const unsorted = tileorder.Tile / 8
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 1))
		rows := []int{0, 1, 64, 65, 700, 4097, 20_000}[r.IntN(7)]
		if seed%50 == 0 {
			rows = 300_000
		}
		var keys [2][][]int64
		for i := range keys {
			for range r.IntN(4) {
				keys[i] = append(keys[i], anyKeys(r, rows))
			}
		}
		places := order(t, rows, keys[0], keys[1], 1)
		if !slices.Equal(places, order(t, rows, keys[0], keys[1], 2+r.IntN(7))) {
			t.Fatalf("seed %d: the order depends on the threads", seed)
		}
		var check func(first, end int, equal [][]int64)
		check = func(first, end int, equal [][]int64) {
			if len(equal) == 0 || end-first <= unsorted || first/tileorder.Tile == (end-1)/tileorder.Tile {
				return
			}
			for place := first + 1; place <= end; place++ {
				if place < end && equal[0][places[place]] < equal[0][places[first]] {
					t.Fatalf("seed %d: place %d is out of order", seed, place)
				}
				if place == end || equal[0][places[place]] != equal[0][places[first]] {
					check(first, place, equal[1:])
					first = place
				}
			}
		}
		check(0, rows, keys[0])
	}
}

func TestTilesAreNarrowInEveryDimension(t *testing.T) {
	const rows, span = 1 << 16, 1 << 30
	r := rand.New(rand.NewPCG(1, 1))
	var keys [][]int64
	for range 3 {
		keys = append(keys, keysOf(rows, func(int) int64 { return r.Int64N(span) }))
		places, ideal := order(t, rows, nil, keys, 3), span/math.Pow(rows/tileorder.Tile, 1/float64(len(keys)))
		for dimension, key := range keys {
			byKey := func(a, b uint32) int { return cmp.Compare(key[a], key[b]) }
			var total float64
			for tile := range slices.Chunk(places, tileorder.Tile) {
				total += float64(key[slices.MaxFunc(tile, byKey)] - key[slices.MinFunc(tile, byKey)])
			}
			if mean := total / (rows / tileorder.Tile); mean > 3*ideal {
				t.Errorf("in dimension %d of %d, tiles are %.1f times as wide as cubes", dimension, len(keys), mean/ideal)
			}
		}
	}
}

func TestSortedRowsStayAsTheyAre(t *testing.T) {
	const rows = 10_000
	groups, times := keysOf(rows, func(row int) int64 { return int64(row / 1000) }), keysOf(rows, func(row int) int64 { return int64(row % 1000) })
	if places, err := tileorder.Order(t.Context(), rows, [][]int64{groups}, [][]int64{times}, 2); places != nil || err != nil {
		t.Errorf("got %d places and the error %v", len(places), err)
	}
}

// countdown is cancelled when it has been asked so many times.
type countdown struct {
	context.Context
	cancel func()
	left   atomic.Int64
}

func (c *countdown) Err() error {
	if c.left.Add(-1) < 0 {
		c.cancel()
	}
	return c.Context.Err()
}

func TestCancellingStopsTheWork(t *testing.T) {
	const rows = 100_000
	r, cause := rand.New(rand.NewPCG(1, 1)), errors.New("enough")
	var keys [][]int64
	for _, span := range []int64{5, math.MaxInt64, 1000} {
		keys = append(keys, keysOf(rows, func(int) int64 { return r.Int64N(span) }))
	}
	for _, looks := range []int64{0, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89} {
		for _, threads := range []int{1, 4} {
			ctx, cancel := context.WithCancelCause(t.Context())
			c := &countdown{Context: ctx, cancel: func() { cancel(cause) }}
			c.left.Store(looks)
			places, err := tileorder.Order(c, rows, keys[:1], keys[1:], threads)
			if late := -c.left.Load(); places != nil || !errors.Is(err, cause) || late > 100 {
				t.Errorf("cancelled at look %d: %d places, the error %v, and %d more looks", looks, len(places), err, late)
			}
		}
	}
}

func TestOrderedKeepsTheOrderOfFloats(t *testing.T) {
	rising := []float64{math.Inf(-1), -math.MaxFloat64, -1, -5e-324, 0, 5e-324, 1, math.MaxFloat64, math.Inf(1), math.NaN()}
	for i, f := range rising[1:] {
		if tileorder.Ordered(rising[i]) >= tileorder.Ordered(f) {
			t.Errorf("%v is not below %v", rising[i], f)
		}
	}
	for _, f := range []float64{0, math.NaN()} {
		if tileorder.Ordered(f) != tileorder.Ordered(math.Copysign(f, -1)) {
			t.Errorf("the sign of %v matters", f)
		}
	}
}
