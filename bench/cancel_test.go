package bench

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

// BenchmarkCancel reports the longest time from a cancellation to the end of the run. It cancels ever later,
// so as to hit each phase: loading, ordering, spilling and testing.
func BenchmarkCancel(b *testing.B) {
	const rows = 3_000_000
	left, right := scattered(1, rows), scattered(2, rows)
	for _, c := range []struct {
		name, on string
		limit    int64
	}{
		{"no-output", "bit_count(xor(l.v, r.v)) > 40", 0},
		{"exact-evaluator", "CAST(l.v + r.v AS VARCHAR) = 'none'", 0},
		{"indexed", "pow(l.x - r.x, 2) + pow(l.y - r.y, 2) < 1", 0},
		{"spilled", "l.v BETWEEN r.v AND r.hi", 32 << 20},
	} {
		b.Run(c.name, func(b *testing.B) {
			var longest time.Duration
			for b.Loop() {
				for delay := time.Millisecond; delay < 700*time.Millisecond; delay += delay / 3 {
					env, err := weft.NewEnv(weft.WithMemoryLimit(c.limit), weft.WithSpill(b.TempDir(), 0), weft.WithRecycling())
					check(b, err)
					j, err := join.New(left, right, join.Options{On: c.on})
					check(b, err)
					ctx, cancel := context.WithCancel(b.Context())
					cancelled := make(chan time.Time, 1)
					timer := time.AfterFunc(delay, func() {
						cancelled <- time.Now()
						cancel()
					})
					err = operators.Drain(ctx, env, j, func(arrow.RecordBatch) error { return nil })
					timer.Stop()
					if cancel(); !errors.Is(err, context.Canceled) {
						check(b, err)
						break
					}
					longest = max(longest, time.Since(<-cancelled))
				}
			}
			b.ReportMetric(longest.Seconds()*1000, "longest-ms")
		})
	}
}
