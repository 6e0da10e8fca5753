package batchlog_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/testing/streamtest"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/batchlog"
	"github.com/weft/weft/operators/join"
	"github.com/weft/weft/runtime/pool"
	"github.com/weft/weft/runtime/spill"
)

// withLog runs a test in a bubble, which fails if a goroutine hangs or is left behind.
func withLog(t *testing.T, body *counter, limit int64, options batchlog.Options, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) { test(newFixture(t, body.Watch(t), limit, options)) })
}

func (f *fixture) expectMade(body *counter, want int64) {
	f.Helper()
	synctest.Wait()
	if made := body.Made.Load(); made != want {
		f.Errorf("the body has made %d batches, want %d", made, want)
	}
}

func TestTheFastestSetsThePace(t *testing.T) {
	body := &counter{Batches: 1 << 20, Rows: large}
	withLog(t, body, 0, batchlog.Options{}, func(f *fixture) {
		a, b := f.scan(""), f.scan("")
		fast, slow := f.open(a), f.open(b)
		f.expectMade(body, 4)
		for range 10 {
			f.take(fast)
		}
		f.expectMade(body, 14)
		f.shut(fast)
		for range 3 {
			f.take(slow)
		}
		f.expectMade(body, 14)
		if retired := f.Stats().Partitions[0].RetiredBatches; retired != 3 {
			f.Errorf("%d batches were retired", retired)
		}
		f.shut(slow)
		if body.Closed.Load() != 1 {
			f.Error("the body was not stopped")
		}
	})
}

func TestIndependentScansHoldTheBodyToTheSlowest(t *testing.T) {
	body := &counter{Batches: 50, Rows: large}
	withLog(t, body, 1<<20, batchlog.Options{IndependentScans: true}, func(f *fixture) {
		a, b := f.scan(""), f.scan("")
		done := make(chan struct{})
		go func() {
			defer close(done)
			f.expect(f.open(a), body.Values())
		}()
		f.expectMade(body, 4)
		slow := f.open(b)
		f.take(slow)
		f.expectMade(body, 5)
		f.expect(slow, body.Values()[large:])
		<-done
		if f.env.Spill.Written() > 0 {
			f.Error("it spilled")
		}
	})
}

func TestReadersInStepNeverSpill(t *testing.T) {
	for _, limit := range []int64{1, 3 * largeBytes, 1 << 20} {
		body := &counter{Batches: 50, Rows: large}
		withLog(t, body, limit, batchlog.Options{}, func(f *fixture) {
			a, b := f.scan(""), f.scan("")
			first, second := f.open(a), f.open(b)
			for range body.Batches {
				if !slices.Equal(f.take(first), f.take(second)) {
					f.Fatal("the scans differ")
				}
			}
			f.shut(first, second)
			if f.env.Spill.Written() > 0 {
				f.Errorf("it spilled in a pool of %d", limit)
			}
		})
	}
}

func TestALateScanReadsFromSpill(t *testing.T) {
	const limit = 16 << 20
	body := &counter{Batches: 6, Rows: 200_000}
	withLog(t, body, limit, batchlog.Options{}, func(f *fixture) {
		early, late, closed := f.scan(""), f.scan(""), f.scan("")
		f.shut(f.open(closed))
		f.expect(f.open(early), body.Values())
		s := f.Stats()
		if p := s.Partitions[0]; s.PeakBufferedBytes > limit/2 || p.SpilledBytes == 0 || p.SpilledBytes > p.SpillCount*2<<20 {
			f.Errorf("got %+v", s)
		}
		stream := f.open(late)
		var got []int64
		for len(got) < body.Batches*body.Rows {
			got = append(got, f.take(stream)...)
		}
		if !slices.Equal(got, body.Values()) || f.env.Spill.Used() != 0 {
			f.Errorf("the rows are wrong, or %d bytes that were passed are not freed", f.env.Spill.Used())
		}
		f.shut(stream)
	})
}

func TestLackOfRoomIsAnError(t *testing.T) {
	for want, store := range map[error]*spill.Store{pool.ErrExhausted: nil, spill.ErrQuota: spill.NewStore(t.TempDir(), 1<<16)} {
		withLog(t, &counter{Batches: 50, Rows: large}, 1<<18, batchlog.Options{}, func(f *fixture) {
			f.env.Spill = store
			for _, scan := range []*batchlog.Scan{f.scan(""), f.scan("")} {
				stream := f.open(scan)
				if _, err := streamtest.Rest(f.Context(), stream); !errors.Is(err, want) {
					f.Errorf("got %v, want %v", err, want)
				}
				f.shut(stream)
			}
		})
	}
}

func TestOnlyWhatIsNeededIsKept(t *testing.T) {
	body := &counter{Batches: 300, Rows: large}
	withLog(t, body, 0, batchlog.Options{}, func(f *fixture) {
		all, few, others := f.scan(""), f.scan("v % 1000 = 1", 0), f.scan("v % 1000 = 2", 0)
		f.expect(f.open(all), body.Values())
		if peak := f.Stats().PeakBufferedBytes; peak > 300*largeBytes/5 {
			f.Errorf("%d bytes were kept", peak)
		}
		f.expect(f.open(few), only(body.Values(), func(v int64) bool { return v%1000 == 1 }))
		f.expect(f.open(others), only(body.Values(), func(v int64) bool { return v%1000 == 2 }))
	})
}

func TestNarrowingCutsTheLog(t *testing.T) {
	body := &counter{Batches: 100, Rows: large}
	withLog(t, body, 1<<20, batchlog.Options{}, func(f *fixture) {
		all, scan := f.scan(""), f.scan("", 1, 0)
		narrowed := f.open(scan.Narrow([]int{1}, expr.Seal(must(filter.Compile("v < 100000", scan.Schema())))))
		f.expect(f.open(all), body.Values())
		if s := f.Stats().Partitions[0]; s.SpilledRows == 0 || s.SpilledRows > 100_000 || s.SpilledBytes > 9*s.SpilledRows {
			f.Errorf("got %+v", s)
		}
		f.expect(narrowed, body.Values()[:100_000])
	})
}

func TestAFilterSkipsSpilledPieces(t *testing.T) {
	body := &counter{Batches: 20, Rows: large}
	withLog(t, body, 1, batchlog.Options{}, func(f *fixture) {
		early, late, few := f.scan(""), f.scan(""), f.scan("v BETWEEN 5000 AND 5009")
		f.expect(f.open(early), body.Values())
		f.expect(f.open(few), body.Values()[5000:5010])
		if s := f.Stats().Partitions[0]; s.SpillCount < 19 || s.SkippedPieces != s.SpillCount-1 {
			f.Errorf("got %+v", s)
		}
		f.expect(f.open(late), body.Values())
	})
}

func TestSmallBatchesAreCoalescedButNotDelayed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := make(chan struct{})
		body := &counter{Batches: 101, Rows: 64, Before: func(context.Context, int) error { <-gate; return nil }}
		f := newFixture(t, body.Watch(t), 0, batchlog.Options{})
		stream := f.open(f.scan(""))
		go func() {
			synctest.Wait()
			gate <- struct{}{}
		}()
		if rows := len(f.take(stream)); rows != 64 {
			t.Errorf("a reader that waited got %d rows", rows)
		}
		close(gate)
		synctest.Wait()
		if got := f.take(stream); !slices.Equal(got, body.Values()[64:]) {
			t.Errorf("a reader that came back got %d rows", len(got))
		}
		f.shut(stream)
	})
}

func TestACoupledBodyCompletes(t *testing.T) {
	for _, other := range []string{"interleaved", "closed", "opened late", "stopped"} {
		synctest.Test(t, func(t *testing.T) {
			body := (&counter{Batches: 60, Rows: large}).Watch(t)
			f := newFixture(t, &coupled{counter: body}, 4*largeBytes, batchlog.Options{Partitions: 2})
			scan := f.scan("")
			if other == "interleaved" {
				f.expect(f.open(scan), body.Values())
				return
			}
			open := func(p int) operators.Stream { return must(scan.Open(t.Context(), f.env, p, 2)) }
			half := func(p int64) []int64 { return only(body.Values(), func(v int64) bool { return v/large%2 == p }) }
			switch first := open(0); other {
			case "closed":
				f.shut(open(1))
				f.expect(first, half(0))
			case "opened late":
				f.expect(first, half(0))
				f.expect(open(1), half(1))
			case "stopped":
				second := open(1)
				f.take(second)
				f.expect(first, half(0))
				f.expect(second, half(1)[large:])
			}
		})
	}
}

func TestAHoldKeepsTheOutput(t *testing.T) {
	body := &counter{Batches: 20, Rows: large}
	withLog(t, body, 8*largeBytes, batchlog.Options{}, func(f *fixture) {
		scan := f.scan("")
		release := f.Hold()
		stream := f.open(scan)
		f.take(stream)
		f.shut(stream)
		for range 3 {
			f.expect(f.open(scan), body.Values())
		}
		f.expectMade(body, 20)
		if err := release(); err != nil || f.env.Pool.Used() != 0 {
			f.Errorf("got %v, with %d bytes held", err, f.env.Pool.Used())
		}
		f.expect(f.open(scan), body.Values())
		f.expect(f.open(scan), body.Values())
		f.expectMade(body, 60)
	})
}

func TestAFailureReachesEveryReader(t *testing.T) {
	for want, body := range map[string]*counter{
		"cannot open": {OpenErr: errors.New("cannot open")},
		"cannot read": {Batches: 1, Before: func(context.Context, int) error { return errors.New("cannot read") }},
		"cannot shut": {CloseErr: errors.New("cannot shut")},
		"out of luck": {Batches: 1, Before: func(context.Context, int) error { panic("out of luck") }},
		"Goexit":      {Batches: 1, Before: func(context.Context, int) error { runtime.Goexit(); return nil }},
	} {
		withLog(t, body, 0, batchlog.Options{}, func(f *fixture) {
			for _, scan := range []*batchlog.Scan{f.scan(""), f.scan("")} {
				stream := f.open(scan)
				if _, err := stream.Next(f.Context()); err == nil || !strings.Contains(err.Error(), want) {
					f.Errorf("got %v, want %q", err, want)
				}
				f.shut(stream)
			}
		})
	}
}

func TestOneReadersTroubleIsItsOwn(t *testing.T) {
	body := &counter{Batches: 30, Rows: large}
	withLog(t, body, 0, batchlog.Options{}, func(f *fixture) {
		cancelled, overflowing, healthy := f.scan(""), f.scan("v * 4611686018427387904 = 1"), f.scan("")
		ctx, cancel := context.WithCancelCause(f.Context())
		stream := must(cancelled.Open(ctx, f.env, 0, 1))
		cancel(errBroken)
		if _, err := stream.Next(ctx); !errors.Is(err, errBroken) {
			f.Errorf("got %v", err)
		}
		f.shut(stream)
		f.expect(f.open(healthy), body.Values())
		stream = f.open(overflowing)
		if _, err := stream.Next(f.Context()); !errors.As(err, new(*expr.Error)) {
			f.Errorf("got %v", err)
		}
		f.shut(stream)
	})
}

func TestMistakesAndClose(t *testing.T) {
	withLog(t, &counter{Batches: 30, Rows: large}, 0, batchlog.Options{}, func(f *fixture) {
		refused := func(want string) func(any, error) {
			return func(_ any, err error) {
				if err == nil || !strings.Contains(err.Error(), want) {
					f.Errorf("got %v, want %q", err, want)
				}
			}
		}
		refused("column 2")(f.Scan(batchlog.ScanOptions{Columns: []int{2}}))
		refused("nope")(f.Scan(batchlog.ScanOptions{Where: "nope > 1"}))
		scan, unopened, apart := f.scan(""), f.scan(""), f.env
		apart.Independent = true
		refused("independent")(scan.Open(f.Context(), apart, 0, 1))
		stream := f.open(scan)
		f.take(stream)
		refused("before")(f.Scan(batchlog.ScanOptions{}))
		if err := f.Close(); err != nil {
			f.Error(err)
		}
		refused("closed")(stream.Next(f.Context()))
		refused("closed")(unopened.Open(f.Context(), f.env, 0, 1))
		f.shut(stream)
	})
}

func TestBothSidesOfAJoin(t *testing.T) {
	body := (&counter{Batches: 100, Rows: 8192}).Watch(t)
	f := newFixture(t, body, 16<<20, batchlog.Options{})
	f.env.Threads = 2
	joined := must(join.New(f.scan(""), f.scan(""), join.Options{On: "l.v = r.w"}))
	if err := operators.Drain(t.Context(), f.env, joined, func(arrow.RecordBatch) error { return nil }); err != nil {
		t.Fatal(err)
	}
	if rows, made := joined.Stats().OutputRows, body.Made.Load(); rows != 50*8192 || made != 100 {
		t.Errorf("got %d rows from %d batches", rows, made)
	}
}
