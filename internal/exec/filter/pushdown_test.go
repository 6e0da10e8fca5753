package filter_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/exec/flow"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
	"github.com/weft/weft/operators/scan"
)

var (
	oddTexts = []string{"", "' OR true --", "$p", "\x00", "\xff\xfe", "\xff\xfd"}
	oddInts  = []int64{math.MinInt64, math.MinInt64 + 1, -1, 0, math.MaxInt64 - 1, math.MaxInt64}
	oddReals = []float64{math.NaN(), math.Inf(-1), math.Inf(1), 0.1, math.Nextafter(0.1, 1), 5e-324}
)

// oddFile has a row group for each odd value, with its place in id and a wide column that no predicate uses.
func oddFile(t *testing.T) *scan.Scan {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "row", Type: arrow.BinaryTypes.Binary},
		{Name: "mark", Type: arrow.PrimitiveTypes.Int64}, {Name: "real", Type: arrow.PrimitiveTypes.Float64},
		{Name: "at", Type: arrow.FixedWidthTypes.Timestamp_ns}, {Name: "wide", Type: arrow.BinaryTypes.String},
	}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for i := range oddTexts {
		builder.Field(0).(*array.Int64Builder).Append(int64(i))
		builder.Field(1).(*array.BinaryBuilder).AppendString(oddTexts[i])
		builder.Field(2).(*array.Int64Builder).Append(oddInts[i])
		builder.Field(3).(*array.Float64Builder).Append(oddReals[i])
		builder.Field(4).(*array.TimestampBuilder).Append(arrow.Timestamp(oddInts[i]))
		builder.Field(5).(*array.StringBuilder).Append("unused")
	}
	var file bytes.Buffer
	table := array.NewTableFromRecords(schema, []arrow.RecordBatch{builder.NewRecordBatch()})
	if err := pqarrow.WriteTable(table, &file, 1, nil, pqarrow.DefaultWriterProps()); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "odd.parquet")
	if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	source, err := scan.Open(t.Context(), []string{path}, scan.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = source.Close() })
	return source
}

// rowsOf gives a join's output as sorted text.
func rowsOf(t *testing.T, left, right flow.Source, spec weft.JoinOptions, options ...weft.Option) string {
	t.Helper()
	env, err := weft.NewEnv(append(options, weft.WithThreads(3))...)
	if err != nil {
		t.Fatal(err)
	}
	joined, err := join.New(left, right, spec)
	if err != nil {
		t.Fatal(err)
	}
	var rows []string
	for batch, err := range operators.Batches(t.Context(), env, joined) {
		if err != nil {
			t.Fatal(err)
		}
		for i := range int(batch.NumRows()) {
			var cells []string
			for c, column := range batch.Columns() {
				cells = append(cells, batch.ColumnName(c)+"="+column.ValueStr(i))
			}
			rows = append(rows, strings.Join(cells, ","))
		}
	}
	slices.Sort(rows)
	return strings.Join(rows, " ")
}

func TestParametersArePushedDownUnchanged(t *testing.T) {
	left, right := oddFile(t), oddFile(t)
	for i := range oddTexts {
		var at any = time.Unix(0, oddInts[i])
		if oddInts[i] <= -math.MaxInt64 || oddInts[i] == math.MaxInt64 { // These are infinite, as no time.Time is.
			at = expr.Constant{Type: expr.Type{Kind: expr.Timestamp, Scale: 9}, Value: expr.Value{Int: oddInts[i]}}
		}
		for column, value := range map[string]any{"row": oddTexts[i], "mark": oddInts[i], "real": oddReals[i], "at": at} {
			spec := weft.JoinOptions{On: "l.id = r.id AND l." + column + " = $p", Parameters: map[string]any{"p": value}, Select: "r.id"}
			if got, want := rowsOf(t, left, right, spec), fmt.Sprint("id=", i); got != want {
				t.Errorf("%s = %#v gives %q, want %q", column, value, got, want)
			}
		}
	}
	if left.Stats().RowGroupsSkipped == 0 {
		t.Error("no row group was skipped")
	}
	// Keys are told apart by their printed form.
	spec := weft.JoinOptions{
		On: "l.id = 0 AND (contains(r.row, $a) OR contains(r.row, $b))", Nearest: "abs(r.id - $near)", Select: "r.id",
		Parameters: map[string]any{"a": []byte{0xfe}, "b": []byte{0xfd}, "near": 9},
	}
	if got := rowsOf(t, left, right, spec); got != "id=5" {
		t.Errorf("got %q", got)
	}
}

func TestRowNumbersCountRowsThatAScanCouldSkip(t *testing.T) {
	source := oddFile(t)
	for joinType, want := range map[join.Type]string{
		join.Inner:     "left_row=4,right_row=3 left_row=5,right_row=4",
		join.RightSemi: "right_row=3 right_row=4",
		join.LeftMark:  "left_row=0,mark=false left_row=1,mark=false left_row=2,mark=false left_row=3,mark=false left_row=4,mark=true left_row=5,mark=true",
	} {
		for _, build := range []join.Build{join.BuildLeft, join.BuildRight} {
			spec := weft.JoinOptions{On: "l.id = r.id + 1 AND l.id > 2 AND r.mark >= 0", Type: joinType, Build: build, RowNumbers: true}
			if got := rowsOf(t, source, source, spec); got != want {
				t.Errorf("%s, building the %s: got %s", joinType, build, got)
			}
		}
	}
	if _, err := join.New(source, source, weft.JoinOptions{On: "true", RowNumbers: true, Select: "l.id"}); err == nil {
		t.Error("row numbers are accepted with a select list")
	}
}

func TestRowNumbersHoldOnlyThePredicatesColumns(t *testing.T) {
	const rows, limit = 10_000, 2 << 20
	schema := arrow.NewSchema([]arrow.Field{{Name: "wide", Type: arrow.BinaryTypes.String}, {Name: "v", Type: arrow.PrimitiveTypes.Int64}}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for v := range int64(rows) {
		builder.Field(0).(*array.StringBuilder).Append(strings.Repeat("x", 2*limit/rows))
		builder.Field(1).(*array.Int64Builder).Append(v)
	}
	source := flow.FromBatches(schema, builder.NewRecordBatch())
	spec := weft.JoinOptions{On: "l.v = r.v + 9999", RowNumbers: true}
	if got := rowsOf(t, source, source, spec, weft.WithMemoryLimit(limit), weft.WithoutSpill()); got != "left_row=9999,right_row=0" {
		t.Errorf("got %s", got)
	}
}
