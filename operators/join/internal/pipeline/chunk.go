// Package pipeline connects the join's parts, and makes jobs of them:
//
//	probe rows ─▶ finder ─▶ tester ─▶ sink ─▶ output
//	                ▲                   │
//	                └─ done, or a bound ┘
//
// A run with partitions, a chunk of a spilled build side and a prepared side all use it alike.
package pipeline

import (
	"context"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/compile/fuse"
	"github.com/weft/weft/operators/join/internal/chooser"
	"github.com/weft/weft/operators/join/internal/finder"
	"github.com/weft/weft/operators/join/internal/output"
	"github.com/weft/weft/operators/join/internal/schedule"
	"github.com/weft/weft/operators/join/internal/sink"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/operators/join/internal/tester"
	"github.com/weft/weft/operators/join/internal/tile"
)

// Parts is what a join's options make of the pipeline.
type Parts struct {
	Sink   sink.Sink
	Policy chooser.Policy
	// Assumptions are as in tester.Planner.
	Assumptions []fuse.Assumption
}

// Planner returns a planner for some build rows.
func (p *Parts) Planner(build *state.Build) *tester.Planner {
	return &tester.Planner{Build: build, Needs: p.Sink.Needs(), Wants: p.Sink.Wants, Assumptions: p.Assumptions}
}

// Chunk is the build rows in memory, ready for probe rows. It is safe for concurrent use.
type Chunk struct {
	Build   *state.Build
	Chooser *chooser.Chooser
	held    sink.Held
}

// NewChunk completes some build rows, which about so many probe rows are to meet. The caller still frees them.
func (p *Parts) NewChunk(ctx context.Context, build *state.Build, probeRows int64) (*Chunk, error) {
	if err := build.Complete(ctx); err != nil {
		return nil, err
	}
	held, err := p.Sink.Hold(build)
	if err != nil {
		return nil, err
	}
	c := &chooser.Chooser{Planner: p.Planner(build), Policy: p.Policy, ExpectedRows: probeRows, Arrange: held.Arrange}
	return &Chunk{Build: build, Chooser: c, held: held}, nil
}

// batch is what the tasks of one job share.
type batch struct {
	finder finder.Finder
	sink   sink.Batch
	needs  *tile.Needs
}

// Job returns the job of a probe batch, with enough tasks for so many threads. It owns the batch, even if it fails.
// onward is as in sink.Held.
func (c *Chunk) Job(ctx context.Context, probe *state.Probe, onward output.Onward, threads int) (job *Job, _ error) {
	defer release.Unless(&job, probe.Free)
	choice, err := c.Chooser.Choose(ctx, probe)
	if err != nil {
		return nil, err
	}
	met, err := c.held.Meet(probe, onward)
	if err != nil {
		return nil, err
	}
	if counts := c.Build.Run.Counts; choice.Finder.Indexed() {
		counts.IndexedBatches.Add(1)
	} else if c.Build.Rows > 0 {
		counts.NestedBatches.Add(1)
	}
	return c.cut(probe, choice.Finder, met, threads), nil
}

// cut makes a grid of tasks over both sides.
func (c *Chunk) cut(probe *state.Probe, f finder.Finder, met sink.Batch, threads int) *Job {
	b := &batch{finder: f, sink: met, needs: &c.Chooser.Planner.Needs}
	probeEach, buildEach := f.Cut(probe.Rows, threads)
	across := max(1, tile.CeilDiv(c.Build.Rows, max(1, buildEach)))
	return &Job{
		Tasks: tile.CeilDiv(probe.Rows, probeEach) * across,
		Start: func(ctx context.Context, w *Worker, task int) schedule.Step {
			first, buildFirst := task/across*probeEach, task%across*buildEach
			return w.start(b, state.Task{
				Context: ctx, Probe: probe, First: first, Rows: min(probeEach, probe.Rows-first),
				BuildFirst: buildFirst, BuildEnd: min(c.Build.Rows, buildFirst+buildEach),
			})
		},
		Last: func(w *Worker) error { return met.End(w.output) },
		Free: func() {
			defer probe.Free()
			met.Free()
		},
	}
}

// LastJob returns the job that outputs the build rows which stand on their own, or nil if there are none.
// All other jobs must have ended.
func (c *Chunk) LastJob(ctx context.Context) (*Job, error) {
	const rowsEach = 1 << 16
	list, err := c.held.Finish(ctx)
	if list == nil || c.Build.Rows == 0 {
		return nil, err
	}
	return &Job{
		Tasks: tile.CeilDiv(c.Build.Rows, rowsEach),
		Start: func(_ context.Context, w *Worker, task int) schedule.Step {
			return func() (done bool, err error) {
				w.output.From(nil, c.Build.Keys.Table)
				return true, list(w.output, task*rowsEach, min(c.Build.Rows, (task+1)*rowsEach))
			}
		},
	}, nil
}
