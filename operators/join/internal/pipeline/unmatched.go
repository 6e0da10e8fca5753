package pipeline

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/operators/join/internal/schedule"
	"github.com/weft/weft/operators/join/internal/sink"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/operators/join/internal/tile"
)

// Matched takes the place of LastJob for build rows that may meet more probe rows in another Chunk.
// It returns those that have a match. The sink must keep the build side, and all jobs must have ended.
func (c *Chunk) Matched(ctx context.Context) (bitset.Shared, error) {
	_, err := c.held.Finish(ctx)
	return c.held.(sink.Marker).Matched(), err
}

// UnmatchedJob returns the job that outputs some build rows of an outer join, with NULL for all else.
// There is at least one.
func UnmatchedJob(build *state.Build, rows bitset.Set) *Job {
	const wordsEach = 1 << 10
	return &Job{
		Tasks: tile.CeilDiv(len(rows), wordsEach),
		Start: func(_ context.Context, w *Worker, task int) schedule.Step {
			return func() (done bool, err error) {
				run, chosen := build.Run, rows[task*wordsEach:min(len(rows), (task+1)*wordsEach)]
				w.output.From(nil, build.Keys.Table)
				w.output.AddAlone(run.Build, 64*task*wordsEach, chosen)
				if !w.output.WantsMade() {
					return true, nil
				}
				// An outer join's only made column is a nearest match's rank.
				return true, w.output.AddMade(array.MakeArrayOfNull(run.Env.Pool.Allocator(), arrow.PrimitiveTypes.Int64, move.Count(chosen)))
			}
		},
	}
}
