package join

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/compile/cover"
)

// worker does one task at a time, in short steps, and can be put aside after any of them.
type worker struct {
	run *run
	// A side stops early if its rows need only their first match.
	probeStopsEarly, buildStopsEarly bool

	job  *job
	task int
	// stage is what follows once step is nil and the output is drained.
	stage stage
	step  func() error

	// What the task tests: probeRows rows of a batch, from probeFirst on. Tiles number them from 0.
	held                  *held
	batch                 *probeBatch
	plan                  *plan
	probeFirst, probeRows int
	tester                *tester

	loop     nestedLoop
	walk     walk
	nearest  nearest
	matcher  matcher
	finisher finisher
	output   output
}

type stage uint8

const (
	noTask stage = iota
	startTask
	endTask
	endJob
)

// tester is a worker's means to run a pairProgram.
type tester struct {
	*cover.Machine
	of           *pairProgram
	build, probe *cover.Hoister
	scalars      []cover.Array
}

func (r *run) makeWorker() *worker {
	t := r.options.Type
	w := &worker{run: r, probeStopsEarly: !t.shows(r.build), buildStopsEarly: !t.shows(r.probe)}
	w.output.init(r)
	return w
}

func (w *worker) assign(j *job, task int) { w.job, w.task, w.stage = j, task, startTask }

func (w *worker) hasWork() bool { return w.stage != noTask }

// advance returns the next output batch, or nil at the task's end.
func (w *worker) advance(ctx context.Context) (arrow.RecordBatch, error) {
	defer w.pause()
	for w.hasWork() {
		for _, c := range [...]context.Context{ctx, w.run.ctx} {
			if c.Err() != nil {
				return nil, context.Cause(c)
			}
		}
		switch {
		case w.output.ready(w.step == nil):
			return w.output.next()
		case w.step != nil:
			if err := w.step(); err != nil {
				return nil, err
			}
		default:
			if err := w.nextStage(); err != nil {
				return nil, err
			}
		}
	}
	return nil, nil
}

// pause reports the worker's progress. One that is idle must not keep alive the rows that it last worked on.
func (w *worker) pause() {
	if tested := w.matcher.tested; tested > 0 {
		w.matcher.tested = 0
		if w.run.counts.pairsTested.Add(tested); w.plan.test.Fused() {
			w.run.counts.pairsFused.Add(tested)
		}
	}
	if w.hasWork() {
		return
	}
	w.job, w.held, w.batch, w.plan, w.walk.pruning, w.output.marks = nil, nil, nil, nil, nil, nil
	clear(w.output.tables[:])
	clear(w.finisher.sides[:])
	for _, t := range [...]*tester{w.tester, w.nearest.tester, w.walk.opener, w.walk.crowded.tester} {
		if t != nil {
			t.Unbind()
		}
	}
}

func (w *worker) nextStage() error {
	switch w.stage {
	case startTask:
		w.stage = endTask
		w.job.start(w, w.task)
	case endTask:
		w.stage = noTask
		if w.run.endTask(w.job) {
			w.stage = endJob
		}
	default:
		if steps := w.job.last; len(steps) > 0 {
			w.job.last = steps[1:]
			return steps[0](w)
		}
		w.stage = noTask
		w.run.endJob(w.job)
	}
	return nil
}

// meet readies the worker to test some rows of a probe batch.
func (w *worker) meet(p *probeBatch, with *plan, first, rows int) {
	w.held, w.batch, w.plan, w.probeFirst, w.probeRows = p.held, p, with, first, rows
	w.tester = w.ready(w.tester, with.test.pairProgram)
	if with.distance != nil {
		w.nearest.start(w)
	}
	w.output.tables[w.run.probe], w.output.tables[w.run.build] = p.Table, p.held.Table
}

// ready returns a tester of a program, with the scalars of the task's probe rows. It reuses old if it can.
func (w *worker) ready(old *tester, p *pairProgram) *tester {
	t := old
	if t == nil || t.of != p {
		t = &tester{Machine: p.NewMachine(), of: p, build: p.build.NewHoister(), probe: p.probe.NewHoister()}
	}
	t.scalars = t.probe.Arrays(t.scalars, w.probeRows)
	t.probe.Run(w.batch.Side, w.probeFirst, w.probeRows, t.scalars, 0)
	return t
}

// probeRow is the row of the batch that a tile's number stands for.
func (w *worker) probeRow(inTask uint32) uint32 { return uint32(w.probeFirst) + inTask }

func (w *worker) probeMatched(inTask uint32) bool {
	return w.batch.marks.matched.Has(w.probeRow(inTask))
}
