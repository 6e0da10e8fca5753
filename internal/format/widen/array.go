package widen

import (
	"fmt"
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/exec/bounds"
	"github.com/weft/weft/internal/exec/keys"
)

// Value converts a value to a type that Unify chose for its own.
func Value(v expr.Value, from, to expr.Type) expr.Value {
	switch {
	case v.Null:
	case from.Kind == expr.Timestamp && (v.Int == math.MaxInt64 || v.Int == -math.MaxInt64): // infinite, in any unit
	case from.Kind == expr.Int && to.Kind == expr.Float:
		return expr.Value{Float: float64(v.Int)}
	case to.Scale > from.Scale:
		for places := to.Scale - from.Scale; places > 0; places-- {
			if v.Big == nil && v.Int*10/10 == v.Int {
				v.Int *= 10
			} else {
				v = bounds.Exact(new(big.Int).Mul(bounds.Big(v), big.NewInt(10)))
			}
		}
	}
	return v
}

// Array converts an array to a type that Unify chose for its own. The caller releases the result.
// It fails only for a time that is too far away for a finer unit.
func Array(allocator memory.Allocator, a arrow.Array, to arrow.DataType) (arrow.Array, error) {
	switch from := a.DataType(); {
	case arrow.TypeEqual(from, to):
		a.Retain()
		return a, nil
	case from.ID() == arrow.NULL:
		return Nulls(allocator, to, a.Len()), nil
	case from.ID() == arrow.LIST, from.ID() == arrow.LARGE_LIST, from.ID() == arrow.STRUCT:
		return nested(allocator, a.Data(), to)
	}
	value, from, wide := keys.Values(a), keys.TypeOf(a.DataType()), keys.TypeOf(to)
	return Build(allocator, to, a.Len(), func(row int) expr.Value { return Value(value(row), from, wide) })
}

// Nulls returns an array of NULL. The caller releases it.
func Nulls(allocator memory.Allocator, t arrow.DataType, rows int) arrow.Array {
	builder := array.NewBuilder(allocator, t)
	defer builder.Release()
	builder.AppendNulls(rows)
	return builder.NewArray()
}

func nested(allocator memory.Allocator, data arrow.ArrayData, to arrow.DataType) (arrow.Array, error) {
	var children []arrow.ArrayData
	for i, field := range to.(arrow.NestedType).Fields() {
		child := array.MakeFromData(data.Children()[i])
		wide, err := Array(allocator, child, field.Type)
		if child.Release(); err != nil {
			return nil, err
		}
		defer wide.Release()
		children = append(children, wide.Data())
	}
	wide := array.NewData(to, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
	defer wide.Release()
	return array.MakeFromData(wide), nil
}

// Build returns an array of a type that the predicate language has values of. The caller releases it.
func Build(allocator memory.Allocator, t arrow.DataType, rows int, value func(row int) expr.Value) (arrow.Array, error) {
	builder := array.NewBuilder(allocator, t)
	defer builder.Release()
	add := appender(builder)
	if add == nil {
		return nil, fmt.Errorf("values cannot be converted to %s", t)
	}
	builder.Reserve(rows)
	takesBig := arrow.IsDecimal(t.ID()) || t.ID() == arrow.UINT64
	for row := range rows {
		switch v := value(row); {
		case v.Null:
			builder.AppendNull()
		case v.Big != nil && !takesBig:
			return nil, fmt.Errorf("a value is outside the range of %s, which another file has", t)
		default:
			add(v)
		}
	}
	return builder.NewArray(), nil
}

func ints[T ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32](add func(T)) func(expr.Value) {
	return func(v expr.Value) { add(T(v.Int)) }
}

// halfOf converts a value that a float16 holds. arrow-go's own conversion loses subnormal numbers.
func halfOf(value float64) float16.Num {
	if size := math.Abs(value); size < 0x1p-14 {
		return float16.FromBits(uint16(math.Float64bits(value)>>63<<15) | uint16(size*0x1p24))
	}
	return float16.New(float32(value))
}

func appender(builder array.Builder) func(expr.Value) {
	const dayMilliseconds = 86_400_000
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		return func(v expr.Value) { b.Append(v.Int != 0) }
	case *array.Int8Builder:
		return ints(b.Append)
	case *array.Int16Builder:
		return ints(b.Append)
	case *array.Int32Builder:
		return ints(b.Append)
	case *array.Int64Builder:
		return ints(b.Append)
	case *array.Uint8Builder:
		return ints(b.Append)
	case *array.Uint16Builder:
		return ints(b.Append)
	case *array.Uint32Builder:
		return ints(b.Append)
	case *array.Uint64Builder:
		return func(v expr.Value) {
			if v.Big != nil {
				v.Int = int64(v.Big.Uint64())
			}
			b.Append(uint64(v.Int))
		}
	case *array.TimestampBuilder:
		return ints(b.Append)
	case *array.Time32Builder:
		return ints(b.Append)
	case *array.Time64Builder:
		return ints(b.Append)
	case *array.DurationBuilder:
		return ints(b.Append)
	case *array.Date32Builder:
		return ints(b.Append)
	case *array.Date64Builder:
		return func(v expr.Value) { b.Append(arrow.Date64(v.Int * dayMilliseconds)) }
	case *array.Float16Builder:
		return func(v expr.Value) { b.Append(halfOf(v.Float)) }
	case *array.Float32Builder:
		return func(v expr.Value) { b.Append(float32(v.Float)) }
	case *array.Float64Builder:
		return func(v expr.Value) { b.Append(v.Float) }
	case *array.Decimal128Builder:
		return func(v expr.Value) { b.Append(decimal128.FromBigInt(bounds.Big(v))) }
	case *array.Decimal256Builder:
		return func(v expr.Value) { b.Append(decimal256.FromBigInt(bounds.Big(v))) }
	case interface{ Append(string) }:
		return func(v expr.Value) { b.Append(v.Text) }
	case interface{ Append([]byte) }:
		return func(v expr.Value) { b.Append([]byte(v.Text)) }
	}
	return nil
}
