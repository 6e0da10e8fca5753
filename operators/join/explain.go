package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators"
)

var (
	errSeenEnough = errors.New("one batch is enough")
	sideNames     = [...]string{expr.Left: "left", expr.Right: "right"}
)

// Explain says, for people, what is computed once a row, and which kernels test the pairs in which lanes.
// That depends on the data, so it reads the build side and the first probe batch, in place of a run.
func (j *Join) Explain(ctx context.Context, env operators.Env) (string, error) {
	r := newRun(ctx, j, env, max(1, env.Threads))
	defer r.free()
	defer r.watch(ctx)()
	if err := r.guarded(r.load); err != nil {
		return "", err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s join on %s\n", j.options.Type, j.predicate)
	fmt.Fprintf(&text, "build side: %s, %d rows", sideNames[j.build], r.buildRows.Load())
	if r.spilled == nil {
		fmt.Fprintf(&text, " in %d batches\n", len(r.held.Batches))
	} else if err := r.guarded(func() error { return r.spilled.explain(&text) }); err != nil {
		return "", err
	}
	h := r.held
	var first sync.Once
	err := r.read(j.probe, j.inputs[j.probe], func(batch arrow.RecordBatch) error {
		first.Do(func() { r.fail(cmp.Or(r.explainBatch(&text, h, batch), errSeenEnough)) })
		return errSeenEnough
	})
	if err == nil {
		text.WriteString("the probe side has no rows\n")
	}
	if err != nil && !errors.Is(err, errSeenEnough) {
		return "", err
	}
	return text.String(), nil
}

func (r *run) explainBatch(text *strings.Builder, h *held, batch arrow.RecordBatch) error {
	p, err := r.newProbeBatch(h, batch.Schema(), batch)
	if err != nil {
		return err
	}
	defer p.free()
	if err := h.prepare(p); err != nil {
		return err
	}
	plan := p.plan
	r.explainStrategy(text, p)
	r.explainProgram(text, "each pair", plan.test.pairProgram)
	if plan.test.Maybe != nil {
		text.WriteString("pairs that those leave in doubt go to the exact evaluator\n")
	}
	if plan.distance != nil {
		r.explainProgram(text, "each distance", plan.distance.pairProgram)
	}
	if p.pruning != nil {
		r.explainProgram(text, "each tile's bounds", p.pruning.open.pairProgram)
	}
	return nil
}

func (r *run) explainStrategy(text *strings.Builder, p *probeBatch) {
	d := p.plan.dimensions
	switch {
	case p.pruning != nil:
		fmt.Fprintf(text, "strategy: %s\n", Indexed)
	case r.options.Strategy == NestedLoop:
		fmt.Fprintf(text, "strategy: %s, as asked\n", NestedLoop)
	case p.plan.pruning != nil:
		fmt.Fprintf(text, "strategy: %s, since the index would not save time\n", NestedLoop)
	case len(d.Equal)+len(d.Ordered) == 0:
		fmt.Fprintf(text, "strategy: %s, since bounds say nothing of this predicate\n", NestedLoop)
	default:
		fmt.Fprintf(text, "strategy: %s, since the inputs are too small to repay an index\n", NestedLoop)
	}
	if p.pruning = p.plan.pruning; p.pruning == nil {
		return
	}
	for by := p.pruning; by != nil; by = by.next {
		if d = by.branch.dimensions; by != p.pruning {
			text.WriteString("  and, for another branch of an OR,\n")
		}
		for _, n := range slices.Concat(d.Masks, d.Equal) {
			fmt.Fprintf(text, "  partitioned by %s\n", n.Format(r.hoisted.Name))
		}
		for _, n := range d.Ordered {
			fmt.Fprintf(text, "  clustered by %s\n", n.Format(r.hoisted.Name))
		}
	}
	t := r.makeWorker().tryPruning(p)
	share := func(pairs int64) float64 { return 100 * min(1, float64(pairs)/float64(t.rows)/float64(p.held.rows)) }
	fmt.Fprintf(text, "  for a sample of %d probe rows, bounds prune %.3f%% of the pairs, and %.3f%% match untested\n",
		t.rows, 100-share(t.tested+t.whole), share(t.whole))
}

func (r *run) explainProgram(text *strings.Builder, subject string, p *pairProgram) {
	for _, side := range []struct {
		expr.Side
		values []*lane.Node
	}{{r.build, p.Vectors}, {r.probe, p.Scalars}} {
		if len(side.values) > 0 {
			fmt.Fprintf(text, "hoisted from the %s side:\n", sideNames[side.Side])
		}
		for _, v := range side.values {
			fmt.Fprintf(text, "  %s lanes: %s\n", v.Type, v.Format(r.hoisted.Name))
		}
	}
	fmt.Fprintf(text, "%s kernels for %s (v: a vector, s: a probe row's value or a constant):\n", r.env.Kernels.ISA, subject)
	for _, kernel := range p.Kernels() {
		fmt.Fprintf(text, "  %s\n", kernel)
	}
}

// explain loads the largest partition's first chunk, to stand for the others.
func (s *spilled) explain(text *strings.Builder) error {
	largest, used := &s.partitions[0], 0
	for i := range s.partitions {
		p := &s.partitions[i]
		if used += min(1, len(p.pieces[s.build])); len(p.pieces[s.build]) > len(largest.pieces[s.build]) {
			largest = p
		}
	}
	if s.hashes() {
		fmt.Fprintf(text, ", spilled into %d partitions by the hash of the equal columns\n", used)
	} else if s.router == nil {
		text.WriteString(", spilled; each probe row meets every chunk\n")
	} else {
		fmt.Fprintf(text, ", spilled into %d partitions; probe rows are routed by their bounds\n", used)
	}
	err := s.loadChunk(largest)
	s.held.probeRows, _ = filter.EstimateRows(s.inputs[s.probe])
	return err
}
