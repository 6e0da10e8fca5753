package join_test

import "testing"

func TestRangesMaySettleAPredicateThatHasDoubt(t *testing.T) {
	r := newRig(t)
	left := []column{col("v", int64s, 1, 2), col("s", texts, "a", "b")}
	right := []column{col("v", int64s, 5, 6), col("s", texts, "a%", "x")}
	r.expectPairs(left, right, "l.s LIKE r.s OR l.v < r.v", func(int, int) truth { return yes })
	r.expectPairs(left, right, "(l.s LIKE r.s OR l.v > 0) AND l.v + 4 = r.v", func(i, j int) truth { return is(i == j) })
}
