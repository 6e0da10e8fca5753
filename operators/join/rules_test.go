package join_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/operators/join"
)

var comparisons = map[string]func(order int) bool{
	"<": func(o int) bool { return o < 0 }, "<=": func(o int) bool { return o <= 0 },
	">": func(o int) bool { return o > 0 }, ">=": func(o int) bool { return o >= 0 },
	"=": func(o int) bool { return o == 0 }, "<>": func(o int) bool { return o != 0 },
}

func compared(op string, a, b any, order func(a, b any) int) truth {
	if a == nil || b == nil {
		return unknown
	}
	return is(comparisons[op](order(a, b)))
}

func whole(v any) *big.Int {
	n, _ := new(big.Int).SetString(fmt.Sprint(v), 10)
	return n
}

func byInteger(a, b any) int { return whole(a).Cmp(whole(b)) }

// expectOrder checks every comparison of two columns named v.
func (r *rig) expectOrder(left, right column, order func(a, b any) int) {
	r.Helper()
	for op := range comparisons {
		r.expectPairs([]column{left}, []column{right}, "l.v "+op+" r.v", func(i, j int) truth {
			return compared(op, left.values[i], right.values[j], order)
		})
	}
}

func TestNullInAnyPartOfAPredicate(t *testing.T) {
	r := newRig(t)
	left := []column{col("a", int64s, 3, 3, nil, nil, 8, 0), col("b", int64s, 4, nil, 4, nil, 8, nil)}
	right := []column{col("a", int64s, nil, 5, 3), col("b", int64s, 6, 6, nil)}
	for op := range comparisons {
		part := func(c, i, j int) truth { return compared(op, left[c].values[i], right[c].values[j], byInteger) }
		a, b := "l.a "+op+" r.a", "l.b "+op+" r.b"
		r.expectPairs(left, right, a+" AND "+b, func(i, j int) truth { return min(part(0, i, j), part(1, i, j)) })
		r.expectPairs(left, right, a+" OR NOT "+b, func(i, j int) truth { return max(part(0, i, j), yes-part(1, i, j)) })
	}
	r.expectOrder(col("v", int64s, 4, nil, 6), col("v", int64s, 4, 4, 4), byInteger)
	r.expectOrder(col("v", int64s, nil, nil), col("v", int64s, 4, nil), byInteger)
}

func TestANullPairCountsOnlyWhereItsConditionHolds(t *testing.T) {
	r := newRig(t)
	left := []column{col("key", int64s, 1, 2, nil, 3, nil, 2, 1), col("day", int64s, 10, 10, 0, 30, 10, 20, 30)}
	right := []column{col("key", int64s, 1, nil, 2), col("day", int64s, 5, 25, 15)}
	earlier := func(i, j int) truth { return compared(">", left[1].values[i], right[1].values[j], byInteger) }
	pair := func(i, j int) truth {
		return min(earlier(i, j), compared("=", left[0].values[i], right[0].values[j], byInteger))
	}
	r.expectPairs(left, right, "CASE WHEN l.day > r.day THEN l.key = r.key ELSE false END", pair)
	r.expectPairs(left, right, "CASE WHEN l.day <= r.day THEN false ELSE l.key = r.key END", pair)
	r.expectPairs(left, right, "l.day > r.day AND l.key = r.key", pair)
}

func TestZerosAreEqualAndNaNIsGreatest(t *testing.T) {
	r := newRig(t)
	ordinary := []any{math.Copysign(0, -1), 0.0, -2.5, 7.0, math.Inf(1), math.Inf(-1)}
	withNaN := append([]any{math.NaN(), nil}, ordinary...)
	// cmp.Compare takes NaN for the least value.
	order := func(a, b any) int { return cmp.Compare(-b.(float64), -a.(float64)) }
	singles := arrow.PrimitiveTypes.Float32
	for _, types := range [][2]arrow.DataType{{float64s, float64s}, {singles, singles}, {singles, float64s}} {
		for _, values := range [][2][]any{{ordinary, ordinary}, {withNaN, ordinary}, {withNaN, withNaN}} {
			r.expectOrder(col("v", types[0], values[0]...), col("v", types[1], values[1]...), order)
		}
	}
}

var integerColumns = []column{
	col("v", arrow.PrimitiveTypes.Int8, math.MinInt8, -1, 1, math.MaxInt8),
	col("v", arrow.PrimitiveTypes.Uint8, 0, 1, 128, math.MaxUint8),
	col("v", arrow.PrimitiveTypes.Int16, math.MinInt16, -1, 128, math.MaxInt16),
	col("v", arrow.PrimitiveTypes.Uint16, 0, 128, math.MaxUint16),
	col("v", arrow.PrimitiveTypes.Int32, math.MinInt32, -1, 1, math.MaxInt32),
	col("v", arrow.PrimitiveTypes.Uint32, 1, int64(1<<31), int64(math.MaxUint32)),
}

func TestIntegersCompareByValue(t *testing.T) {
	r := newRig(t)
	signed := col("v", int64s, int64(math.MinInt64), -1, 0, 1, int64(math.MaxInt64))
	unsigned := col("v", arrow.PrimitiveTypes.Uint64, 0, 1, uint64(math.MaxInt64), uint64(1<<63), uint64(math.MaxUint64))
	r.expectOrder(unsigned, unsigned, byInteger)
	r.expectOrder(unsigned, signed, byInteger)
	for i, c := range integerColumns {
		r.expectOrder(c, unsigned, byInteger)
		r.expectOrder(c, integerColumns[i^1], byInteger)
	}
}

func TestNarrowIntegersDoNotWrap(t *testing.T) {
	r := newRig(t)
	for _, c := range integerColumns {
		for on, holds := range map[string]func(a, b int64) bool{
			"(l.v + 9) + (r.v + 9) > 0":   func(a, b int64) bool { return a+b+18 > 0 },
			"l.v - r.v < 0":               func(a, b int64) bool { return a < b },
			"l.v * (r.v // 4) > 100":      func(a, b int64) bool { return a*(b/4) > 100 },
			"abs(l.v) + -r.v >= 128":      func(a, b int64) bool { return max(a, -a)-b >= 128 },
			"(l.v + r.v) % 3 = 0":         func(a, b int64) bool { return (a+b)%3 == 0 },
			"(l.v - r.v) // 7 < -3 + r.v": func(a, b int64) bool { return (a-b)/7 < b-3 },
		} {
			r.expectPairs([]column{c}, []column{c}, on, func(i, j int) truth {
				return is(holds(whole(c.values[i]).Int64(), whole(c.values[j]).Int64()))
			})
		}
	}
}

func TestAGuardKeepsAnErrorOut(t *testing.T) {
	r := newRig(t)
	left, right := []column{col("v", int64s, 7, int64(math.MaxInt64), 2)}, []column{col("v", int64s, 3, 20)}
	for on, holds := range map[string]func(a, b int64) bool{
		"l.v * 3 > r.v":                 func(a, b int64) bool { return a*3 > b },
		"l.v * r.v > 30":                func(a, b int64) bool { return a*b > 30 },
		"l.v + r.v > 9":                 func(a, b int64) bool { return a+b > 9 },
		"CAST(l.v AS SMALLINT) < r.v":   func(a, b int64) bool { return a < b },
		"CAST(l.v - r.v AS TINYINT) >0": func(a, b int64) bool { return a > b },
	} {
		guarded := func(otherwise truth) func(i, j int) truth {
			return func(i, j int) truth {
				if i == 1 {
					return otherwise
				}
				return is(holds(whole(left[0].values[i]).Int64(), whole(right[0].values[j]).Int64()))
			}
		}
		r.expectPairs(left, right, "l.v < 50 AND "+on, guarded(no))
		r.expectPairs(left, right, on+" AND l.v < 50", guarded(no))
		r.expectPairs(left, right, on+" OR l.v > 50", guarded(yes))
		r.expectPairs(left, right, "CASE WHEN l.v < 50 THEN "+on+" END", guarded(unknown))
		for _, joinType := range allTypes[:7] {
			_, err := r.collect(t.Context(), r.join(r.source(2, left...), r.source(2, right...), join.Options{On: on, Type: joinType}))
			if !errors.Is(err, expr.ErrOverflow) && !errors.Is(err, expr.ErrCast) {
				t.Errorf("%s join on %s, unguarded: got %v", joinType, on, err)
			}
		}
	}
}

func TestAMatchExcusesARowsErrors(t *testing.T) {
	r := newRig(t)
	left := r.source(1, col("v", int64s, 4, 5))
	right := r.source(1, col("v", int64s, int64(math.MaxInt64), 1, int64(math.MinInt64)))
	r.expect(left, right, join.Options{On: "l.v * r.v > 0", Type: join.LeftMark}, []string{"4,true", "5,true"})
	r.expect(right, left, join.Options{On: "l.v * r.v > 0", Type: join.RightAnti}, nil)
}

func TestTimesCompareByInstant(t *testing.T) {
	r := newRig(t)
	ticks := []any{int64(math.MinInt64 + 2), int64(-1), int64(2), int64(2e3), int64(2e6), int64(2e9), int64(2e9 + 1), int64(math.MaxInt64 - 1), nil}
	nanoseconds := func(v any, unit arrow.TimeUnit) *big.Int {
		return new(big.Int).Mul(whole(v), big.NewInt(int64(unit.Multiplier())))
	}
	for a := arrow.Second; a <= arrow.Nanosecond; a++ {
		for b := a + 1; b <= arrow.Nanosecond; b++ {
			order := func(x, y any) int { return nanoseconds(x, a).Cmp(nanoseconds(y, b)) }
			r.expectOrder(col("v", &arrow.TimestampType{Unit: a}, ticks...), col("v", &arrow.TimestampType{Unit: b, TimeZone: "UTC"}, ticks...), order)
			r.expectOrder(col("v", &arrow.DurationType{Unit: a}, ticks...), col("v", &arrow.DurationType{Unit: b}, ticks...), order)
		}
	}
}

func TestTextComparesByValueInAnyEncoding(t *testing.T) {
	r := newRig(t)
	encodings := []arrow.DataType{
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: texts}, texts, arrow.BinaryTypes.LargeString,
		arrow.BinaryTypes.StringView, arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, texts),
	}
	short := []any{"plum", "date", "plum", nil, "", "é", "date\x00", "lime"}
	long := []any{"plum", "a long way round", "a long way back", "a long way", nil, "date", "zest"}
	for _, encoding := range encodings {
		r.expectOrder(col("v", encodings[0], short...), col("v", encoding, long...), func(a, b any) int {
			return cmp.Compare(a.(string), b.(string))
		})
	}
}

func TestComputedFloatsKeepAllTheirBits(t *testing.T) {
	r := newRig(t)
	near := col("v", texts, "1.00000000001", "1", "1.00000000002")
	rank := []int{1, 0, 2}
	r.expectPairs([]column{near}, []column{near}, "l.v::DOUBLE < r.v::DOUBLE", func(i, j int) truth { return is(rank[i] < rank[j]) })
}

func TestASecondMatchNamesItsRow(t *testing.T) {
	r := newRig(t)
	left, right := r.source(1, col("k", int64s, 7, 4711), col("s", texts, "a", "b\x1b")), r.source(1, col("k", int64s, 7, 4711, 4711))
	for _, build := range bothBuilds {
		_, err := r.collect(t.Context(), r.join(left, right, join.Options{On: "l.k = r.k AND l.s <> ''", Single: true, Build: build}))
		if !errors.Is(err, join.ErrSecondMatch) || !strings.Contains(err.Error(), "4711") || strings.Contains(err.Error(), "\x1b") {
			t.Errorf("holding %s: got %q", build, err)
		}
	}
}

func TestAnErrorThatNoMatchExcusesNamesItsValue(t *testing.T) {
	r := newRig(t, weft.WithSpill(t.TempDir(), 0))
	const rows, unexcused = 5000, 4711
	// Each left row overflows with the first right row, and all but one match another.
	left := r.source(500, series("v", rows, func(row int) int64 { return int64(row) + 2 }))
	right := r.source(500, series("v", rows, func(row int) int64 {
		if row == 0 {
			return math.MaxInt64
		}
		return int64(row) + 2
	}))
	for _, buildMemory := range []int64{0, 32 << 10} {
		options := join.Options{On: "l.v * r.v < 0 OR r.v IN (l.v, l.v + 1) AND l.v <> 4711", Type: join.LeftSemi, BuildMemory: buildMemory}
		for _, options.Build = range bothBuilds {
			_, err := r.collect(t.Context(), r.join(left, right, options))
			if failure, is := errors.AsType[*expr.Error](err); !is || !strings.HasPrefix(failure.Value, fmt.Sprint(unexcused)) && buildMemory == 0 {
				t.Errorf("%+v: got %v", options, err)
			}
		}
	}
}

func TestOutputNamesMustDiffer(t *testing.T) {
	r := newRig(t)
	side := r.source(1, col("a", int64s, 1), col("b", int64s, 2))
	for list, accepted := range map[string]bool{"l.a, r.a": true, "l.a, l.a": false, "l.a, l.b AS a": false, "l.a AS x, r.b AS x": false} {
		if _, err := join.New(side, side, join.Options{On: "true", Select: list}); (err == nil) != accepted {
			t.Errorf("%s: got %v", list, err)
		}
	}
}
