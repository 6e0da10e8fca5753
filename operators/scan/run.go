package scan

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/runs"
	"github.com/weft/weft/internal/format/pqfile"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/runtime/pool"
)

// A run deals out tasks in file order, and whoever takes one owns it. No partition ever waits for another:
// one that finds no memory for a task ends, provided that another has a task, and so will come back for the rest.
// A partition decodes inside Next. Only where all rows go to one partition, and there are threads to spare,
// do goroutines decode a window of tasks; each waits for that partition alone. Reads ahead wait for their source,
// and for a slot, which is held only during a read.

const (
	// memoryShare is the part of the limit that decoding may take, and aheadShare that for reads ahead.
	memoryShare, aheadShare = 3, 8
	maxAheadBytes           = 512 << 20
	// maxPrefetchBytes is how far ahead local files are fetched into the system's cache.
	maxPrefetchBytes = 128 << 20

	maxBatchRows, minBatchRows = 32 << 10, 256
	batchBytes                 = 4 << 20
	// windowBatches is how many batches a task of a window may have undelivered. For an eager reader it may have
	// all of them, within eagerShare of the limit for the window and maxEagerBytes for the task.
	windowBatches = 2
	eagerShare    = 16
	maxEagerBytes = 128 << 20
)

type run struct {
	*query
	env        operators.Env
	background context.Context
	readSlots  chan struct{}
	takers     sync.Pool // of *filter.Taker
	// busy counts the goroutines that decode, or that work on what they decoded.
	busy atomic.Int64

	mu    sync.Mutex
	tasks [][]group // those not yet taken
	// early are the first of tasks, which read ahead.
	early                   []*task
	streams, taken          int
	takenBytes, aheadsBytes int64
}

// Open implements operators.Source.
func (s *Scan) Open(ctx context.Context, env operators.Env, partition, partitions int) (operators.Stream, error) {
	if err := runs.Check(partition, partitions); err != nil {
		return nil, err
	}
	var r *run
	switch {
	case s.options.Ordered && partition > 0:
		return &inline{done: true, closed: true}, nil
	case s.options.Ordered || partitions == 1:
		return s.startRun(ctx, env, 0, 1).inOrder()
	case env.Independent:
		env.Threads = 1
		r = s.startRun(ctx, env, partition, partitions)
	default:
		var err error
		if r, err = s.runs.Join(ctx, partition, partitions, func() *run { return s.startRun(ctx, env, 0, 1) }); err != nil {
			return nil, err
		}
	}
	if err := r.open(); err != nil {
		return nil, err
	}
	return &inline{run: r}, nil
}

// startRun returns a run of one of some shares of the tasks.
func (s *Scan) startRun(ctx context.Context, env operators.Env, share, shares int) *run {
	r := s.newQuery().newRun(ctx, env)
	var all []group
	for _, f := range s.files {
		all = r.allGroups(all, f)
	}
	groups, skipped := r.prune(env.Kernels, all)
	if share == 0 {
		s.groupsSkipped.Add(int64(skipped))
	}
	for i, task := range tasksOf(groups) {
		if i%shares == share {
			r.tasks = append(r.tasks, task)
		}
	}
	return r
}

func (q *query) newRun(ctx context.Context, env operators.Env) *run {
	return &run{query: q, env: env, background: context.WithoutCancel(ctx), readSlots: make(chan struct{}, q.reads())}
}

// inOrder returns a stream of all the run's rows.
func (r *run) inOrder() (operators.Stream, error) {
	if err := r.open(); err != nil {
		return nil, err
	}
	if r.env.Threads > 1 && len(r.tasks) > 1 {
		return newWindow(r), nil
	}
	return &inline{run: r}, nil
}

func (r *run) open() error {
	if err := r.footers.reserve(r.env.Pool); err != nil {
		return named(r.files[0].Name, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.streams++
	return nil
}

// leave stops the reads ahead when the last open stream closes. One that opens later starts them again.
func (r *run) leave() {
	defer r.footers.release(r.env.Pool)
	r.mu.Lock()
	var early []*task
	if r.streams--; r.streams == 0 {
		early, r.early, r.aheadsBytes = r.early, nil, 0
	}
	r.mu.Unlock()
	for _, t := range early {
		t.cancel()
	}
	for _, t := range early {
		t.close()
	}
}

// part returns a part of the memory limit, but no more than most.
func (r *run) part(share, most int64) int64 {
	if limit := r.env.Pool.Limit(); limit > 0 {
		return min(limit/share, most)
	}
	return most
}

// hasRoom reports whether so many more bytes leave a quarter of the limit to those who cannot do without.
func (r *run) hasRoom(bytes int64) bool {
	p := r.env.Pool
	return p.Limit() == 0 || p.Used()+bytes <= p.Limit()/4*3
}

// lookAhead starts the reads of the next tasks, as far as memory allows. The caller holds mu.
func (r *run) lookAhead() {
	for len(r.early) < min(len(r.tasks), r.reads()) {
		t := &task{run: r, groups: r.tasks[len(r.early)]}
		if !t.groups[0].file.Loaded() {
			return
		}
		_, bytes := t.allExtents()
		var account *pool.Consumer
		if t.prefetches() {
			if r.aheadsBytes > 0 && r.aheadsBytes+bytes > maxPrefetchBytes {
				return
			}
		} else if account = r.env.Pool.Consumer("scan read-ahead"); r.aheadsBytes+bytes > r.part(aheadShare, maxAheadBytes) ||
			!r.hasRoom(bytes) || account.Reserve(bytes) != nil {
			return
		}
		t.readAhead(account, bytes)
		r.early, r.aheadsBytes = append(r.early, t), r.aheadsBytes+bytes
	}
}

// cost estimates the memory that a task's pages take, and one row of its batches.
func (r *run) cost(groups []group) (pageBytes, rowBytes, rows int64) {
	for _, g := range groups {
		pages, row := int64(0), int64(1)
		for _, column := range r.needs(g) {
			const madeValueBytes = 16
			field := g.file.fields[column]
			if field >= 0 {
				morePages, moreRow := g.file.Cost(g.number, field)
				pages, row = pages+morePages, row+moreRow
			} else {
				row += int64(len(r.fills.At(column, g.file.number).Text))
			}
			if field < 0 || !arrow.TypeEqual(g.file.Schema.Field(field).Type, r.all.Field(column).Type) {
				row += madeValueBytes
			}
		}
		pageBytes, rowBytes, rows = max(pageBytes, pages), max(rowBytes, row), max(rows, g.rows())
	}
	return pageBytes, rowBytes, rows
}

// take returns the next task, of which so many batches may wait, or more if they fit in waitingBytes.
// It returns nil if there is none, or if memory is short and another is taken.
func (r *run) take(batches, waitingBytes int64) *task {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.tasks) == 0 {
		return nil
	}
	const unlimited, batchShare = 1 << 60, 64
	pageBytes, rowBytes, rows := r.cost(r.tasks[0])
	arrayBytes := r.part(batchShare, batchBytes)
	batchRows := min(max(arrayBytes/rowBytes, 1), maxBatchRows)
	least := batches
	// A batch also ends where a page does, so a task has more of them than its rows would fill.
	batches = max(least, min(waitingBytes/(batchRows*rowBytes), 2*(rows/batchRows+1)))
	credit := pageBytes + batches*min(batchRows, rows)*rowBytes
	account := r.env.Pool.Consumer("scan")
	needed := credit
	if f := r.tasks[0][0].file; !f.Loaded() {
		needed += f.FooterBytes
	}
	if r.takenBytes+needed > r.part(memoryShare, unlimited) || !r.hasRoom(needed) || account.Reserve(credit) != nil {
		if r.taken > 0 {
			return nil
		}
		// The task goes on alone, reserves just what it turns out to need, and makes small batches if that is tight.
		if !r.hasRoom(needed) {
			batchRows, arrayBytes = min(batchRows, max(batchRows/8, minBatchRows)), arrayBytes/8
		}
		account, batches = nil, least
	}
	r.lookAhead()
	t := &task{run: r, groups: r.tasks[0]}
	if r.tasks = r.tasks[1:]; len(r.early) > 0 {
		t, r.early = r.early[0], r.early[1:]
	}
	if t.credit, t.batchRows = needed, batchRows; account == nil {
		account, credit = r.env.Pool.Consumer("scan"), 0
	}
	t.budget = pqfile.NewBudget(account, credit)
	t.budget.Kernels, t.budget.Pool, t.budget.Batches, t.budget.ArrayBytes = r.env.Kernels, r.env.Pool, batches, max(arrayBytes, 1)
	t.budget.Pages = &r.pagesRead
	r.taken, r.takenBytes = r.taken+1, r.takenBytes+t.credit
	return t
}

func (r *run) finish(t *task) {
	t.close()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.taken, r.takenBytes, r.aheadsBytes = r.taken-1, r.takenBytes-t.credit, r.aheadsBytes-t.aheadBytes
}

// inline is a partition that decodes inside Next.
type inline struct {
	run          *run
	task         *task
	err          error
	done, closed bool
}

func (s *inline) Next(ctx context.Context) (arrow.RecordBatch, error) {
	for s.err == nil && !s.done {
		if s.task == nil {
			if s.task = s.run.take(1, 0); s.task == nil {
				s.done = true
				break
			}
			s.run.busy.Add(1)
		}
		batch, err := s.task.next(ctx)
		if err == nil {
			return batch, nil
		}
		if s.finish(); err != io.EOF {
			s.err = err
		}
	}
	if s.err != nil {
		return nil, s.err
	}
	return nil, io.EOF
}

func (s *inline) finish() {
	if s.task != nil {
		s.run.finish(s.task)
		s.run.busy.Add(-1)
		s.task = nil
	}
}

func (s *inline) Close() error {
	if !s.closed {
		s.finish()
		s.run.leave()
		s.done, s.closed = true, true
	}
	return nil
}
