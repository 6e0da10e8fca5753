package join_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

// paged is like a scan, which cannot spill: from its first batch until it is closed, it holds what need says.
func (r *rig) paged(source operators.Source, need func(batch int) int64) operators.Source {
	var (
		pages   = r.env.Pool.Consumer("pages")
		mu      sync.Mutex
		batches int
	)
	return estimated{r.watch(source, func(_ context.Context, call string) error {
		mu.Lock()
		defer mu.Unlock()
		if call != "Next" {
			pages.Close()
			return nil
		}
		batches++
		pages.Close()
		return pages.Reserve(need(batches))
	}), source.(operators.RowEstimator)}
}

type estimated struct {
	operators.Source
	operators.RowEstimator
}

func TestSourcesThatNeedMuchOfTheLimitGetIt(t *testing.T) {
	const limit, rows = 2 << 20, 60_000
	for name, need := range map[string]func(batch int) int64{
		"no room for both": func(int) int64 { return limit * 55 / 100 },
		"pages that vary":  func(batch int) int64 { return limit * int64(66+batch%2*11) / 100 },
	} {
		for _, on := range []string{"l.v = r.v", "l.v BETWEEN r.v AND r.v + 0"} {
			t.Run(fmt.Sprint(name, ", ", on), func(t *testing.T) {
				r := newRig(t).onEnv(weft.WithMemoryLimit(limit))
				left, right := r.source(500, counting("i", rows), counting("v", rows)), r.source(500, counting("j", rows), counting("v", rows))
				got, stats, err := r.digest(r.paged(left, need), r.paged(right, need), join.Options{On: on, Build: join.BuildRight})
				if r.must(err); got.rows != rows || stats.Chunks < 2 {
					t.Errorf("%d rows in %d chunks", got.rows, stats.Chunks)
				}
			})
		}
	}
}

func TestAProbeSideThatAwaitsItsTurnIsCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, weft.WithMemoryLimit(1<<20), weft.WithThreads(1))
		side := r.source(10, counting("v", 10))
		silent := r.watch(side, func(ctx context.Context, call string) error {
			if call == "Next" {
				<-ctx.Done()
			}
			return nil
		})
		stream := r.open(t.Context(), r.join(side, silent, join.Options{On: "l.v = r.v", Build: join.BuildRight}), 0)
		synctest.Wait()
		r.hasEnded("Close", inBackground(stream.Close), nil)
	})
}
