package wefttest

import (
	"math"
	"math/big"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/kernels"
)

// table has the same rows for a join and for the interpreter.
type table struct {
	rows   int
	batch  arrow.RecordBatch
	values [][]expr.Value
}

// drawer makes rows that keep to an assumption.
type drawer struct {
	*rand.Rand
	kernels.Assumption
	small bool
}

func (d drawer) table(columns []expr.Field, rows int) table {
	var fields []arrow.Field
	for _, column := range columns {
		fields = append(fields, arrow.Field{Name: column.Name, Type: arrowType(column.Type), Nullable: true})
	}
	// No declared column has a colon in its name.
	fields = append(fields, arrow.Field{Name: ":row", Type: arrow.PrimitiveTypes.Int32})
	builder := array.NewRecordBuilder(memory.NewGoAllocator(), arrow.NewSchema(fields, nil))
	defer builder.Release()
	t := table{rows: rows, values: make([][]expr.Value, len(columns))}
	for row := range rows {
		for i, column := range columns {
			t.values[i] = append(t.values[i], d.add(builder.Field(i), column.Type))
		}
		builder.Field(len(columns)).(*array.Int32Builder).Append(int32(row))
	}
	t.batch = builder.NewRecordBatch()
	return t
}

// arrowType is a type that holds a declared one. A join treats all integers alike, but for uint64.
func arrowType(t expr.Type) arrow.DataType {
	unit := arrow.TimeUnit(t.Scale / 3)
	switch t.Kind {
	case expr.Bool:
		return arrow.FixedWidthTypes.Boolean
	case expr.Text:
		return arrow.BinaryTypes.String
	case expr.Float:
		return map[int]arrow.DataType{16: arrow.FixedWidthTypes.Float16, 32: arrow.PrimitiveTypes.Float32, 64: arrow.PrimitiveTypes.Float64}[t.Bits]
	case expr.Decimal:
		return &arrow.Decimal256Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case expr.Date:
		return arrow.FixedWidthTypes.Date32
	case expr.Timestamp:
		return &arrow.TimestampType{Unit: unit}
	case expr.Duration:
		return &arrow.DurationType{Unit: unit}
	case expr.Time:
		if t.Scale <= 3 {
			return &arrow.Time32Type{Unit: unit}
		}
		return &arrow.Time64Type{Unit: unit}
	}
	if t.Unsigned && t.Bits == 64 {
		return arrow.PrimitiveTypes.Uint64
	}
	return arrow.PrimitiveTypes.Int64
}

func (d drawer) integer(t expr.Type) int64 {
	lo, hi := d.Min, d.Max
	switch {
	case t.Kind == expr.Date:
		lo, hi = max(lo, math.MinInt32), min(hi, math.MaxInt32)
	case t.Kind == expr.Time:
		lo, hi = 0, min(hi, 86_399)
	case t.Kind == expr.Decimal && t.Precision <= 18:
		hi = min(hi, int64(math.Pow10(t.Precision))-1)
		lo = max(lo, -hi)
	case t.Unsigned && hi < math.MaxInt64:
		lo = 0
	}
	if d.small {
		return min(hi, max(lo, d.Int64N(24)-8))
	}
	return [...]int64{lo, hi, min(hi, max(lo, int64(d.Uint64())>>d.IntN(64)))}[min(2, d.IntN(6))]
}

func (d drawer) float(bits int) float64 {
	switch {
	case d.AnyFloat && d.IntN(8) == 0:
		return [...]float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)}[d.IntN(4)]
	case d.small || bits == 16:
		return float64(d.IntN(33)-16) / 16
	case bits == 32:
		return float64(float32(d.NormFloat64()))
	}
	return math.Ldexp(d.NormFloat64(), d.IntN(20)-10)
}

// add appends a value to a column, and returns it.
func (d drawer) add(column array.Builder, t expr.Type) (v expr.Value) {
	if d.Nulls && d.IntN(6) == 0 {
		column.AppendNull()
		return expr.Value{Null: true}
	}
	if t.Kind == expr.Float {
		v.Float = d.float(t.Bits)
	} else {
		v.Int = d.integer(t)
	}
	switch b := column.(type) {
	case *array.BooleanBuilder:
		v.Int &= 1
		b.Append(v.Int == 1)
	case *array.StringBuilder:
		v = expr.Value{Text: "abba"[d.IntN(3):][:d.IntN(3)]}
		b.Append(v.Text)
	case *array.Float16Builder:
		b.Append(float16.New(float32(v.Float)))
	case *array.Float32Builder:
		b.Append(float32(v.Float))
	case *array.Float64Builder:
		b.Append(v.Float)
	case *array.Decimal256Builder:
		b.Append(decimal256.FromI64(v.Int))
	case *array.Date32Builder:
		b.Append(arrow.Date32(v.Int))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(v.Int))
	case *array.DurationBuilder:
		b.Append(arrow.Duration(v.Int))
	case *array.Time32Builder:
		b.Append(arrow.Time32(v.Int))
	case *array.Time64Builder:
		b.Append(arrow.Time64(v.Int))
	case *array.Int64Builder:
		b.Append(v.Int)
	case *array.Uint64Builder:
		if b.Append(uint64(v.Int)); v.Int < 0 {
			v = expr.Value{Big: new(big.Int).SetUint64(uint64(v.Int))}
		}
	}
	return expr.FromStored(v, t)
}
