package join_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
	"github.com/weft/weft/runtime/pool"
)

// ticks ascends by t, with ties and gaps, and so by at, f and name. Its other columns are in no order.
func (r *rig) ticks(random *rand.Rand, id string, rows int, nulls bool) operators.Source {
	t, at, f, name := col("t", int64s), col("at", arrow.FixedWidthTypes.Timestamp_s), col("f", float64s), col("name", texts)
	end, symbol, price := col("fin", int64s), col("s", texts), col("p", int64s)
	columns, now := []*column{&t, &at, &f, &name, &end, &symbol, &price}, int64(random.IntN(200))
	for range rows {
		if now += int64(random.IntN(3)); random.IntN(300) == 0 {
			now += 150
		}
		values := []any{now, now, float64(now) / 4, fmt.Sprintf("%06d", now), now + int64(random.IntN(9)), "s" + fmt.Sprint(random.IntN(5)), random.IntN(10)}
		for i, c := range columns {
			if c.Nullable = nulls || i > 3; c.Nullable && random.IntN(20) == 0 {
				values[i] = nil
			}
			c.values = append(c.values, values[i])
		}
	}
	return r.source(20+random.IntN(200), counting(id, rows), t, at, f, name, end, symbol, price)
}

// windowBytes holds a small part of the rows of ticks.
const windowBytes = 48 << 10

// sortedAlike compares a sorted join with the same one unsorted, and returns the bytes that the sorted one spilled.
func (r *rig) sortedAlike(left, right operators.Source, options join.Options) (spilled int64) {
	r.Helper()
	want, err := r.collect(r.Context(), r.join(left, right, options))
	r.must(err)
	options.Sorted, options.BuildMemory, spilled = true, windowBytes, r.env.Spill.Written()
	got, err := r.collect(r.Context(), r.join(left, right, options))
	if err != nil {
		r.Fatalf("%+v: %v", options, err)
	}
	if r.sameRows(options, got, want); options.Ordered && !slices.Equal(got, want) {
		r.Fatalf("%+v: the rows are in another order", options)
	}
	return r.env.Spill.Written() - spilled
}

func idsOf(t join.Type) string {
	switch {
	case t >= join.RightSemi:
		return "j"
	case t >= join.LeftSemi:
		return "i"
	}
	return "i, j"
}

func TestASortedBandJoinStreams(t *testing.T) {
	r, random := newRig(t).onEnv(), rand.New(rand.NewPCG(1, 1))
	for n, on := range []string{
		"r.t BETWEEN l.t - 3 AND l.t + 2",
		"l.s = r.s AND abs(l.t - r.t) < 6 AND l.p <> r.p",
		"l.p < r.p AND r.at <= l.at AND l.at - r.at <= INTERVAL '4 seconds'",
		"r.at > l.at + INTERVAL '1 day' - INTERVAL '86399 seconds' AND r.at < l.at + INTERVAL '5 seconds'",
		"2 * (r.f - l.f) BETWEEN -1 AND 0.5",
		"l.t BETWEEN r.t AND r.fin",
		"l.t < r.fin AND r.t < l.fin",
		"l.name = r.name AND r.p > 2",
	} {
		nulls := n%2 == 0
		left, right := r.ticks(random, "i", 900+random.IntN(600), nulls), r.ticks(random, "j", 900+random.IntN(600), nulls)
		all := []join.Options{
			{Type: join.Full, NoColumns: true},
			{Type: join.Left, Per: join.PerLeft, Select: "i, count(*), sum(r.p), arg_min(j, r.p)"},
			{Type: join.Right, Per: join.PerRight, Select: "j, list(i)", Ordered: true},
			{Type: join.Full, Nearest: "abs(l.fin - r.fin) % 7", K: 2, Select: "i, j, match_rank()", Ordered: nulls},
			{Type: join.LeftMark, NullAware: !nulls && n != 5 && n != 7, Select: "i"},
		}
		for _, kind := range allTypes {
			all = append(all, join.Options{Type: kind, Select: idsOf(kind), Ordered: random.IntN(2) == 0})
		}
		for _, options := range all {
			options.On, options.Strategy = on, join.Strategy(random.IntN(3))
			if spilled := r.sortedAlike(left, right, options); spilled > 0 {
				t.Errorf("%+v spilled", options)
			}
		}
	}
}

func TestASortedAsOfJoinStreams(t *testing.T) {
	r, random := newRig(t).onEnv(), rand.New(rand.NewPCG(2, 2))
	for n, c := range [][2]string{
		{"r.t <= l.t", "l.t - r.t"},
		{"r.t < l.t AND l.s = r.s AND r.p > 1", "r.t DESC, r.p"},
		{"l.s IS NOT DISTINCT FROM r.s AND r.at <= l.at AND r.at > l.at - INTERVAL '1 day'", "l.at - r.at"},
		{"r.t >= l.t", "r.t - l.t"},
		{"r.f > l.f + 1 AND l.s = r.s AND l.p < 8", "r.f, r.p DESC"},
		{"true", "abs(l.t - r.t)"},
		{"l.s = r.s", "abs(r.at - l.at)"},
		{"r.name <= l.name", "r.name DESC"},
	} {
		for _, ties := range []join.Ties{join.TiesFirst, join.TiesLast, join.TiesAll} {
			nulls := (n+int(ties))%2 == 0
			left, right := r.ticks(random, "i", 900+random.IntN(600), nulls), r.ticks(random, "j", 900+random.IntN(600), nulls)
			options := join.Options{
				On: c[0], Nearest: c[1], Ties: ties, K: 1 + random.IntN(3), Type: allTypes[random.IntN(4)],
				Select: "i, j, match_rank()", Ordered: random.IntN(2) == 0,
			}
			if spilled := r.sortedAlike(left, right, options); spilled > 0 {
				t.Errorf("%+v spilled", options)
			}
		}
	}
}

func TestASortedJoinOverMonthsStreams(t *testing.T) {
	const rows, sevenHours = 2000, 7 * 3600
	r := newRig(t).onEnv()
	at := series("at", rows, func(row int) int64 { return int64(row) * sevenHours })
	at.Type = arrow.FixedWidthTypes.Timestamp_s
	left, right := r.source(50, counting("i", rows), at), r.source(50, counting("j", rows), at)
	for _, options := range []join.Options{
		{On: "r.at BETWEEN l.at - INTERVAL '1 month' AND l.at", Per: join.PerLeft, Select: "i, count(*), min(j)"},
		{On: "r.at > l.at AND r.at - INTERVAL '1 month' < l.at", Nearest: "r.at DESC", Select: "i, j"},
	} {
		if r.sortedAlike(left, right, options) > 0 {
			t.Errorf("%+v spilled", options)
		}
	}
}

func TestAWindowThatOutgrowsMemorySpills(t *testing.T) {
	r, random := newRig(t).onEnv(), rand.New(rand.NewPCG(3, 3))
	left, right := r.ticks(random, "i", 1500, true), r.ticks(random, "j", 1500, true)
	for _, options := range []join.Options{
		{On: "r.t <= l.t AND r.p > l.p", Nearest: "l.t - r.t", Type: join.Left, Select: "i, j", Ordered: true},
		{On: "r.t >= l.t AND l.i = r.j - 900", Nearest: "r.t", Select: "i, j"},
		{On: "r.t <= l.t", Per: join.PerLeft, Select: "i, sum(r.p)"},
	} {
		if r.sortedAlike(left, right, options) == 0 {
			t.Errorf("%+v did not spill", options)
		}
	}
	options := join.Options{On: "r.t <= l.t", Type: join.Full, Sorted: true, BuildMemory: windowBytes, NoColumns: true}
	if _, _, err := r.digest(left, right, options); !errors.Is(err, pool.ErrExhausted) || !strings.Contains(err.Error(), "sorted full join") {
		t.Errorf("got %v", err)
	}
}

func TestASortedJoinsMemoryDoesNotGrowWithItsInputs(t *testing.T) {
	const rows, limit = 150_000, 2 << 20
	r := newRig(t, weft.WithMemoryLimit(limit), weft.WithoutSpill())
	symbols := series("s", rows, func(row int) int64 { return int64(row % 50) })
	left, right := r.source(4096, counting("i", rows), symbols), r.source(4096, counting("j", rows), symbols)
	options := join.Options{On: "l.s = r.s AND j < i", Nearest: "i - j", Type: join.Full}
	if _, _, err := r.digest(left, right, options); !errors.Is(err, pool.ErrExhausted) {
		t.Fatalf("unsorted: got %v", err)
	}
	r = newRig(t, weft.WithMemoryLimit(limit), weft.WithoutSpill())
	options.Sorted = true
	got, _, err := r.digest(left, right, options)
	if r.must(err); got.rows != rows+50 || r.env.Pool.Peak() > limit/2 {
		t.Errorf("%d rows, with a peak of %d bytes", got.rows, r.env.Pool.Peak())
	}
}

func TestARowOutOfOrderIsAnError(t *testing.T) {
	r := newRig(t)
	good, late := r.source(2, col("t", int64s, 1, 2)), counting("t", 5000)
	late.values[4999] = 1
	for _, c := range []struct {
		left, right operators.Source
		nullAware   bool
		want        string
	}{
		{r.source(2, col("t", int64s, 1, 5, 4)), good, false, "the left input is not sorted by l.t: row 2, counted from 0, has 4, after 5"},
		{good, r.source(9, col("t", int64s, 3, nil, 2)), false, "the right input is not sorted by r.t: row 2, counted from 0, has 2, after 3"},
		{good, r.source(1000, late), false, "right input is not sorted by r.t: row 4999"},
		{good, r.source(9, col("t", float64s, 1, math.NaN())), false, "must be finite"},
		{good, r.source(9, col("t", int64s, 1, nil)), true, "row 1, counted from 0, has NULL"},
	} {
		options := join.Options{On: "abs(l.t - r.t) <= 1", Type: join.LeftMark, NullAware: c.nullAware, Sorted: true, BuildMemory: windowBytes}
		_, err := r.collect(t.Context(), r.join(c.left, c.right, options))
		if !errors.Is(err, join.ErrNotSorted) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestASortedJoinNamesItsKeys(t *testing.T) {
	r := newRig(t)
	side := r.ticks(rand.New(rand.NewPCG(4, 4)), "i", 10, false)
	for _, c := range [][3]string{
		{"abs(l.p - r.p) < 2 AND r.t <= l.t", "l.t - r.t", "by l.t and r.t: the build side slides through a window, which keeps all earlier"},
		{"l.s = r.s AND l.p < r.p AND r.t BETWEEN l.t - 5 AND l.t", "abs(l.f - r.f)", "by l.t and r.t"},
		{"l.s = r.s AND l.p < r.p", "", "by l.s and r.s"},
		{"r.at <= l.at AND r.at > l.at - INTERVAL '1 month'", "", "by l.at and r.at: the build side slides through a window\n"},
		{"r.t BETWEEN l.t - l.p AND l.t", "", "by l.t and r.t"},
		{"l.t <> r.t", "", "needs an ordered key"},
		{"l.t = r.t OR l.p = r.p", "", "needs an ordered key"},
		{"l.t * r.t < 5", "", "needs an ordered key"},
	} {
		got := ""
		j, err := join.New(side, side, join.Options{On: c[0], Nearest: c[1], Sorted: true})
		if err == nil {
			got, err = j.Explain(t.Context(), r.env)
		}
		if got += fmt.Sprint(err); !strings.Contains(got, c[2]) {
			t.Errorf("%s: got %.300s", c[0], got)
		}
	}
}

func TestPreparedAndPushedJoinsCannotBeSorted(t *testing.T) {
	r := newRig(t)
	side, options := r.source(1, counting("t", 1)), join.Options{On: "l.t = r.t", Sorted: true}
	_, prepared := join.Prepare(t.Context(), r.env, side.Schema(), side, options)
	_, pushed := weft.NewPusher(t.Context(), side.Schema(), side.Schema(), options, func(arrow.RecordBatch) error { return nil })
	for _, err := range []error{prepared, pushed} {
		if err == nil || !strings.Contains(err.Error(), "cannot be sorted") {
			t.Errorf("got %v", err)
		}
	}
}

func TestASortedJoinFreesAllWhereverItFails(t *testing.T) {
	r, random := newRig(t), rand.New(rand.NewPCG(5, 5))
	left, right := r.ticks(random, "i", 600, true), r.ticks(random, "j", 600, true)
	options := join.Options{On: "l.s = r.s AND r.t <= l.t", Nearest: "l.t - r.t", Type: join.Full, Sorted: true, BuildMemory: windowBytes}
	failures := 0
	for failing := int64(1); ; failing += 1 + failing/6 {
		var calls atomic.Int64
		faulty := r.onEnv(weft.WithMemoryHooks(pool.Hooks{
			Reserve: func(string, int64) error {
				if calls.Add(1) == failing {
					panic("the host broke")
				}
				return nil
			},
			Release: func(string, int64) {},
		}))
		options.Ordered = !options.Ordered
		_, _, err := faulty.digest(left, right, options)
		if faulty.isFreed(failing); calls.Load() < failing {
			r.must(err)
			break
		}
		if failures++; err == nil || !strings.Contains(err.Error(), "the host broke") {
			t.Fatalf("reservation %d: got %v", failing, err)
		}
	}
	if failures < 15 {
		t.Errorf("only %d runs failed", failures)
	}
}

func TestASortedJoinFinishesInTheLeastMemory(t *testing.T) {
	r, random := newRig(t), rand.New(rand.NewPCG(6, 6))
	left, right := r.ticks(random, "i", 5000, true), r.ticks(random, "j", 5000, true)
	for _, options := range []join.Options{
		{On: "l.s = r.s AND r.t <= l.t", Nearest: "l.t - r.t", Type: join.Full, Ordered: true},
		{On: "l.p < r.p AND r.t <= l.t", Nearest: "l.t - r.t"},
	} {
		want, _, err := r.digest(left, right, options)
		r.must(err)
		options.Sorted = true
		got, _, err := r.onEnv(weft.WithMemoryLimit(join.MinMemory)).digest(left, right, options)
		if r.must(err); got != want {
			t.Errorf("%+v: got %v, want %v", options, got, want)
		}
	}
}

func TestASortedJoinGivesRowsWhileItsInputsPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, weft.WithThreads(1))
		pausing := func(id string) operators.Source {
			asked := 0
			return r.watch(r.source(10, counting(id, 100)), func(ctx context.Context, call string) error {
				if call == "Next" {
					if asked++; asked > 10 {
						<-ctx.Done()
					}
				}
				return nil
			})
		}
		stream := r.open(t.Context(), r.join(pausing("i"), pausing("j"), join.Options{On: "j <= i", Nearest: "i - j", Sorted: true}), 0)
		defer func() { r.must(stream.Close()) }()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		// The last row waits for a later right row, which may tie.
		for got := int64(0); got < 99; {
			batch, err := stream.Next(ctx)
			r.must(err)
			got += batch.NumRows()
			batch.Release()
		}
	})
}
