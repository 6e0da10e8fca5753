package join_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

// unseen is always true, but the compiler cannot know. So a CASE on it leaves every pair to the exact evaluator.
var unseen = &expr.Function{
	Name: "unseen", Params: []expr.Type{{Kind: expr.Int}}, Result: expr.Type{Kind: expr.Bool},
	Call: func(_ [][]expr.Value, out []expr.Value) error {
		for i := range out {
			out[i] = expr.Value{Int: 1}
		}
		return nil
	},
}

// crowded draws numbers near a few centres, each given by its digits.
func (r *rig) crowded(random *rand.Rand, id string, t arrow.DataType, centres []string, nulls bool) operators.Source {
	const rows = 40
	var values, floats []any
	for range rows {
		centre, _ := new(big.Rat).SetString(anyOf(random, centres...))
		value, scale := centre.Add(centre, big.NewRat(random.Int64N(13)-6, 1)), int32(0)
		if decimal, is := t.(arrow.DecimalType); is && decimal.GetScale() > 0 {
			value, scale = value.Add(value, big.NewRat(random.Int64N(4), 4)), decimal.GetScale()
		}
		nearest, _ := value.Float64()
		values, floats = append(values, value.FloatString(int(scale))), append(floats, nearest+anyOf(random, 0, 0.5, 0.005))
		if nulls && random.IntN(8) == 0 {
			values[len(values)-1], floats[len(floats)-1] = nil, anyOf[any](random, nil, "NaN")
		}
	}
	return r.source(15, col("v", t, values...), col("x", float64s, floats...), counting(id, rows))
}

func TestLargeNumbersCastsAndListsChangeNoResult(t *testing.T) {
	wide := func(scale int32) arrow.DataType { return &arrow.Decimal256Type{Precision: 76, Scale: scale} }
	tables := []struct {
		t       arrow.DataType
		centres []string
	}{
		{int64s, []string{"0", "130", "17e17", "-17e17", "9223372036854775800", "-9223372036854775800"}},
		{arrow.PrimitiveTypes.Uint64, []string{"6", "9223372036854775808", "18446744073709551600"}},
		{wide(0), []string{"0", "89e18", "-89e18", "89e18", "91e18", "93611686018427387904", "107446744073709551616", "9223372036854775808", "1e33", "1e37", "9e75"}},
		{wide(2), []string{"0", "0", "1e7", "89e18", "92233720368547758"}},
		{wide(9), []string{"0", "9007199", "123456789.123456789", "-8e9"}},
	}
	numbers := []string{
		"l.v - r.v", "abs(l.v - r.v)", "r.v - l.v + 0.5", "2 * l.v - r.v * 2", "-(l.v + r.v)", "l.v - 3 * r.v + r.v + r.v", "3 - abs(r.v - l.v) * 1.5",
		"CAST(l.v - r.v AS TINYINT)", "TRY_CAST(l.v - r.v AS UTINYINT)", "TRY_CAST(l.v - r.v AS DECIMAL(2, 1))", "round(l.v - r.v)", "round(l.v - r.v, -1)",
		"floor(l.v - r.v)", "ceil(l.v - r.v)", "CAST(l.x - r.x AS BIGINT)", "TRY_CAST(l.x - r.x AS UBIGINT)", "TRY_CAST(l.x - r.x AS DECIMAL(4, 2))",
		"CAST(l.v - r.v AS DOUBLE) - (l.x - r.x)", "pow(l.x - r.x, 0.5)",
	}
	predicates := []string{
		"l.v = r.v", "l.v + 1 = r.v", "l.v * 2 = r.v + r.v + 0.5", "l.v IS NOT DISTINCT FROM r.v", "l.v - r.v IS DISTINCT FROM 1.0", "l.v < r.v", "l.v >= r.v",
		"l.v BETWEEN r.v - 2.5 AND r.v + 2.5", "l.v + 0.25 > r.v - 1.75", "l.v - r.v IN " + listOf(70, "%d"), "l.x - r.x NOT IN " + listOf(70, "-%d.5"),
		"r.v - l.v IN " + strings.Replace(listOf(70, "%d"), "(", "(NULL, ", 1), "l.i = r.j OR l.x IN " + listOf(70, "%d"),
	}
	for seed := *firstLargeSeed; seed < *firstLargeSeed+3**largeSeeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 17))
			r, table := newRig(t, weft.WithThreads(2), weft.WithISA(anyOf(random, weft.ISAs()...))), anyOf(random, tables...)
			shared := anyOf(random, table.centres...)
			side := func(id string) operators.Source {
				return r.crowded(random, id, table.t, []string{shared, anyOf(random, shared, anyOf(random, table.centres...))}, random.IntN(2) == 0)
			}
			left, right := side("i"), side("j")
			for range 8 {
				options := join.Options{Functions: []*expr.Function{unseen}, Strategy: anyOf(random, join.Indexed, join.NestedLoop), On: "@"}
				written := anyOf(random, numbers...)
				if random.IntN(5) == 0 {
					options.On, options.Nearest = "true", "@"
				} else {
					written += anyOf(random, " < ", " <= ", " > ", " >= ", " = ") + anyOf(random, "0", "2", "-1", "2.5", "-0.5", "l.i")
					written = anyOf(random, written, anyOf(random, predicates...))
					options.Build, options.Type = anyOf(random, bothBuilds...), anyOf(random, join.Inner, join.Inner, join.LeftMark)
					options.NullAware = options.Type == join.LeftMark
				}
				r.sameAsWritten(left, right, options, written, "CASE WHEN unseen(l.i + r.j) THEN "+written+" END")
			}
		})
	}
}
