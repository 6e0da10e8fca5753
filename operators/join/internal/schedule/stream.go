package schedule

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/flow"
)

// Partition is one partition of a run.
type Partition struct {
	flow.Stream
	// Deadline, unless it is zero, is when Next gives ErrDeadline rather than wait or start another task.
	Deadline time.Time
}

type stream[W Worker] struct {
	Partition
	scheduler *Scheduler[W]
	unwatch   func() bool
	last      *assignment[W]
	end       error
	seated    bool
	closed    bool
}

// Open returns a partition. If ctx ends, or the partition is closed, before its last batch, the run fails.
// The last Close returns once the driver has freed everything.
func (s *Scheduler[W]) Open(ctx context.Context) *Partition {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open++
	p := &stream[W]{scheduler: s, unwatch: s.Watch(ctx)}
	p.Stream = p
	return &p.Partition
}

func (p *stream[W]) Next(ctx context.Context) (batch arrow.RecordBatch, _ error) {
	if !p.seated && p.end == nil {
		if p.seated = p.scheduler.seat(); !p.seated {
			p.end = cmp.Or(context.Cause(p.scheduler.ctx), io.EOF)
			p.unwatch()
		}
	}
	for p.end == nil && batch == nil {
		var err error
		p.last, err = p.scheduler.borrow(ctx, p.last, p.Deadline)
		if err == ErrDeadline {
			return nil, err
		}
		if err != nil {
			p.end = err
			p.unwatch()
			break
		}
		batch = p.work(ctx)
	}
	return batch, p.end
}

// work gives the worker back whatever a host's function does, or the driver would wait for it for ever.
func (p *stream[W]) work(ctx context.Context) (batch arrow.RecordBatch) {
	s := p.scheduler
	defer s.giveBack(p.last)
	_ = s.Guarded(func() error {
		made, err := p.last.advance(ctx, s.ctx, s.endJob)
		if made != nil && err == nil && p.last.job.Divert != nil {
			return release.After(made, p.last.job.Divert)
		}
		batch = made
		return err
	})
	return batch
}

func (p *stream[W]) Close() error {
	if p.closed {
		return nil
	}
	s := p.scheduler
	p.unwatch()
	if p.end == nil {
		p.end = ErrClosedEarly
		s.Fail(p.end)
	}
	p.closed, p.last = true, nil
	s.mu.Lock()
	s.open--
	isLast := s.open == 0
	s.mu.Unlock()
	if isLast {
		<-s.done
	}
	return nil
}
