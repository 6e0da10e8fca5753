package join_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

func TestMoreTextThanOneArrayHolds(t *testing.T) {
	if testing.Short() {
		t.Skip("copies more than 2 GiB")
	}
	const textBytes, copies, batchCap = 1 << 20, 1100, 16 << 20
	r := newRig(t)
	pages := []string{strings.Repeat("a", textBytes), strings.Repeat("b", textBytes)}
	j := r.join(r.source(1, counting("page", 2), col("text", texts, pages[0], pages[1])), r.source(copies, counting("copy", copies)), join.Options{On: "true"})
	var total atomic.Int64
	r.must(operators.Drain(t.Context(), r.env, j, func(batch arrow.RecordBatch) error {
		page, text := batch.Column(0).(*array.Int64), batch.Column(1).(*array.String)
		if size := len(text.ValueBytes()); size > batchCap {
			return fmt.Errorf("a batch has %d bytes of text", size)
		}
		for row := range text.Len() {
			if text.Value(row) != pages[page.Value(row)] {
				return fmt.Errorf("a copy of page %d differs", page.Value(row))
			}
			total.Add(textBytes)
		}
		return nil
	}))
	if total.Load() != 2*copies*textBytes {
		t.Errorf("got %d bytes of text", total.Load())
	}
}

func TestTheBuildSideIsNotCopied(t *testing.T) {
	const rowsEach, segments, buildBytes = 1 << 15, 128, 8 << 22
	r := newRig(t)
	schema, batches := r.batches(rowsEach, counting("v", rowsEach))
	for len(batches) < segments {
		batches = append(batches, batches[0])
	}
	j := r.join(r.source(1, col("v", int64s, 7)), operators.FromBatches(schema, batches...), join.Options{On: "l.v = r.v", Build: join.BuildRight})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	rows, err := r.collect(t.Context(), j)
	runtime.ReadMemStats(&after)
	r.must(err)
	if allocated := after.TotalAlloc - before.TotalAlloc; len(rows) != segments || allocated > buildBytes/8 {
		t.Errorf("got %d rows, and allocated %d bytes for a build side of %d", len(rows), allocated, buildBytes)
	}
}
