package scan_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/weft/weft/internal/base/panics"
	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/format/widen"
	"github.com/weft/weft/internal/testing/arrowtest"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/scan"
)

func pickOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomLayout(r *rand.Rand) []parquet.WriterProperty {
	c := compress.Codecs
	return []parquet.WriterProperty{
		parquet.WithCompression(pickOf(r, c.Uncompressed, c.Snappy, c.Snappy, c.Snappy, c.Zstd, c.Gzip, c.Lz4Raw)),
		parquet.WithDataPageVersion(pickOf(r, parquet.DataPageV1, parquet.DataPageV2)),
		parquet.WithDictionaryDefault(r.IntN(3) > 0), parquet.WithDictionaryPageSizeLimit(pickOf[int64](r, 300, 1<<20)),
		parquet.WithDataPageSize(pickOf[int64](r, 300, 3000, 1<<20)), parquet.WithBatchSize(pickOf[int64](r, 61, 1024)),
		parquet.WithMaxRowGroupLength(pickOf[int64](r, 900, 1<<20)), parquet.WithPageIndexEnabled(r.IntN(2) == 0),
		parquet.WithStoreDecimalAsInteger(r.IntN(2) == 0),
	}
}

// byArrowGo reads a file with the library alone.
func byArrowGo(t *testing.T, data []byte) (source operators.Source, err error) {
	table, err := pqarrow.ReadTable(t.Context(), bytes.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	var batches []arrow.RecordBatch
	for reader := array.NewTableReader(table, -1); reader.Next(); {
		reader.RecordBatch().Retain()
		batches = append(batches, reader.RecordBatch())
	}
	return operators.FromBatches(table.Schema(), batches...), nil
}

func TestColumnsReadAsArrowGoReadsThem(t *testing.T) {
	const rows = 2500
	r, env := rand.New(rand.NewPCG(3, 4)), newEnv(1, 0)
	types := append(arrowtest.FlatTypes(), &arrow.Decimal128Type{Precision: 7, Scale: 1}, &arrow.Decimal128Type{Precision: 15},
		&arrow.Decimal128Type{Precision: 25}, &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String})
	types = append(types, arrowtest.Nestings(arrow.BinaryTypes.String)...)
	ids, compared := events(rows), 0
	for _, dtype := range types {
		for round := range 4 {
			values := arrowtest.Array(r, dtype, rows)
			if _, nested := dtype.(arrow.NestedType); round == 0 && !nested {
				values = widen.Nulls(memory.DefaultAllocator, dtype, rows)
			}
			schema := arrow.NewSchema([]arrow.Field{ids.Schema().Field(0), {Name: "v", Type: dtype, Nullable: values.NullN() > 0 || r.IntN(2) == 0}}, nil)
			var data []byte
			var reference operators.Source
			if panics.Catch(func() (err error) {
				if data, err = encode(array.NewRecordBatch(schema, []arrow.Array{ids.Column(0), values}, rows), randomLayout(r)...); err == nil {
					reference, err = byArrowGo(t, data)
				}
				return err
			}) != nil {
				continue // Parquet, or arrow-go, has no such type.
			}
			compared++
			for _, where := range []string{"true", "id % 3 <> 1", "id % 211 < 2", "id BETWEEN 1200 AND 1300 OR id > 2490"} {
				want := must(collect(t.Context(), t, env, filter.NewSource(reference, must(filter.Compile(where, schema)), []int{0, 1})))
				expect(t, fmt.Sprint(dtype, " where ", where), env, open(t, data, scan.Options{Where: where}), want)
			}
		}
	}
	if compared < 2*len(types) {
		t.Errorf("only %d files of %d types were compared", compared, len(types))
	}
}

func TestOtherEncodingsAndLargePages(t *testing.T) {
	batch := events(80_000)
	for name, layout := range map[string][]parquet.WriterProperty{
		"plain": {parquet.WithDictionaryDefault(false), parquet.WithCompression(compress.Codecs.Snappy)},
		"coded": {parquet.WithDictionaryPageSizeLimit(200 << 10), parquet.WithCompression(compress.Codecs.Brotli), parquet.WithCompressionLevel(1)},
		"delta": {
			parquet.WithDictionaryDefault(false), parquet.WithEncodingFor("id", parquet.Encodings.DeltaBinaryPacked),
			parquet.WithEncodingFor("key", parquet.Encodings.ByteStreamSplit), parquet.WithEncodingFor("name", parquet.Encodings.DeltaByteArray),
		},
	} {
		// One row group on several threads decodes its columns at once.
		expect(t, name, newEnv(4, 0), open(t, must(encode(batch, layout...)), scan.Options{}), rowsOf(batch))
	}
}

func TestDamageIsRefusedOrSafeToRead(t *testing.T) {
	r, refused := rand.New(rand.NewPCG(5, 6)), 0
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "n", Type: arrow.PrimitiveTypes.Int32, Nullable: true}, {Name: "s", Type: arrow.BinaryTypes.String, Nullable: true},
		{Name: "b", Type: arrow.FixedWidthTypes.Boolean, Nullable: true}, {Name: "l", Type: arrow.ListOf(arrow.BinaryTypes.String), Nullable: true},
	}, nil)
	env := newEnv(1, 16<<20)
	for round := range 24 {
		layout := randomLayout(r)
		if texts := pickOf(r, parquet.Encodings.DeltaByteArray, parquet.Encodings.DeltaLengthByteArray); round%3 == 0 {
			layout = append(append(layout, deltas("n")...), parquet.WithEncodingFor("s", texts), parquet.WithEncodingFor("l.list.element", texts))
		}
		whole := must(encode(arrowtest.Batch(r, schema, 100), layout...))
		for range 60 {
			data := bytes.Clone(whole)
			for at, n := r.IntN(len(data)-4), r.IntN(4); n >= 0; n-- {
				data[at+n] = pickOf(r, 0, 0xFF, 0x7F, byte(r.Uint32()))
			}
			s, err := scan.OpenReader(t.Context(), "hurt.parquet", bytes.NewReader(data), int64(len(data)), scan.Options{})
			if err == nil {
				s.Metadata()
				var source operators.Source = s
				if where, err := filter.Compile("n > 0", s.Schema()); err == nil && r.IntN(2) == 0 {
					source = s.Filter(expr.Seal(where))
				}
				_, err = collect(t.Context(), t, env, source)
			}
			if err != nil {
				refused++
				expectError(t, err, "hurt.parquet")
			}
		}
	}
	if refused < 200 {
		t.Errorf("only %d files were refused", refused)
	}
}

// A small dictionary of long texts must not be multiplied into a batch that passes the limit.
func TestLongTextsMakeShortBatches(t *testing.T) {
	const rows, length = 3000, 50_000
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "s", Type: arrow.BinaryTypes.String}}, nil))
	defer b.Release()
	for row := range rows {
		b.Field(0).(*array.StringBuilder).Append(strings.Repeat("x", length*(row%10/9)))
	}
	total := 0
	err := operators.Drain(t.Context(), newEnv(1, 4<<20), open(t, must(encode(b.NewRecordBatch())), scan.Options{}), func(batch arrow.RecordBatch) error {
		total += len(batch.Column(0).(*array.String).ValueBytes())
		return nil
	})
	if err != nil || total != rows/10*length {
		t.Errorf("%d bytes, %v", total, err)
	}
}
