package chooser_test

import (
	"context"
	"math"
	"testing"

	"github.com/weft/weft/operators/join/internal/chooser"
	"github.com/weft/weft/operators/join/internal/parttest"
	"github.com/weft/weft/operators/join/internal/tester"
	"github.com/weft/weft/operators/join/internal/tile"
)

func TestEachReasonHasItsCase(t *testing.T) {
	const box = "abs(l.a - r.a) < 100 AND abs(l.b - r.b) < 100"
	for _, c := range []struct {
		on                   string
		probeRows, buildRows int
		policy               chooser.Policy
		needs                tile.Needs
		want                 chooser.Reason
		sweeps               bool
	}{
		{on: "l.b = r.b", probeRows: 3000, buildRows: 5000, want: chooser.IndexPays},
		{on: "l.b = r.b", probeRows: 3000, buildRows: 5000, policy: chooser.NeverIndex, want: chooser.Asked},
		{on: "l.b = r.b", probeRows: 2, buildRows: 5000, want: chooser.TooSmall},
		{on: "l.b = r.b", probeRows: 2, buildRows: 5000, policy: chooser.AlwaysIndex, want: chooser.IndexPays},
		{on: "bit_count(xor(l.b, r.b)) < 3", probeRows: 3000, buildRows: 5000, want: chooser.NoBounds},
		// Bounds rule out half of the pairs, and only a sink that takes whole runs is spared the other half.
		{on: "l.b < r.b", probeRows: 3000, buildRows: 5000, want: chooser.PrunesTooLittle},
		{on: "l.b < r.b", probeRows: 3000, buildRows: 5000, needs: tile.Needs{Whole: true}, want: chooser.IndexPays},
		{on: "l.b = r.b", probeRows: 3000, buildRows: 1 << 17, want: chooser.IndexPays},
		{on: box, probeRows: 3000, buildRows: 1 << 17, want: chooser.IndexPays, sweeps: true},
		{on: box, probeRows: 3000, buildRows: 1 << 17, needs: tile.Needs{ProbeStopsEarly: true}, want: chooser.IndexPays},
	} {
		j := parttest.New(t, c.on)
		task, _ := j.Sides(parttest.Random(1, c.probeRows, 1<<20), parttest.Random(2, c.buildRows, 1<<20))
		arranged := 0
		choice, err := (&chooser.Chooser{
			Planner: &tester.Planner{Build: task.Probe.Build, Needs: c.needs}, Policy: c.policy,
			Arrange: func(context.Context, *tile.Order) error { arranged++; return nil },
		}).Choose(t.Context(), task.Probe)
		j.Must(err)
		sweeps := choice.Indexed != nil && choice.Indexed.SweptRows > 0
		if choice.Reason != c.want || choice.Finder.Indexed() != (c.want == chooser.IndexPays) || sweeps != c.sweeps || (arranged == 1) != (choice.Indexed != nil) {
			t.Errorf("%+v: got reason %d, sweeps %t, and %d orders", c, choice.Reason, sweeps, arranged)
		}
	}
}

func TestAnticipatedPlansServeAnyRowsWithoutMoreMemory(t *testing.T) {
	j := parttest.New(t, "l.a + 1 = r.a")
	task, _ := j.Sides(parttest.Random(1, 1, 9), parttest.Random(2, 5000, 1<<20))
	build := task.Probe.Build
	c := &chooser.Chooser{Planner: &tester.Planner{Build: build}, Arrange: func(context.Context, *tile.Order) error { return nil }}
	j.Must(c.Anticipate(t.Context()))
	before := build.Memory.Used()
	for a, doubts := range map[int64]bool{5: false, math.MaxInt64: true} {
		probe := j.Probe(build, []parttest.Row{{A: a}})
		choice, err := c.Choose(t.Context(), probe)
		probe.Free()
		if err != nil || !choice.Finder.Indexed() || choice.Plan.Doubts() != doubts || build.Memory.Used() != before {
			t.Errorf("for %d: %+v, %v", a, choice, err)
		}
	}
}
