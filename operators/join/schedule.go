package join

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/eof"
	"github.com/weft/weft/internal/base/panics"
)

// A run's driver reads the inputs and queues jobs. The partitions do the jobs' tasks, inside Next, each with
// a worker that it borrows. A worker that has made a batch is put back with its task half done, for any partition
// to carry on. So a partition waits only for the driver or for a partition that is computing, and never for the
// host to call another one. The driver waits for jobs to end, and each wait also ends when the run is cancelled.

// ErrClosedEarly is what the other partitions of a join get when one is closed before its end.
var ErrClosedEarly = errors.New("a partition of the join was closed before its end")

// job is work that is cut into tasks as workers ask for them.
type job struct {
	tasks int
	start func(w *worker, task int)
	// last is run by the worker that ends the last task, which outputs what one step lists before it takes the next.
	last []func(w *worker) error
	// free is called once no worker uses the job any more, whether it ended or the run failed.
	free func()

	started, ended int
}

type scheduler struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	done   chan struct{} // closed when the driver has freed everything

	mu           sync.Mutex
	changed      sync.Cond
	jobs         []*job
	paused, idle []*worker
	busy, open   int
	finished     bool
	newWorker    func() *worker
}

func (s *scheduler) init(ctx context.Context, newWorker func() *worker) {
	// Each partition watches its own context, so that one which has ended can be cancelled harmlessly.
	s.ctx, s.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	s.done, s.changed.L, s.newWorker = make(chan struct{}), &s.mu, newWorker
}

// fail cancels the run. The first cause stays.
func (s *scheduler) fail(cause error) {
	s.cancel(eof.Unexpected(cause))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed.Broadcast()
}

var errGoexit = errors.New("a goroutine of the join was ended by runtime.Goexit")

// guarded fails the run if work does, panics or never returns.
func (s *scheduler) guarded(work func() error) error {
	err := errGoexit
	defer func() {
		if err != nil {
			s.fail(err)
		}
	}()
	err = panics.Catch(work)
	return err
}

// submit queues a job, which is freed even if the run has failed.
func (s *scheduler) submit(j *job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs = append(s.jobs, j)
	s.changed.Broadcast()
}

// waitForJobs returns once at most so many have not ended.
func (s *scheduler) waitForJobs(atMost int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.jobs) > atMost && s.ctx.Err() == nil {
		s.changed.Wait()
	}
	return context.Cause(s.ctx)
}

// endTask reports whether the task was the job's last.
func (s *scheduler) endTask(j *job) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	j.ended++
	return j.ended == j.tasks
}

func (s *scheduler) endJob(j *job) {
	free := j.free
	j.free = func() {}
	free()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs = slices.DeleteFunc(s.jobs, func(other *job) bool { return other == j })
	s.changed.Broadcast()
}

// quiesce waits for the workers, which stop soon after a failure, and frees the jobs that are left.
func (s *scheduler) quiesce() {
	s.mu.Lock()
	for s.busy > 0 {
		s.changed.Wait()
	}
	left := s.jobs
	s.jobs, s.paused, s.idle = nil, nil, nil
	s.mu.Unlock()
	for _, j := range left {
		// The run has failed already.
		_ = panics.Catch(func() error {
			j.free()
			return nil
		})
	}
}

// finish lets the partitions end.
func (s *scheduler) finish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finished = true
	s.changed.Broadcast()
	close(s.done)
}

func remove(workers *[]*worker, preferred *worker) *worker {
	i := max(0, slices.Index(*workers, preferred))
	w := (*workers)[i]
	*workers = slices.Delete(*workers, i, i+1)
	return w
}

// available returns a worker with something to do, or nil. The partition's last one has its data in cache.
func (s *scheduler) available(last *worker) *worker {
	if slices.Contains(s.paused, last) {
		return remove(&s.paused, last)
	}
	for _, j := range s.jobs {
		if j.started < j.tasks {
			if len(s.idle) == 0 {
				s.idle = append(s.idle, s.newWorker())
			}
			w := remove(&s.idle, last)
			w.assign(j, j.started)
			j.started++
			return w
		}
	}
	if len(s.paused) > 0 {
		return remove(&s.paused, nil)
	}
	return nil
}

func (s *scheduler) borrow(ctx context.Context, last *worker) (*worker, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for watching := false; ; s.changed.Wait() {
		if s.ctx.Err() != nil {
			return nil, context.Cause(s.ctx)
		}
		if s.finished {
			return nil, io.EOF
		}
		if w := s.available(last); w != nil {
			s.busy++
			return w, nil
		}
		if !watching {
			watching = true
			defer s.watch(ctx)()
		}
	}
}

func (s *scheduler) giveBack(w *worker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.busy--; w.hasWork() {
		s.paused = append(s.paused, w)
	} else {
		s.idle = append(s.idle, w)
	}
	if w.hasWork() || s.busy == 0 {
		s.changed.Broadcast()
	}
}

// watch fails the run when a context is cancelled, until the function that it returns is called.
func (s *scheduler) watch(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { s.fail(context.Cause(ctx)) })
}

type stream struct {
	*scheduler
	unwatch func() bool
	last    *worker
	end     error
	closed  bool
}

func (s *scheduler) newStream(ctx context.Context) *stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open++
	return &stream{scheduler: s, unwatch: s.watch(ctx)}
}

func (s *stream) Next(ctx context.Context) (batch arrow.RecordBatch, _ error) {
	for s.end == nil && batch == nil {
		if s.last, s.end = s.borrow(ctx, s.last); s.end != nil {
			s.unwatch()
			break
		}
		batch = s.work(ctx)
	}
	return batch, s.end
}

// work gives the worker back whatever a host's function does, or the driver would wait for it for ever.
func (s *stream) work(ctx context.Context) (batch arrow.RecordBatch) {
	defer s.giveBack(s.last)
	_ = s.guarded(func() (err error) {
		batch, err = s.last.advance(ctx)
		return err
	})
	return batch
}

func (s *stream) Close() error {
	if s.closed {
		return nil
	}
	if s.unwatch(); s.end == nil {
		s.end = ErrClosedEarly
		s.fail(s.end)
	}
	s.closed, s.last = true, nil
	s.mu.Lock()
	s.open--
	isLast := s.open == 0
	s.mu.Unlock()
	if isLast {
		<-s.done
	}
	return nil
}
