package batchlog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/runs"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators"
)

// need is what a reader wants, in terms of the body's columns. It is immutable.
type need struct {
	columns []int
	schema  *arrow.Schema
	where   *expr.Node // nil for every row
	// hint says that where came from Narrow, so that a row for which it fails is kept.
	hint bool
	// narrowed says that columns is what Narrow has asked for so far, and no longer what the scan declared.
	narrowed bool
}

// reads returns the columns that the log must keep for it.
func (n *need) reads() []int { return filter.Union(n.columns, filter.Columns(n.where)) }

// Scan is a Source that reads a Log. Partition p of n reads the body's partitions p, p+n, and so on, interleaved.
// Closing a partition, at any time, stops no other reader.
type Scan struct {
	log    *Log
	number int // in log.scans
	need   *need
	passes runs.Registry[*pass]
}

// pass is one scan's way through one run. It has a cursor for each of the body's partitions.
type pass struct {
	run     *run
	cursors []*cursor
}

// Schema returns the schema of the scan's columns.
func (s *Scan) Schema() *arrow.Schema { return s.need.schema }

// EstimateRows returns the body's estimate, before any filter.
func (s *Scan) EstimateRows() (rows int64, known bool) { return filter.EstimateRows(s.log.body) }

// Narrow returns a source to read in place of the scan. Once that is open, the log keeps only what it needs.
func (s *Scan) Narrow(columns []int, where operators.Condition) operators.Source {
	n := *s.need
	n.columns, n.schema = filter.Pick(n.columns, columns), filter.SchemaOf(n.schema, columns)
	if n.where == nil || n.hint {
		inBody := filter.Renumber(expr.Unseal(where), func(column int) int { return s.need.columns[column] })
		n.where, n.hint = expr.Both(n.where, inBody), true
	}
	if s.log.options.NarrowBody {
		s.log.locked(func() { s.log.redeclare(s.number, n.reads()) })
	}
	return &Scan{log: s.log, number: s.number, need: &n}
}

// redeclare makes later runs read only the columns for which a scan has been narrowed. It needs the lock.
func (l *Log) redeclare(scan int, columns []int) {
	n := *l.scans[scan]
	if n.narrowed {
		columns = filter.Union(n.columns, columns)
	}
	n.columns, n.schema, n.narrowed = columns, filter.SchemaOf(l.body.Schema(), columns), true
	l.scans[scan] = &n
}

// Open implements operators.Source. It refuses Env.Independent.
func (s *Scan) Open(ctx context.Context, env operators.Env, partition, partitions int) (operators.Stream, error) {
	if env.Independent {
		return nil, errors.New("a batch log is shared memory, so it cannot serve independent partitions")
	}
	l := s.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, errClosed
	}
	if err := s.checkDeclared(); err != nil {
		return nil, err
	}
	p, err := s.passes.Join(ctx, partition, partitions, func() *pass { return s.newPass(ctx, env) })
	if err != nil {
		return nil, err
	}
	r := &reader{run: p.run, env: env, need: s.need, wake: make(chan struct{}, 1)}
	for i := partition; i < len(p.cursors); i += partitions {
		c := p.cursors[i]
		c.reader, c.need = r, s.need
		c.part.wake.Signal()
		r.cursors = append(r.cursors, c)
	}
	return r, nil
}

// checkDeclared fails if the scan needs a column that a run leaves out, or will. It needs the lock.
func (s *Scan) checkDeclared() error {
	kept := [][]int{s.log.scans[s.number].reads()}
	for _, r := range s.log.runs {
		if r.held || r.expects(s.number) {
			kept = append(kept, r.declared[s.number].reads())
		}
	}
	for _, column := range s.need.reads() {
		if slices.ContainsFunc(kept, func(columns []int) bool { _, found := slices.BinarySearch(columns, column); return !found }) {
			return fmt.Errorf("a scan of a batch log is opened for the column %q, which Narrow had left out", s.log.body.Schema().Field(column).Name)
		}
	}
	return nil
}

// newPass joins the oldest run that still expects the scan, or else a held one, or else starts one.
func (s *Scan) newPass(ctx context.Context, env operators.Env) *pass {
	l := s.log
	i := slices.IndexFunc(l.runs, func(r *run) bool { return r.expects(s.number) })
	if i < 0 {
		if held := slices.IndexFunc(l.runs, func(r *run) bool { return r.held }); held >= 0 {
			return l.runs[held].newPass(s.need)
		}
		i, l.runs = len(l.runs), append(l.runs, startRun(ctx, l, env))
	}
	p := l.runs[i].expected[s.number]
	l.runs[i].expected[s.number] = nil
	return p
}
