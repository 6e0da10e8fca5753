package tileorder

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestGroupsAreSortedOnTheirOwnAndKeepTheOrderOfTies(t *testing.T) {
	const rows = 150_000
	random := rand.New(rand.NewPCG(1, 1))
	for _, span := range []int64{3, 1 << 20, 1 << 62} {
		keys, want, g := make([]int64, rows), make([]uint32, rows), Groups{Bounds: []uint32{7}}
		for row := range keys {
			keys[row], want[row] = random.Int64N(span)-span/2, uint32(row)
		}
		for first := 7; first < rows; {
			end := min(rows, first+1+random.IntN(1<<random.IntN(18)))
			slices.SortStableFunc(want[first:end], func(a, b uint32) int { return cmp.Compare(keys[a], keys[b]) })
			g.Bounds, first = append(g.Bounds, uint32(end)), end
		}
		unsorted, err := g.Arrange(t.Context(), rows, nil, [][]int64{keys, keys}, 3)
		if err != nil || unsorted != 0 || !slices.Equal(g.Rows, want) {
			t.Errorf("keys that span %d: %d rows are said to be unsorted, or the order is wrong: %v", span, unsorted, err)
		}
	}
}

func TestAScatteredKeyLeavesItsGroupUnsorted(t *testing.T) {
	const rows = 9000
	random, x, y := rand.New(rand.NewPCG(1, 1)), make([]int64, rows), make([]int64, rows)
	for row := range x {
		x[row], y[row] = random.Int64(), random.Int64()
	}
	copy(y, x[:4000])
	g := Groups{Bounds: []uint32{0, 4000, rows}}
	if unsorted, err := g.Arrange(t.Context(), rows, nil, [][]int64{x, y}, 1); unsorted != rows-4000 || err != nil {
		t.Errorf("%d rows are unsorted: %v", unsorted, err)
	}
}
