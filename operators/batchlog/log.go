// Package batchlog computes a source once and streams it to many scans, as an engine runs a materialized CTE.
//
// Each partition of the source, the body, has a log of batches with a cursor for each scan. Scans that keep pace
// share the body's own batches. For those that fall behind, the log keeps just the rows and columns that they
// need, in at most half of the pool, and spills the rest.
package batchlog

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/operators"
)

// The lock, Log.mu, guards all that goroutines share. It is never held across the body, a filter, or a spill's read or write.
// A run owns its logs, and has a goroutine for each, the producer, which alone uses its stream of the body.
// A reader owns its cursors, and every batch that it has been given.
//
// A reader waits only for producers, and only at the end of all its logs. A producer waits for readers, but never
// while one waits at the end of its log: it spills instead. So readers do not wait for each other, unless their
// owner has promised, with IndependentScans, that they can. A body's partition may wait for another whose producer
// is held back. The waiting reader notices that, and then those that nobody is reading run too (see run.stall).
// Every wait ends when the run does, and the call that ends it returns after the producers have.

var errClosed = errors.New("the batch log is closed")

// Options says how a Log runs.
type Options struct {
	// Partitions is the number of the body's partitions. Zero means Env.Threads. Only 1 keeps the body's order.
	Partitions int
	// IndependentScans promises that each partition of each scan is read to its end or closed, whatever the others
	// do meanwhile. The body then goes at the pace of the slowest, and nothing is spilled. The two inputs of a join
	// are not independent. A hold overrides it.
	IndependentScans bool
	// NarrowBody promises that a scan that is narrowed before a run is read for no other columns, as a join's input is.
	// The body is then spared those columns too. To open a scan for one of them is an error.
	NarrowBody bool
}

// Log shares one body among its scans. It is safe for concurrent use.
//
// A run starts when a scan is opened, on that scan's Env, and serves every scan once. It ends when they have all
// been closed. A scan that is opened again starts another run, unless there is a hold.
type Log struct {
	body    operators.Source
	options Options

	mu     sync.Mutex
	scans  []*need
	runs   []*run // those whose producers may still run, oldest first
	holds  int
	closed bool

	stats               []*PartitionStats
	buffered, peakBytes int64
}

// New returns a log of body, and reads nothing. Close it after use.
func New(body operators.Source, options Options) (*Log, error) {
	if options.Partitions < 0 {
		return nil, fmt.Errorf("a batch log cannot have %d partitions", options.Partitions)
	}
	return &Log{body: body, options: options}, nil
}

// ScanOptions says what a scan needs of the body.
type ScanOptions struct {
	// Columns are indexes into the body's schema, in any order. Nil means all.
	Columns []int
	// Where, unless empty, is a predicate on any of the body's columns. The scan gives the rows for which it is TRUE.
	Where string
}

// Scan declares a reader. All are declared before a run, so one that starts late still gets every row.
// A mistake in Where is an *expr.Error.
func (l *Log) Scan(options ScanOptions) (*Scan, error) {
	schema := l.body.Schema()
	n := &need{columns: slices.Clone(options.Columns)}
	if options.Columns == nil {
		n.columns = filter.All(schema)
	}
	for _, column := range n.columns {
		if column < 0 || column >= schema.NumFields() {
			return nil, fmt.Errorf("a scan asks for column %d, but the body has %d", column, schema.NumFields())
		}
	}
	if options.Where != "" {
		var err error
		if n.where, err = filter.Compile(options.Where, schema); err != nil {
			return nil, err
		}
	}
	n.schema = filter.SchemaOf(schema, n.columns)

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, errClosed
	}
	if len(l.runs) > 0 {
		return nil, errors.New("a scan must be declared before the batch log runs")
	}
	l.scans = append(l.scans, n)
	return &Scan{log: l, number: len(l.scans) - 1, need: n}, nil
}

// Hold keeps the output of the next run until release is called, so that every scan can be read any number of
// times. The body still computes only what is asked for. release returns any error of closing the body.
func (l *Log) Hold() (release func() error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holds++
	return sync.OnceValue(func() error {
		return l.change(func() {
			if l.holds--; l.holds == 0 {
				for _, r := range l.runs {
					r.unhold()
				}
			}
		})
	})
}

// Close stops the body and frees all output, even if some scan was never opened. Scans that are still open fail.
func (l *Log) Close() error {
	l.mu.Lock()
	l.closed = true
	runs := slices.Clone(l.runs)
	for _, r := range runs {
		r.fail(errClosed)
	}
	l.mu.Unlock()
	return l.await(runs)
}

// change calls f under the lock, and then ends the runs that nobody needs any more.
func (l *Log) change(f func()) error {
	var unused []*run
	l.locked(func() {
		f()
		for _, r := range l.runs {
			if !r.needed() {
				r.fail(errFinished)
				unused = append(unused, r)
			}
		}
	})
	return l.await(unused)
}

// await forgets stopped runs once their producers have ended.
func (l *Log) await(runs []*run) (err error) {
	for _, r := range runs {
		r.producers.Wait()
		l.locked(func() {
			err, r.closeErrors = errors.Join(err, r.closeErrors), nil
			l.runs = slices.DeleteFunc(l.runs, func(other *run) bool { return other == r })
		})
	}
	return err
}

func (l *Log) locked(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

// unlocked lets go of the lock for the length of f.
func (l *Log) unlocked(f func()) {
	l.mu.Unlock()
	defer l.mu.Lock()
	f()
}

// Stats is what a Log has done in all its runs.
type Stats struct {
	// PeakBufferedBytes is the most that all partitions held in memory at once.
	PeakBufferedBytes int64            `json:"peak_buffered_bytes"`
	Partitions        []PartitionStats `json:"partitions"`
}

// PartitionStats is what the log of one body partition has done.
type PartitionStats struct {
	// RetiredBatches counts the log's batches, after coalescing, that were dropped because no scan needed them any more.
	RetiredBatches    int64 `json:"retired_batches"`
	PeakBufferedBytes int64 `json:"peak_buffered_bytes"`
	// ProducerWaitTime is how long the body was held back for readers. JSON has it in nanoseconds.
	ProducerWaitTime time.Duration `json:"producer_wait_time"`
	// SpillCount counts the pieces written, and SkippedPieces the times that a filter ruled one out unread.
	SpillCount    int64 `json:"spill_count"`
	SpilledRows   int64 `json:"spilled_rows"`
	SpilledBytes  int64 `json:"spilled_bytes"`
	SkippedPieces int64 `json:"skipped_pieces"`
}

// Stats may be called at any time.
func (l *Log) Stats() Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := Stats{PeakBufferedBytes: l.peakBytes}
	for _, p := range l.stats {
		s.Partitions = append(s.Partitions, *p)
	}
	return s
}
