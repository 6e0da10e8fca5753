package join_test

import (
	"strings"
	"testing"

	"github.com/weft/weft/operators/join"
)

// explain joins two tables whose a and b span 100 steps from a first value, and cuts the text where kernels begin.
func (r *rig) explain(on string, first, step int64) (hoisted, kernels string) {
	r.Helper()
	value := func(row int) int64 { return first + int64(row)*step }
	side := r.source(100, series("a", 100, value), series("b", 100, value))
	text, err := r.join(side, side, join.Options{On: on, Strategy: join.NestedLoop}).Explain(r.Context(), r.env)
	r.must(err)
	_, text, _ = strings.Cut(text, "\n")
	hoisted, kernels, found := strings.Cut(text, r.env.Kernels.ISA+" kernels")
	if !found {
		r.Fatalf("no kernels are named in:\n%s", text)
	}
	return hoisted, kernels
}

func TestLanesAreAsNarrowAsTheRangeAllows(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct {
		on          string
		first, step int64
		want        string
	}{
		{"l.a < r.a", 0, 1, "i8"}, {"l.a < r.a", 0, 100, "i16"}, {"l.a < r.a", 0, 1e6, "i32"}, {"l.a < r.a", 0, 1e12, "i64"},
		{"l.a < r.a", 1e18, 1, "i8"}, {"l.a * r.a < 50", 0, 1, "i16"}, {"l.a * r.a < 50", 0, 100, "i32"},
	} {
		_, kernels := r.explain(c.on, c.first, c.step)
		if all := strings.Count(kernels, " lanes:"); all == 0 || all != strings.Count(kernels, c.want+" lanes:") {
			t.Errorf("%+v: got%s", c, kernels)
		}
	}
}

func TestOneSidedWorkIsHoisted(t *testing.T) {
	hoisted, kernels := newRig(t).explain("l.a * l.b + r.a < r.b * r.a - l.b", 0, 1)
	left, right := strings.Contains(hoisted, "l.a * l.b"), strings.Contains(hoisted, "r.b * r.a")
	if !left || !right || strings.Count(kernels, " lanes:") != 1 || strings.Contains(kernels, "mul") || strings.Contains(kernels, "add") {
		t.Errorf("got %s%s", hoisted, kernels)
	}
}

func TestAConstantDivisorLeavesNoDivision(t *testing.T) {
	r := newRig(t)
	for _, on := range []string{"(l.a + r.a) % 37 = 0", "(l.a - r.a) % 37 < 5", "(l.a * r.a) // -37 = r.b", "(l.a + r.a) % 37 = l.b"} {
		for _, step := range []int64{1, 1e6} {
			_, kernels := r.explain(on, 0, step)
			for _, division := range []string{"quo(", "rem(", "div("} {
				if strings.Contains(kernels, division) {
					t.Errorf("%s: got%s", on, kernels)
				}
			}
		}
	}
}

func TestExplainSaysWhenPairsMayBeInDoubt(t *testing.T) {
	r := newRig(t)
	for step, want := range map[int64]bool{1: false, 1e12: true} {
		if _, kernels := r.explain("l.a * r.a < 50", 0, step); strings.Contains(kernels, "exact evaluator") != want {
			t.Errorf("in steps of %d: got%s", step, kernels)
		}
	}
}

func TestStats(t *testing.T) {
	r := newRig(t)
	options := join.Options{On: "l.v = r.v", Type: join.Left, Strategy: join.NestedLoop}
	j := r.join(r.source(64, counting("v", 300)), r.source(64, counting("v", 70)), options)
	for runs := int64(1); runs <= 2; runs++ {
		_, err := r.collect(t.Context(), j)
		r.must(err)
		got := j.Stats()
		if got.BuildRows != 70*runs || got.ProbeRows != 300*runs || got.OutputRows != 300*runs || got.PairsFinished != 0 ||
			got.PairsTested != 300*70*runs {
			t.Errorf("after %d runs: %+v", runs, got)
		}
	}

	options.On = "l.v LIKE r.v"
	j = r.join(r.source(2, col("v", texts, "ab", "cd", "ad")), r.source(2, col("v", texts, "a%", "x")), options)
	_, err := r.collect(t.Context(), j)
	r.must(err)
	if got := j.Stats(); got.PairsFinished != 2 || got.OutputRows != 3 {
		t.Errorf("with a pattern in a column: %+v", got)
	}
}

func TestASemiJoinStopsAtTheFirstMatch(t *testing.T) {
	const few, many = 100, 50_000
	r := newRig(t)
	j := r.join(r.source(few, counting("v", few)), r.source(many, counting("v", many)),
		join.Options{On: "l.v <> r.v", Type: join.LeftSemi, Build: join.BuildRight, Strategy: join.NestedLoop})
	_, err := r.collect(t.Context(), j)
	r.must(err)
	if got := j.Stats(); got.OutputRows != few || got.PairsTested > few*many/2 {
		t.Errorf("got %+v", got)
	}
}

func TestExplainEscapesNames(t *testing.T) {
	r := newRig(t)
	side := r.source(1, col("a\x1b[2J", int64s, 1))
	text, err := r.join(side, side, join.Options{On: "l.\"a\x1b[2J\" < r.\"a\x1b[2J\""}).Explain(t.Context(), r.env)
	if err != nil || strings.Contains(text, "\x1b") || !strings.Contains(text, "[2J") {
		t.Errorf("got %q, %v", text, err)
	}
}
