package scan_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/scan"
	"github.com/weft/weft/runtime/pool"
)

func TestEveryScheduleGivesEachRowOnce(t *testing.T) {
	batch := events(200_000)
	data := must(encode(batch, parquet.WithMaxRowGroupLength(20_000), parquet.WithDataPageSize(64<<10), parquet.WithDictionaryDefault(false)))
	for _, c := range []struct {
		threads, reads       int
		limit                int64
		ordered, independent bool
	}{
		{threads: 1}, {threads: 3}, {threads: 3, ordered: true}, {threads: 3, independent: true, reads: 2},
		{threads: 8, limit: 1 << 20}, {threads: 8, limit: 1 << 20, ordered: true, reads: 4}, {threads: 3, limit: 32 << 20, reads: 4},
	} {
		env := newEnv(c.threads, c.limit)
		env.Independent = c.independent
		if err := env.Pool.Consumer("a join").Reserve(c.limit / 2); err != nil {
			t.Fatal(err)
		}
		s := open(t, data, scan.Options{Ordered: c.ordered, Reads: c.reads})
		var next, sum atomic.Int64
		err := operators.Drain(t.Context(), env, s, func(batch arrow.RecordBatch) error {
			for _, id := range batch.Column(0).(interface{ Int64Values() []int64 }).Int64Values() {
				if sum.Add(id * id); next.Add(1)-1 != id && (c.ordered || c.threads == 1) {
					return errors.New("out of order")
				}
			}
			return nil
		})
		if n := batch.NumRows(); err != nil || next.Load() != n || sum.Load() != (n-1)*n*(2*n-1)/6 || env.Pool.Used() != c.limit/2 {
			t.Errorf("%+v: %d rows, %d bytes reserved, %v", c, next.Load(), env.Pool.Used(), err)
		}
	}
	_, err := collect(t.Context(), t, newEnv(2, 32<<10), open(t, data, scan.Options{}))
	if !errors.Is(err, pool.ErrExhausted) {
		t.Errorf("a limit below one page gave %v", err)
	}
}

func TestAWindowPausesAndClosesEarly(t *testing.T) {
	const groupRows, threads = 140_000, 2
	s := open(t, must(encode(events(3*groupRows), parquet.WithMaxRowGroupLength(groupRows), parquet.WithDictionaryDefault(false))), scan.Options{Columns: []string{"key"}})
	synctest.Test(t, func(t *testing.T) {
		env := newEnv(threads, 0)
		stream := must(s.Open(t.Context(), env, 0, 1))
		first := must(stream.Next(t.Context()))
		defer first.Release()
		synctest.Wait()
		if read := s.Stats().RowsRead; read != (1+2*threads)*first.NumRows() {
			t.Errorf("%d rows are decoded, in batches of %d", read, first.NumRows())
		}
		if err := stream.Close(); err != nil || env.Pool.Used() != 0 {
			t.Errorf("%d bytes stay reserved, %v", env.Pool.Used(), err)
		}
	})
}

// hooked calls a function before each read.
type hooked struct {
	io.ReaderAt
	before func(offset int64) error
}

func (h *hooked) ReadAt(p []byte, offset int64) (int, error) {
	if h.before != nil {
		if err := h.before(offset); err != nil {
			return 0, err
		}
	}
	return h.ReaderAt.ReadAt(p, offset)
}

func TestBackgroundFailuresReachTheReader(t *testing.T) {
	data, lost := must(encode(events(140_000), parquet.WithMaxRowGroupLength(70_000))), errors.New("lost")
	for _, ordered := range []bool{false, true} {
		r := &hooked{ReaderAt: bytes.NewReader(data)}
		s := must(scan.OpenReader(t.Context(), "far", r, int64(len(data)), scan.Options{Ordered: ordered, Columns: []string{"name"}}))
		for _, fail := range []func() error{func() error { return lost }, func() error { panic(lost) }} {
			r.before = func(offset int64) error {
				if offset > int64(len(data))/2 {
					return fail()
				}
				return nil
			}
			_, err := collect(t.Context(), t, newEnv(2, 0), s)
			if expectError(t, err, "far", "row group 1", `"name"`); !errors.Is(err, lost) {
				t.Errorf("the cause is lost: %v", err)
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		r.before = func(int64) error { cancel(); return nil }
		if _, err := collect(ctx, t, newEnv(2, 0), s); !errors.Is(err, context.Canceled) {
			t.Errorf("cancelling gave %v", err)
		}
	}
}

func TestReadsAreMergedAcrossSmallGaps(t *testing.T) {
	data := must(encode(events(10_000), parquet.WithMaxRowGroupLength(1000)))
	for seek, reads := range map[int64]int64{-1: 10, 1 << 20: 1} {
		s := must(scan.OpenReader(t.Context(), "t", bytes.NewReader(data), int64(len(data)), scan.Options{Columns: []string{"key"}, SeekBytes: seek}))
		before := s.Stats().Reads
		if got := must(collect(t.Context(), t, newEnv(2, 0), s)); len(got) != 10_000 || s.Stats().Reads-before != reads {
			t.Errorf("with a seek size of %d: %d rows in %d reads", seek, len(got), s.Stats().Reads-before)
		}
	}
}

func TestDataSets(t *testing.T) {
	folder, env := t.TempDir(), newEnv(1, 0)
	field := func(name string, dtype arrow.DataType) arrow.Field {
		return arrow.Field{Name: name, Type: dtype, Nullable: true}
	}
	ms, us := &arrow.TimestampType{Unit: arrow.Millisecond}, &arrow.TimestampType{Unit: arrow.Microsecond}
	i32, i64, text := arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String
	a := save(t, folder, "a.parquet", must(encode(fromJSON(`[{"t":1000,"n":1,"l":[1]},{"t":2000,"n":2}]`,
		field("t", ms), field("n", i32), field("l", arrow.ListOf(i32))), parquet.WithMaxRowGroupLength(1))))
	save(t, folder, "sub/b.parquet", must(encode(fromJSON(`[{"e":"x","n":1099511627776,"t":2500,"l":[2]}]`,
		field("e", text), field("n", i64), field("t", us), field("l", arrow.ListOf(i64))))))
	save(t, folder, "_tmp/part.parquet", nil)
	save(t, folder, "a.parquet.crc", nil)
	all := rowsOf(fromJSON(`[{"t":1000000,"n":1,"l":[1],"file":0},{"t":2000000,"n":2,"file":0},{"t":2500,"n":1099511627776,"l":[2],"e":"x","file":1}]`,
		field("t", us), field("n", i64), field("l", arrow.ListOf(i64)), field("e", text), field("file", i32)))
	for where, want := range map[string][]string{
		"": all, "t > TIMESTAMP '1970-01-01 00:00:01'": all[1:2], "e IS NULL": all[:2], "e = 'x' OR n = 2": all[1:], "file = 1": all[2:],
	} {
		s := must(scan.Open(t.Context(), []string{folder}, scan.Options{Where: where, FileColumn: "file"}))
		expect(t, where, env, s, want)
		if files := s.Files(); !slices.Equal(files[0].Missing, []int{3}) || files[1].Missing != nil {
			t.Errorf("missing: %+v", files)
		}
	}
	expect(t, "parameters", env, must(scan.Open(t.Context(), []string{folder},
		scan.Options{Where: "e = $e OR n = $n", Parameters: map[string]any{"e": "x", "n": 2}, FileColumn: "file"})), all[1:])
	expect(t, "skipping", env, must(scan.Open(t.Context(), []string{folder}, scan.Options{FileColumn: "file", SkipRowGroups: map[string][]int{a: {0}}})), all[1:])

	for part, options := range map[string]scan.Options{
		"row group 2": {SkipRowGroups: map[string][]int{a: {2}}}, "other": {SkipRowGroups: map[string][]int{"other": {0}}},
		"nothing": {Columns: []string{"nothing"}}, "FileColumn": {FileColumn: "n"},
	} {
		_, err := scan.Open(t.Context(), []string{folder}, options)
		expectError(t, err, part)
	}
	_, err := scan.Open(t.Context(), []string{strings.Replace(a, "a.parquet", "z*", 1)}, scan.Options{})
	expectError(t, err, "no file matches")

	opened := must(scan.Open(t.Context(), []string{folder}, scan.Options{}))
	save(t, folder, "a.parquet", must(encode(fromJSON(`[{"t":9300000000000000}]`, field("t", ms)))))
	_, err = collect(t.Context(), t, env, opened)
	expectError(t, err, a, "changed")
	save(t, folder, "a.parquet", must(encode(fromJSON(`[{"t":"9999-01-01"}]`, field("t", ms)))))
	save(t, folder, "c.parquet", must(encode(fromJSON(`[{"t":1}]`, field("t", &arrow.TimestampType{Unit: arrow.Nanosecond})))))
	_, err = collect(t.Context(), t, env, must(scan.Open(t.Context(), []string{folder}, scan.Options{})))
	expectError(t, err, a, "outside the range")
	save(t, folder, "c.parquet", must(encode(fromJSON(`[{"n":1.5}]`, field("n", arrow.PrimitiveTypes.Float64)))))
	_, err = scan.Open(t.Context(), []string{folder}, scan.Options{})
	expectError(t, err, `"n"`, "b.parquet", "c.parquet")
}
