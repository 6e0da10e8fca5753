package csvread

import (
	"fmt"
	"testing"

	"github.com/weft/weft/internal/expr"
)

func TestTypedColumn(t *testing.T) {
	for _, c := range []struct {
		values []string
		null   []bool
		want   string
	}{
		{[]string{"9", "x", "10"}, []bool{false, true, false}, "int64 [9 (null) 10] false"},
		{[]string{"2024-01-31"}, nil, "date32 [2024-01-31] false"},
		{[]string{`a,"b`, ""}, nil, `utf8 ["a,\"b" ""] false`},
		{[]string{"1", "NA"}, nil, `utf8 ["1" "NA"] true`},
	} {
		field, values, err := TypedColumn(c.values, c.null)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(field.Type, " ", values, " ", field.Metadata.FindKey(expr.UnorderedKey) >= 0); got != c.want {
			t.Errorf("%q gave %s, want %s", c.values, got, c.want)
		}
	}
}
