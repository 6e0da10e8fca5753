package batchlog

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/eof"
	"github.com/weft/weft/internal/base/panics"
	"github.com/weft/weft/internal/exec/bounds"
	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/operators"
)

// patience is how long a reader waits before it suspects that the body's partitions are coupled.
// It bears only on speed: nothing else tells a partition that waits for another from one that is slow.
const patience = 20 * time.Millisecond

// reader is one partition of a scan.
type reader struct {
	run  *run
	env  operators.Env
	need *need
	wake chan struct{}

	// These are guarded by the lock.
	cursors []*cursor // that have not reached their end
	turn    int

	timer *time.Timer
	views map[*layout]*view
	taker *filter.Taker
}

// view is how a reader gets its rows and columns from batches of one layout.
type view struct {
	places []int
	asIs   bool // the layout has just its columns
	masker *filter.Masker
	judge  *bounds.Judge
}

func (r *reader) viewOf(l *layout) *view {
	if v := r.views[l]; v != nil {
		return v
	}
	v := &view{places: filter.Places(l.columns, r.need.columns), asIs: slices.Equal(l.columns, r.need.columns)}
	if r.need.where != nil {
		where, compile := filter.Within(r.need.where, l.columns), filter.New
		if r.need.hint {
			compile = filter.NewLenient
		}
		v.masker, v.judge = compile(where).NewMasker(), bounds.New(where)
	}
	if r.views == nil {
		r.views, r.taker = map[*layout]*view{}, filter.NewTaker(r.env)
	}
	r.views[l] = v
	return v
}

func (r *reader) Next(ctx context.Context) (batch arrow.RecordBatch, err error) {
	for batch == nil && err == nil {
		if ctx.Err() != nil {
			return nil, eof.Unexpected(context.Cause(ctx))
		}
		err = panics.Catch(func() error {
			whole, l, err := r.take(ctx)
			if whole != nil {
				batch, err = r.cut(ctx, whole, r.viewOf(l))
			}
			return err
		})
	}
	return batch, err
}

// cut returns what the reader needs of a batch, or nil if that is no row. It takes over the caller's reference.
func (r *reader) cut(ctx context.Context, batch arrow.RecordBatch, v *view) (arrow.RecordBatch, error) {
	if v.asIs && v.masker == nil {
		return batch, nil
	}
	defer batch.Release()
	if v.masker == nil {
		return filter.Project(batch, r.need.schema, v.places), nil
	}
	mask, err := v.masker.Mask(ctx, r.env, batch)
	if err != nil || move.Count(mask) == 0 {
		return nil, err
	}
	return r.taker.Take(batch, mask, r.need.schema, v.places)
}

// take returns the next entry's batch, from each log in turn. That is nil after a wait or a skipped piece.
func (r *reader) take(ctx context.Context) (arrow.RecordBatch, *layout, error) {
	r.run.mu.Lock()
	defer r.run.mu.Unlock()
	r.cursors = slices.DeleteFunc(r.cursors, func(c *cursor) bool {
		ended := r.run.err == nil && c.part.complete && c.at == c.part.end
		if ended {
			c.part.dropCursor(c)
		}
		return ended
	})
	if len(r.cursors) == 0 {
		return nil, nil, io.EOF
	}
	if r.run.err != nil {
		return nil, nil, r.run.err
	}
	for range r.cursors {
		r.turn = (r.turn + 1) % len(r.cursors)
		if c := r.cursors[r.turn]; c.at != c.part.end {
			return r.read(c)
		}
	}
	r.await(ctx)
	return nil, nil, nil
}

func (r *reader) read(c *cursor) (batch arrow.RecordBatch, l *layout, err error) {
	e, p, skipped := c.at, c.part, false
	if err := p.seal(e); err != nil {
		p.fail(err)
		return nil, nil, p.err
	}
	if l, batch = e.layout, e.batch; batch != nil {
		batch.Retain()
	} else {
		// The cursor keeps the piece in the log meanwhile. The batch is the caller's, so nothing is reserved for it.
		s := e.spilled
		r.run.unlocked(func() {
			if skipped = s.extremes.ruleOut(r.env.Kernels, r.viewOf(l).judge); !skipped {
				batch, err = s.file.Read(s.piece)
			}
		})
		if p.err != nil {
			if batch != nil {
				batch.Release()
			}
			return nil, nil, p.err
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if skipped {
		p.stats.SkippedPieces++
	}
	c.idle = false
	c.moveTo(e.next)
	p.retire()
	return batch, l, nil
}

// await sleeps until one of the reader's logs has changed, or ctx has ended.
func (r *reader) await(ctx context.Context) {
	for _, c := range r.cursors {
		c.waiting, c.idle = true, false
		c.part.wake.Signal()
	}
	r.run.nudge()
	for wait := patience; r.cursors[0].waiting && ctx.Err() == nil; wait = min(2*wait, time.Second) {
		var stalled bool
		if r.run.unlocked(func() { stalled = r.sleep(ctx, wait) }); stalled {
			r.run.stall()
		}
	}
	r.stopWaiting()
}

func (r *reader) sleep(ctx context.Context, limit time.Duration) (timedOut bool) {
	var timeout <-chan time.Time
	if len(r.run.parts) > 1 {
		if r.timer == nil {
			r.timer = time.NewTimer(limit)
		}
		r.timer.Reset(limit)
		defer r.timer.Stop()
		timeout = r.timer.C
	}
	select {
	case <-r.wake:
	case <-ctx.Done():
	case <-timeout:
		return true
	}
	return false
}

func (r *reader) stopWaiting() {
	for _, c := range r.cursors {
		c.waiting = false
	}
}

// rouse ends the reader's wait. Until it waits again, small batches are coalesced.
func (r *reader) rouse() {
	r.stopWaiting()
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *reader) Close() error {
	return r.run.change(func() {
		for _, c := range r.cursors {
			c.part.dropCursor(c)
		}
		r.cursors = nil
	})
}
