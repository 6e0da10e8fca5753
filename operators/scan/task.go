package scan

import (
	"cmp"
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/panics"
	"github.com/weft/weft/internal/format/fetch"
	"github.com/weft/weft/internal/format/pqfile"
	"github.com/weft/weft/runtime/pool"
)

// task is some row groups of one file, from before their bytes are asked for until their last batch.
type task struct {
	run    *run
	groups []group

	// A task that reads ahead is prepared by a goroutine, which closes prepared. Any other, by its first next.
	prepared     chan struct{}
	cancel       context.CancelFunc
	aheadAccount *pool.Consumer // nil if it prefetches
	aheadBytes   int64

	// prepare sets these.
	err        error
	metadata   *pool.Consumer
	name       string
	opened     fetch.Reader
	source     fetch.Reader // opened, or ahead
	closeFile  func()
	ahead      *fetch.Ahead
	selections []selection

	// A task that is admitted has these.
	budget    *pqfile.Budget
	credit    int64
	batchRows int64
	current   *groupReader
}

// allExtents is where the pages lie that a task reads at most, and their total.
func (t *task) allExtents() (ranges []fetch.Range, bytes int64) {
	for _, g := range t.groups {
		ranges = t.run.extents(ranges, selection{group: g})
	}
	return fetch.Merge(ranges, t.run.seekBytes())
}

// prefetches reports whether the task's bytes are fetched into the system's cache, and not into the pool.
func (t *task) prefetches() bool { return !t.groups[0].file.Remote && t.run.options.Reads == 0 }

// readAhead prepares the task in the background. The account holds the bytes that it may fetch.
func (t *task) readAhead(account *pool.Consumer, bytes int64) {
	var ctx context.Context
	ctx, t.cancel = context.WithCancel(t.run.background)
	t.prepared, t.aheadAccount, t.aheadBytes = make(chan struct{}), account, bytes
	go func() {
		defer close(t.prepared)
		t.prepare(ctx)
	}()
}

func (t *task) prepare(ctx context.Context) {
	r, first := t.run, t.groups[0]
	prefetches := t.prefetches()
	t.name, t.metadata = first.file.Name, r.env.Pool.Consumer(metadataConsumer)
	if t.opened, t.closeFile, t.err = first.file.Open(); t.err != nil {
		t.err = named(first.file.Name, t.err)
		return
	}
	t.source = t.opened
	if err := panics.Catch(func() error { t.err = t.choose(ctx); return nil }); err != nil {
		t.err = r.failure(first, -1, err)
	}
	if t.err != nil || t.prepared == nil && !prefetches {
		return
	}
	var ranges []fetch.Range
	for _, s := range t.selections {
		ranges = r.extents(ranges, s)
	}
	ranges, bytes := fetch.Merge(ranges, r.seekBytes())
	if prefetches {
		t.ahead = fetch.Prefetch(r.background, t.source, ranges, r.readSlots)
		return
	}
	t.aheadAccount.Release(t.aheadBytes - bytes)
	t.ahead = fetch.ReadAhead(ctx, t.source, ranges, r.readSlots, r.env.Pool)
	t.source = t.ahead
}

func (t *task) choose(ctx context.Context) error {
	r, source := t.run, t.source
	// A count of all rows needs no footer.
	if first := t.groups[0]; !first.file.Loaded() && (r.judge != nil || len(r.columns) > 0) {
		loaded, err := first.file.loaded(ctx, t.metadata)
		if err != nil {
			return err
		}
		var skipped int
		t.groups, skipped = r.prune(r.env.Kernels, withFile(t.groups, loaded))
		r.groupsSkipped.Add(int64(skipped))
	}
	if t.aheadAccount != nil {
		var ranges []fetch.Range
		for _, g := range t.groups {
			ranges = r.indexExtents(ranges, g)
		}
		const indexSeekBytes = 4 << 10
		ranges, bytes := fetch.Merge(ranges, min(r.seekBytes(), indexSeekBytes))
		if t.aheadAccount.Reserve(bytes) == nil {
			defer t.aheadAccount.Release(bytes)
			indexes := fetch.ReadAhead(ctx, source, ranges, r.readSlots, r.env.Pool)
			defer indexes.Close()
			source = indexes
		}
	}
	for _, g := range t.groups {
		s, err := r.choose(ctx, source, g, t.metadata)
		if err != nil {
			return err
		}
		if len(s.spans) > 0 {
			t.selections = append(t.selections, s)
		} else {
			r.groupsSkipped.Add(1)
		}
	}
	return nil
}

// next returns a batch that has rows, or io.EOF.
func (t *task) next(ctx context.Context) (batch arrow.RecordBatch, err error) {
	if t.prepared != nil {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-t.prepared:
		}
	} else if t.source == nil && t.err == nil {
		t.prepare(ctx)
	}
	for t.err == nil && batch == nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if t.current == nil && len(t.selections) == 0 {
			return nil, cmp.Or(named(t.name, fetch.Verify(t.opened)), io.EOF)
		}
		g := t.selections[0].group
		if err := panics.Catch(func() error { batch, t.err = t.step(ctx); return nil }); err != nil {
			t.err = t.run.failure(g, -1, err)
		}
	}
	if t.err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return batch, t.err
}

func (t *task) step(ctx context.Context) (arrow.RecordBatch, error) {
	if t.current == nil {
		t.current = t.newGroupReader(t.selections[0])
	}
	if t.current.done() {
		t.current.close()
		t.current, t.selections = nil, t.selections[1:]
		return nil, nil
	}
	return t.current.step(ctx)
}

// close stops the task's reads, and frees all that it holds.
func (t *task) close() {
	if t.prepared != nil {
		t.cancel()
		<-t.prepared
	}
	for _, account := range []*pool.Consumer{t.aheadAccount, t.metadata} {
		if account != nil {
			defer account.Close()
		}
	}
	if t.current != nil {
		t.current.close()
	}
	if t.ahead != nil {
		t.ahead.Close()
	}
	if t.closeFile != nil {
		t.closeFile()
	}
	if t.budget != nil {
		t.budget.Close()
	}
}
