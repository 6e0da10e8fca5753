// Package filter finds the rows of a batch for which a predicate is TRUE, with the join's kernels.
package filter

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/compile/narrow"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/flow"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/kernels"
)

// Compile checks a predicate on the columns of one table. A mistake in it is an *expr.Error.
func Compile(text string, schema *arrow.Schema) (*expr.Node, error) {
	return expr.Compile(text, expr.Scope{Left: keys.Fields(schema.Fields())})
}

// Filter is a predicate on the rows of one table. It is safe for concurrent use.
type Filter struct {
	hoisted *lower.Hoisted
	onKeys  *expr.Node
	// lenient keeps a row whose predicate is an error.
	lenient bool
}

// New returns a filter for batches in which the predicate's columns have their paths, whatever their Side.
func New(predicate *expr.Node) *Filter {
	f := &Filter{hoisted: lower.NewHoisted(expr.Left)}
	f.onKeys = f.hoisted.Add(Renumber(predicate, func(column int) int { return column }))
	return f
}

// NewLenient is like New, but keeps the rows whose predicate is an error, as a Narrower must.
func NewLenient(predicate *expr.Node) *Filter {
	f := New(predicate)
	f.lenient = true
	return f
}

// Masker runs a Filter. It belongs to one goroutine at a time.
type Masker struct {
	*Filter
	kernels *kernels.Set
	catalog *cover.Catalog

	facts   []lower.Facts
	hoister *cover.Hoister
	masks   []cover.Array // the rows that match, then those that may, if any are in doubt

	evaluator expr.Evaluator
	rows      []int32
	values    []expr.Value
}

// NewMasker returns a Masker for f.
func (f *Filter) NewMasker() *Masker { return &Masker{Filter: f} }

// Mask returns the rows of a batch that match. The set is valid until the next call.
// A row whose predicate is an overflow or a failed cast gives an *expr.Error.
func (m *Masker) Mask(ctx context.Context, env flow.Env, batch arrow.RecordBatch) (bitset.Set, error) {
	rows := int(batch.NumRows())
	if rows == 0 {
		return bitset.Set{}, nil
	}
	if m.kernels != env.Kernels {
		m.kernels, m.catalog, m.hoister = env.Kernels, cover.CatalogOf(env.Kernels), nil
	}
	k, err := keys.NewBatch(ctx, env.Kernels, m.hoisted, expr.Left, batch)
	if err != nil {
		return nil, err
	}
	side := keys.NewSide(m.hoisted, m.catalog, batch.Schema())
	defer side.Table.Release()
	if err := side.Append(batch, k); err != nil {
		return nil, err
	}
	m.plan(side)
	m.masks = m.hoister.Arrays(m.masks, rows)
	m.hoister.Run(side, 0, rows, m.masks, 0)
	matches := bitset.Set(m.masks[0])
	matches.ClearFrom(rows)
	if len(m.masks) == 1 {
		return matches, nil
	}
	return matches, m.settle(ctx, side, matches, bitset.Set(m.masks[1]), rows)
}

// plan compiles kernels that are right for a batch. Later batches get the same ones until they outgrow them.
func (m *Masker) plan(side *keys.Side) {
	facts := make([]lower.Facts, len(m.hoisted.Inputs))
	side.Facts(facts)
	if m.hoister != nil {
		for i := range facts {
			facts[i] = m.facts[i].Grown(facts[i])
		}
		if slices.Equal(facts, m.facts) {
			return
		}
	}
	graph := new(lane.Graph)
	masks := m.hoisted.With(graph, facts).Truth(m.onKeys).Masks(graph, false)
	m.facts, m.hoister = facts, cover.OverRows(m.catalog, narrow.Nodes(graph, masks.Roots()...)).NewHoister()
}

// settle gives the exact evaluator the rows that the kernels left in doubt.
func (m *Masker) settle(ctx context.Context, side *keys.Side, matches, maybe bitset.Set, rows int) error {
	for i := range maybe {
		maybe[i] &^= matches[i]
	}
	for first := 0; first < rows; first += keys.EvalRows {
		m.rows = m.rows[:0]
		for row := range maybe.Between(first, min(rows, first+keys.EvalRows)) {
			m.rows = append(m.rows, int32(row))
		}
		if len(m.rows) == 0 {
			continue
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		m.values = slices.Grow(m.values[:0], len(m.rows))[:len(m.rows)]
		if err := m.evaluator.Match(m.onKeys, keyInput{side}, m.rows, m.values); err != nil {
			return err
		}
		for i, row := range m.rows {
			if v := &m.values[i]; v.Err != nil && !m.lenient {
				return v.Err
			} else if v.Err != nil || v.Int != 0 {
				matches.Add(int(row))
			}
		}
	}
	return nil
}

type keyInput struct{ *keys.Side }

// Load implements expr.Input.
func (in keyInput) Load(key *expr.Node, rows []int32, out []expr.Value) {
	for i, row := range rows {
		out[i] = in.Value(key.Path[0], uint32(row))
	}
}
