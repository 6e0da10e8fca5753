package keys

import (
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/exec/bitset"
)

// axisKey computes a coordinate of each row's place on a sphere. It is NULL where an angle has no value.
func (b *Batch) axisKey(k lower.Key) *key {
	v := newVector(k.Expr.Type, b.rows)
	latitudes, longitudes := b.keys[k.Axis.Latitude].vector, b.keys[k.Axis.Longitude].vector
	for _, void := range []bitset.Set{latitudes.nulls, latitudes.doubts, longitudes.nulls, longitudes.doubts} {
		if void != nil && v.nulls == nil {
			v.nulls = bitset.New(b.rows)
		}
		v.nulls.AddAll(void)
	}
	k.Axis.Fill(recast[float64](v.bytes), latitudes.floats(), longitudes.floats())
	return &key{value: v.reader(false), vector: v.measure(b.kernels, k.Expr.Type)}
}

// floats returns F64 numbers as they are, and a copy of F32 ones.
func (s numbers) floats() []float64 {
	if s.t == lane.F64 {
		return recast[float64](s.bytes)
	}
	wide := make([]float64, len(s.bytes)/4)
	for i, f := range recast[float32](s.bytes) {
		wide[i] = float64(f)
	}
	return wide
}
