package join_test

import (
	"reflect"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

func TestOutline(t *testing.T) {
	var fields []arrow.Field
	for _, name := range []string{"a", "b", "c"} {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64})
	}
	input, first := operators.FromBatches(arrow.NewSchema(fields, nil)), []int{0}
	for _, c := range []struct {
		options join.Options
		want    join.Outline
	}{
		{join.Options{Select: "l.b"}, join.Outline{Build: join.BuildRight, LeftKeys: first, RightKeys: first}},
		{join.Options{Having: "r.rowid > 0"}, join.Outline{Build: join.BuildRight, LeftKeys: first, RightKeys: first, ReadsRowID: true}},
		{join.Options{Nearest: "r.c, l.rowid"}, join.Outline{Build: join.BuildRight, LeftKeys: first, RightKeys: []int{0, 2}, ReadsRowID: true}},
		{join.Options{Per: join.PerLeft, Select: "list(l.c)", Ordered: true}, join.Outline{Build: join.BuildRight, LeftKeys: []int{0, 2}, RightKeys: first}},
		{join.Options{Per: join.PerLeft, Select: "count(*)", Nearest: "r.a"}, join.Outline{Build: join.BuildRight, LeftKeys: first, RightKeys: first}},
		{
			join.Options{Per: join.PerRight, Select: "r.c, 1+(count(*) FILTER (WHERE r.b > 0)) AS n", Having: "n<max(l.b)"},
			join.Outline{Build: join.BuildLeft, LeftKeys: []int{0, 1}, RightKeys: []int{0, 1}, Partials: &join.Partials{
				Aggregates: []string{"count(*) FILTER (WHERE r.b > 0) AS partial_0", "max(l.b) AS partial_1"},
				Select:     "r.c, 1+(coalesce(sum(l.partial_0), 0)) AS n", Having: "n<max(l.partial_1)",
			}},
		},
	} {
		c.options.On = "l.a < r.a"
		j, err := join.New(input, input, c.options)
		if err != nil {
			t.Fatal(err)
		}
		if got := j.Outline(); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%+v:\n got %+v, %+v\nwant %+v, %+v", c.options, got, got.Partials, c.want, c.want.Partials)
		}
	}
}
