package join_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/testing/arrowtest"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

// firstColumn returns the type and the values of a join's first column. It is nil if the expressions or a value are refused.
func (r *rig) firstColumn(left, right operators.Source, options join.Options) (spelled []string) {
	r.Helper()
	j, err := join.New(left, right, options)
	if err == nil {
		spelled = []string{j.Schema().Field(0).Type.String()}
		err = operators.Drain(r.Context(), r.env, j, func(batch arrow.RecordBatch) error {
			spelled = append(spelled, arrowtest.Values(batch.Column(0))...)
			return array.Validate(batch.Column(0))
		})
	}
	if _, refused := errors.AsType[*expr.Error](err); refused {
		return nil
	}
	if err != nil {
		r.Errorf("%+v on %v: %v", options, right.Schema().Field(0).Type, err)
	}
	return spelled
}

// Totals in memory, totals that go through a spill, and groups of listed pairs share little code.
func TestEveryAggregateOfEveryType(t *testing.T) {
	r, random := newRig(t), rand.New(rand.NewPCG(1, 1))
	types := slices.Concat(arrowtest.FlatTypes(), arrowtest.Nestings(texts))
	// Random intervals are thousands of years long, which overflows the duration that an aggregate makes of one.
	types = slices.DeleteFunc(types, func(t arrow.DataType) bool { return strings.HasSuffix(t.Name(), "interval") })
	left, accepted := r.source(3, counting("n", 5)), map[string]int{}
	for _, dtype := range types {
		schema := arrow.NewSchema([]arrow.Field{{Name: "x", Type: dtype, Nullable: true}}, nil)
		right := operators.FromBatches(schema, arrowtest.Batch(random, schema, 7), arrowtest.Batch(random, schema, 9))
		for _, aggregate := range []string{
			"count(x)", "min(x)", "max(x)", "bool_or(x)", "arg_min(x, r.rowid % 3)", "arg_max(r.rowid, x)", "arg_max(coalesce(x, x), r.rowid)",
			"sum(x)", "avg(x)", "count(DISTINCT x)", "median(x)", "covered(x, x)", "list(x)", "list(DISTINCT x)", "string_agg(x)",
		} {
			if arrow.IsFloating(dtype.ID()) && (aggregate == "sum(x)" || aggregate == "avg(x)") {
				continue // Their rounding depends on the order.
			}
			options := join.Options{On: "r.rowid // 4 = l.n", Type: join.Left, Per: join.PerLeft, Ordered: true, Select: aggregate}
			want := r.firstColumn(left, right, options)
			if want != nil {
				accepted[aggregate]++
			}
			spilled, listed := options, options
			spilled.BuildMemory = 600
			listed.Select += ", list(1)"
			for _, other := range []join.Options{spilled, listed} {
				if got := r.firstColumn(left, right, other); !slices.Equal(got, want) {
					t.Errorf("%s of %v in %d bytes:\n got %.200s\nwant %.200s", other.Select, dtype, other.BuildMemory, fmt.Sprint(got), fmt.Sprint(want))
				}
			}
		}
	}
	for _, aggregate := range []string{"count(x)", "list(x)", "arg_min(x, r.rowid % 3)"} {
		if accepted[aggregate] != len(types) {
			t.Errorf("%s takes %d of %d types", aggregate, accepted[aggregate], len(types))
		}
	}
}
