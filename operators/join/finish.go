package join

import (
	"context"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/bitset"
	"github.com/weft/weft/internal/keys"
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

// finish decides the pairs that the kernels left in doubt, and adds those that match to the mask.
func (w *worker) finish(t *tile, matches, maybe bitset.Set) error {
	for i := range maybe {
		maybe[i] &^= matches[i]
	}
	r, f := w.run, &w.finisher
	cells, probes, builds := w.pairsOf(t, maybe)
	f.sides[r.probe], f.sides[r.build] = w.batch.Side, w.held.Side
	f.rows[r.probe], f.rows[r.build] = probes, builds
	if f.values == nil {
		f.values = make([]expr.Value, keys.EvalRows)
	}
	// In a join that asks only whether a row has a match, kept is that row's marks.
	kept, keptRows := w.batch.marks, probes
	if w.buildStopsEarly {
		kept, keptRows = w.held.marks, builds
	} else if !w.probeStopsEarly {
		kept = nil
	}
	evaluate := f.evaluator.Match
	if r.options.NullAware {
		evaluate = f.evaluator.Eval
	}
	for next := 0; next < len(cells); {
		if r.ctx.Err() != nil {
			return context.Cause(r.ctx)
		}
		for f.pairs = f.pairs[:0]; next < len(cells) && len(f.pairs) < keys.EvalRows; next++ {
			if kept == nil || !kept.matched.Has(keptRows[next]) {
				f.pairs = append(f.pairs, int32(next))
			}
		}
		if err := evaluate(r.onKeys, f, f.pairs, f.values[:len(f.pairs)]); err != nil {
			return err
		}
		r.counts.pairsFinished.Add(int64(len(f.pairs)))
		for i, pair := range f.pairs {
			switch v := &f.values[i]; {
			case v.Err != nil && kept == nil:
				return v.Err
			case v.Err != nil:
				kept.fail(keptRows[pair], v.Err)
			case v.Null:
				kept.null.Add(keptRows[pair])
			case v.Int != 0 && kept == nil:
				matches.Add(int(cells[pair]))
			case v.Int != 0:
				kept.matched.Add(keptRows[pair])
			}
		}
	}
	return nil
}
