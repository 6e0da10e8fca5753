package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/lane"
	"github.com/weft/weft/internal/panics"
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
	defer r.closeAccounts()
	defer r.watch(ctx)()
	h := r.newHeld()
	defer h.free()
	var text strings.Builder
	err := panics.Catch(func() error { return r.load(h) })
	if err != nil {
		return "", err
	}
	fmt.Fprintf(&text, "%s join on %s\n", j.options.Type, j.predicate)
	fmt.Fprintf(&text, "build side: %s, %d rows in %d batches\n", sideNames[j.build], h.rows, len(h.Batches))
	var first sync.Once
	err = r.read(j.probe, probeSliceRows, func(batch arrow.RecordBatch) error {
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
	p, err := r.newProbeBatch(h, batch)
	if err != nil {
		return err
	}
	defer p.free()
	plan := h.planFor(p)
	fmt.Fprintf(text, "strategy: %s\n", NestedLoop)
	r.explainProgram(text, "each pair", plan.test.pairProgram)
	if plan.test.Maybe != nil {
		text.WriteString("pairs that those leave in doubt go to the exact evaluator\n")
	}
	return nil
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
