package join_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

// recipe makes a table with a column for every family of predicate. Most values lie from 0 to span.
type recipe struct {
	seed           uint64
	rows, rowsEach int
	span           int64
	// sorted orders v, and all that follows from it. plain leaves out the columns that are slow to make.
	sorted, plain bool
	// oddShare of the rows have NULL in n, and as many have NULL, NaN or an infinity in odd.
	oddShare float64
}

func (c recipe) source(id string) operators.Source {
	var (
		random = rand.New(rand.NewPCG(c.seed, 7))
		row    int
		v      int64
		x, y   float64
		fields []arrow.Field
		fills  []func(array.Builder)
	)
	add := func(name string, t arrow.DataType, nullShare float64, fill func(array.Builder)) {
		fields = append(fields, arrow.Field{Name: name, Type: t, Nullable: nullShare > 0})
		fills = append(fills, func(b array.Builder) {
			if nullShare > 0 && random.Float64() < nullShare {
				b.AppendNull()
			} else {
				fill(b)
			}
		})
	}
	integer := func(name string, nullShare float64, value func() int64) {
		add(name, int64s, nullShare, func(b array.Builder) { b.(*array.Int64Builder).Append(value()) })
	}
	float := func(name string, nullShare float64, value func() float64) {
		add(name, float64s, nullShare, func(b array.Builder) { b.(*array.Float64Builder).Append(value()) })
	}
	integer(id, 0, func() int64 { return int64(row) })
	integer("v", 0, func() int64 { return v })
	integer("hi", 0, func() int64 { return v + random.Int64N(20) })
	integer("far", 0, func() int64 { return v + 10 + int64(row%2000/1999)*c.span })
	integer("n", c.oddShare, func() int64 { return v })
	integer("w", 0, func() int64 { return random.Int64N(c.span) })
	integer("few", 0, func() int64 { return random.Int64N(4) })
	integer("many", 0, func() int64 { return random.Int64N(c.span/50 + 1) })
	float("x", 0, func() float64 { return x })
	float("y", 0, func() float64 { return y })
	float("z", 0, random.Float64)
	float("odd", c.oddShare, func() float64 {
		if random.Float64() < c.oddShare {
			return []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)}[random.IntN(4)]
		}
		return float64(v)
	})
	if !c.plain {
		for name, digits := range []int64{1, 10} {
			add([]string{"url", "prefix"}[name], texts, 0, func(b array.Builder) {
				b.(*array.StringBuilder).Append(fmt.Sprintf("https://example.org/a/long/path/%0*d", 8-name, v/digits))
			})
		}
		add("wide", &arrow.Decimal128Type{Precision: 38, Scale: 20}, 0, func(b array.Builder) {
			b.(*array.Decimal128Builder).Append(decimal128.FromI64(v).IncreaseScaleBy(20))
		})
		for _, unit := range []arrow.TimeUnit{arrow.Second, arrow.Nanosecond} {
			add("t_"+unit.String(), &arrow.TimestampType{Unit: unit}, 0, func(b array.Builder) {
				b.(*array.TimestampBuilder).Append(arrow.Timestamp((1_700_000_000 + v) * 1e9 / int64(unit.Multiplier())))
			})
		}
	}
	builder := array.NewRecordBuilder(memory.NewGoAllocator(), arrow.NewSchema(fields, nil))
	var batches []arrow.RecordBatch
	for row = range c.rows {
		if v, x, y = random.Int64N(c.span), random.Float64(), random.Float64(); c.sorted {
			v = int64(row) * c.span / int64(c.rows)
		}
		for i, fill := range fills {
			fill(builder.Field(i))
		}
		if (row+1)%c.rowsEach == 0 || row+1 == c.rows {
			batches = append(batches, builder.NewRecordBatch())
		}
	}
	return operators.FromBatches(builder.Schema(), batches...)
}

// digest stands for a join's rows in any order.
type digest struct {
	rows int64
	sum  uint64
}

// digest runs a join whose output has only row numbers and marks, or no columns.
func (r *rig) digest(left, right operators.Source, options join.Options) (digest, join.Stats, error) {
	switch {
	case options.NoColumns:
	case options.Type >= join.RightSemi:
		options.Select = "j"
	case options.Type >= join.LeftSemi:
		options.Select = "i"
	default:
		options.Select = "i, j"
	}
	var rows atomic.Int64
	var sum atomic.Uint64
	j := r.join(left, right, options)
	err := operators.Drain(r.Context(), r.env, j, func(batch arrow.RecordBatch) error {
		var total uint64
		for row := 0; row < int(batch.NumRows()) && batch.NumCols() > 0; row++ {
			hash := uint64(1)
			for _, c := range batch.Columns() {
				if ids, isID := c.(*array.Int64); c.IsNull(row) {
					hash--
				} else if isID {
					hash += uint64(ids.Value(row))
				} else if c.(*array.Boolean).Value(row) {
					hash++
				}
				hash *= 0x9e3779b97f4a7c15
				hash ^= hash >> 29
			}
			total += hash
		}
		rows.Add(batch.NumRows())
		sum.Add(total)
		return nil
	})
	return digest{rows.Load(), sum.Load()}, j.Stats(), err
}
