package gather_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/testing/arrowtest"
)

func TestLocate(t *testing.T) {
	for seed := range 50 {
		random, schema := seeded(seed), schemaOf()
		table := gather.NewTable(schema)
		var lengths []int
		for range 30 {
			length := random.IntN([]int{3, 3, 3, 500}[random.IntN(4)])
			must(t, table.Append(array.NewRecordBatch(schema, nil, int64(length))))
			if length > 0 {
				lengths = append(lengths, length)
				table.Locate(0) // appending must still work after a read
			}
		}
		row := 0
		for segment, length := range lengths {
			if batch, first := table.Segment(segment); first != row || batch.NumRows() != int64(length) {
				t.Fatalf("segment %d starts at %d with %d rows", segment, first, batch.NumRows())
			}
			for offset := range length {
				if s, o := table.Locate(row); s != segment || o != offset {
					t.Fatalf("seed %d: row %d is at %d:%d, not %d:%d", seed, row, s, o, segment, offset)
				}
				row++
			}
		}
		if table.NumRows() != row || table.NumSegments() != len(lengths) {
			t.Fatalf("%d rows in %d segments", table.NumRows(), table.NumSegments())
		}
	}
}

func TestFullTable(t *testing.T) {
	table := tableOf(t, array.NewNull(gather.MaxRows-20), array.NewNull(20))
	if table.Append(batchOf(array.NewNull(1))) == nil {
		t.Error("a row past MaxRows was accepted")
	}
	if segment, offset := table.Locate(gather.MaxRows - 1); segment != 1 || offset != 19 {
		t.Errorf("the last row is at %d:%d", segment, offset)
	}
	rows := rangeOf(gather.MaxRows-30, 30)
	rows.AppendMask(gather.MaxRows-64, []uint64{1<<64 - 1})
	rows.AppendIndexes([]uint32{0, gather.MaxRows - 1})
	if got, err := gatherAll(table, rows); err != nil || got.Len() != 96 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAppendChecksTheSchema(t *testing.T) {
	int8Type := arrow.PrimitiveTypes.Int8
	table := gather.NewTable(schemaOf(int8Type))
	renamed := arrow.NewSchema([]arrow.Field{{Name: "other", Type: int8Type}}, nil)
	for _, schema := range []*arrow.Schema{schemaOf(), schemaOf(arrow.PrimitiveTypes.Int16), renamed} {
		if table.Append(arrowtest.Batch(seeded(1), schema, 3)) == nil {
			t.Errorf("accepted %s", schema)
		}
	}
}

func TestOutputOutlivesTheTableAndLeaksNothing(t *testing.T) {
	checked := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer checked.AssertSize(t, 0)
	dtype := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	builder := array.NewRecordBuilder(checked, schemaOf(dtype))
	must(t, builder.Field(0).AppendValueFromString("word"))
	batch := builder.NewRecordBatch()
	builder.Release()
	table := gather.NewTable(batch.Schema())
	must(t, table.Append(batch))
	batch.Release()
	got, err := gatherAll(table, rangeOf(0, 1))
	must(t, err)
	table.Release()
	if got.ValueStr(0) != "word" || table.NumRows() != 0 {
		t.Errorf("got %v", got)
	}
	got.Release()
}

func TestBatchBytes(t *testing.T) {
	const rows, slices = 4000, 8
	types := append(arrowtest.FlatTypes(), arrowtest.Nestings(arrow.BinaryTypes.String)...)
	for seed, dtype := range types {
		column := arrowtest.Array(seeded(seed), dtype, rows)
		batch := batchOf(column)
		size, got := int64(column.Data().SizeInBytes()), gather.BatchBytes(batch)
		if got > size || got < size*9/10-1000 {
			t.Errorf("%s: %d bytes, where its buffers have %d", dtype, got, size)
		}
		twice := array.NewRecordBatch(schemaOf(dtype, dtype), []arrow.Array{column, column}, rows)
		if again := gather.BatchBytes(twice); again != got {
			t.Errorf("%s: %d bytes alone, and %d beside itself", dtype, got, again)
		}
		for i := range int64(slices) {
			part := gather.BatchBytes(batch.NewSlice(i*rows/slices, (i+1)*rows/slices))
			if own := got / slices; part < own*3/4-200 || part > own*5/4+200 {
				t.Errorf("%s: slice %d has %d of %d bytes", dtype, i, part, got)
			}
		}
	}
}
