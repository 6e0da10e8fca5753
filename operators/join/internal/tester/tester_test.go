package tester_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"testing"

	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators/join/internal/parttest"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/operators/join/internal/tester"
	"github.com/weft/weft/operators/join/internal/tile"
)

// recorder notes what became of each pair, and is done with a probe row at its first match.
type recorder struct {
	fates map[[2]int]string
	done  bitset.Shared
}

func (r *recorder) Take(o *tester.Outcome) error {
	t := o.Tile
	for fate, mask := range map[string]bitset.Set{"true": o.True, "null": o.Null} {
		for cell := range mask.Between(0, 64*len(mask)) {
			row := t.Rows[cell/t.Lanes]
			r.fates[[2]int{int(row), t.First(cell/t.Lanes) + cell%t.Lanes}] = fate
			if fate == "true" {
				r.done.Add(row)
			}
		}
	}
	for _, f := range o.Failed {
		r.fates[[2]int{int(f.Probe), int(f.Build)}] = "failed"
	}
	return nil
}

// testAll tests each left row against all right rows, in one tile.
func testAll(t *testing.T, on string, needs tile.Needs, left, right []parttest.Row) (*recorder, *state.Counts, error) {
	task, facts := parttest.New(t, on).Sides(left, right)
	plan := (&tester.Planner{Build: task.Probe.Build, Needs: needs}).Plan(facts, nil)
	r, all := &recorder{map[[2]int]string{}, bitset.NewShared(len(left))}, &tile.Tile{Lanes: (len(right) + 63) &^ 63}
	for row := range uint32(len(left)) {
		all.Rows, all.Starts = append(all.Rows, row), append(all.Starts, 0)
	}
	var x tester.Tester
	x.Enter(task, &needs, plan, tile.Feedback{Done: r.done})
	err := x.Test(all, r)
	counts := task.Probe.Build.Run.Counts
	x.Report(counts)
	return r, counts, err
}

func TestDoubtsAreSettledAndLanesPastTheEndIgnored(t *testing.T) {
	left, right := parttest.Random(1, 30, 12), parttest.Random(2, 70, 12)
	// Kernels cannot compare these texts.
	r, counts, err := testAll(t, "(l.a + r.a)::VARCHAR LIKE '1%' OR l.b = r.b", tile.Needs{NullPairs: true}, left, right)
	want := map[[2]int]string{}
	for i, l := range left {
		for k, r := range right {
			null := l.A == parttest.Null || r.A == parttest.Null
			if l.B == r.B || !null && fmt.Sprint(l.A + r.A)[0] == '1' {
				want[[2]int{i, k}] = "true"
			} else if null {
				want[[2]int{i, k}] = "null"
			}
		}
	}
	if err != nil || !maps.Equal(r.fates, want) || counts.PairsTested.Load() != 30*70 || counts.PairsFinished.Load() == 0 {
		t.Errorf("%d fates, want %d; %d pairs tested; %v", len(r.fates), len(want), counts.PairsTested.Load(), err)
	}
}

func TestAnErrorEndsTheTestUnlessASideStopsEarly(t *testing.T) {
	left, right := []parttest.Row{{A: 4}}, []parttest.Row{{A: -1}, {A: math.MaxInt64}}
	if _, _, err := testAll(t, "l.a * r.a > 0", tile.Needs{}, left, right); !errors.Is(err, expr.ErrOverflow) {
		t.Errorf("got %v", err)
	}
	r, _, err := testAll(t, "l.a * r.a > 0", tile.Needs{ProbeStopsEarly: true}, left, right)
	if err != nil || !maps.Equal(r.fates, map[[2]int]string{{0, 1}: "failed"}) {
		t.Errorf("got %v, %v", r.fates, err)
	}
}

func TestARowThatIsDoneIsSparedItsDoubts(t *testing.T) {
	_, counts, err := testAll(t, "(l.b + r.b)::VARCHAR LIKE '%_'", tile.Needs{ProbeStopsEarly: true}, parttest.Random(1, 2, 9), parttest.Random(2, 4000, 9))
	if finished := counts.PairsFinished.Load(); err != nil || finished == 0 || finished > 2*keys.EvalRows {
		t.Errorf("%d pairs went to the exact evaluator: %v", finished, err)
	}
}
