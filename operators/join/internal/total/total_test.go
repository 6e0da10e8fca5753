package total

import (
	"math"
	"math/big"
	"math/bits"
	"reflect"
	"testing"

	"github.com/weft/weft/internal/expr"
)

func foldOf(reduction expr.Reduction, argument, result expr.Kind) *Fold {
	column := func(kind expr.Kind) *expr.Node {
		return expr.NewColumn(expr.Right, []int{0}, expr.Type{Kind: kind}, "")
	}
	return New(&expr.Aggregate{Reduction: reduction, Args: []*expr.Node{column(argument)}, Result: column(result)})
}

// throughBytes returns a Total as a later chunk gets it.
func throughBytes(t *testing.T, total Total) Total {
	var values []expr.Value
	encoded := total.Encode(nil, func(encoded []byte, v *expr.Value) []byte {
		values = append(values, *v)
		return append(encoded, byte(len(values)-1))
	})
	decoded, rest := Decode(append(encoded, 77), func(encoded []byte) (expr.Value, []byte) { return values[encoded[0]], encoded[1:] })
	if len(rest) != 1 {
		t.Fatalf("%d bytes follow the Total, want 1", len(rest))
	}
	return decoded
}

func TestAnySplitGivesTheSameResult(t *testing.T) {
	type value = expr.Value
	var (
		most, least, null = value{Int: math.MaxInt64}, value{Int: math.MinInt64}, value{Null: true}
		huge, failed      = value{Big: new(big.Int).Lsh(big.NewInt(1), 200)}, value{Err: &expr.Error{Message: "failed"}}
		negativeHuge      = value{Big: new(big.Int).Neg(huge.Big)}
	)
	for name, c := range map[string]struct {
		fold   *Fold
		values []value
		want   value
		winner int64
	}{
		"a sum that passes int64": {fold: foldOf(expr.Sum, expr.Int, expr.Int), values: []value{most, most, null, least, least, {Int: 5}}, want: value{Int: 3}},
		"a sum of huge values":    {fold: foldOf(expr.Sum, expr.Int, expr.Int), values: []value{huge, {Int: -7}, negativeHuge}, want: value{Int: -7}},
		"a sum of nothing":        {fold: foldOf(expr.Sum, expr.Float, expr.Float), values: []value{null, null}, want: null},
		"an error":                {fold: foldOf(expr.Min, expr.Int, expr.Int), values: []value{{Int: 1}, failed, huge}, want: failed},
		"an average":              {fold: foldOf(expr.Avg, expr.Int, expr.Float), values: []value{most, most, null, most}, want: value{Float: 0x1p63}},
		"a deviation far from 0":  {fold: foldOf(expr.Stddev, expr.Float, expr.Float), values: []value{{Float: 1e15 + 2}, {Float: 1e15}, {Float: 1e15 + 4}}, want: value{Float: 2}},
		"a deviation of one":      {fold: foldOf(expr.Stddev, expr.Float, expr.Float), values: []value{null, {Float: 1}}, want: null},
		"the least float":         {foldOf(expr.Min, expr.Float, expr.Float), []value{{Float: math.NaN()}, {Float: -2}, {Float: -1}, {Float: -2}}, value{Float: -2}, 1},
		"the greatest integer":    {foldOf(expr.Max, expr.Int, expr.Int), []value{most, negativeHuge, huge, huge}, huge, 2},
		"the greatest text":       {foldOf(expr.Max, expr.Text, expr.Text), []value{{Text: "a"}, null, {Text: "b"}, {Text: ""}, {Text: "b"}}, value{Text: "b"}, 2},
	} {
		for split := range uint(1) << len(c.values) {
			var parts [2]Total
			for turn := range c.values {
				c.fold.Add(&parts[split>>turn&1], &c.values[turn], int64(turn))
			}
			other := throughBytes(t, parts[1])
			c.fold.Merge(&parts[0], &other)
			if got := c.fold.Result(&parts[0]); !reflect.DeepEqual(got, c.want) {
				t.Errorf("%s, with %d values merged in: got %+v, want %+v", name, bits.OnesCount(split), got, c.want)
			}
			if turn, found := parts[0].Winner(); c.winner != 0 && (!found || turn != c.winner) {
				t.Errorf("%s: the winner is %d, want %d", name, turn, c.winner)
			}
		}
	}
}

// Among the rows of a chunk a turn is a place in that chunk. Resolve makes it a number in the input.
func TestResolvedTurnsBreakTiesAmongChunks(t *testing.T) {
	f := foldOf(expr.ArgMin, expr.Int, expr.Int)
	var early, late Total
	f.Add(&early, &expr.Value{Int: 4}, 9)
	f.Add(&late, &expr.Value{Int: 4}, 0)
	early.Resolve(9, expr.Value{Text: "early"})
	late.Resolve(100, expr.Value{Text: "late"})
	carried := throughBytes(t, early)
	f.Merge(&late, &carried)
	if got := f.Result(&late).Text; got != "early" || late.TextBytes() != 5 {
		t.Errorf("got %q in %d bytes", got, late.TextBytes())
	}
}
