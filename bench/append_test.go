package bench

import (
	"testing"

	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/kernels"
)

// BenchmarkLogKernels has the kernels that coalesce and bound the batch log's batches.
func BenchmarkLogKernels(b *testing.B) {
	src, dst := aligned[byte](8*batch), aligned[byte](8*batch+move.Slack)
	offsets, rebased := aligned[int32](batch), aligned[int32](batch+move.Slack)
	integers, floats := aligned[int64](batch), aligned[float64](batch)
	for _, each := range []struct {
		name  string
		bytes int64
		run   func(*kernels.Set)
	}{
		{"append", 8 * batch, func(k *kernels.Set) { move.Append(k, dst, src, 8) }},
		{"bits", batch / 8, func(k *kernels.Set) { move.CopyBits(k, dst, 3, src, 5, batch) }},
		{"rebase", 4 * batch, func(k *kernels.Set) { move.Rebase(k, rebased, offsets, 100) }},
		{"bounds-i64", 8 * batch, func(k *kernels.Set) { move.Bounds(k, integers) }},
		{"bounds-f64", 8 * batch, func(k *kernels.Set) { move.Bounds(k, floats) }},
	} {
		eachVariant(b, "op="+each.name, func(b *testing.B, k *kernels.Set) {
			b.SetBytes(each.bytes)
			for b.Loop() {
				each.run(k)
			}
		})
	}
}
