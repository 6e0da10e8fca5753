package schedule

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/panics"
	"github.com/weft/weft/internal/base/release"
)

// Worker is the scratch memory with which tasks are done. It collects the rows that they output.
type Worker interface {
	// Due reports whether Next should be called now. flush asks for whatever rows there are.
	Due(flush bool) bool
	// Next makes a batch of collected rows.
	Next() (arrow.RecordBatch, error)
	// Pause is called whenever the worker is put aside. One that is idle has no task to go on with.
	Pause(idle bool)
}

// Step does a short part of a task. It is called until it reports that the task is done.
type Step func() (done bool, err error)

// Job is work that is cut into tasks, which workers do in any order and at once.
type Job[W Worker] struct {
	// Tasks is at least 1.
	Tasks int
	// Start returns the step of a task. ctx ends when the work is no longer wanted.
	Start func(ctx context.Context, w W, task int) Step
	// Last, if not nil, is called once all tasks have ended and their rows are output.
	Last func(w W) error
	// Divert, if not nil, is lent the job's batches, and the partitions get none. Inline ignores it.
	Divert func(arrow.RecordBatch) error
	// Free, if not nil, is called once no worker uses the job any more, whether it ended or failed.
	Free func()

	started int // guarded by the scheduler's lock
	ended   atomic.Int64
}

// free is harmless a second time, even after a panic.
func (j *Job[W]) free() {
	if free := j.Free; free != nil {
		j.Free = nil
		free()
	}
}

// assignment is a worker, and how far it has got with its task.
type assignment[W Worker] struct {
	worker W
	// job is nil while the worker is idle.
	job  *Job[W]
	task int
	step Step
	// next is what follows once step is nil and the worker's rows are output.
	next stage
}

type stage uint8

const (
	startTask stage = iota
	endTask
	endJob
)

func (a *assignment[W]) assign(j *Job[W], task int) { a.job, a.task, a.next = j, task, startTask }

// advance returns the task's next batch, or nil at its end. It stops if the caller's or the run's context ends.
// The worker that ends a job's last task calls onEnd.
func (a *assignment[W]) advance(caller, run context.Context, onEnd func(*Job[W])) (arrow.RecordBatch, error) {
	defer func() { a.worker.Pause(a.job == nil) }()
	for a.job != nil {
		for _, ctx := range [...]context.Context{caller, run} {
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
		}
		if a.worker.Due(a.step == nil) {
			return a.worker.Next()
		}
		if err := a.proceed(run, onEnd); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (a *assignment[W]) proceed(ctx context.Context, onEnd func(*Job[W])) error {
	j := a.job
	switch {
	case a.step != nil:
		done, err := a.step()
		if done {
			a.step = nil
		}
		return err
	case a.next == startTask:
		a.step, a.next = j.Start(ctx, a.worker, a.task), endTask
	case a.next == endJob:
		a.job = nil
		onEnd(j)
	case j.ended.Add(1) < int64(j.Tasks):
		a.job = nil
	default:
		a.next = endJob
		if j.Last != nil {
			return j.Last(a.worker)
		}
	}
	return nil
}

// Inline does a whole job on the caller's goroutine, and frees it. Each batch is lent to use.
// A panic of the job becomes an error, while one of use passes. After either, the worker is not fit for another job.
func Inline[W Worker](ctx context.Context, w W, j *Job[W], use func(arrow.RecordBatch) error) error {
	defer j.free()
	a := assignment[W]{worker: w}
	defer func() {
		if a.job != nil {
			w.Pause(true)
		}
	}()
	for task := range j.Tasks {
		for a.assign(j, task); a.job != nil; {
			var batch arrow.RecordBatch
			err := panics.Catch(func() (err error) {
				batch, err = a.advance(ctx, ctx, func(*Job[W]) {})
				return err
			})
			if batch != nil {
				err = cmp.Or(err, release.After(batch, use))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
