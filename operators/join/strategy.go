package join

import (
	"errors"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/interval"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/compile/narrow"
	"github.com/weft/weft/internal/exec/tileorder"
	"github.com/weft/weft/runtime/pool"
)

// pruning is a plan's kernels over tiles, with their vectors.
type pruning struct {
	// branch is the plan itself, or one of its branches. next is for the one after it.
	branch *plan
	next   *pruning
	index  *index
	// open finds the tiles that may matter, and whole, if not nil, those in which all pairs are alike.
	open, whole *tileProgram
	// rowLanes are the vectors of the plan's test, and distanceLanes those of its distance.
	rowLanes, distanceLanes []cover.Array
}

// tileProgram has vectors for each level of the index.
type tileProgram struct {
	*pairProgram
	lanes [][]cover.Array
}

// The roots of pruning.whole. Those of pruning.open are the first of a router's.
const (
	allTrue = iota
	allNull
)

// Rough costs on one core, in nanoseconds. They steer the choice of a strategy, and nothing else.
const (
	costOfIndexRow  = 25 // for each dimension
	costOfTileVisit = 12
	// Short rows of lanes, at scattered places, cost this many times what long ones do.
	tileHandicap = 2.5
	// A match whose build row is gathered by index costs this much more than one copied in a run.
	costOfScatteredMatch = 0.8
	costOfDoubt          = 1
)

// prepare gives a probe batch its plan, and its means of pruning if it should have those.
func (h *held) prepare(p *probeBatch) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.seenRows += int64(p.rows)
	p.plan = h.planFor(p)
	strategy, plan := h.run.options.Strategy, p.plan
	if h.rows == 0 || strategy == NestedLoop || h.unindexable || strategy == Auto && h.index == nil && !h.indexMayPay(plan) {
		return nil
	}
	// The data can change, but a small batch is not worth a trial of its own.
	const rowsWorthTrial = 4096
	due := plan.pruning == nil || p.rows >= rowsWorthTrial
	if plan.pruning == nil {
		var err error
		plan.pruning, err = h.newPrunings(plan)
		if h.unindexable = errors.Is(err, pool.ErrExhausted) && strategy == Auto; h.unindexable {
			plan.pruning = nil
			return nil
		}
		if err != nil {
			plan.pruning = nil
			return err
		}
	}
	if p.pruning = plan.pruning; strategy == Indexed {
		return nil
	}
	if due {
		if h.trier == nil {
			h.trier = h.run.makeWorker()
		}
		t := h.trier.tryPruning(p)
		plan.prunesWell, plan.sweeps = t.pays(p), t.sweeps(p)
	}
	if !plan.prunesWell {
		p.pruning = nil
	} else if plan.sweeps && p.rows >= rowsWorthTrial {
		p.sweptRows = sweptRows(max(h.probeRows, h.seenRows), h.run.threads)
	}
	return nil
}

func (h *held) pairCost(p *plan) float64 {
	cost := p.test.Nanoseconds(h.run.env.Kernels)
	if p.test.Maybe != nil || p.distance != nil {
		cost += costOfDoubt
	}
	return cost
}

// indexMayPay weighs the cost of an index against that of testing every pair. Where it is uncertain that
// bounds will prune, the index must cost under a tenth, since it may be for nothing.
func (h *held) indexMayPay(p *plan) bool {
	d := p.dimensions
	if !d.Any() {
		return false
	}
	probeRows, buildRows := float64(max(h.probeRows, h.seenRows)), float64(h.rows)
	building := costOfIndexRow * buildRows * float64(min(max(1, len(d.Equal)+len(d.Ordered)), maxDimensions))
	if !d.Direct {
		building *= 10
	}
	perProbeRow := 2*costOfTileVisit + tileorder.Tile*h.pairCost(p)
	return building+probeRows*perProbeRow < probeRows*buildRows*h.pairCost(p)
}

// newPrunings gives each of a plan's branches an index of its own, which later plans use again.
func (h *held) newPrunings(p *plan) (first *pruning, err error) {
	index, link := &h.index, &first
	for _, branch := range h.branches(p) {
		if *index == nil {
			if *index, err = h.newIndex(branch.dimensions); err != nil {
				return nil, err
			}
		}
		if *link, err = h.newPruning(branch, *index); err != nil {
			return nil, err
		}
		index, link = &(*index).next, &(*link).next
	}
	return first, nil
}

// branches splits an OR whose parts need different orders of the build side. Each part gets the pairs
// that no earlier one has.
func (h *held) branches(p *plan) (branches []*plan) {
	g := &h.graph
	parts, dimensions := interval.Branches(g, p.candidates)
	if len(parts) < 2 || p.distance != nil || p.masks.Null != nil {
		return []*plan{p}
	}
	earlier := g.Bool(false)
	for i, part := range parts {
		region := g.All(part, g.Not(earlier))
		masks := lower.Masks{True: g.All(p.masks.True, region)}
		if p.masks.Maybe != nil {
			masks.Maybe = g.All(p.masks.Maybe, region)
		}
		branches = append(branches, &plan{
			masks: masks, test: h.newTest(masks, narrow.Nodes), candidates: g.All(p.candidates, region), dimensions: dimensions[i],
		})
		// Where only a row's first match counts, finding a pair twice does no harm.
		if h.run.options.Type.givesPairs() {
			earlier = g.Any(earlier, part)
		}
	}
	return branches
}

func (h *held) newPruning(p *plan, x *index) (_ *pruning, err error) {
	result := &pruning{branch: p, index: x}
	e := interval.New(&h.graph)
	open, whole := []*lane.Node{p.mayMatter(e)}, []*lane.Node{e.Truth(p.masks.True).Must}
	if p.masks.Null != nil {
		whole = append(whole, e.Truth(p.masks.Null).Must)
	}
	if p.distance != nil {
		open = append(open, e.Truth(p.distance.mayFail).May, e.Least(p.distance.value))
	}
	if result.open, err = x.newTileProgram(open); err != nil {
		return nil, err
	}
	// A nearest or a single join must see each match.
	if p.distance == nil && !h.run.options.Single && (len(whole) > 1 || !whole[allTrue].Never()) {
		if result.whole, err = x.newTileProgram(whole); err != nil {
			return nil, err
		}
	}
	if p.distance != nil {
		if result.distanceLanes, err = x.rowLanes(p.distance.Vectors); err != nil {
			return nil, err
		}
	}
	result.rowLanes, err = x.rowLanes(p.test.Vectors)
	return result, err
}

// mayMatter is set unless bounds show that no pair can change the result.
func (p *plan) mayMatter(e *interval.Evaluator) *lane.Node {
	if p.masks.Null == nil {
		return e.Truth(p.candidates).May
	}
	return e.Any(e.Truth(p.candidates).May, e.Truth(p.masks.Null).May)
}

func (x *index) newTileProgram(roots []*lane.Node) (t *tileProgram, err error) {
	t = &tileProgram{pairProgram: x.compile(roots, narrow.Nodes)}
	t.lanes, err = x.tileLanes(t.build)
	return t, err
}

// trial counts what the index does for a sample of probe rows, without testing any pair.
type trial struct{ rows, tileVisits, tested, whole int64 }

func (w *worker) tryPruning(p *probeBatch) trial {
	const stretches, stretchRows = 4, 16
	var t trial
	for by := p.pruning; by != nil; by = by.next {
		t.rows = 0
		for first := 0; first < p.rows; first += max(stretchRows, ceilDiv(p.rows, stretches)) {
			w.meet(p, by.branch, first, min(stretchRows, p.rows-first))
			t.rows += int64(w.probeRows)
			for w.walk.start(w, by, &t); w.step != nil && w.run.ctx.Err() == nil; {
				_ = w.step() // Only testing pairs can fail.
			}
		}
	}
	return t
}

// pays reports whether the average pair costs less with the index.
func (t trial) pays(batch *probeBatch) bool {
	h, p := batch.held, batch.plan
	if p.distance != nil && len(p.dimensions.Ordered) > 0 {
		// The best match so far prunes far more than a trial without tests can show.
		return true
	}
	total := float64(t.tileVisits)*(costOfTileVisit+tileorder.Tile*p.pruning.open.Nanoseconds(h.run.env.Kernels)) +
		float64(t.tested)*tileHandicap*h.pairCost(p)
	if r := h.run; h.index.order != nil && r.options.Type.givesPairs() && len(r.layout.columns[r.build]) > 0 {
		total += float64(t.whole) * costOfScatteredMatch
	}
	return total/float64(t.rows)/float64(h.rows) < h.pairCost(p)
}
