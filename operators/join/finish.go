package join

import (
	"context"

	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/expr"
)

// finisher gives the exact evaluator pairs of rows.
type finisher struct {
	evaluator expr.Evaluator
	sides     [2]*keys.Side
	rows      [2][]uint32
	pairs     []int32
	values    []expr.Value
}

// Load implements expr.Input.
func (f *finisher) Load(key *expr.Node, pairs []int32, out []expr.Value) {
	side, rows := f.sides[key.Side], f.rows[key.Side]
	for i, pair := range pairs {
		out[i] = side.Value(key.Path[0], rows[pair])
	}
}

type evaluation func(*expr.Node, expr.Input, []int32, []expr.Value) error

// evaluate passes use the exact value of an expression for each pair, but those that skip picks.
func (w *worker) evaluate(n *expr.Node, how evaluation, p *pairs, skip func(pair int) bool, use func(int32, *expr.Value) error) error {
	r, f := w.run, &w.finisher
	f.sides[r.probe], f.sides[r.build] = w.batch.Side, w.held.Side
	f.rows[r.probe], f.rows[r.build] = p.probes, p.builds
	if f.values == nil {
		f.values = make([]expr.Value, keys.EvalRows)
	}
	for next := 0; next < len(p.cells); {
		if r.ctx.Err() != nil {
			return context.Cause(r.ctx)
		}
		for f.pairs = f.pairs[:0]; next < len(p.cells) && len(f.pairs) < keys.EvalRows; next++ {
			if skip == nil || !skip(next) {
				f.pairs = append(f.pairs, int32(next))
			}
		}
		if err := how(n, f, f.pairs, f.values[:len(f.pairs)]); err != nil {
			return err
		}
		r.counts.pairsFinished.Add(int64(len(f.pairs)))
		for i, pair := range f.pairs {
			if err := use(pair, &f.values[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// finish decides the pairs that the kernels left in doubt, and adds those that match to the mask.
func (w *worker) finish(t *tile, matches, maybe bitset.Set) error {
	for i := range maybe {
		maybe[i] &^= matches[i]
	}
	p, how := w.pairsOf(t, maybe), w.finisher.evaluator.Match
	if w.run.options.Type.givesPairs() {
		return w.evaluate(w.run.onKeys, how, p, nil, func(pair int32, v *expr.Value) error {
			if v.Err != nil {
				return v.Err
			}
			if v.Int != 0 {
				matches.Add(int(p.cells[pair]))
			}
			return nil
		})
	}
	// The join asks only whether a row has a match, so it has no use for the row's other pairs, nor for their errors.
	kept, rows := w.batch.marks, p.probes
	if w.buildStopsEarly {
		kept, rows = w.held.marks, p.builds
	}
	if w.run.options.NullAware {
		how = w.finisher.evaluator.Eval
	}
	settled := func(pair int) bool { return kept.matched.Has(rows[pair]) }
	return w.evaluate(w.run.onKeys, how, p, settled, func(pair int32, v *expr.Value) error {
		switch {
		case v.Err != nil:
			kept.fail(rows[pair], v.Err)
		case v.Null:
			kept.null.Add(rows[pair])
		case v.Int != 0:
			kept.matched.Add(rows[pair])
			matches.Add(int(p.cells[pair]))
		}
		return nil
	})
}
