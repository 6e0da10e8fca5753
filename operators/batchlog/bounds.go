package batchlog

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/exec/bounds"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/kernels"
)

// extremes has the bounds of some columns of a spilled piece, by their place.
// They take in whatever lies under a NULL, which can only widen them.
type extremes map[int]bounds.Bounds

func extremesOf(k *kernels.Set, batch arrow.RecordBatch, places []int, first, rows int) (found extremes) {
	for _, place := range places {
		data := batch.Column(place).Data()
		measure := measures[data.DataType().ID()]
		if measure == nil {
			continue
		}
		b, valid := measure(k, data.Buffers()[1].Bytes(), data.Offset()+first, rows), rows
		if validity := data.Buffers()[0]; validity != nil && validity.Len() > 0 {
			valid = bitutil.CountSetBits(validity.Bytes(), data.Offset()+first, rows)
		}
		b.NoNulls, b.AllNull = valid == rows, valid == 0
		if found == nil {
			found = extremes{}
		}
		found[place] = b
	}
	return found
}

// measures has the types that are stored just as a predicate sees them.
var measures = map[arrow.Type]func(k *kernels.Set, values []byte, first, rows int) bounds.Bounds{
	arrow.INT8: integers[int8], arrow.INT16: integers[int16], arrow.INT32: integers[int32], arrow.INT64: integers[int64],
	arrow.UINT8: integers[uint8], arrow.UINT16: integers[uint16], arrow.UINT32: integers[uint32], arrow.UINT64: integers[uint64],
	arrow.DATE32: integers[int32], arrow.TIME32: integers[int32], arrow.TIME64: integers[int64],
	arrow.TIMESTAMP: integers[int64], arrow.DURATION: integers[int64],
	arrow.FLOAT32: floats[float32], arrow.FLOAT64: floats[float64],
}

func integers[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64](k *kernels.Set, values []byte, first, rows int) bounds.Bounds {
	least, greatest, _ := move.Bounds(k, arrow.GetData[T](values)[first:][:rows])
	fits := greatest < 0 || uint64(greatest) <= math.MaxInt64
	return bounds.Bounds{Min: expr.Value{Int: int64(least)}, Max: expr.Value{Int: int64(greatest)}, Known: fits, NoNaN: true}
}

func floats[T float32 | float64](k *kernels.Set, values []byte, first, rows int) bounds.Bounds {
	least, greatest, nan := move.Bounds(k, arrow.GetData[T](values)[first:][:rows])
	return bounds.Bounds{Min: expr.Value{Float: float64(least)}, Max: expr.Value{Float: float64(greatest)}, Known: least <= greatest, NoNaN: !nan}
}

// ruleOut reports whether a predicate, which may be nil, matches no row of the piece.
func (e extremes) ruleOut(k *kernels.Set, judge *bounds.Judge) bool {
	if judge == nil || len(e) == 0 {
		return false
	}
	return judge.Verdicts(k, 1, func(_, column int) bounds.Bounds { return e[judge.Columns[column].Path[0]] })[0] == bounds.None
}
