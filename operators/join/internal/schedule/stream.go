package schedule

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/flow"
)

// stream is one partition of a run.
type stream[W Worker] struct {
	scheduler *Scheduler[W]
	unwatch   func() bool
	last      *assignment[W]
	end       error
	closed    bool
}

// Open returns a partition. If ctx ends, or the partition is closed, before its last batch, the run fails.
// The last Close returns once the driver has freed everything.
func (s *Scheduler[W]) Open(ctx context.Context) flow.Stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open++
	return &stream[W]{scheduler: s, unwatch: s.Watch(ctx)}
}

func (p *stream[W]) Next(ctx context.Context) (batch arrow.RecordBatch, _ error) {
	for p.end == nil && batch == nil {
		p.last, p.end = p.scheduler.borrow(ctx, p.last)
		if p.end != nil {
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
