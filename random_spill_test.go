package weft_test

import (
	"cmp"
	"testing"

	"github.com/weft/weft/internal/testing/reference"
)

// TestRandomSpills is TestRandomJoins with room for a small part of the build side.
func TestRandomSpills(t *testing.T) {
	count, failures := cmp.Or(*seeds, 60), 0
	if testing.Short() {
		count = cmp.Or(*seeds, 6)
	}
	for seed := *firstSeed; seed < *firstSeed+count && failures < 5; seed++ {
		compileOnOddSeeds(t, seed)
		c := reference.Generate(seed)
		for i, run := range randomRuns(t, seed) {
			if (uint64(i)+seed)%3 != 0 {
				continue
			}
			// A build row takes some 100 bytes with its index, so this makes from a few to a few dozen chunks.
			run.options.BuildMemory = 200 + int64(max(c.Left.Rows, c.Right.Rows))*int64(8+i%5*10)
			if err := run.check(t.Context(), c); err != nil {
				t.Errorf("seed %d, in %d bytes: %v\n%v\n%v", seed, run.options.BuildMemory, run, c, err)
				failures++
				break
			}
		}
	}
}
