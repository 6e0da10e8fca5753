package filter_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/flow"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/testing/kerneltest"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/runtime/pool"
)

const rows = 3000

// sample has n from 0 up, its digits in s, and in m the same but NULL for every seventh.
func sample(t *testing.T) flow.Source {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "n", Type: arrow.PrimitiveTypes.Int64}, {Name: "s", Type: arrow.BinaryTypes.String},
		{Name: "m", Type: arrow.PrimitiveTypes.Int32, Nullable: true},
	}, nil)
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	var batches []arrow.RecordBatch
	for n := range rows {
		b.Field(0).(*array.Int64Builder).Append(int64(n))
		b.Field(1).(*array.StringBuilder).Append(fmt.Sprint(n))
		b.Field(2).(*array.Int32Builder).AppendValues([]int32{int32(n)}, []bool{n%7 != 0})
		if n == 10 || n == 100 || n == rows-1 {
			batches = append(batches, b.NewRecordBatch())
		}
	}
	t.Cleanup(b.Release)
	return flow.FromBatches(schema, batches...)
}

func TestRowsThatMatch(t *testing.T) {
	input := sample(t)
	for text, want := range map[string]func(n int) bool{
		"true":                               func(int) bool { return true },
		"1 > 2":                              func(int) bool { return false },
		"NULL":                               func(int) bool { return false },
		"n >= 0":                             func(int) bool { return true },
		"n % 3 = 1 AND m > 50":               func(n int) bool { return n%3 == 1 && n > 50 && n%7 != 0 },
		"m IS NULL":                          func(n int) bool { return n%7 == 0 },
		"s LIKE '%12%' OR n < 3":             func(n int) bool { return strings.Contains(fmt.Sprint(n), "12") || n < 3 },
		"n < 2 AND n * 9000000000000000 > 0": func(n int) bool { return n == 1 },
	} {
		where, err := filter.Compile(text, input.Schema())
		if err != nil {
			t.Fatal(err)
		}
		var wanted []int64
		for n := range rows {
			if want(n) {
				wanted = append(wanted, int64(n))
			}
		}
		for _, set := range kerneltest.Variants(t) {
			var got []int64
			source := filter.NewSource(input, where, []int{1, 0}).Narrow([]int{1}, flow.Condition{})
			err := operators.Drain(t.Context(), flow.Env{Kernels: set, Pool: pool.New(0)}, source, func(batch arrow.RecordBatch) error {
				got = append(got, batch.Column(0).(*array.Int64).Int64Values()...)
				return nil
			})
			if err != nil || !slices.Equal(got, wanted) {
				t.Errorf("%s on %s: %d rows, want %d; error %v", text, set.ISA, len(got), len(wanted), err)
			}
		}
	}
}

func TestOverflowIsAnError(t *testing.T) {
	input := sample(t)
	where, err := filter.Compile("n * 9000000000000000 > 0", input.Schema())
	if err != nil {
		t.Fatal(err)
	}
	env := flow.Env{Kernels: kerneltest.Variants(t)[0], Pool: pool.New(0)}
	err = operators.Drain(context.Background(), env, filter.NewSource(input, where, nil), func(arrow.RecordBatch) error { return nil })
	if !errors.Is(err, expr.ErrOverflow) {
		t.Errorf("got %v", err)
	}
}
