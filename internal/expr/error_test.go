package expr

import (
	"slices"
	"strings"
	"testing"
)

func TestErrorNamesTheValue(t *testing.T) {
	long := strings.Repeat("é", 5000)
	for _, c := range []struct{ text, message, value, shown string }{
		{"l.s::INT", "cannot cast l.s to INTEGER", "'Éa%b'", "cannot cast l.s to INTEGER, for 'Éa%b' (at column 1)"},
		{"''::INT", "cannot cast '' to INTEGER", "''", "for ''"},
		{"l.u::BIGINT", "cannot cast l.u to BIGINT", "18446744073709551615", "for 18446744073709551615"},
		{"-l.u", "integer overflow in -l.u", "18446744073709551615", "for 18446744073709551615"},
		{"l.u * l.b", "integer overflow in l.u * l.b", "18446744073709551615 * 2", "for 18446744073709551615 * 2"},
		{"l.span * 3000000000", "time overflow in l.span * 3000000000", "1 month * 3000000000", "for 1 month *"},
		{"$odd::DATE", "cannot cast $odd to DATE", "'\x1b\n\u00a0\xff\"'", `for '\x1b\n\u00a0\xff"'`},
		{"$long::DATE", "cannot cast $long to DATE", "'" + long[:120] + "...'", "é...' (at"},
	} {
		scope := testScope()
		scope.Parameters = map[string]any{"odd": "\x1b\n\u00a0\xff\"", "long": long}
		n, err := CompileValue(c.text, scope)
		out := make([]Value, 1)
		if err != nil || new(Evaluator).Eval(n, tableInput{}, allRows[:1], out) != nil {
			t.Fatal(c.text, err)
		}
		got := out[0].Err
		if got == nil || got.Message != c.message || got.Value != c.value || !strings.Contains(got.Error(), c.shown) {
			t.Errorf("%s gives %#v, shown as %v", c.text, got, got)
		}
	}
}

func TestFailingRowsShareTheirAllocations(t *testing.T) {
	rows := slices.Repeat([]int32{1}, 1024)
	n, out := mustCompile(t, "l.a * r.b"), make([]Value, len(rows))
	var e Evaluator
	allocations := testing.AllocsPerRun(10, func() { _ = e.Eval(n, tableInput{}, rows, out) })
	if out[0].Err == nil || allocations > 16 {
		t.Errorf("%d rows like %v take %v allocations", len(rows), out[0], allocations)
	}
}
