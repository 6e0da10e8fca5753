package loops

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/compile/lane"
)

// mostTerms keeps a sum whose parts are shared from being spelled out at great length.
const mostTerms = 32

// counted appends the counts of bits that a step adds up in lanes of a type. It returns nil if that is not all that it does.
func (l *fusedLoop) counted(at int, t lane.Type, counts []lane.Step) []lane.Step {
	switch step := l.Steps[at]; {
	case step.Type != t || len(counts) == mostTerms:
	case step.Op == lane.Popcount:
		return append(counts, step)
	case step.Op == lane.Add:
		if counts = l.counted(step.Args[0], t, counts); counts != nil {
			return l.counted(step.Args[1], t, counts)
		}
	}
	return nil
}

// countBytes computes a sum of counts for all rows at once, if tables can give each. It reports whether they can.
//
// The rows share the halves of each vector's bytes, and look them up in tables of their own. The builder moves the
// making of those out of the loop over lanes.
func (l *fusedLoop) countBytes(p place) bool {
	const t = lane.I8
	counts := l.counted(p.step, t, nil)
	if counts == nil || l.Has(lane.Popcount, t) || slices.ContainsFunc(counts, func(count lane.Step) bool {
		_, byTable := l.CountsByte(count)
		return !byTable
	}) {
		return false
	}
	halves := func(v *ir.Value) [2]*ir.Value {
		return [2]*ir.Value{l.Op(lane.And, t, v, l.Const(t, 15)), l.Op(lane.And, t, l.Shift(ir.ShrImm, lane.I16, v, 4), l.Const(t, 15))}
	}
	everyHalf := l.Table(t, func(i int) int64 { return int64(i % 16) })
	ones := l.Table(t, func(i int) int64 { return int64(bits.OnesCount(uint(i % 16))) })
	sums := make([]*ir.Value, l.Rows)
	for _, count := range counts {
		combined, _ := l.CountsByte(count)
		for half, vector := range halves(l.vector(place{combined.Args[0], 0, p.width, p.ahead})) {
			for row, sum := range sums {
				scalar := halves(l.operands[place{step: combined.Args[1], row: row}])[half]
				table := l.Op(ir.Lookup, t, ones, l.Op(combined.Op, t, everyHalf, scalar))
				if sums[row] = l.Op(ir.Lookup, t, table, vector); sum != nil {
					sums[row] = l.Op(lane.Add, t, sum, sums[row])
				}
			}
		}
	}
	for p.row = range sums {
		l.vectors[p] = sums[p.row]
	}
	return true
}
