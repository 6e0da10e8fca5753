package join

import (
	"slices"

	"github.com/weft/weft/internal/lane"
	"github.com/weft/weft/internal/lower"
	"github.com/weft/weft/internal/narrow"
	"github.com/weft/weft/internal/program"
)

// plan is the kernels for the build side and for probe rows of which some facts hold.
type plan struct {
	facts  []lower.Facts
	test   *pairTest
	strips *strips
}

// pairProgram is kernels over pairs, with those that compute their operands once a row.
type pairProgram struct {
	*program.Program
	build, probe *program.Hoist
}

// pairTest is a program whose roots are those of the masks.
type pairTest struct {
	*pairProgram
	lower.Masks
}

type narrowing func(*lane.Graph, ...*lane.Node) []*lane.Node

func (h *held) compile(roots []*lane.Node, narrowed narrowing) *pairProgram {
	catalog := h.run.catalog
	p := program.OverPairs(catalog, narrowed(&h.graph, roots...))
	return &pairProgram{Program: p, build: program.OverRows(catalog, p.Vectors), probe: program.OverRows(catalog, p.Scalars)}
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
	fresh := &plan{facts: facts, test: h.fusedTest(facts)}
	if fresh.test == nil {
		fresh.test = h.newTest(h.masks(facts), narrow.Nodes)
	}
	if old != nil && slices.Equal(old.test.Vectors, fresh.test.Vectors) {
		fresh.strips = old.strips
	} else {
		fresh.strips = newStrips(h.rows)
	}
	h.plan = fresh
	return fresh
}
