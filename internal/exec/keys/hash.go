package keys

import (
	"hash/maphash"
	"math/bits"

	"github.com/weft/weft/internal/exec/tileorder"
	"github.com/weft/weft/internal/expr"
)

var textSeed = maphash.MakeSeed()

// hash is the same for values that are not distinct, whatever their columns' layouts.
func hash(v expr.Value) uint64 {
	switch {
	case v.Null:
		return 1<<64 - 1
	case v.Text != "":
		return maphash.String(textSeed, v.Text)
	case v.Big != nil:
		return maphash.Bytes(textSeed, v.Big.Bytes())
	}
	return uint64(v.Int) + uint64(tileorder.Ordered(v.Float))
}

// hashes writes those of a key's rows from first on.
func (s *Side) hashes(k *key, t expr.Type, first int, dst []uint64) {
	if v := k.vector; t.Kind.Exact() && v.nulls == nil && v.doubts == nil && !v.facts.Unsigned {
		v.widen(s.catalog, first, dst)
		return
	}
	for i := range dst {
		stored, _ := expr.ToStored(k.value(first+i), t)
		dst[i] = hash(stored)
	}
}

// Partitions spreads the first rows over count partitions, by the hash of some keys. It holds within one process.
func (s *Side) Partitions(keys []int, rows, count int) []int32 {
	const odd, step = 0x9e3779b97f4a7c15, 512
	partitions, hashes, mixed := make([]int32, 0, rows), make([]uint64, step), make([]uint64, step)
	for _, b := range s.Batches {
		for first := 0; first < b.rows && len(partitions) < rows; first += step {
			n := min(step, b.rows-first, rows-len(partitions))
			clear(mixed)
			for _, key := range keys {
				s.hashes(b.keys[key], s.hoisted.Keys[key].Expr.Type, first, hashes[:n])
				for i, h := range hashes[:n] {
					high, low := bits.Mul64(mixed[i]^h^odd, odd)
					mixed[i] = (high ^ low) * odd
				}
			}
			for _, m := range mixed[:n] {
				partitions = append(partitions, int32(m>>32*uint64(count)>>32))
			}
		}
	}
	return partitions
}
