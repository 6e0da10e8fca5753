package batchlog

import (
	"cmp"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/kernels"
)

// bounds has the spans of some columns of a spilled piece, by their place.
type bounds map[int]span

// span encloses a column's values. It takes in whatever lies under a NULL, which can only widen it.
type span struct{ least, greatest expr.Value }

func boundsOf(k *kernels.Set, batch arrow.RecordBatch, places []int, first, rows int) (b bounds) {
	for _, place := range places {
		data := batch.Column(place).Data()
		if measure := measures[data.DataType().ID()]; measure != nil {
			if s, ok := measure(k, data.Buffers()[1].Bytes(), data.Offset()+first, rows); ok {
				if b == nil {
					b = bounds{}
				}
				b[place] = s
			}
		}
	}
	return b
}

// measures has the types that are stored just as a predicate sees them.
var measures = map[arrow.Type]func(k *kernels.Set, values []byte, first, rows int) (span, bool){
	arrow.INT8: integers[int8], arrow.INT16: integers[int16], arrow.INT32: integers[int32], arrow.INT64: integers[int64],
	arrow.UINT8: integers[uint8], arrow.UINT16: integers[uint16], arrow.UINT32: integers[uint32], arrow.UINT64: integers[uint64],
	arrow.DATE32: integers[int32], arrow.TIME32: integers[int32], arrow.TIME64: integers[int64],
	arrow.TIMESTAMP: integers[int64], arrow.DURATION: integers[int64],
	arrow.FLOAT32: floats[float32], arrow.FLOAT64: floats[float64],
}

func integers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](k *kernels.Set, values []byte, first, rows int) (span, bool) {
	least, greatest, _ := move.Bounds(k, arrow.GetData[T](values)[first:][:rows])
	return span{expr.Value{Int: int64(least)}, expr.Value{Int: int64(greatest)}}, greatest < 0 || int64(greatest) >= 0
}

func floats[T float32 | float64](k *kernels.Set, values []byte, first, rows int) (span, bool) {
	least, greatest, nan := move.Bounds(k, arrow.GetData[T](values)[first:][:rows])
	if nan {
		greatest = T(math.NaN())
	}
	return span{expr.Value{Float: float64(least)}, expr.Value{Float: float64(greatest)}}, true
}

// excludes reports whether a predicate, or its negation, is sure to be FALSE or NULL for every row.
// It knows AND, OR, NOT, and comparisons among columns and constants.
func (b bounds) excludes(n *expr.Node, negated bool) bool {
	if n == nil || len(b) == 0 {
		return false
	}
	switch n.Op {
	case expr.OpNot:
		return b.excludes(n.Args[0], !negated)
	case expr.OpAnd, expr.OpOr:
		if (n.Op == expr.OpAnd) != negated {
			return slices.ContainsFunc(n.Args, func(arg *expr.Node) bool { return b.excludes(arg, negated) })
		}
		return !slices.ContainsFunc(n.Args, func(arg *expr.Node) bool { return !b.excludes(arg, negated) })
	case expr.OpEq, expr.OpLt, expr.OpLe:
		return b.excludesComparison(n, negated)
	}
	return false
}

func (b bounds) excludesComparison(n *expr.Node, negated bool) bool {
	x, xKnown := b.spanOf(n.Args[0])
	y, yKnown := b.spanOf(n.Args[1])
	if !xKnown || !yKnown || n.Args[0].Type.Kind != n.Args[1].Type.Kind {
		return false
	}
	// The order of x and y in any row lies between these.
	lowest, highest := compare(x.least, y.greatest), compare(x.greatest, y.least)
	switch {
	case n.Op == expr.OpEq && negated:
		return lowest == 0 && highest == 0
	case n.Op == expr.OpEq:
		return lowest > 0 || highest < 0
	case negated:
		return highest < 0 || highest == 0 && n.Op == expr.OpLe
	}
	return lowest > 0 || lowest == 0 && n.Op == expr.OpLt
}

func (b bounds) spanOf(n *expr.Node) (s span, known bool) {
	if n.Op == expr.OpColumn {
		s, known = b[n.Path[0]]
		return s, known
	}
	v, kind := n.Value, n.Type.Kind
	return span{v, v}, n.Op == expr.OpConst && (kind.Exact() || kind == expr.Float) && !v.Null && v.Err == nil && v.Big == nil
}

// compare orders two values of one kind. Negated floats give NaN its place as the greatest.
func compare(a, b expr.Value) int {
	return cmp.Or(cmp.Compare(a.Int, b.Int), cmp.Compare(-b.Float, -a.Float))
}
