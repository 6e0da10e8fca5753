package expr

import "testing"

func TestMarkedTextHasNoOrder(t *testing.T) {
	const reason = "line 3 has '.'; give --csv-null"
	marked := Field{Name: "m", Type: textType, Unordered: reason}
	scope := testScope()
	scope.Left = append(scope.Left, marked, Field{Name: "inner", Type: Type{Kind: Struct, Fields: []Field{marked}}})
	for _, text := range []string{
		"m < r.s", "r.s <= m", "m > 'a'", "NOT m >= 'a'", "m BETWEEN 'a' AND 'b'", "r.s NOT BETWEEN 'a' AND m", "inner.m < r.s",
		"least(r.s, m) = 'a'", "greatest(m, 'a') = 'a'", "lower(m) < r.s", "coalesce(r.s, lower(m)) < 'a'", "coalesce(m) < 'a'",
		"CASE WHEN l.ok THEN 'a' ELSE m END < r.s", "coalesce(m::TEXT, m) < 'a'", "m::TEXT < m",
		// These are mistakes with any text, but the mark says why the column is one.
		"m < 5", "m = r.t", "m - 1 > 0", "abs(m) > 0", "sqrt(m) > 0", "m & 1 = 0", "m", "coalesce(m, 0) = 1",
	} {
		_, err := Compile(text, scope)
		wantMistake(t, err, reason)
	}
	_, err := CompileRanking("lower(m)", scope)
	wantMistake(t, err, reason)
	for _, text := range []string{
		"m = r.s", "m <> 'a'", "m IN ('a', 'b')", "m IS DISTINCT FROM r.s", "m LIKE '1%'", "starts_with(m, r.s)", "length(m) < 3",
		"m::TEXT < r.s", "CAST(lower(m) AS VARCHAR) < r.s", "least(m::TEXT, 'a') < r.s", "m::INT < r.a", "m::DATE < r.day", "m < r.s::INET", "m::INET < r.s::INET",
		"CASE WHEN m = '.' THEN 'a' ELSE l.s END < r.s", "CASE m WHEN '.' THEN 'a' END < r.s",
	} {
		if _, err := Compile(text, scope); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}
