package pipeline

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/operators/join/internal/output"
	"github.com/weft/weft/operators/join/internal/schedule"
	"github.com/weft/weft/operators/join/internal/sink"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/operators/join/internal/tester"
	"github.com/weft/weft/operators/join/internal/tile"
)

// Job is a job for the join's workers.
type Job = schedule.Job[*Worker]

// Worker passes what a finder finds through its tester to a sink, and holds the rows that the sink outputs.
// It is a schedule.Worker, and the finder.Consumer of its task.
type Worker struct {
	counts  *state.Counts
	scratch state.Scratch
	tester  tester.Tester
	output  *output.Output

	// batch is that of the current task. The task's probe rows end at end, but task has fewer if the sink has asked for that.
	batch *batch
	task  state.Task
	end   int
	// taker is nil until those rows are started, and search is nil once it has found all their pairs.
	taker  sink.Taker
	search schedule.Step
}

// NewWorker returns an idle worker.
func NewWorker(run *state.Run, layout *output.Layout) *Worker {
	return &Worker{counts: run.Counts, output: output.New(run, layout)}
}

// Due implements schedule.Worker.
func (w *Worker) Due(flush bool) bool { return w.output.Due(flush) }

// Next implements schedule.Worker.
func (w *Worker) Next() (arrow.RecordBatch, error) { return w.output.Next() }

// Pause implements schedule.Worker. An idle worker must not keep alive the rows that it last worked on.
func (w *Worker) Pause(idle bool) {
	w.tester.Report(w.counts)
	if !idle {
		return
	}
	w.batch, w.task, w.taker, w.search = nil, state.Task{}, nil, nil
	w.tester.Drop()
	w.output.Drop()
	w.scratch.Drop()
}

// Enter implements finder.Consumer.
func (w *Worker) Enter(plan *tester.Plan) tile.Feedback {
	feedback := w.taker.Enter(plan)
	w.tester.Enter(&w.task, w.batch.needs, plan, feedback)
	return feedback
}

// Test implements finder.Consumer.
func (w *Worker) Test(t *tile.Tile) error { return w.tester.Test(t, w.taker) }

// Screen implements finder.Consumer.
func (w *Worker) Screen(list *tile.Tile) (bitset.Set, error) { return w.tester.Screen(list) }

// TakeList implements finder.Consumer.
func (w *Worker) TakeList(list *tile.Tile) error { return w.tester.Pass(list, w.taker) }

// TakeBest implements finder.Consumer.
func (w *Worker) TakeBest(list *tile.Tile) error { return w.taker.(sink.BestTaker).TakeBest(list) }

// TakeRuns implements finder.Consumer.
func (w *Worker) TakeRuns(r *tile.Runs) error { return w.taker.TakeRuns(r) }

func (w *Worker) start(b *batch, task state.Task) schedule.Step {
	task.Scratch = &w.scratch
	w.batch, w.task, w.end, w.taker = b, task, task.First+task.Rows, nil
	return w.step
}

func (w *Worker) step() (done bool, err error) {
	finished, err := w.proceed()
	switch {
	case errors.Is(err, state.ErrTooManyRows):
		w.task.Rows = tile.CeilDiv(w.task.Rows, 4)
	case err != nil || !finished:
		return false, err
	case w.task.First+w.task.Rows == w.end:
		return true, nil
	default:
		w.task.First += w.task.Rows
		w.task.Rows = min(w.task.Rows, w.end-w.task.First)
	}
	w.taker = nil
	w.scratch.Drop()
	return false, nil
}

// proceed does a little for the rows of w.task, and reports whether nothing was left to do.
func (w *Worker) proceed() (finished bool, err error) {
	if w.taker == nil {
		w.taker, err = w.batch.sink.Start(sink.Task{Task: &w.task, Tester: &w.tester, Output: w.output})
		if err == nil {
			w.search = w.batch.finder.Start(&w.task, w)
		}
		return false, err
	}
	listed, err := w.taker.List()
	if listed || err != nil {
		return false, err
	}
	if w.search == nil {
		return true, nil
	}
	searched, err := w.search()
	if !searched || err != nil {
		return false, err
	}
	w.search = nil
	return false, w.taker.End()
}
