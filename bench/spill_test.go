package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

// BenchmarkSpill reports a join's time under a limit over its time without one, on unsorted keys.
func BenchmarkSpill(b *testing.B) {
	const rows, rowBytes = 1 << 20, 7 * 8
	left, right := scattered(1, rows), scattered(2, rows)
	for _, p := range []struct{ name, on string }{{"equal", "l.v = r.v"}, {"point-in-range", "l.v BETWEEN r.v AND r.hi"}} {
		for _, times := range []int64{4, 16} {
			b.Run(fmt.Sprintf("predicate=%s/build=%dx-limit", p.name, times), func(b *testing.B) {
				var (
					elapsed [2]time.Duration
					stats   [2]join.Stats
					written int64
				)
				for b.Loop() {
					for i, limit := range []int64{0, rows * rowBytes / times} {
						env, err := weft.NewEnv(weft.WithMemoryLimit(limit), weft.WithSpill(b.TempDir(), 0))
						check(b, err)
						start := time.Now()
						j, err := join.New(left, right, join.Options{On: p.on, Build: join.BuildRight})
						check(b, err)
						check(b, operators.Drain(b.Context(), env, j, func(arrow.RecordBatch) error { return nil }))
						elapsed[i], stats[i], written = elapsed[i]+time.Since(start), j.Stats(), env.Spill.Written()
					}
				}
				if stats[0].OutputRows != stats[1].OutputRows || stats[1].Chunks < times {
					b.Fatalf("in memory %+v, spilled %+v", stats[0], stats[1])
				}
				reportRatio(b, elapsed[1], elapsed[0], "time-ratio")
				reportRatio(b, written, 2*rows*rowBytes, "written/input")
				b.ReportMetric(float64(stats[1].Chunks), "chunks")
			})
		}
	}
}
