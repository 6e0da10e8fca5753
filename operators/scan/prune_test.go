package scan_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/scan"
)

// drifting has columns that rise with the row, and stretches of NULL, NaN and values at the ends of their types.
func drifting(r *rand.Rand, rows int) arrow.RecordBatch {
	var fields []arrow.Field
	for i, dtype := range []arrow.DataType{
		arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Uint64, arrow.PrimitiveTypes.Float64, arrow.BinaryTypes.String,
		&arrow.Decimal128Type{Precision: 30, Scale: 2}, arrow.FixedWidthTypes.Boolean, arrow.FixedWidthTypes.Date32,
	} {
		fields = append(fields, arrow.Field{Name: string("iufsdbt"[i]), Type: dtype, Nullable: true})
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	defer b.Release()
	for row := range rows {
		for column, builder := range b.Fields() {
			n, stretch := int64(row/10-50+r.IntN(3)), (row/100+3*column)%11
			if stretch == 0 || stretch == 1 && r.IntN(9) == 0 {
				builder.AppendNull()
				continue
			}
			odd := stretch == 5 && r.IntN(20) == 0 || stretch == 7
			switch builder := builder.(type) {
			case *array.Int64Builder:
				if odd {
					n = pickOf[int64](r, math.MinInt64, math.MaxInt64)
				}
				builder.Append(n)
			case *array.Uint64Builder:
				builder.Append(uint64(n))
			case *array.Float64Builder:
				if odd {
					builder.Append(pickOf(r, math.NaN(), math.Inf(1), math.Copysign(0, -1)))
				} else {
					builder.Append(float64(n) / 2)
				}
			case *array.StringBuilder:
				builder.Append(fmt.Sprintf("k%03d%s", n+50, map[bool]string{true: "é and a tail that a writer might cut"}[odd]))
			case *array.Decimal128Builder:
				builder.Append(decimal128.New(map[bool]int64{true: 5, false: n >> 63}[odd], uint64(n*100)))
			case *array.BooleanBuilder:
				builder.Append(stretch > 5)
			case *array.Date32Builder:
				builder.Append(arrow.Date32(n))
			}
		}
	}
	return b.NewRecordBatch()
}

func randomPredicate(r *rand.Rand, depth int) string {
	if depth > 0 && r.IntN(3) > 0 {
		return fmt.Sprintf("%s(%s %s %s)", pickOf(r, "", "", "NOT "), randomPredicate(r, depth-1), pickOf(r, "AND", "OR"), randomPredicate(r, depth-1))
	}
	op, n := pickOf(r, "<", "<=", "=", "<>", ">", ">=", "IS DISTINCT FROM"), r.IntN(220)-60
	number := func() string {
		return pickOf(r, "i", "u", "f", "d", "i", "f", "i + 7", "i * i", "abs(f)", "i % 7", "i // 9", "f * 2 - i", "coalesce(i, 3)", "d * 2", "-d",
			"least(i, u)", "length(s)", "1 / f", "sqrt(f)", "CASE WHEN b THEN i ELSE 4 END", "u >> 2", "CAST(i AS TINYINT)")
	}
	return pickOf(r,
		fmt.Sprintf("%s %s %d", number(), op, n), fmt.Sprintf("%s %s %d", number(), op, n), fmt.Sprintf("%s %s %d.5", number(), op, n),
		fmt.Sprintf("%s %s %s", number(), op, number()), fmt.Sprintf("%s IN (%d, %d)", number(), n, n+30),
		fmt.Sprintf("s %s 'k%03d'", op, n+50), fmt.Sprintf("s LIKE 'k%02d%s'", r.IntN(20), pickOf(r, "%", "_", "%é%", "1")),
		fmt.Sprintf("starts_with(s, 'k%02d')", r.IntN(20)), pickOf(r, "i", "s", "f", "d", "b", "i + 1")+" IS NULL", "b",
		"t "+op+" DATE '1970-02-01'", "u "+op+" 18446744073709551600",
	)
}

func TestPruningNeverChangesTheOutcome(t *testing.T) {
	r, env := rand.New(rand.NewPCG(7, 8)), newEnv(1, 0)
	batch := drifting(r, 1500)
	reference := operators.FromBatches(batch.Schema(), batch)
	var files []*scan.Scan
	for _, groupRows := range []int64{100, 500} {
		files = append(files, open(t, must(encode(batch, parquet.WithMaxRowGroupLength(groupRows), parquet.WithPageIndexEnabled(true),
			parquet.WithBloomFilterEnabled(true), parquet.WithMaxBloomFilterBytes(1024), parquet.WithDictionaryDefault(groupRows == 100),
			parquet.WithDataPageSize(200), parquet.WithBatchSize(25))), scan.Options{}))
	}
	for range 120 {
		text := randomPredicate(r, 2)
		where := must(filter.Compile(text, batch.Schema()))
		want, wantErr := collect(t.Context(), t, env, filter.NewSource(reference, where, []int{3, 0}))
		for _, file := range files {
			// A hint may keep any row, and must keep those that pass or fail.
			hinted := struct{ operators.Source }{file.Narrow(filter.All(batch.Schema()), expr.Seal(where))}
			for _, source := range []operators.Source{file, hinted} {
				got, err := collect(t.Context(), t, env, filter.NewSource(source, where, []int{3, 0}))
				if (err == nil) != (wantErr == nil) || err == nil && !slices.Equal(got, want) {
					t.Fatalf("%s: %d rows and %v, want %d and %v", text, len(got), err, len(want), wantErr)
				}
			}
		}
	}
	if stats := files[0].Stats(); stats.RowGroupsSkipped < stats.RowGroupsRead/5 {
		t.Errorf("little was pruned: %+v", stats)
	}
}

func TestOnlyWhatMattersIsRead(t *testing.T) {
	const rows = 40_000
	data := must(encode(events(rows), parquet.WithMaxRowGroupLength(rows/4), parquet.WithPageIndexEnabled(true), parquet.WithDataPageSize(4096),
		parquet.WithBatchSize(100), parquet.WithDictionaryDefault(false), parquet.WithBloomFilterEnabledFor("key", true), parquet.WithMaxBloomFilterBytes(32<<10)))
	for _, c := range []struct {
		scan.Options
		rows, groups int64
		share        float64
	}{
		{scan.Options{Where: "id BETWEEN 25000 AND 25009"}, 10, 1, 0.03},
		{scan.Options{Where: "abs(id - 25000) * 2 < 3"}, 3, 1, 0.03},
		{scan.Options{Where: "name LIKE 'name-01234%'"}, 10, 1, 0.03},
		{scan.Options{Where: "key = 12345"}, 0, 0, 0.005},
		{scan.Options{Where: "key IN (12340, 1, 2, 3, 4)"}, 1, 1, 0.17},
		{scan.Options{Where: "key % 100000 = 70"}, 4, 4, 0.2},
		{scan.Options{Columns: []string{"key"}}, rows, 4, 0.14},
		{scan.Options{Columns: []string{}, Where: "id >= 10000"}, 30_000, 0, 0.005},
	} {
		s := open(t, data, c.Options)
		got, stats := must(collect(t.Context(), t, newEnv(2, 0), s)), s.Stats()
		if share := float64(stats.BytesRead) / float64(len(data)); int64(len(got)) != c.rows || stats.RowGroupsRead != c.groups || share > c.share {
			t.Errorf("%s: %d rows from %.3f of the file, %+v", cmp.Or(c.Where, fmt.Sprint(c.Columns)), len(got), share, stats)
		}
	}
}

func TestSummaries(t *testing.T) {
	s := open(t, must(encode(events(1000), parquet.WithMaxRowGroupLength(100))), scan.Options{Columns: []string{"id", "name"}, Where: "id >= 250 AND id < 700"})
	describe := func(s scan.Summary) string {
		return fmt.Sprintln(s.Rows, s.Columns[0].Min.Int, s.Columns[0].Max.Int, s.Columns[1].Min.Text, s.Columns[1].Max.Text)
	}
	if got := describe(s.Metadata()); got != "1000 0 999 name-000000 name-000999\n" || s.Stats().RowGroupsRead != 0 {
		t.Errorf("the metadata gives %s", got)
	}
	if got := describe(must(s.Summarize(t.Context(), newEnv(2, 0)))); got != "450 250 699 name-000250 name-000699\n" || s.Stats().RowGroupsRead != 1 {
		t.Errorf("the summary is %s after %+v", got, s.Stats())
	}
	bare := open(t, must(encode(events(10), parquet.WithStats(false))), scan.Options{Columns: []string{"id", "name"}})
	if got := describe(must(bare.Summarize(t.Context(), newEnv(1, 0)))); bare.Metadata().Columns[0].Known || got != "10 0 9 name-000000 name-000009\n" {
		t.Errorf("without statistics, the summary is %s", got)
	}
}
