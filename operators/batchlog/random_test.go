package batchlog_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/testing/arrowtest"
	"github.com/weft/weft/internal/testing/streamtest"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/batchlog"
)

var filters = []struct {
	where string
	keep  func(int64) bool
}{
	{"", func(int64) bool { return true }},
	{"v % 97 = 0", func(v int64) bool { return v%97 == 0 }},
	{"w % 4 = 0", func(v int64) bool { return v%2 == 0 }},
	{"v >= 300 AND v < 3000", func(v int64) bool { return v >= 300 && v < 3000 }},
}

// partition is one partition of a scan in a random schedule. It is opened at its first turn.
type partition struct {
	scan          *batchlog.Scan
	number, count int
	want, got     []int64
	quitAfter     int // reads
	stream        operators.Stream
}

func TestRandomSchedules(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { randomSchedule(t, rand.New(rand.NewPCG(seed, 1))) })
		})
	}
}

func randomSchedule(t *testing.T, r *rand.Rand) {
	body := (&counter{Batches: r.IntN(60), Rows: []int{1, 20, 300, 1100}[r.IntN(4)], Gaps: r.IntN(4) == 0}).Watch(t)
	failAt := r.IntN(400)
	body.Before = func(_ context.Context, batch int) error {
		if batch == failAt {
			return errBroken
		}
		return nil
	}
	var source operators.Source = body
	if r.IntN(3) == 0 {
		source, body.Gaps = &coupled{counter: body}, false
	}
	options := batchlog.Options{Partitions: 1 + r.IntN(3), IndependentScans: r.IntN(4) == 0}
	limit := []int64{0, 1, 20 << 10, 200 << 10, 1 << 20}[r.IntN(5)]
	f := newFixture(t, source, limit, options)
	release, passes := func() error { return nil }, 1
	if r.IntN(5) == 0 {
		release, passes = f.Hold(), 2
	}
	scans, kinds := make([]*batchlog.Scan, 1+r.IntN(3)), make([]int, 3)
	for i := range scans {
		kinds[i] = r.IntN(len(filters))
		scans[i] = f.scan(filters[kinds[i]].where, [][]int{nil, {0}}[r.IntN(2)]...)
	}

	for range passes {
		var all []*partition
		for i, scan := range scans {
			count := 1 + r.IntN(3)
			for number := range count {
				p := &partition{scan: scan, number: number, count: count, quitAfter: []int{0, r.IntN(10), -1, -1, -1}[r.IntN(5)]}
				p.want = only(body.Values(), func(v int64) bool {
					return filters[kinds[i]].keep(v) && int(v)/body.Rows%options.Partitions%count == number
				})
				all = append(all, p)
			}
		}
		r.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		together := 1 + r.IntN(len(all))
		if options.IndependentScans {
			together = 1
		}
		var readers sync.WaitGroup
		for some := range slices.Chunk(all, together) {
			own := rand.New(rand.NewPCG(r.Uint64(), 2))
			readers.Go(func() {
				for len(some) > 0 {
					i, open := own.IntN(len(some)), true
					for turns := 1 << own.IntN(7); open && turns > 0; turns-- {
						open = some[i].step(f, failAt < body.Batches, options.Partitions == 1)
					}
					if !open {
						some = slices.Delete(some, i, i+1)
					}
				}
			})
		}
		readers.Wait()
	}
	if err := release(); err != nil {
		t.Error(err)
	}
	if made := body.Made.Load(); made > int64(body.Batches) {
		t.Errorf("%d batches were made of %d", made, body.Batches)
	}
	if limit > 0 && f.env.Pool.Peak() > limit/2 {
		t.Errorf("%d bytes of %d were reserved", f.env.Pool.Peak(), limit)
	}
	if options.IndependentScans && passes == 1 && f.env.Spill.Written() > 0 {
		t.Error("independent scans spilled")
	}
}

// step reads once, and reports whether the partition is still open.
func (p *partition) step(f *fixture, mayFail, inOrder bool) bool {
	if p.stream == nil {
		p.stream = must(p.scan.Open(f.Context(), f.env, p.number, p.count))
	}
	if p.quitAfter--; p.quitAfter == -1 {
		f.shut(p.stream)
		return false
	}
	values, err := streamtest.Take(f.Context(), p.stream)
	if p.got = append(p.got, values...); err == nil {
		return true
	}
	if !inOrder {
		slices.Sort(p.got)
	}
	if failed := mayFail && errors.Is(err, errBroken); !failed && (err != io.EOF || !slices.Equal(p.got, p.want)) {
		f.Errorf("got %d rows and %v, want %d rows", len(p.got), err, len(p.want))
	}
	f.shut(p.stream)
	return false
}

func (f *fixture) rowsOf(source operators.Source) (rows []string) {
	f.Helper()
	err := operators.Drain(f.Context(), f.env, source, func(batch arrow.RecordBatch) error {
		for row := range int(batch.NumRows()) {
			var cells []string
			for _, column := range batch.Columns() {
				cells = append(cells, arrowtest.Value(column, row))
			}
			rows = append(rows, strings.Join(cells, "|"))
		}
		return nil
	})
	if err != nil {
		f.Fatalf("%s: %v", source.Schema(), err)
	}
	return rows
}

// Whatever is coalesced, cut, spilled or skipped, a scan gives what its filter gives on the body itself.
func TestEveryTypeAgainstAPlainFilter(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	keys := []arrow.DataType{arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Uint64, arrow.PrimitiveTypes.Float64}
	wheres := []string{"k < 0", "k >= 100", "NOT (k <= 50)", "NOT (k < 0 OR k > 60)", "k <> 0", "k = 0 OR k > 1e300", "k IS NULL", "0.5 < k"}
	var skipped int64
	for range 100 {
		schema := arrow.NewSchema([]arrow.Field{
			{Name: "k", Type: keys[r.IntN(len(keys))], Nullable: true}, {Name: "a", Type: arrowtest.RandomType(r, r.IntN(2)), Nullable: true},
		}, nil)
		var batches []arrow.RecordBatch
		for range 30 {
			batches = append(batches, arrowtest.Batch(r, schema, r.IntN(1<<r.IntN(6))))
		}
		body := operators.FromBatches(schema, batches...)
		f := newFixture(t, body, []int64{0, 1, 1, 100 << 10}[r.IntN(4)], batchlog.Options{})
		var scans, plain []operators.Source
		for range 3 {
			where, columns := wheres[r.IntN(len(wheres))], [][]int{{0, 1}, {1, 0, 1}, {0}, {}}[r.IntN(4)]
			scans = append(scans, f.scan(where, columns...))
			plain = append(plain, filter.NewSource(body, must(filter.Compile(where, schema)), columns))
		}
		for i := range scans {
			if got, want := f.rowsOf(scans[i]), f.rowsOf(plain[i]); !slices.Equal(got, want) {
				t.Fatalf("%s: got %v, want %v", schema, got, want)
			}
		}
		skipped += f.Stats().Partitions[0].SkippedPieces
	}
	if skipped == 0 {
		t.Error("no piece was skipped")
	}
}
