package join

import (
	"slices"

	"github.com/weft/weft/internal/lane"
	"github.com/weft/weft/internal/lower"
	"github.com/weft/weft/internal/narrow"
	"github.com/weft/weft/internal/program"
)

// plan is the kernels that test pairs, for the build side and for probe rows of which some facts hold.
type plan struct {
	facts []lower.Facts
	test  *pairProgram
	// The roots of test, or -1. Pairs in maybe but not in sure are for the exact evaluator.
	sure, maybe, null int
	strips            *strips
}

// pairProgram is kernels over pairs, with those that compute their operands once a row.
type pairProgram struct {
	*program.Program
	build, probe *program.Hoist
}

func (h *held) compile(roots []*lane.Node) *pairProgram {
	catalog := h.run.catalog
	p := program.OverPairs(catalog, narrow.Nodes(&h.graph, roots...))
	return &pairProgram{Program: p, build: program.OverRows(catalog, p.Vectors), probe: program.OverRows(catalog, p.Scalars)}
}

// planFor returns a plan that is right for a probe batch. Later batches get the same one until they outgrow it.
func (h *held) planFor(p *probeBatch) *plan {
	facts := slices.Clone(h.facts)
	p.Facts(facts)
	h.mu.Lock()
	defer h.mu.Unlock()
	old := h.plan
	if old != nil {
		for i := range facts {
			facts[i] = old.facts[i].Grown(facts[i])
		}
		if slices.Equal(facts, old.facts) {
			return old
		}
	}
	h.plan = h.newPlan(facts)
	if build := h.plan.test.build; old != nil && slices.Equal(old.test.build.Values, build.Values) {
		h.plan.strips = old.strips
	} else {
		h.plan.strips = newStrips(h.rows)
	}
	return h.plan
}

func (h *held) newPlan(facts []lower.Facts) *plan {
	g := &h.graph
	truth := h.run.hoisted.With(g, facts).Truth(h.run.onKeys)
	p := &plan{facts: facts, maybe: -1, null: -1}
	roots := []*lane.Node{truth.True}
	maybe := truth.Maybe
	if h.run.options.NullAware {
		if !truth.Null.Never() {
			p.null, roots = len(roots), append(roots, truth.Null)
		}
		if !truth.Sure {
			maybe = g.Not(g.Any(truth.False, truth.Null))
		}
	}
	if !truth.Sure {
		p.maybe, roots = len(roots), append(roots, maybe)
	}
	p.test = h.compile(roots)
	return p
}
