package join

import (
	"cmp"
	"slices"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/interval"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/compile/narrow"
)

// plan is the kernels for the build side and for probe rows of which some facts hold.
type plan struct {
	facts    []lower.Facts
	test     *pairTest
	strips   *strips
	distance *distancePlan // of a nearest join

	// masks are for these very facts, whereas a fused test's are for wider ones.
	masks lower.Masks
	// candidates are the pairs that could match or fail.
	candidates *lane.Node
	dimensions interval.Dimensions

	// Guarded by held.mu.
	pruning            *pruning
	prunesWell, sweeps bool
}

// pairProgram is kernels over pairs, with those that compute their operands once a row.
type pairProgram struct {
	*cover.Program
	build, probe *cover.Hoist
}

// pairTest is a program whose roots are those of the masks.
type pairTest struct {
	*pairProgram
	lower.Masks
}

type narrowing func(*lane.Graph, ...*lane.Node) []*lane.Node

func (h *held) compile(roots []*lane.Node, narrowed narrowing) *pairProgram {
	catalog := h.run.catalog
	p := cover.OverPairs(catalog, narrowed(&h.graph, roots...))
	return &pairProgram{Program: p, build: cover.OverRows(catalog, p.Vectors), probe: cover.OverRows(catalog, p.Scalars)}
}

func (h *held) masks(facts []lower.Facts) lower.Masks {
	return h.run.hoisted.With(&h.graph, facts).Truth(h.run.onKeys).Masks(&h.graph, h.run.options.NullAware)
}

func (h *held) newTest(masks lower.Masks, narrowed narrowing) *pairTest {
	return &pairTest{h.compile(masks.Roots(), narrowed), masks}
}

// planFor returns a plan that is right for a probe batch. Later batches get the same one until they outgrow it.
func (h *held) planFor(p *probeBatch) *plan {
	facts := slices.Clone(h.facts)
	p.Facts(facts)
	old := h.plan
	if old != nil {
		for i := range facts {
			facts[i] = old.facts[i].Grown(facts[i])
		}
		if slices.Equal(facts, old.facts) {
			return old
		}
	}
	fresh := h.newPlan(facts)
	if old != nil && slices.Equal(old.test.Vectors, fresh.test.Vectors) {
		fresh.strips = old.strips
	} else {
		fresh.strips = newStrips(h.rows)
	}
	h.plan = fresh
	return fresh
}

func (h *held) newPlan(facts []lower.Facts) *plan {
	l := h.run.hoisted.With(&h.graph, facts)
	truth := l.Truth(h.run.onKeys)
	p := &plan{facts: facts, masks: truth.Masks(&h.graph, h.run.options.NullAware), test: h.fusedTest(facts)}
	if p.test == nil {
		p.test = h.newTest(p.masks, narrow.Nodes)
	}
	p.candidates = cmp.Or(p.masks.Maybe, p.masks.True)
	var others []*lane.Node
	if h.run.distance != nil {
		p.distance = h.newDistancePlan(l, truth)
		p.candidates = l.All(p.candidates, l.Any(truth.Fails, l.Not(p.distance.null)))
		others = append(others, p.distance.value)
	}
	p.dimensions = interval.DimensionsOf(p.candidates, others...)
	return p
}
