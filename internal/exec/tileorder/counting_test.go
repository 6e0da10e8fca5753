package tileorder

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortKeepsTiesAsTheyCameWhateverTheRange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, least := range []int64{math.MinInt64, -7, math.MaxInt64 - 2*countedRange} {
		for _, values := range []int64{2, 2000, countedRange, countedRange + 1} {
			keys, want := make([]int64, 3*stride+5), make([]uint32, 3*stride+5)
			for row := range keys {
				keys[row], want[row] = least+random.Int64N(values), uint32(row)
			}
			keys[0], keys[len(keys)-1] = least+values-1, least
			slices.SortFunc(want, func(a, b uint32) int { return cmp.Or(cmp.Compare(keys[a], keys[b]), cmp.Compare(a, b)) })
			if got, err := Sort(t.Context(), keys, 3); err != nil || !slices.Equal(got, want) {
				t.Errorf("%d values from %d on are out of order: %v", values, least, err)
			}
			slices.Sort(keys)
			if got, err := Sort(t.Context(), keys, 3); got != nil || err != nil {
				t.Errorf("%d sorted values from %d on were moved: %v", values, least, err)
			}
		}
	}
}
