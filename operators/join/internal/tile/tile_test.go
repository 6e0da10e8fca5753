package tile_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/operators/join/internal/tile"
)

func TestSplitCoversARunOnceWithFewWords(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, rows := range []int{1, 64, 65, 64 * 64, 64*70 + 5, 64*64*3 + 64} {
		o := tile.NewOrder(rows)
		place := func() int { return min(rows, random.IntN(rows+rows/4+1)&^[]int{0, 63, 4095}[random.IntN(3)]) }
		for range 300 {
			a, b := place(), place()
			first, end, words, covered := min(a, b), max(a, b), 0, make([]int, rows)
			o.Split(first, end, func(level, word int, entries uint64) {
				words++
				tile.EachRun(entries, func(from, to int) {
					for p := (64*word + from) << (6 * level); p < min(rows, (64*word+to)<<(6*level)); p++ {
						covered[p]++
					}
				})
			})
			want := slices.Concat(make([]int, first), slices.Repeat([]int{1}, end-first), make([]int, rows-end))
			if !slices.Equal(covered, want) || words >= 2*len(o.Counts) {
				t.Fatalf("places %d to %d of %d take %d words, or are not covered once", first, end, rows, words)
			}
		}
	}
}
