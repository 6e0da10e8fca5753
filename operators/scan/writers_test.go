package scan_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/exec/bounds"
	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/scan"
)

// written opens the files that testdata/writers.py made with other tools.
func written(t *testing.T) fs.FS {
	archive := must(zip.OpenReader("testdata/writers.zip"))
	t.Cleanup(func() { _ = archive.Close() })
	return archive
}

// eachWritten runs a test on each file of a table, with the batches that the file must read as.
func eachWritten(t *testing.T, table string, test func(t *testing.T, file *scan.Scan, want []arrow.RecordBatch)) {
	archive := written(t)
	var want []arrow.RecordBatch
	for reader := must(ipc.NewReader(bytes.NewReader(must(fs.ReadFile(archive, table+".arrows"))))); reader.Next(); {
		reader.RecordBatch().Retain()
		want = append(want, reader.RecordBatch())
	}
	names := must(fs.Glob(archive, table+"/*.parquet"))
	if len(names) == 0 || len(want) == 0 {
		t.Fatalf("%s has %d files and %d batches", table, len(names), len(want))
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) { test(t, open(t, must(fs.ReadFile(archive, name)), scan.Options{}), want) })
	}
}

// selected returns one column of the rows that pass.
func selected(source operators.Source, column, where string) operators.Source {
	return filter.NewSource(source, must(filter.Compile(where, source.Schema())), source.Schema().FieldIndices(column))
}

func TestEveryEncodingOfEveryTypeAndShape(t *testing.T) {
	env := newEnv(1, 0)
	for _, table := range []string{"encodings", "duckdb", "nulls", "codes"} {
		eachWritten(t, table, func(t *testing.T, file *scan.Scan, want []arrow.RecordBatch) {
			reference, predicates := operators.FromBatches(want[0].Schema(), want...), []string{"true"}
			if file.Schema().HasField("row") {
				predicates = append(predicates, fmt.Sprintf(`"row" %% 7 < 2 AND "row" > %d`, want[0].NumRows()/2))
			}
			for _, field := range file.Schema().Fields() {
				for _, where := range predicates {
					rows := must(collect(t.Context(), t, env, selected(reference, field.Name, where)))
					expect(t, field.Name+" where "+where, env, selected(file, field.Name, where), rows)
				}
			}
		})
	}
}

func TestLogicalTypesKeepTheirMeaning(t *testing.T) {
	leafType := func(dtype arrow.DataType) arrow.DataType {
		for nested, is := dtype.(arrow.NestedType); is && dtype.ID() != arrow.EXTENSION; nested, is = dtype.(arrow.NestedType) {
			dtype = nested.Fields()[nested.NumFields()-1].Type
		}
		return dtype
	}
	for _, table := range []string{"encodings", "duckdb"} {
		eachWritten(t, table, func(t *testing.T, file *scan.Scan, want []arrow.RecordBatch) {
			for _, field := range file.Schema().Fields() {
				origin := leafType(want[0].Schema().Field(want[0].Schema().FieldIndices(field.Name)[0]).Type)
				matters := []arrow.Type{arrow.EXTENSION, arrow.DURATION, arrow.TIMESTAMP, arrow.INTERVAL_MONTH_DAY_NANO}
				if slices.Contains(matters, origin.ID()) && !arrow.TypeEqual(leafType(field.Type), origin) {
					t.Errorf("%s is %s, want %s", field.Name, field.Type, origin)
				}
			}
		})
	}
}

// literal spells a value of one of the types in the table of bounds.
func literal(v expr.Value, of expr.Type) string {
	switch of.Kind {
	case expr.Text:
		return "'" + v.Text + "'"
	case expr.Float:
		return fmt.Sprintf("'%v'::DOUBLE", v.Float)
	case expr.Bool:
		return fmt.Sprint(v.Int != 0)
	case expr.Date:
		return "DATE '" + arrow.Date32(v.Int).FormattedString() + "'"
	}
	digits := fmt.Sprintf("%+0*d", of.Scale+2, bounds.Big(v))
	return strings.TrimSuffix(digits[:len(digits)-of.Scale]+"."+digits[len(digits)-of.Scale:], ".")
}

func TestPrunedEqualsUnprunedForEachWriter(t *testing.T) {
	env := newEnv(1, 0)
	eachWritten(t, "bounds", func(t *testing.T, file *scan.Scan, want []arrow.RecordBatch) {
		reference, rows := operators.FromBatches(want[0].Schema(), want...), int(want[0].NumRows())
		summary, metadata := must(file.Summarize(t.Context(), env)), file.Metadata()
		for i, field := range file.Schema().Fields() {
			name, values := field.Name, want[0].Column(want[0].Schema().FieldIndices(field.Name)[0])
			if field.Name == "member" {
				name, values = "member.v", want[0].Column(want[0].Schema().FieldIndices("int64")[0])
			}
			value, of := keys.Values(values), keys.TypeOf(values.DataType())
			predicates := []string{name + " IS NULL", name + " IS NOT NULL"}
			for _, row := range []int{1, rows * 5 / 12, rows - 3} {
				for _, op := range []string{"<=", "=", ">="} {
					v, isEnum := value(row), field.Name == "coded" // which may have an order of its own
					if !v.Null && !math.IsNaN(v.Float) && field.Name != "bytes" && (op == "=" || !isEnum) {
						predicates = append(predicates, fmt.Sprint(name, " ", op, " ", literal(v, of)))
					}
				}
			}
			for _, where := range predicates {
				expect(t, where, env, selected(file, "int64", where), must(collect(t.Context(), t, env, selected(reference, "int64", where))))
			}
			var real bounds.Bounds
			for row := range rows {
				real.Include(value(row))
			}
			for _, e := range []scan.Extremes{summary.Columns[i], metadata.Columns[i]} {
				if e.Known && (bounds.Compare(e.Min, real.Min) != 0 || bounds.Compare(e.Max, real.Max) != 0) {
					t.Errorf("%s is said to be from %v to %v, want %v to %v", name, e.Min, e.Max, real.Min, real.Max)
				}
			}
		}
	})
}

func TestInfinitiesAndUUIDsPruneSoundly(t *testing.T) {
	env := newEnv(1, 0)
	eachWritten(t, "duckdb", func(t *testing.T, file *scan.Scan, want []arrow.RecordBatch) {
		reference := operators.FromBatches(want[0].Schema(), want...)
		for _, where := range []string{
			"until = 'infinity'", "until - INTERVAL 1 DAY = 'infinity'", "until_struct.v < '1000-01-01'", "day + 1 = '-infinity'", "day = until",
			"day > TIMESTAMP '9999-01-01 00:00:00'", "key = 'eccbc87e-4b5c-e2fe-2830-8fd9f2a7baf3'", "key > 'e0000000-0000-0000-0000-000000000000'",
			`doc = '{"a":3}'`, "span > INTERVAL 300 DAY",
		} {
			rows := must(collect(t.Context(), t, env, selected(reference, "row", where)))
			if expect(t, where, env, selected(file, "row", where), rows); len(rows) == 0 {
				t.Errorf("no row has %s", where)
			}
		}
	})
}

func TestPagesFromPolarsStillPrune(t *testing.T) {
	data := must(fs.ReadFile(written(t), "bounds/polars-pages.parquet"))
	for _, where := range []string{"float16 = 15", "float64 = 5"} {
		file := open(t, data, scan.Options{Columns: []string{"int64"}, Where: where})
		if rows := must(collect(t.Context(), t, newEnv(1, 0), file)); len(rows) == 0 || file.Stats().RowsRead*4 > file.Metadata().Rows*3 {
			t.Errorf("%s gives %d rows after %+v", where, len(rows), file.Stats())
		}
	}
}

func TestOnlyUsingAnUnknownTypeIsAnError(t *testing.T) {
	env, file := newEnv(1, 0), open(t, must(fs.ReadFile(written(t), "int128.parquet")), scan.Options{})
	expect(t, "the known column", env, selected(file, "wait", "wait = INTERVAL 90 SECOND"), []string{"905f010000000000|"})
	for _, source := range []operators.Source{selected(file, "big", "true"), selected(file, "wait", "bigs IS NULL")} {
		_, err := collect(t.Context(), t, env, source)
		expectError(t, err, `column "big`, "128 bits")
	}
}
