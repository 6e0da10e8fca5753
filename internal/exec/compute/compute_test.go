package compute_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/compute"
	"github.com/weft/weft/internal/exec/flow"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/runtime/pool"
)

var (
	words  = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}
	schema = arrow.NewSchema([]arrow.Field{
		{Name: "i", Type: arrow.PrimitiveTypes.Int8, Nullable: true},
		{Name: "n", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
		{Name: "u", Type: arrow.PrimitiveTypes.Uint64, Nullable: true},
		{Name: "d", Type: &arrow.Decimal128Type{Precision: 38, Scale: 1}, Nullable: true},
		{Name: "t", Type: &arrow.TimestampType{Unit: arrow.Second, TimeZone: "UTC"}, Nullable: true},
		{Name: "s", Type: words, Nullable: true},
		{Name: "p", Type: arrow.StructOf(arrow.Field{Name: "x", Type: arrow.BinaryTypes.String, Nullable: true}), Nullable: true},
	}, nil)
)

const twoRows = `{"i":-128,"n":"4611686018427387904","u":"18446744073709551615","d":"9999999999999999999999999999999999999.0",
	"t":"2024-02-29T12:00:00Z","s":"é","p":{"x":"a"}}, {"n":1}`

// run lends use each batch that a query makes of some rows in JSON. It checks that all memory is freed.
func run(ctx context.Context, t *testing.T, text compute.Text, rows string, use func(arrow.RecordBatch) error) error {
	checked := memory.NewCheckedAllocator(memory.NewGoAllocator())
	defer checked.AssertSize(t, 0)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader("["+rows+"]"))
	if err != nil {
		t.Fatal(err)
	}
	query, err := text.Check(schema)
	if err != nil {
		return err
	}
	env := flow.Env{Kernels: kernels.Scalar(), Pool: pool.New(8<<20, pool.WithAllocator(checked))}
	stream, err := query.Source(flow.FromBatches(schema, batch)).Open(ctx, env, 0, 1)
	if err != nil {
		return err
	}
	for err == nil {
		if batch, err = stream.Next(ctx); err == nil {
			err = release.After(batch, use)
		}
	}
	if err == io.EOF {
		err = nil
	}
	return errors.Join(err, stream.Close())
}

func TestTypesAndValues(t *testing.T) {
	for text, want := range map[string]string{
		"-i":                                    "int64: 128 (null)",
		"coalesce(i, 7)":                        "int8: -128 7",
		"coalesce(i, 700)":                      "int64: -128 700",
		"n + (n - 1)":                           "int64: 9223372036854775807 1",
		"greatest(u, 1)":                        "uint64: 18446744073709551615 1",
		"i::REAL":                               "float32: -128 (null)",
		"i / 8":                                 "float64: -16 (null)",
		"i < 0":                                 "bool: true (null)",
		"n::DECIMAL(20,1) > d":                  "bool: false (null)",
		"i::DECIMAL(5,2)":                       "decimal(5, 2): -128 (null)",
		"(d - 0.5)::TEXT":                       "utf8: 9999999999999999999999999999999999998.5 (null)",
		"t::DATE + 1":                           "date32: 2024-03-01 (null)",
		"t - t":                                 "duration[s]: 0s (null)",
		"upper(s) || p.x":                       "utf8: Éa (null)",
		"p.x":                                   "utf8: a (null)",
		"(n % 256)::INET":                       "utf8: 0.0.0.0 0.0.0.1",
		"NULL":                                  "null: (null) (null)",
		"n + n":                                 "overflow",
		"d * 10":                                "does not fit the type decimal(38, 1)",
		"coalesce(u, n)":                        "does not fit the type int64",
		"t + INTERVAL '300 years 1 nanosecond'": "does not fit the type timestamp[ns",
	} {
		var got string
		err := run(t.Context(), t, compute.Text{Select: text}, twoRows, func(batch arrow.RecordBatch) error {
			column := batch.Column(0)
			got = fmt.Sprintf("%v: %s %s", column.DataType(), column.ValueStr(0), column.ValueStr(1))
			return nil
		})
		if got != want && (!errors.Is(err, expr.ErrOverflow) || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

// None of these texts shows in the size of the input's batch.
func TestLongTextsComeInShortBatches(t *testing.T) {
	const rows = 500
	long := strings.Repeat("x", 4000)
	for list, word := range map[string]string{
		"upper(s)": long, "n || $long": "", "$long": "", "replace(s, 'a', $long)": "a", "CASE WHEN n > 0 THEN s END": long,
	} {
		text, got := compute.Text{Select: list, Parameters: map[string]any{"long": long}}, int64(0)
		input := strings.Repeat(`,{"n":1,"s":"`+word+`"}`, rows)[1:]
		err := run(t.Context(), t, text, input, func(batch arrow.RecordBatch) error {
			got += batch.NumRows()
			if bytes := gather.BatchBytes(batch); bytes > 256<<10 || bytes < batch.NumRows()*int64(len(long)) {
				return fmt.Errorf("%d rows take %d bytes", batch.NumRows(), bytes)
			}
			return nil
		})
		if err != nil || got != rows {
			t.Errorf("%s: %d rows, %v", list, got, err)
		}
	}
}

func TestAHostsFunctionEndsTheStream(t *testing.T) {
	integer, stop := expr.Type{Kind: expr.Int, Bits: 64}, errors.New("stop")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	for _, act := range []func() error{func() error { return stop }, func() error { panic(stop) }, func() error { cancel(stop); return nil }} {
		calls := 0
		f := &expr.Function{Name: "f", Params: []expr.Type{integer}, Result: integer, Call: func(_ [][]expr.Value, _ []expr.Value) error {
			calls++
			return act()
		}}
		text := compute.Text{Select: "n + 1, f(n)", Functions: []*expr.Function{f}}
		err := run(ctx, t, text, strings.Repeat(`,{"n":1}`, 5000)[1:], func(arrow.RecordBatch) error { return nil })
		if !strings.Contains(fmt.Sprint(err), "stop") || calls != 1 {
			t.Errorf("after %d calls: %v", calls, err)
		}
	}
}
