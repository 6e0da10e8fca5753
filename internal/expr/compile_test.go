package expr

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

var mistakes = []struct{ text, want string }{
	{"", "expected a value, found the end"}, {"l.a == 1", "write = to compare"}, {"l.ok && r.ok", "write AND"},
	{"l.ok || r.ok", "write OR"}, {"!l.ok", "write NOT"}, {"l.a ^ 2", "pow(a, b) or xor"}, {"l.s = 'abc", "unclosed quote"},
	{`l.s = "paris"`, "single quotes, as 'paris'"}, {"true /*", "unclosed comment"}, {"l.a ? 1", "unexpected character"},
	{"1 < 2 < 3", "cannot be chained"}, {"(true", "expected )"}, {"true true", "expected an operator"},
	{"l.a IN ()", "expected a value"}, {"l.a NOT 1", "BETWEEN, IN or LIKE"}, {"l.a IS 1", "DISTINCT FROM"},
	{"end > 1", `written "end"`}, {"CASE WHEN true THEN true", "expected END"}, {"l.s LIKE 'a' ESCAPE 'b'", "no ESCAPE"},
	{"12abc > 1", "12abc is not a number"}, {"1e999 > 1", "too large"}, {"0x10000000000000000 > 1", "64 bits"},
	{"l.amuont > 1", "unknown column l.amuont; did you mean l.amount?"}, {"l.city > 1", "did you mean r.city?"},
	{"left.a > 1", "called l and r"}, {"a > 1", "write l.a or r.a"}, {"l.twice > 1", "ambiguous"}, {"l.key > 1", "ambiguous"},
	{"l.point.lap > 1", "did you mean lat?"}, {"l.a.b > 1", "has no field b"}, {"sqr(1) > 1", "did you mean sqrt?"},
	{"abs(1, 2) > 1", "takes 1 argument, not 2"}, {"least() > 1", "at least 1"}, {"1::INTEGR > 1", "did you mean INTEGER?"},
	{"1::DECIMAL(77) > 1", "precision from 1 to 76"}, {"l.a + 1", "expected a condition"}, {"l.a AND true", "l.a (an integer)"},
	{"l.s > r.a", "cannot compare l.s (text) with r.a (an integer)"}, {"l.a = '1'", "cannot compare l.a"},
	{"l.list = r.list", "cannot compare"}, {"l.s + 1 > 1", "cannot apply + to l.s"}, {"l.t + 1 > r.t", "INTERVAL '5 minutes'"},
	{"l.x & 1 = 1", "& needs an integer"}, {"l.a LIKE 'a'", "LIKE needs text"}, {"sqrt(l.s) > 1", "needs a number"},
	{"coalesce(l.a, l.s) = 1", "cannot choose between"}, {"l.day::INT = 1", "cannot cast l.day"},
	{"l.s::INET = '1.2.3'", "is not an address"}, {"l.s::INET = r.s::UUID", "cannot compare"}, {"l.a <<= '::/0'", "::INET"},
	{"l.s::UUID LIKE 'a%'", "::VARCHAR"}, {"l.d::INET IS NULL", "cannot cast"},
	{"levenstein(l.s, r.s) < 2", "did you mean levenshtein?"}, {"letters(l.s) = 1", "unknown function"}, {"try_cast(l.s) = 1", "TRY_CAST(x AS"},
	{"substr(l.s) = ''", "2 or 3 arguments, not 1"}, {"round(l.x, l.a) = 1", "constant number of places"}, {"regexp_matches(l.s, '(')", "missing closing )"},
	{"regexp_matches(l.s, 'a', 'x')", "has the options"}, {"extract(mnth FROM l.t) = 1", "did you mean month?"}, {"date_trunc('dow', l.t) = l.t", "unit of time"},
	{"extract(year FROM l.clock) = 1", "has no year"}, {"strptime(l.s, '%Q') = l.t", "does not know %Q"}, {"epoch(l.a) = 1", "needs a timestamp"},
	{"l.t AT TIME ZONE 'Mars/Olympus' = l.t", "unknown time zone"}, {"l.t AT TIME ZONE 'Local' = l.t", "unknown time zone"},
	{"l.t AT TIME ZONE '../zoneinfo/UTC' = l.t", "unknown time zone"}, {"l.point < r.point", "structs and lists take ="},
	{"l.day = '2023-02-29'", "is not a date"}, {"l.span = INTERVAL '1 fortnight'", "is not an interval"},
}

func wantMistake(t *testing.T, err error, want string) {
	t.Helper()
	if e, ok := errors.AsType[*Error](err); !ok || !strings.Contains(e.Message, want) || len(e.Error()) > 600 {
		t.Errorf("got %v, want a short message with %q", err, want)
	}
}

func TestMistakes(t *testing.T) {
	for _, m := range mistakes {
		_, err := Compile(m.text, testScope())
		wantMistake(t, err, m.want)
	}
}

func TestLimits(t *testing.T) {
	wrap := func(open, inner, end string, n int) string {
		return strings.Repeat(open, n) + inner + strings.Repeat(end, n)
	}
	for text, want := range map[string]string{
		strings.Repeat(" ", MaxLength) + "true":       "long",
		wrap("(", "true", ")", MaxNesting+1):          "nested",
		wrap("NOT ", "true", "", 50_000):              "nested",
		wrap("l.b + ", "1 > 0", "", MaxDepth):         "long",
		wrap("", "l.ok", " IS NULL", 20_000):          "long",
		wrap("pow(", "l.x", ", 2)", 60) + "> 0":       "long",
		wrap("(", "l.ok", " IN (l.ok, r.ok))", 60):    "long",
		wrap("0.00000000001 * ", "l.d > 0", "", 100):  "long",
		wrap("(", "true", ")", MaxNesting):            "",
		wrap("l.b + ", "1 > 0", "", MaxDepth-1):       "",
		wrap("l.b < 9 AND ", "true", "", 20_000):      "",
		"l.b IN (" + wrap("1,", "2,5,0,-1)", "", 1e5): "",
	} {
		n, err := Compile(text, testScope())
		if want != "" {
			wantMistake(t, err, want)
		} else if err != nil || !strings.HasPrefix(result(t, n), "true") {
			t.Errorf("%.40s is not true: %v", text, err)
		}
	}
}

func TestErrorShowsThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"l.a >":                    "(at column 6)\n  l.a >\n       ^",
		"'é日本' = zzz":              "(at column 9)\n  'é日本' = zzz\n            ^^^",
		"true AND\n\tzzz\nOR true": "(at line 2, column 2)\n   zzz\n   ^^^",
		strings.Repeat("true AND ", 9) + "zzz" + strings.Repeat(" OR true", 9): "(at column 82)\n" +
			"  ...AND true AND true AND true AND true AND zzz OR true OR true OR true OR true OR true...\n" + strings.Repeat(" ", 45) + "^^^",
	} {
		if _, err := Compile(text, testScope()); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestString(t *testing.T) {
	for text, want := range map[string]string{
		"l.a > r.b":                           "r.b < l.a",
		"l.a - (r.b - 1) * -2 != 1 + 2":       "l.a - (r.b - 1) * -2 <> 3",
		"l.s LIKE 'a%' AND (l.ok AND true)":   "l.ok AND l.s LIKE 'a%'",
		"l.a NOT BETWEEN 1 AND 2":             "NOT (1 <= l.a AND l.a <= 2)",
		"pow(l.a, 2)":                         "CAST(l.a AS DOUBLE) * CAST(l.a AS DOUBLE)",
		"l.a + r.d":                           "l.a::DECIMAL(76,2) + r.d",
		"l.t - INTERVAL '5 minutes'":          "l.t - INTERVAL '300.000 seconds'",
		"l.f < -0.1 OR l.x < 0.1":             "l.f < '-0.1'::FLOAT OR l.x < 0.1::DOUBLE",
		`-(-l.point."odd name") IS NOT NULL`:  `-(-l.point."odd name") IS NOT NULL`,
		"CASE WHEN l.ok THEN abs(amount) END": "CASE WHEN l.ok THEN abs(l.amount) ELSE NULL::BIGINT END",
	} {
		if got := mustCompile(t, text).String(); got != want {
			t.Errorf("%s is written %s, want %s", text, got, want)
		}
	}
	seen := map[string]string{}
	for _, text := range []string{
		"1", "1::UBIGINT", "1.", "1.0", "1::DOUBLE", "1::FLOAT", "'1'", "0::DOUBLE", "-(0::DOUBLE)", "NULL", "NULL::INT",
		"INTERVAL '30 days'", "INTERVAL '1 month'", "l.a - r.a - l.b", "l.a - (r.a - l.b)", "l.a::INT", "l.a::UINTEGER",
	} {
		written := mustCompile(t, text).String()
		if other, ok := seen[written]; ok {
			t.Errorf("%s and %s are both written %s", text, other, written)
		}
		seen[written] = text
	}
}

func TestWithArgs(t *testing.T) {
	n := mustCompile(t, "l.b * r.b")
	changed := n.WithArgs([]*Node{NewColumn(Right, []int{0}, intType, "key 0"), n.Args[1]})
	if !n.Uses(Left) || changed.Uses(Left) || !changed.Uses(Right) || changed.String() != `r."key 0" * r.b` {
		t.Errorf("%s became %s", n, changed)
	}
	out := make([]Value, 2)
	if err := new(Evaluator).Eval(changed, tableInput{}, []int32{1, 1}, out); err != nil {
		t.Fatal(err)
	}
	if out[0].Err == nil || out[0].Err.Message != "integer overflow in l.b * r.b" {
		t.Errorf("got %v", out)
	}
}

// checkInvariants holds a tree to what the comments on Op promise.
func checkInvariants(t *testing.T, n *Node) {
	t.Helper()
	alike := func(a, b Type) bool { return a.Kind == b.Kind && a.Scale == b.Scale }
	for i, arg := range n.Args {
		checkInvariants(t, arg)
		first, own, ok := n.Args[0].Type, arg.Type, true
		switch n.Op {
		case OpNot, OpAnd, OpOr:
			ok = own.Kind == Bool
		case OpEq, OpLt, OpLe, OpSame:
			ok = own.Kind != Interval && (alike(first, own) || max(first.Kind, own.Kind) == Float && isNumeric(min(first.Kind, own.Kind)))
		case OpAdd, OpSub, OpMul, OpQuo, OpRem, OpNeg, OpAbs:
			ok = own.Kind == Float && n.Type.Kind == Float ||
				own.Kind.Exact() && n.Type.Kind.Exact() && (n.Op == OpMul || own.Scale == first.Scale)
		case OpDiv, OpSqrt, OpPow:
			ok = own.Kind == Float
		case OpLeast, OpGreatest, OpCoalesce, OpCase:
			ok = alike(own, n.Type)
			if n.Op == OpCase && i%2 == 0 && i < len(n.Args)-1 {
				ok = own.Kind == Bool
			}
		case OpRescale:
			ok = own.Kind.Exact() && signOf(&n.Value) > 0
		case OpToFloat:
			ok = own.Kind == Int || own.Kind == Decimal
		}
		if !ok {
			t.Errorf("operand %d of %s is %s", i, n, own)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, seed := range slices.Concat(rules, mistakes) {
		f.Add(seed.text)
	}
	scope := testScope()
	f.Fuzz(func(t *testing.T, text string) {
		n, err := CompileValue(text, scope)
		_, listErr := Select(Request{Select: text}, scope)
		for _, err := range []error{err, listErr} {
			if e, ok := errors.AsType[*Error](err); err != nil && (!ok || e.Start > e.End || e.End > len(text) || e.Error() == "") {
				t.Fatalf("bad error %#v", err)
			}
		}
		if err != nil {
			return
		}
		checkInvariants(t, n)
		var e Evaluator
		together, alone := make([]Value, len(allRows)), make([]Value, len(allRows))
		err = e.Eval(n, tableInput{}, allRows, together)
		for i := range allRows {
			err = errors.Join(err, e.Eval(n, tableInput{}, allRows[i:i+1], alone[i:]))
		}
		if err != nil || n.String() == "" || show(together, n.Type) != show(alone, n.Type) {
			t.Fatalf("%s gives %v at once, and %v by row (%v)", n, together, alone, err)
		}
	})
}
