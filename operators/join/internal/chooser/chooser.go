// Package chooser picks, for each batch of probe rows, a plan and a finder: by rough costs, a trial on a sample,
// and what the sink needs. It makes an index once one may pay, but runs no part of the join.
package chooser

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/weft/weft/internal/compile/driver"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/operators/join/internal/finder"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/operators/join/internal/tester"
	"github.com/weft/weft/operators/join/internal/tile"
	"github.com/weft/weft/runtime/pool"
)

// Policy says which finders may be chosen.
type Policy uint8

// The policies.
const (
	Cheapest Policy = iota
	NeverIndex
	AlwaysIndex
)

// Reason says why a Choice has its finder.
type Reason uint8

// The reasons.
const (
	// IndexPays is also the reason for AlwaysIndex.
	IndexPays Reason = iota
	Asked
	NoBounds
	TooSmall
	NoRoom
	PrunesTooLittle
)

// Choice is how one batch is to be joined.
type Choice struct {
	Finder finder.Finder
	Plan   *tester.Plan
	Reason Reason
	// Tree is the finder that was considered for the plan, whether it was chosen or not. It may be nil.
	Tree *finder.Tree
}

// A smaller batch goes by an earlier verdict, since a trial would cost more than a wrong choice.
const rowsWorthTrial = 2048

// Chooser serves the build rows in memory. It is safe for concurrent use.
type Chooser struct {
	Planner *tester.Planner
	Policy  Policy
	// ExpectedRows is about the number of probe rows to come, or 0 if that is unknown.
	ExpectedRows int64
	// Arrange lets the sink prepare for an order, before any tile has it.
	Arrange func(ctx context.Context, o *tile.Order) error

	// anticipated, once set, has all the plans that there will be. The last is right for any rows.
	anticipated []*option
	scratches   sync.Pool

	mu       sync.Mutex
	seenRows int64
	replans  driver.Replanner
	current  *option
	// indexes has one for each branch of an OR. Later plans use them again.
	indexes []*finder.Index
	noRoom  bool
}

// option is a plan, with its finders.
type option struct {
	facts     []lower.Facts
	everyTile *finder.EveryTile
	tree      *finder.Tree
	// verdict is that of the last trial of tree.
	verdict verdict
}

// Choose returns the way to join a batch.
func (c *Chooser) Choose(ctx context.Context, probe *state.Probe) (Choice, error) {
	if c.anticipated != nil {
		return c.chooseAnticipated(ctx, probe), nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seenRows += int64(probe.Rows)
	probeRows := max(c.ExpectedRows, c.seenRows)
	o := c.optionFor(probe)
	untried := o.tree == nil
	if untried {
		if reason, out := c.rulesOutIndex(o.everyTile.Plan, probeRows); out {
			return o.unindexed(reason), nil
		}
		err := c.plant(ctx, o)
		if errors.Is(err, pool.ErrExhausted) && c.Policy == Cheapest {
			c.noRoom = true
			return o.unindexed(NoRoom), nil
		}
		if err != nil {
			return Choice{}, err
		}
	}
	if untried || probe.Rows >= rowsWorthTrial {
		o.verdict = c.judge(ctx, o, probe)
	}
	return c.byVerdict(o, o.verdict, probe, probeRows), nil
}

// Anticipate makes plans and indexes for probe rows of any kind, so that later no call of Choose waits for another,
// or fails.
func (c *Chooser) Anticipate(ctx context.Context) error {
	build := c.Planner.Build
	for _, facts := range [...][]lower.Facts{build.Run.Hoisted.OrdinaryRows(), build.Run.Hoisted.AnyRows()} {
		for input := range facts {
			// Text is ordered by all of the build rows, so no codes tie.
			facts[input].Ties = false
		}
		build.Keys.Facts(facts)
		o := c.newOption(facts)
		if _, out := c.rulesOutIndex(o.everyTile.Plan, endless); !out {
			if err := c.plant(ctx, o); err != nil {
				return err
			}
		}
		c.anticipated = append(c.anticipated, o)
	}
	return nil
}

// endless is a number of probe rows that repays any index.
const endless = math.MaxInt64

// chooseAnticipated stores nothing, as one caller's rows say little about the next one's.
func (c *Chooser) chooseAnticipated(ctx context.Context, probe *state.Probe) Choice {
	o := c.anticipated[0]
	if !probe.Keys.Within(o.facts) {
		o = c.anticipated[1]
	}
	if o.tree == nil {
		reason, _ := c.rulesOutIndex(o.everyTile.Plan, endless)
		return o.unindexed(reason)
	}
	v := verdict{pays: true}
	if probe.Rows >= rowsWorthTrial {
		v = c.judge(ctx, o, probe)
	}
	return c.byVerdict(o, v, probe, endless)
}

// optionFor returns an option that is right for a batch. Later batches get the same one until they outgrow it.
func (c *Chooser) optionFor(probe *state.Probe) *option {
	found := slices.Clone(c.Planner.Build.Facts)
	probe.Keys.Facts(found)
	if facts, outgrown := c.replans.Outgrown(found); outgrown {
		c.current = c.newOption(facts)
	}
	return c.current
}

func (c *Chooser) newOption(facts []lower.Facts) *option {
	var earlier *tester.Plan
	if c.current != nil {
		earlier = c.current.everyTile.Plan
	}
	plan := c.Planner.Plan(facts, earlier)
	return &option{facts: facts, everyTile: &finder.EveryTile{Plan: plan, BuildRows: c.Planner.Build.Rows, Needs: c.Planner.Needs}}
}

func (c *Chooser) rulesOutIndex(plan *tester.Plan, probeRows int64) (_ Reason, out bool) {
	switch {
	case c.Policy == NeverIndex:
		return Asked, true
	case c.Planner.Build.Rows == 0:
		return TooSmall, true
	case c.noRoom:
		return NoRoom, true
	case c.Policy == AlwaysIndex || len(c.indexes) > 0 && probeRows != endless:
		return IndexPays, false
	case !plan.Dimensions.Any():
		return NoBounds, true
	}
	return TooSmall, probeRows != endless && !indexMayPay(c.Planner.Build, plan, probeRows)
}

// plant gives an option its tree.
func (c *Chooser) plant(ctx context.Context, o *option) error {
	tree := &finder.Tree{Needs: c.Planner.Needs}
	for i, plan := range c.Planner.Branches(o.everyTile.Plan) {
		if i == len(c.indexes) {
			index, err := finder.NewIndex(ctx, c.Planner.Build, plan.Dimensions)
			if err == nil {
				err = c.Arrange(ctx, index.Order)
			}
			if err != nil {
				return err
			}
			c.indexes = append(c.indexes, index)
		}
		plan, err := c.Planner.InOrder(ctx, plan, c.indexes[i].Order)
		if err != nil {
			return err
		}
		branch, err := c.indexes[i].NewBranch(ctx, plan, tree.Needs)
		if err != nil {
			return err
		}
		tree.Branches = append(tree.Branches, branch)
	}
	o.tree = tree
	return nil
}

func (o *option) unindexed(reason Reason) Choice {
	return Choice{Finder: o.everyTile, Plan: o.everyTile.Plan, Reason: reason, Tree: o.tree}
}

func (c *Chooser) byVerdict(o *option, v verdict, probe *state.Probe, probeRows int64) Choice {
	if !v.pays && c.Policy == Cheapest {
		return o.unindexed(PrunesTooLittle)
	}
	tree := o.tree
	if v.sweeps && probe.Rows >= rowsWorthTrial {
		tree = &finder.Tree{Branches: tree.Branches, Needs: tree.Needs, SweptRows: finder.SweptRows(probeRows, probe.Build.Run.Threads)}
	}
	return Choice{Finder: tree, Plan: o.everyTile.Plan, Reason: IndexPays, Tree: tree}
}

func (c *Chooser) judge(ctx context.Context, o *option, probe *state.Probe) verdict {
	scratch, reused := c.scratches.Get().(*state.Scratch)
	if !reused {
		scratch = new(state.Scratch)
	}
	trial := o.tree.Try(ctx, probe, scratch)
	c.scratches.Put(scratch)
	return verdict{pays: treePays(probe.Build, o, trial), sweeps: sweepPays(probe.Build, o, trial)}
}
