package join

import (
	"errors"
	"math"
	"slices"

	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/expr"
)

// equalColumns lists, for each side, the keys that are columns and must equal the other side's.
// A column cannot be an error, so rows whose hashes differ can neither match nor fail.
func (j *Join) equalColumns() (columns [2][]int) {
	isColumn := func(n *expr.Node) bool {
		return n.Op == expr.OpColumn && j.hoisted.Keys[n.Path[0]].Expr.Op == expr.OpColumn
	}
	for _, c := range conjuncts(j.onKeys) {
		if c.Op != expr.OpEq && c.Op != expr.OpSame {
			continue
		}
		if a, b := c.Args[0], c.Args[1]; isColumn(a) && isColumn(b) && a.Side != b.Side && a.Type.Kind == b.Type.Kind {
			columns[a.Side], columns[b.Side] = append(columns[a.Side], a.Path[0]), append(columns[b.Side], b.Path[0])
		}
	}
	return columns
}

// tryHashing cuts both sides by the hash of their equal columns, which takes one write of each row. That needs
// the number of partitions in advance, and keys that spread the rows held so far evenly.
func (s *spilled) tryHashing(h *held, cause error) {
	const sampleRows, rowsToTell = 1 << 16, 16
	columns, held := s.equalColumns(), int64(h.Table.NumRows())
	rows, known := filter.EstimateRows(s.inputs[s.build])
	// A NULL pair of a null-aware join is between unequal keys, and a nearest join must keep its rows in order.
	if len(columns[s.build]) == 0 || !known || held == 0 || !s.mayIndex() || s.options.NullAware || s.distance != nil ||
		!errors.Is(cause, errOverBudget) || s.env.Pool.Available() < s.chunkBytes/2 {
		return
	}
	total := float64(max(rows, 2*held)) * float64(h.memory.Used()/held+s.budget.rowExtra(s.Join, s.build))
	count, sampled := int(min(total/float64(s.chunkBytes-s.chunkBytes/8)+1, maxPartitions+1)), int(min(held, sampleRows))
	if count > maxPartitions || sampled < count*rowsToTell {
		return
	}
	sizes := make([]int, count)
	for _, to := range h.Partitions(columns[s.build], sampled, count) {
		sizes[to]++
	}
	// Chance alone stays within a few standard deviations.
	if mean := float64(sampled) / float64(count); float64(slices.Max(sizes)) <= 1.125*mean+5*math.Sqrt(mean) {
		s.hashed, s.partitions = columns, make([]partition, count+1)
	}
}

func (s *spilled) hashes() bool { return s.hashed[s.build] != nil }

func (s *spilled) byHash(side expr.Side, rows *keys.Side) []int32 {
	return rows.Partitions(s.hashed[side], rows.Table.NumRows(), len(s.partitions)-1)
}
