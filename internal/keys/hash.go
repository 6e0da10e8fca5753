package keys

import (
	"hash/maphash"
	"math/bits"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/cluster"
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
	return uint64(v.Int) + uint64(cluster.Ordered(v.Float))
}

// Partitions spreads the first rows over count partitions, by the hash of some keys. It holds within one process.
func (s *Side) Partitions(keys []int, rows, count int) []int32 {
	const odd = 0x9e3779b97f4a7c15
	partitions := make([]int32, 0, rows)
	for _, b := range s.Batches {
		for row := range min(b.rows, rows-len(partitions)) {
			var mixed uint64
			for _, key := range keys {
				high, low := bits.Mul64(mixed^hash(b.keys[key].value(row))^odd, odd)
				mixed = (high ^ low) * odd
			}
			partitions = append(partitions, int32(mixed>>32*uint64(count)>>32))
		}
	}
	return partitions
}
