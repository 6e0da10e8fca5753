package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/scan"
)

const scanRows = 2 << 20

func saveEvents(b *testing.B) string {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64, Nullable: true}, {Name: "amount", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
		{Name: "score", Type: arrow.PrimitiveTypes.Float64, Nullable: true},
		{Name: "city", Type: arrow.BinaryTypes.String, Nullable: true}, {Name: "user", Type: arrow.BinaryTypes.String, Nullable: true},
	}, nil))
	defer builder.Release()
	random := rand.New(rand.NewPCG(1, 2))
	for id := range int64(scanRows) {
		builder.Field(0).(*array.Int64Builder).Append(id)
		builder.Field(1).(*array.Int64Builder).Append(random.Int64N(1e9))
		builder.Field(2).(*array.Float64Builder).Append(random.Float64())
		builder.Field(3).(*array.StringBuilder).Append(fmt.Sprintf("city-%07d", random.IntN(500)))
		builder.Field(4).(*array.StringBuilder).Append(fmt.Sprintf("user-%07d", random.IntN(2e6)))
	}
	path := filepath.Join(b.TempDir(), "events.parquet")
	file, err := os.Create(path)
	if err == nil {
		table := array.NewTableFromRecords(builder.Schema(), []arrow.RecordBatch{builder.NewRecordBatch()})
		layout := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy), parquet.WithPageIndexEnabled(true))
		err = pqarrow.WriteTable(table, file, scanRows/4, layout, pqarrow.DefaultWriterProps()) // It closes the file.
	}
	if err != nil {
		b.Fatal(err)
	}
	return path
}

func BenchmarkScan(b *testing.B) {
	path := saveEvents(b)
	env, err := weft.NewEnv(weft.WithRecycling())
	if err != nil {
		b.Fatal(err)
	}
	for _, c := range []struct {
		name string
		scan.Options
	}{
		{"numbers", scan.Options{Columns: []string{"id", "amount", "score"}}},
		{"all", scan.Options{}},
		{"ordered", scan.Options{Ordered: true}},
		{"needle", scan.Options{Where: "id BETWEEN 700000 AND 700100"}},
		{"filtered", scan.Options{Columns: []string{"id", "amount", "user"}, Where: "score < 0.001"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				source, err := scan.Open(b.Context(), []string{path}, c.Options)
				if err == nil {
					err = operators.Drain(b.Context(), env, source, func(arrow.RecordBatch) error { return nil })
				}
				if err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/scanRows, "ns/row")
		})
	}
}
