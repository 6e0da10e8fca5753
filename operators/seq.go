package operators

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
)

// Batches runs source in env.Threads partitions for each loop over the result. A batch is valid for its own turn
// of the loop, unless it is retained. A failure is the last turn, with a nil batch.
// However the loop ends, the run has stopped and freed its memory by then.
func Batches(ctx context.Context, env Env, source Source) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		reader, err := NewReader(ctx, env, source)
		if err != nil {
			yield(nil, err)
			return
		}
		defer reader.Release()
		for reader.Next() {
			if !yield(reader.RecordBatch(), nil) {
				return
			}
		}
		if err := reader.Err(); err != nil {
			yield(nil, err)
		}
	}
}
