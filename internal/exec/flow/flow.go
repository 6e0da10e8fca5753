// Package flow defines how Arrow batches pass between operators. Hosts see its types through package operators.
package flow

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/runtime/pool"
	"github.com/weft/weft/runtime/spill"
)

// Env is what a source runs on. weft.NewEnv makes one.
type Env struct {
	Kernels *kernels.Set
	Pool    *pool.Pool
	// Spill takes what does not fit in Pool. If it is nil, running out of memory is an error.
	Spill *spill.Store
	// Threads is the number of partitions that NewReader and Drain open.
	Threads int
	// Independent says that the partitions of a run may be on separate machines, so that they can share nothing.
	// A source then splits its rows by the partition's number alone, or gives them all to partition 0.
	Independent bool
}

// Source is a table that is read in partitions, which together give each of its rows once.
type Source interface {
	Schema() *arrow.Schema
	// Open starts one of several partitions, and does not wait for data. A run opens each partition once,
	// with the same env and count. A run of one partition gives the rows in the source's own order.
	Open(ctx context.Context, env Env, partition, partitions int) (Stream, error)
}

// Stream is one partition of a Source. One goroutine at a time uses it.
type Stream interface {
	// Next returns a batch, which may be empty and which the caller releases, or io.EOF after the last.
	Next(ctx context.Context) (arrow.RecordBatch, error)
	// Close frees what the partition holds. It must be called, after io.EOF or an error too.
	Close() error
}

// Narrower is a Source that saves work by leaving out columns and rows.
type Narrower interface {
	// Narrow returns a source of just some columns, given as ascending indexes into Schema. That may leave out
	// any row for which where is FALSE or NULL, and may as well keep it. The result is a Narrower.
	Narrow(columns []int, where Condition) Source
}

// Condition is an opaque predicate on some of the columns that a Narrower is asked for. The zero value keeps every row.
// A host's own source may ignore it, or pass it on to a source of the same schema.
type Condition = expr.Condition

// RowEstimator is a Source that can tell about how many rows it has without reading them.
type RowEstimator interface {
	EstimateRows() (rows int64, known bool)
}
