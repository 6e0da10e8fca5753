package loops

import (
	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/compile/lane"
)

// Reduce writes a kernel for Table.Reduce. op is Add, Min or Max.
func Reduce(b *ir.Builder, t lane.Type, op lane.Op) {
	dst, src, mask := b.Param("dst", ir.Pointer), b.Param("src", ir.Pointer), b.Param("mask", ir.Pointer)
	words, neutral := b.Param("words", ir.Int), b.Param("neutral", ir.Pointer)
	const size = 8
	nothing, lanes := b.SplatFrom(t, b.At(neutral, nil, size, 0)), b.Lanes(t)
	b.Count("w", words, 1, func(w *ir.Value) {
		word := b.Var("rest", b.LoadInt(lane.I64, b.At(mask, w, size, 0)))
		values, result := b.Locate(b.At(src, w, 64*size, 0)), b.Locate(b.At(dst, w, size, 0))
		if b.VectorBytes == 0 {
			total := b.Var("total", nothing)
			eachBit(b, word, func(bit *ir.Value) {
				b.Assign(total, b.Op(op, t, b.LoadVector(t, t, b.At(values, bit, size, 0)), total))
			})
			b.Store(t, t, b.At(result, nil, size, 0), total)
			return
		}
		// Two chains of operations hide each other's latency.
		totals := [2]*ir.Value{nothing, nothing}
		for first := 0; first < 64; first += lanes {
			chosen := b.Op(lane.Select, t, b.FromBits(t, word), b.LoadVector(t, t, b.At(values, nil, size, first)), nothing)
			totals = [2]*ir.Value{totals[1], b.Op(op, t, chosen, totals[0])}
			b.Update(lane.Shr, word, ir.Imm(lanes))
		}
		// The lanes meet through memory, where the next word's result then overwrites all but the first.
		total := b.Op(op, t, totals[0], totals[1])
		b.Store(t, t, b.At(result, nil, size, 0), total)
		for other := 1; other < lanes; other++ {
			total = b.Op(op, t, b.SplatFrom(t, b.At(result, nil, size, other)), total)
		}
		b.Store(t, t, b.At(result, nil, size, 0), total)
	})
}
