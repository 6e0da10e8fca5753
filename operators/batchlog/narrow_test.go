package batchlog_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/batchlog"
	"github.com/weft/weft/operators/join"
)

func TestALateScanOfNoColumnsGetsEveryRow(t *testing.T) {
	for _, limit := range []int64{0, 1, 8 << 10, 1 << 20} {
		for _, rows := range []int{100, large} {
			body := &counter{Batches: 40, Rows: rows}
			withLog(t, body, limit, batchlog.Options{}, func(f *fixture) {
				early, late := f.scan(""), f.scan("", []int{}...)
				f.expect(f.open(early), body.Values())
				if got := len(f.rowsOf(late)); got != body.Batches*rows {
					f.Errorf("got %d rows of %d in a pool of %d", got, body.Batches*rows, limit)
				}
			})
		}
	}
}

// The join narrows its probe side anew in each run, by the bounds of its build side.
func TestAJoinThatNarrowsLateRunsAgain(t *testing.T) {
	for held, computed := range map[bool]int64{false: 2, true: 1} {
		body := (&counter{Batches: 20, Rows: large}).Watch(t)
		f := newFixture(t, body, 16<<20, batchlog.Options{})
		f.env.Threads = 2
		release := func() error { return nil }
		if held {
			release = f.Hold()
		}
		joined := must(join.New(f.scan(""), f.scan("v < 5000"), join.Options{On: "l.v = r.w AND l.w >= 200", Build: join.BuildRight}))
		for range 2 {
			if rows := countRows(f, joined); rows != 4950 {
				t.Errorf("got %d rows, held: %v", rows, held)
			}
		}
		if err := release(); err != nil || body.Made.Load() != 20*computed {
			t.Errorf("got %v, and %d batches were made, held: %v", err, body.Made.Load(), held)
		}
	}
}

func countRows(f *fixture, source operators.Source) int64 {
	var rows atomic.Int64
	if err := operators.Drain(f.Context(), f.env, source, func(batch arrow.RecordBatch) error {
		rows.Add(batch.NumRows())
		return nil
	}); err != nil {
		f.Fatal(err)
	}
	return rows.Load()
}

func TestAJoinThatFailsWhileBuildingEndsTheRun(t *testing.T) {
	body := (&counter{Batches: 20, Rows: large}).Watch(t)
	f := newFixture(t, body, 16<<20, batchlog.Options{})
	f.env.Threads = 2
	// The filter overflows in the first batch, before the join has opened its probe side.
	build := f.scan("v * 9223372036854775807 > 0")
	joined := must(join.New(f.scan(""), build, join.Options{On: "l.v = r.w", Build: join.BuildRight}))
	if err := operators.Drain(f.Context(), f.env, joined, func(arrow.RecordBatch) error { return nil }); err == nil {
		t.Fatal("the join did not fail")
	}
	if used := f.env.Pool.Used(); used != 0 {
		t.Errorf("the log still holds %d bytes", used)
	}
}

func TestANarrowedBodyRefusesWhatWasLeftOut(t *testing.T) {
	body := &counter{Batches: 3, Rows: 10}
	withLog(t, body, 0, batchlog.Options{NarrowBody: true}, func(f *fixture) {
		first, second := f.scan(""), f.scan("")
		narrowed := first.Narrow([]int{0}, operators.Condition{})
		late := second.Narrow([]int{0}, operators.Condition{})
		stream := f.open(narrowed)
		for _, wider := range []operators.Source{second, second.Narrow([]int{1}, operators.Condition{})} {
			if _, err := wider.Open(f.Context(), f.env, 0, 1); err == nil || !strings.Contains(err.Error(), `"w"`) {
				f.Errorf("got %v, want a refusal of the column w", err)
			}
		}
		f.expect(stream, body.Values())
		f.expect(f.open(late), body.Values())
	})
}
