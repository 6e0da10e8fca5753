package zone_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/operators/join/internal/zone"
)

func TestBothWaysOfBoundingLeaveNaNOut(t *testing.T) {
	const rows, groups = 200, 4
	random, values, groupOf := rand.New(rand.NewPCG(1, 2)), make(cover.Array, 256), make([]int32, rows)
	var members [groups][]float64
	for row := range rows {
		f := random.NormFloat64()
		if groupOf[row] = int32(row / 64); row%7 == 0 {
			f = math.NaN()
		} else {
			members[row/64] = append(members[row/64], f)
		}
		values[row] = math.Float64bits(f)
	}
	reduced, widened := zone.New(lane.F64, groups), zone.Empty(lane.F64, groups)
	reduced.Reduce(lane.F64, 0, zone.Bounds{Lowest: values, Highest: values}, rows)
	widened.Widen(lane.F64, values, groupOf, nil)
	for _, b := range []zone.Bounds{reduced, widened} {
		for group, want := range members {
			if lo, hi := cover.As[float64](b.Lowest)[group], cover.As[float64](b.Highest)[group]; lo != slices.Min(want) || hi != slices.Max(want) {
				t.Errorf("group %d lies from %v to %v", group, lo, hi)
			}
		}
	}
}

func TestAMasksBoundsSayAllAndAny(t *testing.T) {
	mask, b := cover.Array{1<<64 - 1, 0, 6, 0b111}, zone.New(lane.Mask, 4)
	b.Reduce(lane.Mask, 0, zone.Bounds{Lowest: mask, Highest: mask}, 3*64+3)
	if b.Lowest[0] != 0b1001 || b.Highest[0] != 0b1101 {
		t.Errorf("all: %b, any: %b", b.Lowest[0], b.Highest[0])
	}
}
