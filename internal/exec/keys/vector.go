package keys

import (
	"math"
	"math/big"

	"github.com/weft/weft/internal/base/large"
	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/kernels"
)

// vector is the rows of one lower.Input in one batch.
type vector struct {
	numbers
	nulls, doubts bitset.Set
	approx        []float64 // only of the rows in doubt
	facts         lower.Facts
	// hasValues is false if every row is NULL or in doubt, so that facts.Range says nothing.
	hasValues bool
	// ownBytes is the memory that is not the batch's.
	ownBytes int64
}

func newVector(t expr.Type, rows int) *vector {
	v := &vector{numbers: numbers{t: lane.I64}}
	switch {
	case t.Kind == expr.Float:
		v.t = lane.F64
	case t.Kind == expr.Bool || !lower.IsNumber(t):
		v.t = lane.I8
	}
	v.ownBytes = int64(rows * v.t.Bytes())
	v.bytes = recast[byte](large.Make[uint64](int(v.ownBytes+7) / 8))[:v.ownBytes]
	clear(v.bytes)
	return v
}

func (v *vector) rows() int { return len(v.bytes) / v.t.Bytes() }

func (v *vector) mark(set *bitset.Set, row int) {
	if *set == nil {
		*set = bitset.New(v.rows())
	}
	set.Add(row)
}

func (v *vector) set(row int, value *expr.Value, t *expr.Type) {
	switch {
	case value.Err != nil:
		v.mark(&v.doubts, row)
		v.facts.Errors = true
	case value.Null:
		v.mark(&v.nulls, row)
	case v.t == lane.F64:
		recast[float64](v.bytes)[row] = value.Float
	case v.t == lane.I8:
		v.bytes[row] = byte(value.Int)
	case t.Kind == expr.Date || t.Kind == expr.Timestamp:
		if stored, fits := expr.ToStored(*value, *t); fits {
			recast[int64](v.bytes)[row] = stored.Int
		} else {
			v.setWide(row, value)
		}
	case value.Big == nil:
		recast[int64](v.bytes)[row] = value.Int
	case v.facts.Unsigned:
		recast[uint64](v.bytes)[row] = value.Big.Uint64()
	default:
		v.setWide(row, value)
	}
}

// setWide puts a row in doubt whose value lanes cannot hold, and keeps the nearest float and the low bits.
func (v *vector) setWide(row int, value *expr.Value) {
	if v.mark(&v.doubts, row); v.approx == nil {
		v.approx = make([]float64, v.rows())
		v.ownBytes += int64(8 * v.rows())
	}
	v.approx[row] = float64(value.Int)
	if value.Big != nil {
		v.approx[row], _ = new(big.Float).SetInt(value.Big).Float64()
	}
	recast[uint64](v.bytes)[row] = expr.LowBits(value)
	nearest := v.approx[row]
	if !v.facts.Wide {
		v.facts.Wide, v.facts.Least, v.facts.Greatest = true, nearest, nearest
	}
	v.facts.Least, v.facts.Greatest = min(v.facts.Least, nearest), max(v.facts.Greatest, nearest)
}

// measure completes the facts.
func (v *vector) measure(set *kernels.Set, t expr.Type) *vector {
	skip := v.nulls
	if v.doubts != nil {
		skip = bitset.New(v.rows())
		skip.AddAll(v.nulls)
		skip.AddAll(v.doubts)
	}
	v.facts.Range, v.hasValues = accesses[v.t].bounds(set, v.bytes, skip)
	v.facts.Range.Single = t.Kind == expr.Float && t.Bits <= 32
	v.facts.Nulls = v.nulls != nil
	v.ownBytes += int64(8 * (len(v.nulls) + len(v.doubts)))
	return v
}

// read writes rows first to first+n of a part of the vector to dst, from lane at on.
func (v *vector) read(catalog *cover.Catalog, leaf *lane.Node, first, n int, dst cover.Array, at int) {
	switch _, part := lower.InputOf(leaf); part {
	case lower.Null:
		bitset.Set(dst).AddShifted(at, v.nulls, first, n)
	case lower.Doubt:
		bitset.Set(dst).AddShifted(at, v.doubts, first, n)
	case lower.Approx:
		read := v.reader(false)
		for i := range n {
			nearest := float64(read(first + i).Int)
			if v.approx != nil && v.doubts.Has(first+i) {
				nearest = v.approx[first+i]
			}
			dst[at+i] = math.Float64bits(nearest)
		}
		for row := range v.nulls.Between(first, first+n) {
			dst[at+row-first] = filler(leaf)
		}
	case lower.Low:
		v.widen(catalog, first, dst[at:at+n])
	default:
		lanes, harmless := dst[at:at+n], filler(leaf)
		v.widen(catalog, first, lanes)
		for _, void := range []bitset.Set{v.nulls, v.doubts} {
			for row := range void.Between(first, first+n) {
				lanes[row-first] = harmless
			}
		}
	}
}

// filler is a value for lanes that have none. Even those must keep to the node's range.
func filler(leaf *lane.Node) uint64 {
	if leaf.Type == lane.F64 {
		return math.Float64bits(leaf.Range.Max)
	}
	return uint64(leaf.Range.Hi)
}
