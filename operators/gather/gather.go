// Package gather copies chosen rows out of many Arrow batches without concatenating them, for every Arrow type.
//
// A [Table] holds batches under one row number, [Rows] lists the rows wanted, and a [Gatherer] writes them into
// new arrays. [Take] does all three for one chunked column.
//
// Output has the input's type and buffers of its own. The exception is a dictionary that all batches have in common,
// which is shared. Dictionaries that differ are merged into one that has each value used, once.
package gather

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/operators"
)

// MaxRows is the most rows that a Table holds.
const MaxRows = gather.MaxRows

// Table holds batches as they came, and numbers their rows from 0. Append adds a batch, Segment and Locate find one,
// and Release lets go of all. Any number of goroutines may read it at once, but none during Append or Release.
type Table = gather.Table

// NewTable returns an empty table.
func NewTable(schema *arrow.Schema) *Table { return gather.NewTable(schema) }

// Rows is a list of row numbers, in any order and with any repeats. The zero value is an empty list.
// AppendRepeat, AppendRange and AppendMask add rows in forms that are gathered much faster than those of AppendIndexes.
// AppendNulls adds rows that are NULL in every column.
type Rows = gather.Rows

// Gatherer is the scratch memory for gathering from any tables. One goroutine at a time uses it.
// Fit tells how many of some rows fit in a number of bytes, and Gather copies them into arrays that the caller releases.
type Gatherer = gather.Gatherer

// NewGatherer returns a Gatherer that runs env's kernels and takes output buffers from env's pool.
// It reserves no memory: Fit tells the caller how much to.
func NewGatherer(env operators.Env) *Gatherer { return gather.NewGatherer(env) }

// Take returns the given rows of column, which it does not concatenate. The caller releases the result.
// That has one chunk, unless one array of the column's type cannot hold it, as with over 2 GiB of strings.
// To take from a nested column many times, a Table is faster.
func Take(env operators.Env, column *arrow.Chunked, rows []uint32) (*arrow.Chunked, error) {
	return gather.Take(env, column, rows)
}

// BatchBytes returns the memory that holding batch keeps alive, with bytes that its columns share counted once.
// A slice of a larger array counts for about its own share. It reads no rows.
func BatchBytes(batch arrow.RecordBatch) int64 { return gather.BatchBytes(batch) }

// Holding measures batches that are all held until it is dropped: its Add is like BatchBytes, but counts a dictionary
// that they share once. The zero value is ready, and it is safe for concurrent use.
type Holding = gather.Holding
