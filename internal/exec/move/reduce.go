package move

import (
	"math"
	"unsafe"

	"github.com/weft/weft/internal/kernels"
)

// Reduction is a way to combine values.
type Reduction int

// The reductions. Sums of integers wrap. Least and Greatest must not be given NaN.
const (
	Sum Reduction = iota
	Least
	Greatest
)

// Reduce sets dst[i] from those of the i-th 64 values whose bit is set in mask[i]. Where none is, that is 0,
// or the far end of the type.
func Reduce[T int64 | float64](k *kernels.Set, how Reduction, dst, values []T, mask []uint64) {
	if len(dst) < len(mask) || cap(dst) < len(mask)+Slack/8 || len(values) < 64*len(mask) {
		panic("weft: a reduction has too little room, or too few values")
	}
	var neutral T
	kernel := kernels.Of(k).Reduce[0][how]
	switch to := any(&neutral).(type) {
	case *int64:
		*to = [...]int64{Sum: 0, Least: math.MaxInt64, Greatest: math.MinInt64}[how]
	case *float64:
		kernel = kernels.Of(k).Reduce[1][how]
		*to = [...]float64{Sum: 0, Least: math.Inf(1), Greatest: math.Inf(-1)}[how]
	}
	const wordsAtOnce = piece / 64
	for i := 0; i < len(mask); i += wordsAtOnce {
		kernel(start(dst[i:]), start(values[64*i:]), start(mask[i:]), min(wordsAtOnce, len(mask)-i), unsafe.Pointer(&neutral))
	}
}
