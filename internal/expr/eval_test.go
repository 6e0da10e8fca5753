package expr

import (
	"errors"
	"io"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestHostFunctionSeesOnlyUndecidedRows(t *testing.T) {
	var seen []float64
	positive := &Function{Name: "Positive", Params: []Type{{Kind: Float}}, Result: boolType, Call: func(args [][]Value, out []Value) error {
		for i, v := range args[0] {
			seen, out[i] = append(seen, v.Float), truth(v.Float > 0)
		}
		return nil
	}}
	if got := result(t, mustCompile(t, "positive(-l.a)", positive)); got != "false|overflow|false|NULL" || !slices.Equal(seen, []float64{-7, 0}) {
		t.Errorf("got %s from %v", got, seen)
	}
	n := mustCompile(t, "POSITIVE(l.b) AND l.ok", positive)
	seen = nil
	if got := result(t, n); got != "true|false|false|true" || !slices.Equal(seen, []float64{2, 0, 5}) {
		t.Errorf("Eval gave %s from %v", got, seen)
	}
	seen = nil
	if err := new(Evaluator).Match(n, tableInput{}, allRows, make([]Value, 4)); err != nil || !slices.Equal(seen, []float64{2, 5}) {
		t.Errorf("Match passed %v (%v)", seen, err)
	}
}

func TestHostFunctionFails(t *testing.T) {
	for _, call := range []func([][]Value, []Value) error{
		func([][]Value, []Value) error { return io.EOF },
		func([][]Value, []Value) error { panic(io.EOF) },
	} {
		f := &Function{Name: "broken", Result: boolType, Call: call}
		err := new(Evaluator).Eval(mustCompile(t, "l.ok OR broken()", f), tableInput{}, allRows, make([]Value, 4))
		if !errors.Is(err, io.EOF) || !strings.Contains(err.Error(), "broken") {
			t.Errorf("got %v", err)
		}
		for _, bad := range []*Function{nil, f, {Name: "ABS", Result: boolType, Call: call}, {Name: "untyped", Call: call}} {
			if _, err := Compile("true", testScope(f, bad)); err == nil {
				t.Errorf("%v was accepted", bad)
			}
		}
	}
}

func TestWarmEvaluatorDoesNotAllocate(t *testing.T) {
	rows := slices.Repeat(allRows, 256)
	out := make([]Value, len(rows))
	for _, text := range []string{
		"l.b * r.b + 1 < r.b // 2 OR abs(l.x - r.f) * 0.5 < l.b", "l.b IN (1, 2, 3, 4) AND l.d + r.b > 1.5",
		"CASE WHEN l.s LIKE '%a_b' OR l.s LIKE r.s THEN length(l.s) ELSE coalesce(l.a, least(l.b, 3)) END",
	} {
		n := mustCompile(t, text)
		var e Evaluator
		if count := testing.AllocsPerRun(3, func() {
			if err := e.Eval(n, tableInput{}, rows, out); err != nil {
				t.Fatal(err)
			}
		}); count != 0 {
			t.Errorf("%s allocates %v times", text, count)
		}
	}
}

func TestLikeAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(letters ...string) (s string) {
		for range random.IntN(7) {
			s += letters[random.IntN(len(letters))]
		}
		return s
	}
	var p pattern
	for range 2000 {
		text := draw("a", "é", "%", "_")
		p.compile(text)
		want := regexp.MustCompile("^" + strings.NewReplacer("%", ".*", "_", ".").Replace(text) + "$")
		for range 20 {
			if s := draw("a", "é", "ê"); p.matches(s) != want.MatchString(s) {
				t.Fatalf("%q LIKE %q is %v", s, text, p.matches(s))
			}
		}
	}
	if p.compile(strings.Repeat("%a_", 500) + "%b%"); p.matches(strings.Repeat("a", 5000)) {
		t.Error("matched without a b")
	}
}

func TestExactArithmeticAgreesWithBig(t *testing.T) {
	var edges []Value
	for _, shift := range []uint{0, 31, 32, 62, 63, 64} {
		for step := int64(-1); step <= 1; step++ {
			v := add(fromBig(new(big.Int).Lsh(big.NewInt(1), shift)), Value{Int: step})
			edges = append(edges, v, subtract(Value{}, v))
		}
	}
	for op, f := range map[Op]func(z, x, y *big.Int) *big.Int{
		OpAdd: (*big.Int).Add, OpSub: (*big.Int).Sub, OpMul: (*big.Int).Mul, OpQuo: (*big.Int).Quo, OpRem: (*big.Int).Rem,
	} {
		for _, y := range edges {
			if signOf(&y) == 0 {
				continue
			}
			out := make([]Value, len(edges))
			n := &Node{Op: op, Type: Type{Kind: Decimal}}
			op.Row().meaning(new(Evaluator), n, operands{{edges, -1}, {[]Value{y}, 0}}, out)
			for i, x := range edges {
				if want := f(new(big.Int), toBig(&x), toBig(&y)); toBig(&out[i]).Cmp(want) != 0 || want.IsInt64() != (out[i].Big == nil) {
					t.Errorf("%v %s %v is %v", toBig(&x), op.Row().Symbol, toBig(&y), out[i])
				}
			}
		}
	}
}

func FuzzStrptime(f *testing.F) {
	f.Add("31/Jan/2024:09:05:07 +0100", "%d/%b/%Y:%H:%M:%S %z")
	f.Add("Mon 1.5% pm 69 UTC", "%a %I.%f%% %p %y %Z")
	f.Fuzz(func(t *testing.T, text, written string) {
		if format, unknown := compileTimeFormat(written); unknown == "" {
			if at, ok := format.parse(text); ok && (at.Year() < -1 || at.Year() > 10000) {
				t.Errorf("%q as %q is %v", text, written, at)
			}
		}
	})
}
