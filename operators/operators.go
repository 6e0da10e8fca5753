// Package operators defines how weft's operators pass Arrow batches to each other and to a host.
// The operators themselves are in its sub-packages.
package operators

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/kernels"
	"github.com/weft/weft/runtime/pool"
)

// Env is what a source runs on. weft.NewEnv makes one.
type Env struct {
	Kernels *kernels.Set
	Pool    *pool.Pool
	// Threads is the number of partitions that NewReader and Drain open.
	Threads int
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

// RowEstimator is a Source that can tell about how many rows it has without reading them.
type RowEstimator interface {
	EstimateRows() (rows int64, known bool)
}
