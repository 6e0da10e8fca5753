package scan_test

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/scan"
	"github.com/weft/weft/runtime/pool"
)

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestManyFootersKeepToTheLimit(t *testing.T) {
	const files, limit = 100, 1 << 20
	batch, folder := events(40), t.TempDir()
	data := must(encode(batch, parquet.WithMaxRowGroupLength(2), parquet.WithPageIndexEnabled(true)))
	for i := range files {
		save(t, folder, fmt.Sprintf("%03d.parquet", i), data)
	}
	for _, c := range []struct {
		limit   int64
		threads int
	}{{0, 1}, {limit, 1}, {limit, 4}} {
		before := liveBytes()
		s := must(scan.Open(t.Context(), []string{folder}, scan.Options{Where: "id BETWEEN 5 AND 9", Ordered: true, MemoryLimit: c.limit}))
		held, env := liveBytes()-before, newEnv(c.threads, c.limit)
		expect(t, "a folder", env, s, slices.Repeat(rowsOf(batch)[5:10], files))
		if reserved := env.Pool.Peaks()["scan metadata"]; held > reserved || c.limit == 0 && (held < 2*limit || reserved > 3*held) {
			t.Errorf("%+v: %d bytes are held, and %d reserved", c, held, reserved)
		}
		if stats := s.Stats(); stats.RowGroupsRead != 3*files || stats.RowGroupsSkipped != 17*files {
			t.Errorf("%+v: %+v", c, stats)
		}
		all, some := s.Metadata(), must(s.Summarize(t.Context(), env))
		if all.Rows != 40*files || all.Columns[0].Max.Int != 39 || some.Rows != 5*files || some.Columns[0].Min.Int != 5 || env.Pool.Used() != 0 {
			t.Errorf("%+v: the summaries are %+v and %+v", c, all, some)
		}
	}
	counted := must(scan.Open(t.Context(), []string{folder}, scan.Options{Columns: []string{}, MemoryLimit: limit}))
	before := counted.Stats()
	if rows := must(collect(t.Context(), t, newEnv(2, limit), counted)); len(rows) != 40*files || counted.Stats() != before {
		t.Errorf("a count gave %d rows after %+v", len(rows), counted.Stats())
	}
}

func TestAFileThatChangesDuringTheScanIsAnError(t *testing.T) {
	const files, rows = 40, 40
	data := must(encode(events(rows), parquet.WithMaxRowGroupLength(2)))
	// The last file has lost its footer under the limit. It changes before its turn, or between two of its batches.
	for _, limit := range []int64{0, 1 << 20} {
		for _, changeAfter := range []int64{1, files*rows - rows/2} {
			folder, last := t.TempDir(), ""
			for i := range files {
				last = save(t, folder, fmt.Sprintf("%03d.parquet", i), data)
			}
			s, seen := must(scan.Open(t.Context(), []string{folder}, scan.Options{Ordered: true, MemoryLimit: limit})), int64(0)
			err := operators.Drain(t.Context(), newEnv(1, limit), s, func(batch arrow.RecordBatch) error {
				if seen += batch.NumRows(); seen < changeAfter {
					return nil
				}
				return os.Chtimes(last, time.Time{}, time.Unix(1e9, 0))
			})
			expectError(t, err, last, "changed")
		}
	}
}

func TestAFooterAboveTheLimitIsRefused(t *testing.T) {
	path := save(t, t.TempDir(), "t.parquet", must(encode(events(200), parquet.WithMaxRowGroupLength(1))))
	_, atOpen := scan.Open(t.Context(), []string{path}, scan.Options{MemoryLimit: 256 << 10})
	_, atRun := collect(t.Context(), t, newEnv(2, 256<<10), must(scan.Open(t.Context(), []string{path}, scan.Options{})))
	for _, err := range []error{atOpen, atRun} {
		if expectError(t, err, path, "scan metadata"); !errors.Is(err, pool.ErrExhausted) {
			t.Errorf("got %v", err)
		}
	}
}

func TestLocalFilesArePrefetched(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux is asked to prefetch")
	}
	const rows = 3 * 70_000
	data := must(encode(events(rows), parquet.WithMaxRowGroupLength(rows/3), parquet.WithDictionaryDefault(false)))
	s := open(t, data, scan.Options{Columns: []string{"key"}})
	synctest.Test(t, func(t *testing.T) {
		env := newEnv(1, 0)
		stream := must(s.Open(t.Context(), env, 0, 1))
		must(stream.Next(t.Context())).Release()
		synctest.Wait()
		if stats := s.Stats(); stats.RowGroupsRead != 1 || stats.BytesPrefetched/1000 != 4*rows/1000 || env.Pool.Peaks()["scan read-ahead"] != 0 {
			t.Errorf("%+v, %v", stats, env.Pool.Peaks())
		}
		if err := stream.Close(); err != nil {
			t.Error(err)
		}
	})
}
