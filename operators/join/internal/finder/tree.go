package finder

import (
	"context"

	"github.com/weft/weft/internal/compile/driver"
	"github.com/weft/weft/internal/compile/interval"
	"github.com/weft/weft/operators/join/internal/schedule"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/operators/join/internal/tester"
	"github.com/weft/weft/operators/join/internal/tile"
)

const treeTaskRows = 4096

// Tree takes probe rows down an Index, and passes over the tiles whose bounds rule a match out.
// Each branch of an OR may have an Index of its own. A task then goes through them in turn.
type Tree struct {
	Branches []*Branch
	Needs    tile.Needs
	// SweptRows, unless it is 0, is the length of a task, which then sweeps.
	SweptRows int
}

// Branch is a plan, with the kernels that evaluate it on the bounds of an Index.
type Branch struct {
	Plan  *tester.Plan
	index *Index

	// open finds the entries that may matter. If the plan ranks, it also gives each entry's hope of a distance,
	// and those that must be visited however far they are.
	open                     *boundsProgram
	mayMatter, hope, mayFail driver.Root
	// whole, if not nil, finds the entries in which all pairs are alike.
	whole            *boundsProgram
	allTrue, allNull driver.Root
}

// NewBranch returns a Branch for a plan that is in the order of the Index.
func (x *Index) NewBranch(ctx context.Context, plan *tester.Plan, needs tile.Needs) (_ *Branch, err error) {
	b := &Branch{Plan: plan, index: x}
	e := interval.New(x.build.Compiler.Graph)
	var open, whole driver.Roots
	b.mayMatter = open.Add(plan.MayMatter(e))
	if rank := plan.Wanted.Rank; rank != nil {
		b.mayFail = open.Add(e.Truth(rank.MayFail).May)
		b.hope = open.Add(rank.Hope(e))
		x.findTurns(rank)
	}
	b.open, err = x.compile(ctx, open)
	if err != nil || !needs.Whole || plan.Wanted.EachPair {
		return b, err
	}
	allTrue := e.Truth(plan.Masks.True).Must
	b.allTrue = whole.Add(allTrue)
	if plan.Masks.Null != nil {
		b.allNull = whole.Add(e.Truth(plan.Masks.Null).Must)
	} else if allTrue.Never() {
		return b, nil
	}
	b.whole, err = x.compile(ctx, whole)
	return b, err
}

// Bounds returns the kernels that look at each entry's bounds.
func (b *Branch) Bounds() *driver.Program { return b.open.Program }

// Indexed implements Finder.
func (*Tree) Indexed() bool { return true }

// Cut implements Finder.
func (f *Tree) Cut(probeRows, threads int) (probeEach, buildEach int) {
	buildRows := f.Branches[0].index.build.Rows
	if f.SweptRows > 0 {
		return tile.CeilDiv(probeRows, tile.CeilDiv(probeRows, f.SweptRows)), buildRows
	}
	return min(treeTaskRows, levelRows(probeRows, threads)), buildRows
}

// Start implements Finder.
func (f *Tree) Start(task *state.Task, to Consumer) schedule.Step {
	w := state.Own[walk](task.Scratch)
	w.start(f, task, to)
	return w.step
}

// Trial is what a Tree does for some probe rows, if the sink never says that a row is done.
type Trial struct {
	Rows int64
	// Visits is the number of times that a row met the bounds of tile.Width entries.
	Visits int64
	// Tested pairs would go to the tester, and Whole pairs would not.
	Tested, Whole int64
}

// Try walks a sample of a batch's rows down the tree, and tests no pair.
func (f *Tree) Try(ctx context.Context, probe *state.Probe, scratch *state.Scratch) Trial {
	const stretches, stretchRows = 4, 16
	defer scratch.Drop()
	var counted counter
	unswept, w := Tree{Branches: f.Branches, Needs: f.Needs}, state.Own[walk](scratch)
	for first := 0; first < probe.Rows; first += max(stretchRows, tile.CeilDiv(probe.Rows, stretches)) {
		task := &state.Task{Context: ctx, Probe: probe, First: first, Rows: min(stretchRows, probe.Rows-first), Scratch: scratch}
		w.start(&unswept, task, &counted)
		for done := false; !done && ctx.Err() == nil; {
			done, _ = w.step() // A counter never fails.
		}
		counted.Rows += int64(task.Rows)
		counted.Visits += w.visits
	}
	return Trial(counted)
}

// counter is the Consumer of a trial.
type counter Trial

func (*counter) Enter(*tester.Plan) tile.Feedback { return tile.Feedback{} }

func (c *counter) Test(t *tile.Tile) error {
	c.Tested += int64(len(t.Rows) * t.Lanes)
	return nil
}

func (c *counter) TakeWhole(w *tile.Wholes) error {
	c.Whole += w.Pairs()
	return nil
}
