package reference

import (
	"fmt"
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Checker compares a join's output with an Answer, batch by batch.
type Checker struct {
	answer *Answer
	// unseen has the place among the answer's rows of each that is still to come.
	unseen map[[2]int]int
}

// NewChecker returns a Checker for one run.
func (a *Answer) NewChecker() *Checker {
	k := &Checker{a, make(map[[2]int]int, len(a.rows))}
	for place, row := range a.rows {
		k.unseen[row.ids] = place
	}
	return k
}

// Add returns the first way in which a batch is wrong.
func (k *Checker) Add(batch arrow.RecordBatch) error {
	a, q := k.answer, k.answer.query
	for i := range int(batch.NumRows()) {
		ids, columns := [2]int{None, None}, batch.Columns()
		for side := range ids {
			if !q.shows(side) {
				continue
			}
			if columns[0].IsValid(i) {
				ids[side] = int(columns[0].(*array.Int32).Value(i))
			}
			columns = columns[1:]
		}
		place, expected := k.unseen[ids]
		switch next := len(a.rows) - len(k.unseen); {
		case !expected:
			return fmt.Errorf("the row %v must not be output, or not twice:%s", ids, a.describe(ids))
		case q.Ordered && place != next:
			return fmt.Errorf("output row %d is %v, want %v", next, ids, a.rows[next].ids)
		case len(columns) != len(q.Columns):
			return fmt.Errorf("the output has the %v", batch.Schema())
		}
		delete(k.unseen, ids)
		for j, want := range a.rows[place].cells {
			if t := q.Columns[j].Type; !agrees(columns[j], i, want, t) {
				return fmt.Errorf("c%d of the row %v is the %v %s, want %s:%s",
					j, ids, columns[j].DataType(), columns[j].ValueStr(i), spellResult(want, t), a.describe(ids))
			}
		}
	}
	return nil
}

// Finish returns an error if a row has not come.
func (k *Checker) Finish() error {
	for _, row := range k.answer.rows {
		if _, missing := k.unseen[row.ids]; missing {
			return fmt.Errorf("%d of %d rows are missing, such as %v:%s", len(k.unseen), len(k.answer.rows), row.ids, k.answer.describe(row.ids))
		}
	}
	return nil
}

func (a *Answer) describe(ids [2]int) string { return a.c.Describe(Row{Left: ids[0], Right: ids[1]}) }

func spellResult(v Value, t Type) string {
	if v.aggregated == nil || v.aggregated.items == nil {
		return v.spell(t)
	}
	var items []string
	for _, item := range v.aggregated.items {
		items = append(items, item.spell(t))
	}
	return fmt.Sprint(items)
}

// agrees reports whether a row of an array has a value.
func agrees(a arrow.Array, row int, want Value, t Type) bool {
	if a.DataType().ID() == arrow.NULL || a.IsNull(row) {
		return want.State == Null
	}
	switch a := a.(type) {
	case *array.Dictionary:
		return agrees(a.Dictionary(), a.GetValueIndex(row), want, t)
	case *array.RunEndEncoded:
		return agrees(a.Values(), a.GetPhysicalIndex(row), want, t)
	case *array.List:
		first, end := a.ValueOffsets(row)
		same := want.aggregated != nil && len(want.aggregated.items) == int(end-first)
		for i := 0; same && i < int(end-first); i++ {
			same = agrees(a.ListValues(), int(first)+i, want.aggregated.items[i], t)
		}
		return same
	}
	got, gotType, infinite := read(a, row)
	isExactNumber := func(k Kind) bool { return k == Int || k == Decimal }
	switch {
	case want.absent() || gotType.Kind != t.Kind && (!isExactNumber(gotType.Kind) || !isExactNumber(t.Kind)):
		return false
	case t.Kind >= Date && infiniteSign(want.Exact) != 0:
		return infinite && got.Exact.Sign() == want.Exact.Sign()
	case want.aggregated != nil && (math.IsInf(want.aggregated.slack, 1) || math.Abs(got.Float-want.Float) <= want.aggregated.slack):
		return true
	}
	return order(got, gotType, want, t) == 0
}

// read returns a value that is not NULL. infinite says that it is what an infinite time is stored as.
func read(a arrow.Array, row int) (_ Value, _ Type, infinite bool) {
	timed := func(kind Kind, stored int64, unit *big.Int, infinity int64) (Value, Type, bool) {
		return exact(mul(big.NewInt(stored), unit)), Type{Kind: kind}, stored == infinity || stored == -infinity
	}
	var unit *big.Int
	if t, has := a.DataType().(arrow.TemporalWithUnit); has {
		unit = big.NewInt(int64(t.TimeUnit().Multiplier()))
	}
	decimal := func(n *big.Int) (Value, Type, bool) {
		return exact(n), Type{Kind: Decimal, Scale: int(a.DataType().(arrow.DecimalType).GetScale())}, false
	}
	switch a := a.(type) {
	case *array.Boolean:
		return truth(a.Value(row)), boolean, false
	case *array.Float16:
		return float(fromHalfBits(a.Value(row).Uint16())), double, false
	case *array.Float32:
		return float(float64(a.Value(row))), double, false
	case *array.Float64:
		return float(a.Value(row)), double, false
	case *array.Decimal32:
		return decimal(big.NewInt(int64(a.Value(row))))
	case *array.Decimal64:
		return decimal(big.NewInt(int64(a.Value(row))))
	case *array.Decimal128:
		return decimal(a.Value(row).BigInt())
	case *array.Decimal256:
		return decimal(a.Value(row).BigInt())
	case *array.Date32:
		return timed(Date, int64(a.Value(row)), day, math.MaxInt32)
	case *array.Date64:
		return timed(Date, int64(a.Value(row)), tens[6], math.MaxInt32*86400e3)
	case *array.Timestamp:
		return timed(Timestamp, int64(a.Value(row)), unit, math.MaxInt64)
	case *array.Time32:
		return timed(Time, int64(a.Value(row)), unit, math.MaxInt64)
	case *array.Time64:
		return timed(Time, int64(a.Value(row)), unit, math.MaxInt64)
	case *array.Duration:
		return timed(Duration, int64(a.Value(row)), unit, math.MaxInt64)
	case *array.MonthDayNanoInterval:
		v := a.Value(row)
		return exact(add(mul(big.NewInt(30*int64(v.Months)+int64(v.Days)), day), big.NewInt(v.Nanoseconds))), Type{Kind: Duration}, false
	case interface{ Value(int) string }:
		return text(a.Value(row)), Type{Kind: Text}, false
	case interface{ Value(int) []byte }:
		return text(string(a.Value(row))), Type{Kind: Text}, false
	}
	n, isInteger := new(big.Int).SetString(a.ValueStr(row), 10)
	if !isInteger {
		panic(fmt.Sprint("the reference cannot read the type ", a.DataType()))
	}
	return exact(n), integer, false
}

// fromHalfBits is the inverse of halfBits.
func fromHalfBits(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&0x1f), float64(bits&0x3ff)
	switch {
	case exponent == 0x1f && fraction != 0:
		return math.NaN()
	case exponent == 0x1f:
		return sign * math.Inf(1)
	case exponent == 0:
		return sign * fraction * 0x1p-24
	}
	return sign * math.Ldexp(1024+fraction, exponent-25)
}
