package expr

import (
	"errors"
	"math"
	"math/big"
	"strings"
	"testing"
	"time"
)

func withParameter(text string, value any) (*Node, error) {
	scope := testScope()
	scope.Parameters = map[string]any{"p": value}
	return CompileValue(text, scope)
}

func TestParametersAreTypedConstants(t *testing.T) {
	type label string
	huge, _ := new(big.Int).SetString("123456789012345678901234567890", 10)
	for _, c := range []struct {
		value any
		want  string
	}{
		{nil, "NULL"}, {(*int)(nil), "NULL"}, {(*big.Int)(nil), "NULL"}, {new(7), "7"}, {true, "TRUE"},
		{int8(-3), "-3"}, {int64(math.MinInt64), "-9223372036854775808"}, {uint32(5), "5"}, {uint64(5), "5::UBIGINT"},
		{uint64(math.MaxUint64), "18446744073709551615"}, {big.NewInt(4), "4"}, {huge, "123456789012345678901234567890."},
		{0.1, "0.1::DOUBLE"}, {float32(0.1), "0.1::FLOAT"}, {math.NaN(), "'nan'::DOUBLE"}, {math.Copysign(0, -1), "'-0.0'::DOUBLE"},
		{"' OR true --", "''' OR true --'"}, {label("$p"), "'$p'"}, {[]byte{0, 0xff, '\''}, "'\x00\xff'''::BLOB"}, {[]byte(nil), "''::BLOB"},
		{time.Date(2024, 2, 29, 14, 0, 0, 1, time.FixedZone("", 3600)), "TIMESTAMP '2024-02-29 13:00:00.000000001'"},
		{time.Time{}.Add(1), "TIMESTAMP '0001-01-01 00:00:00.000000001'"},
		{time.Unix(-1, 5e8), "TIMESTAMP '1969-12-31 23:59:59.500'"},
		{time.Minute, "INTERVAL '60 seconds'"}, {time.Duration(math.MinInt64), "INTERVAL '-9223372036.854775808 seconds'"},
		{Constant{Type: Type{Kind: Decimal, Scale: 2}, Value: Value{Int: 150, Text: "ignored"}}, "1.50"},
		{Constant{Type: Type{Kind: Date}, Value: Value{Int: 1}}, "DATE '1970-01-02'"},
		{Constant{Type: Type{Kind: Date}, Value: Value{Null: true}}, "NULL::DATE"},
		{Constant{Type: intervalType, Value: Value{Months: 14}}, "INTERVAL '1 year 2 months'"},
	} {
		n, err := withParameter("$p", c.value)
		if err != nil || n.Op != OpConst || n.String() != c.want {
			t.Errorf("%#v gives %v, %v; want %s", c.value, n, err, c.want)
			continue
		}
		if same, err := withParameter("$p IS NOT DISTINCT FROM "+c.want, c.value); err != nil || result(t, same) != "true" {
			t.Errorf("%s does not read back as %#v: %v", c.want, c.value, err)
		}
	}
}

func TestParametersInExpressions(t *testing.T) {
	for _, c := range []struct {
		text  string
		value any
		want  string
	}{
		{"l.a = $p", int64(math.MinInt64), "false|true|false|NULL"},
		{"-$p", int64(math.MinInt64), "overflow"},
		{"l.f = $p", float32(0.1), "true|false|false|NULL"},
		{"l.f = $p", 0.1, "true|false|false|NULL"},
		{"l.f <= $p", 0.1, "true|false|true|NULL"},
		{"l.f = $p::DOUBLE", 0.1, "false|false|false|NULL"},
		{"l.f - $p = 0", 0.1, "false|false|false|NULL"},
		{"l.x = $p", math.NaN(), "false|true|false|false"},
		{"l.t < $p", time.Unix(0, 1), "false|true|true|false"},
		{"l.day = $p", "1970-01-01", "false|false|true|false"},
		{"l.s LIKE $p", "1_", "false|true|false|NULL"},
		{"l.b IN ($p, 5)", []int{2, 9}, "true|false|false|true"},
		{"l.b IN ($p)", []any{2, nil}, "true|NULL|NULL|NULL"},
		{"l.a NOT IN ($p)", []int{}, "true"},
		{"l.s IN ($p)", []byte("12"), "false|true|false|NULL"},
	} {
		n, err := withParameter(c.text, c.value)
		if err != nil {
			t.Errorf("%s: %v", c.text, err)
		} else if got := result(t, n); got != c.want {
			t.Errorf("%s with %v = %s, want %s", c.text, c.value, got, c.want)
		}
	}
}

func TestParameterMistakes(t *testing.T) {
	for _, c := range []struct {
		text  string
		value any
		want  string
	}{
		{"$pp", 1, "the parameter $pp has no value; did you mean p?"},
		{"$ p", 1, "needs a name"},
		{"l.$p", "a", "expected a name"},
		{"l.a < $p", "1 OR true", "cannot compare l.a (an integer) with $p (text)"},
		{"$p", struct{}{}, "unsupported type struct {}"},
		{"$p", 1i, "unsupported type complex128"},
		{"l.a = $p", []int{1}, "only give the values of IN ($p)"},
		{"l.a IN ($p)", [][]int{{1}}, "holds a list"},
		{"l.a IN ($p)", make([]int, MaxNodes), "too long"},
		{"$p", new(big.Int).Lsh(big.NewInt(1), 300), "cannot hold"},
		{"$p", Constant{Type: Type{Kind: Int, Unsigned: true}, Value: Value{Int: -1}}, "UBIGINT cannot hold"},
		{"$p", Constant{Type: Type{Kind: Float, Bits: 32}, Value: Value{Float: 0.1}}, "FLOAT cannot hold"},
		{"$p", Constant{Type: Type{Kind: Timestamp, Scale: 12}}, "invalid type"},
		{"$p", Constant{Type: Type{Kind: Struct}}, "invalid type"},
	} {
		_, err := withParameter(c.text, c.value)
		if mistake, is := errors.AsType[*Error](err); !is || !strings.Contains(mistake.Message, c.want) {
			t.Errorf("%s gives %v, want %q", c.text, err, c.want)
		}
	}
}

func TestCheckUsed(t *testing.T) {
	parameters := map[string]any{"a": 1, "2": 2}
	if err := CheckUsed(parameters, "$a < 1", "$2"); err != nil {
		t.Error(err)
	}
	if err := CheckUsed(parameters, `$2 = '$a' AND "$a" /* $a */`, ""); err == nil || !strings.Contains(err.Error(), "no $a") {
		t.Errorf("got %v for a parameter that only texts and comments mention", err)
	}
}
