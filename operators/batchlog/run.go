package batchlog

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/eof"
	"github.com/weft/weft/internal/exec/coalesce"
	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/runs"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/runtime/pool"
)

var errFinished = errors.New("every scan of the batch log has finished")

// layout is the columns that some of a log's batches have.
type layout struct {
	columns []int // of the body, ascending
	schema  *arrow.Schema
	merges  bool
	// rowBytes is the size of a row, or 0 if that varies.
	rowBytes int64
}

func newLayout(body *arrow.Schema, columns []int) *layout {
	schema := filter.SchemaOf(body, columns)
	return &layout{columns: columns, schema: schema, merges: coalesce.Merges(schema), rowBytes: rowBytes(schema)}
}

func rowBytes(schema *arrow.Schema) (bytes int64) {
	for _, field := range schema.Fields() {
		fixed, ok := field.Type.(arrow.FixedWidthDataType)
		if !ok || fixed.ID() == arrow.DICTIONARY {
			return 0
		}
		bytes += int64(fixed.BitWidth()+7) / 8
	}
	return bytes
}

func columnsOf(needs []*need) (columns []int) {
	for _, n := range needs {
		columns = filter.Union(columns, n.reads())
	}
	return columns
}

// run is one computation of the body. Its methods need the lock.
type run struct {
	*Log
	env    operators.Env
	ctx    context.Context
	cancel context.CancelCauseFunc
	memory *pool.Consumer

	source operators.Source // the body, without the columns that no scan needs
	whole  *layout          // of its batches
	parts  []*part
	// capacity is the bytes that each part may hold.
	capacity int64

	declared []*need // by scan, when the run started
	expected []*pass // by scan, until it is opened
	held     bool
	// paced says that the slowest reader sets the pace.
	paced bool
	// stalled says that the body has once kept a reader waiting for long, so that its partitions may be coupled.
	stalled bool
	err     error

	producers   sync.WaitGroup
	closeErrors error
}

// startRun keeps only the values of ctx, which belongs to one reader of many.
func startRun(ctx context.Context, l *Log, env operators.Env) *run {
	r := &run{Log: l, env: env, memory: env.Pool.Consumer("batch log"), source: l.body, held: l.holds > 0}
	r.ctx, r.cancel = context.WithCancelCause(runs.New(context.WithoutCancel(ctx)))
	r.declared = slices.Clone(l.scans)
	r.paced = l.options.IndependentScans && !r.held

	schema := l.body.Schema()
	r.whole = newLayout(schema, filter.All(schema))
	if columns := columnsOf(l.scans); len(columns) < schema.NumFields() {
		if narrower, ok := l.body.(operators.Narrower); ok {
			r.source, r.whole = narrower.Narrow(columns, operators.Condition{}), newLayout(schema, columns)
		}
	}

	partitions := cmp.Or(l.options.Partitions, max(env.Threads, 1))
	r.capacity = cmp.Or(env.Pool.Limit(), math.MaxInt64) / 2 / int64(partitions)
	for i := range partitions {
		if i == len(l.stats) {
			l.stats = append(l.stats, new(PartitionStats))
		}
		r.parts = append(r.parts, newPart(r, l.stats[i]))
	}
	for _, n := range l.scans {
		r.expected = append(r.expected, r.newPass(n))
	}
	for i, p := range r.parts {
		r.producers.Go(func() { (&producer{part: p}).produce(i) })
	}
	return r
}

func (r *run) newPass(n *need) *pass {
	created := &pass{run: r}
	for _, p := range r.parts {
		created.cursors = append(created.cursors, p.addCursor(n))
	}
	return created
}

func (r *run) expects(scan int) bool { return scan < len(r.expected) && r.expected[scan] != nil }

func (r *run) needed() bool {
	return r.held || slices.ContainsFunc(r.parts, func(p *part) bool { return len(p.cursors) > 0 })
}

func (r *run) unhold() {
	r.held = false
	for _, p := range r.parts {
		p.retire()
	}
}

// fail stops the body, frees its output and wakes everyone. The first error is every reader's.
func (r *run) fail(err error) {
	if r.err != nil {
		return
	}
	r.err = eof.Unexpected(err)
	r.cancel(r.err)
	for _, p := range r.parts {
		p.clear()
		p.wakeReaders()
		p.wake.Signal()
	}
}

// starved reports whether a reader is waiting for the body itself.
func (r *run) starved() bool {
	return slices.ContainsFunc(r.parts, func(p *part) bool { return p.inBody && p.awaited() })
}

// stall is called by a reader that has waited long. If the body is the cause, it may need one of its other
// partitions to be read. From now on, those that have no active reader run whenever a reader waits for the body.
// The readers that are holding a producer back stop counting as active, until they read again.
func (r *run) stall() {
	if !r.starved() {
		return
	}
	r.stalled = true
	for _, p := range r.parts {
		if p.parked && !r.paced {
			for _, c := range p.cursors {
				c.idle = !c.waiting
			}
		}
	}
	r.nudge()
}

// nudge has the producers see whether they must run for another partition's sake.
func (r *run) nudge() {
	if r.stalled {
		for _, p := range r.parts {
			p.wake.Signal()
		}
	}
}
