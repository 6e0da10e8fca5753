package pqfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/runtime/pool"
)

// fileOf returns a file of one row group, without an Arrow schema. write fills each column in turn.
func fileOf(t *testing.T, columns schema.FieldList, write func(file.ColumnChunkWriter)) []byte {
	var data bytes.Buffer
	w := file.NewParquetWriter(&data, must(schema.NewGroupNode("row", parquet.Repetitions.Required, columns, -1)))
	group := must(w.AppendRowGroupChecked())
	for range columns {
		write(must(group.NextColumn()))
	}
	if err := errors.Join(group.Close(), w.Close()); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func readField(ctx context.Context, f *File, field int) (arrow.Array, error) {
	source, done, _ := f.Open()
	defer done()
	buffers := pool.New(0)
	budget := NewBudget(buffers.Consumer("scan"), 0)
	budget.Kernels, budget.Pool, budget.ArrayBytes = kernels.Scalar(), buffers, 1<<20
	column := f.Group(source, budget, 0).Column(field)
	defer column.Close()
	return column.Read(ctx, []Span{{End: f.Rows(0)}}, int(f.Rows(0)))
}

func int96Of(daysFrom1970 int32, nanoseconds int64) (value parquet.Int96) {
	binary.LittleEndian.PutUint64(value[:], uint64(nanoseconds))
	binary.LittleEndian.PutUint32(value[8:], uint32(daysFrom1970+julian1970))
	return value
}

func TestInt96IsExactOrRefused(t *testing.T) {
	const day, to9999 = 86_400_000_000, 2_932_896
	// Spark adds the microseconds from the first Julian day to 1970 before it divides, which may overflow.
	far := int64(9_100_000_000_000_000_000)
	wrapped := far + julian1970*day
	for _, c := range []struct {
		values []parquet.Int96
		want   string
	}{
		{[]parquet.Int96{int96Of(-1, 1000), int96Of(0, -1000)}, fmt.Sprint("timestamp[us] ", []int64{1 - day, -1})},
		{[]parquet.Int96{int96Of(to9999, 0)}, fmt.Sprint("timestamp[us] ", []int64{to9999 * day})},
		{[]parquet.Int96{int96Of(0, 0), int96Of(-1, 1)}, fmt.Sprint("timestamp[ns] ", []int64{0, 1 - 1000*day})},
		{[]parquet.Int96{int96Of(math.MaxInt64/day, math.MaxInt64%day*1000)}, fmt.Sprint("timestamp[us] ", []int64{math.MaxInt64})},
		{[]parquet.Int96{int96Of(int32(wrapped/day)-julian1970, wrapped%day*1000)}, fmt.Sprint("timestamp[us] ", []int64{far})},
		{[]parquet.Int96{int96Of(1<<30, 0)}, "outside the range"},
		{[]parquet.Int96{int96Of(0, 1), int96Of(to9999, 0)}, "outside the range of timestamp[ns]"},
		{append(slices.Repeat([]parquet.Int96{int96Of(0, 0)}, 3*surveyBatchRows), int96Of(0, 1)), fmt.Sprint("timestamp[ns] ", append(make([]int64, 3*surveyBatchRows), 1))},
	} {
		data := fileOf(t, schema.FieldList{schema.NewInt96Node("t", parquet.Repetitions.Required, -1)}, func(w file.ColumnChunkWriter) {
			must(w.(*file.Int96ColumnChunkWriter).WriteBatch(c.values, nil, nil))
		})
		times, err := readField(t.Context(), must(Open(t.Context(), inMemory(data), unlimited())), 0)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(times.DataType(), " ", times.(*array.Timestamp).TimestampValues())
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("got %.200s, want %s", got, c.want)
		}
	}
}

func TestSparksInt96IsAnInstant(t *testing.T) {
	var data bytes.Buffer
	columns := schema.FieldList{schema.NewInt96Node("t", parquet.Repetitions.Required, -1)}
	w := file.NewParquetWriter(&data, must(schema.NewGroupNode("row", parquet.Repetitions.Required, columns, -1)))
	if err := errors.Join(w.AppendKeyValueMetadata(sparkSchemaKey, "{}"), w.Close()); err != nil {
		t.Fatal(err)
	}
	if got := must(Open(t.Context(), inMemory(data.Bytes()), unlimited())).Schema.Field(0).Type.String(); got != "timestamp[us, tz=UTC]" {
		t.Errorf("got %s", got)
	}
}

func TestAnUnknownLogicalTypeSpoilsOnlyItsColumn(t *testing.T) {
	required := parquet.Repetitions.Required
	date := func(name string) schema.Node {
		return must(schema.NewPrimitiveNodeLogical(name, required, schema.DateLogicalType{}, parquet.Types.Int32, -1, -1))
	}
	columns := schema.FieldList{date("odd"), must(schema.NewGroupNode("holder", required, schema.FieldList{date("odd")}, -1)), date("known")}
	data := fileOf(t, columns, func(w file.ColumnChunkWriter) {
		must(w.(*file.Int32ColumnChunkWriter).WriteBatch([]int32{1}, nil, nil))
	})
	// DATE is member 6 of the union of logical types. Member 9 was never given out.
	member := func(number byte) []byte { return []byte{4<<4 | thriftStruct, number<<4 | thriftStruct, 0, 0} }
	f := must(Open(t.Context(), inMemory(bytes.Replace(data, member(6), member(9), 2)), unlimited()))
	for field, want := range []string{"unknown logical type", "unknown logical type", "[1970-01-02] <nil>"} {
		if got := fmt.Sprint(readField(t.Context(), f, field)); !strings.Contains(got, want) {
			t.Errorf("column %d gives %s, want %s", field, got, want)
		}
	}
	if f.Leaf([]int{0}) != nil || f.Leaf([]int{1, 0}) != nil || f.Schema.Field(2).Type.ID() != arrow.DATE32 {
		t.Errorf("an unknown type has statistics, or a known one is lost: %s", f.Schema)
	}
}

func TestFilesLaidEndToEndAreRefused(t *testing.T) {
	one := func(value int64) []byte {
		return fileOf(t, schema.FieldList{schema.NewInt64Node("v", parquet.Repetitions.Required, -1)}, func(w file.ColumnChunkWriter) {
			must(w.(*file.Int64ColumnChunkWriter).WriteBatch([]int64{value}, nil, nil))
		})
	}
	if _, err := Open(t.Context(), inMemory(slices.Concat(one(1), one(2))), unlimited()); !strings.Contains(fmt.Sprint(err), "end to end") {
		t.Errorf("got %v", err)
	}
}
