// Package operators defines how weft's operators pass Arrow batches to each other and to a host.
// The operators themselves are in its sub-packages.
package operators

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/flow"
)

// Env is what a source runs on. weft.NewEnv makes one. A host may set these fields:
//
//	Pool        *pool.Pool   // accounts for the memory
//	Spill       *spill.Store // takes what does not fit in Pool; if nil, running out of memory is an error
//	Threads     int          // the number of partitions that NewReader and Drain open
//	Independent bool         // the partitions may be on separate machines, and so share nothing
type Env = flow.Env

// Source is a table that is read in partitions, which together give each of its rows once.
//
//	Schema() *arrow.Schema
//	Open(ctx context.Context, env Env, partition, partitions int) (Stream, error)
//
// Open starts one partition, and does not wait for data. A run opens each partition once, with the same env and count.
// A run of one partition gives the rows in the source's own order. If env.Independent is set, a source splits its rows
// by the partition's number alone, or gives them all to partition 0.
type Source = flow.Source

// Stream is one partition of a Source. One goroutine at a time uses it.
//
//	Next(ctx context.Context) (arrow.RecordBatch, error)
//	Close() error
//
// Next returns a batch, which may be empty and which the caller releases, or io.EOF after the last.
// Close frees what the partition holds. It must be called, after io.EOF or an error too.
type Stream = flow.Stream

// Narrower is a Source that saves work by leaving out columns and rows.
//
//	Narrow(columns []int, where Condition) Source
//
// Narrow returns a source of just some columns, given as ascending indexes into Schema. That may leave out
// any row for which where is FALSE or NULL, and may as well keep it. The result is a Narrower.
type Narrower = flow.Narrower

// Condition is an opaque predicate on some of the columns that a Narrower is asked for. The zero value keeps every row.
// A host's own source may ignore it, or pass it on to a source of the same schema.
type Condition = flow.Condition

// RowEstimator is a Source that can tell about how many rows it has without reading them.
//
//	EstimateRows() (rows int64, known bool)
type RowEstimator = flow.RowEstimator

// FromBatches returns a Source of batches in memory. It can be run many times, and is a RowEstimator.
// It borrows the batches: release them after the last run.
func FromBatches(schema *arrow.Schema, batches ...arrow.RecordBatch) Source {
	return flow.FromBatches(schema, batches...)
}
