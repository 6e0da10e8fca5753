package join_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

// layout gives the number of each row of a side, from which all its columns follow. A negative one stands for NULL.
type layout struct {
	name string
	// crowds says that many rows are alike.
	crowds bool
	number func(random *rand.Rand, side, row, rows int) int
}

var layouts = []layout{
	{"scattered", false, func(random *rand.Rand, _, _, rows int) int { return random.IntN(rows) }},
	{"sorted", false, func(_ *rand.Rand, _, row, _ int) int { return row }},
	{"in opposite orders", false, func(_ *rand.Rand, side, row, rows int) int { return row + side*(rows-1-2*row) }},
	{"apart", false, func(random *rand.Rand, side, _, rows int) int { return 2*side*rows + random.IntN(rows) }},
	{"half NULL", false, func(random *rand.Rand, _, _, rows int) int { return random.IntN(2*rows) - rows }},
	{"one side all alike", true, func(random *rand.Rand, side, _, rows int) int { return 7 + side*random.IntN(rows) }},
	{"a crowd on each side", true, func(random *rand.Rand, side, row, rows int) int { return anyOf(random, row, (2+side)*rows) }},
	{"far clusters", false, func(random *rand.Rand, _, _, rows int) int { return random.IntN(3)<<22 + random.IntN(rows/3) }},
}

const eitherKeys = "abcdefg"

func (l layout) source(random *rand.Rand, side, rows int) operators.Source {
	var (
		fields []arrow.Field
		fills  []func(b array.Builder, n int64)
	)
	add := func(name string, t arrow.DataType, fill func(array.Builder, int64)) {
		fields, fills = append(fields, arrow.Field{Name: name, Type: t, Nullable: true}), append(fills, fill)
	}
	integer := func(name string, value func(n int64) int64) {
		add(name, int64s, func(b array.Builder, n int64) { b.(*array.Int64Builder).Append(value(n)) })
	}
	float := func(name string, value func(n int64) float64) {
		add(name, float64s, func(b array.Builder, n int64) { b.(*array.Float64Builder).Append(value(n)) })
	}
	decimal := func(name string, scale int32, value func(n int64) decimal128.Num) {
		add(name, &arrow.Decimal128Type{Precision: 38, Scale: scale}, func(b array.Builder, n int64) { b.(*array.Decimal128Builder).Append(value(n)) })
	}
	mixed := func(n, salt int64) int64 { return int64(rand.NewPCG(uint64(n), uint64(salt)).Uint64() >> 11) }
	serial := decimal128.FromBigInt(new(big.Int).Mul(big.NewInt(89), big.NewInt(1e18)))
	integer("v", func(n int64) int64 { return n })
	integer("large", func(n int64) int64 { return 17e17 + n })
	for _, name := range eitherKeys {
		// Each key pairs the rows up in a way of its own.
		integer(string(name), func(n int64) int64 { return mixed(n+int64(side)*int64(name-'a'), int64(name)) })
	}
	decimal("serial", 0, func(n int64) decimal128.Num { return serial.Add(decimal128.FromI64(n)) })
	decimal("issued", 0, func(n int64) decimal128.Num { return decimal128.New(n%3<<50, uint64(n)) })
	decimal("price", 2, func(n int64) decimal128.Num { return decimal128.FromI64(70 * n) })
	float("x", func(n int64) float64 { return float64(n) })
	float("lat", func(n int64) float64 { return float64(mixed(n, 1))*0x1p-53*180 - 90 })
	float("lon", func(n int64) float64 { return float64(mixed(n, 2))*0x1p-53*360 - 180 })
	add("t", &arrow.TimestampType{Unit: arrow.Nanosecond}, func(b array.Builder, n int64) {
		const hour = 3600e9
		b.(*array.TimestampBuilder).Append(arrow.Timestamp(17e17 + n%(1<<16)*hour + n>>16*1e9))
	})
	for _, text := range [][2]string{{"s", "/user/@/home"}, {"starts", "/user/@/%"}, {"ends", "%/@/home"}} {
		add(text[0], texts, func(b array.Builder, n int64) {
			b.(*array.StringBuilder).Append(strings.Replace(text[1], "@", strconv.FormatInt(n, 10), 1))
		})
	}
	builder := array.NewRecordBuilder(memory.NewGoAllocator(), arrow.NewSchema(fields, nil))
	var batches []arrow.RecordBatch
	for row := range rows {
		n := l.number(random, side, row, rows)
		for i, fill := range fills {
			if n < 0 {
				builder.Field(i).AppendNull()
			} else {
				fill(builder.Field(i), int64(n))
			}
		}
		if (row+1)%4096 == 0 || row+1 == rows {
			batches = append(batches, builder.NewRecordBatch())
		}
	}
	return operators.FromBatches(builder.Schema(), batches...)
}

func listOf(items int, format string) string {
	var list []string
	for i := range items {
		list = append(list, fmt.Sprintf(format, 2*i))
	}
	return "(" + strings.Join(list, ", ") + ")"
}

// selectiveJoins each match a row with those whose numbers are near its own.
func selectiveJoins(crowds bool) (joins []join.Options) {
	var either []string
	for _, name := range eitherKeys {
		either = append(either, fmt.Sprintf("l.%c = r.%[1]c", name))
	}
	for _, on := range []string{
		"l.v = r.v", "l.serial = r.serial", "l.serial = r.serial + 1", "l.issued = r.issued", "l.serial IS NOT DISTINCT FROM r.serial AND r.v >= 0",
		"l.serial BETWEEN r.serial - 2 AND r.serial + 2", "abs(l.serial - r.serial) < 2.5", "l.serial - 89000000000000000000 = r.v",
		"l.large BETWEEN r.large - 2.5 AND r.large + 2.5", "l.large + 0.5 > r.large AND l.large < r.large + 1.25",
		"CAST((l.v - r.v) / 0.7 AS BIGINT) = 0", "TRY_CAST(l.x - r.x AS INTEGER) BETWEEN -1 AND 1", "CAST(l.x - r.x AS DECIMAL(18, 2)) = 1",
		"round(l.price - r.price) = 1", "floor(l.price - r.price) = 0", "CAST(l.price - r.price AS BIGINT) = 0",
		"pow(pow((l.v - r.v) / 1, 2), 0.5) < 0.9", "exp(-abs(l.x - r.x)) > 0.2", "ln(1 + abs(l.x - r.x)) <= 1",
		"abs(epoch(l.t - r.t)) < 0.5", "l.s LIKE r.starts", "l.s LIKE r.ends", strings.Join(either, " OR "),
		"l.s = r.s AND l.s IN " + listOf(300, "'/user/%d/home'"), "l.v = r.v AND l.v + r.v IN " + listOf(300, "%d"),
		"l.v = r.v AND r.x NOT IN " + listOf(300, "%d"), "haversine_km(l.lat, l.lon, r.lat, r.lon) < 20", cosine + " > 0.99999",
	} {
		joins = append(joins, join.Options{On: on})
	}
	distances := []string{"abs(l.v - r.v)", "abs(epoch(l.t - r.t))", "pow(pow(l.lat - r.lat, 2) + pow(l.lon - r.lon, 2), 0.5)"}
	if !crowds { // Where lanes only bound a distance, each of the nearest rows is looked at, however many tie.
		distances = append(distances, "abs(l.serial - r.serial)", "haversine_km(l.lat, l.lon, r.lat, r.lon)")
	}
	for _, distance := range distances {
		joins = append(joins, join.Options{On: "true", Nearest: distance})
	}
	return joins
}

// Testing every pair would take many times as many as are allowed. With so few rows that may still be the faster,
// so the index is asked for.
func TestPairsTestedGrowWithTheInputAndTheOutput(t *testing.T) {
	const rows, testedEach, finishedEach = 5000, 200, 3
	for seed := *firstLargeSeed; seed < *firstLargeSeed+max(1, *largeSeeds/20)*uint64(len(layouts)); seed++ {
		l := layouts[seed%uint64(len(layouts))]
		t.Run(fmt.Sprint("seed ", seed, ", ", l.name), func(t *testing.T) {
			r, random := newRig(t), rand.New(rand.NewPCG(seed, 13))
			left, right := l.source(random, 0, rows), l.source(random, 1, rows)
			for _, options := range selectiveJoins(l.crowds) {
				options.Build, options.NoColumns, options.Strategy = anyOf(random, bothBuilds...), true, join.Indexed
				if options.Nearest == "" {
					options.Type = anyOf(random, join.Inner, join.Inner, join.Full, join.LeftAnti, join.RightMark)
				}
				got, stats, err := r.digest(left, right, options)
				r.must(err)
				if size := 2*rows + got.rows; stats.PairsTested > testedEach*size || stats.PairsFinished > finishedEach*size {
					t.Errorf("%.80s %s, %v join, build %v: %+v", options.On, options.Nearest, options.Type, options.Build, stats)
				}
			}
		})
	}
}
