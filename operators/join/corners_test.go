package join_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

func TestRangesMaySettleAPredicateThatHasDoubt(t *testing.T) {
	r := newRig(t)
	left := []column{col("v", int64s, 1, 2), col("s", texts, "a", "b")}
	right := []column{col("v", int64s, 5, 6), col("s", texts, "a%", "x")}
	r.expectPairs(left, right, "l.s LIKE r.s OR l.v < r.v", func(int, int) truth { return yes })
	r.expectPairs(left, right, "(l.s LIKE r.s OR l.v > 0) AND l.v + 4 = r.v", func(i, j int) truth { return is(i == j) })
}

func TestDivisionByMinusOne(t *testing.T) {
	side := []column{counting("v", 4)}
	newRig(t).expectPairs(side, side, "(l.v + r.v) // -1 < -3", func(i, j int) truth { return is(i+j > 3) })
}

func TestAJoinMayBeBothInputsOfAnother(t *testing.T) {
	const rows = 200
	r := newRig(t)
	side := r.source(5, counting("v", rows))
	inner := r.join(side, side, join.Options{On: "l.v = r.v", Type: join.LeftSemi})
	var want []string
	for row := range rows {
		want = append(want, fmt.Sprint(row, ",", row))
	}
	for range 50 {
		r.expect(inner, inner, join.Options{On: "l.v = r.v"}, want)
	}
}

func TestCachedLanesDoNotCrowdOutOutput(t *testing.T) {
	const buildRows = 1 << 17
	wide := func(row int) int64 { return int64(row) << 32 }
	// The limits run from a little more than the build side to a little more than it and its lanes.
	for limit := int64(10 * buildRows); limit <= 17*buildRows; limit += buildRows {
		r := newRig(t, weft.WithMemoryLimit(limit+4096), weft.WithThreads(1))
		j := r.join(r.source(64, series("v", 640, wide)), r.source(buildRows, series("v", buildRows, wide)),
			join.Options{On: "l.v > r.v", Build: join.BuildRight, Strategy: join.NestedLoop})
		r.must(operators.Drain(t.Context(), r.env, j, func(arrow.RecordBatch) error { return nil }))
	}
}

func TestTextPlansAreMadeWhileBatchesAreRead(t *testing.T) {
	r := newRig(t)
	var words []any
	for length := range 60 {
		words = append(words, strings.Repeat("a", length))
	}
	side := []column{col("s", texts, words...), series("v", len(words), func(row int) int64 { return 1 << row })}
	r.expectPairs(side, side, "l.s < r.s AND l.v <> r.v", func(i, j int) truth { return is(i < j) })
}
