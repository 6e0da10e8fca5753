package scan_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/format/widen"
	"github.com/weft/weft/operators/scan"
)

func TestSubnormalHalvesHaveTrueBounds(t *testing.T) {
	half := arrow.FixedWidthTypes.Float16
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "x", Type: half}}, nil))
	defer b.Release()
	least := float16.FromBits(0x8200) // -2^-15
	b.Field(0).(*array.Float16Builder).AppendValues([]float16.Num{least, float16.FromBits(1)}, nil)
	s := open(t, must(encode(b.NewRecordBatch())), scan.Options{Where: "x < -1e-5"})
	if rows, err := collect(t.Context(), t, newEnv(1, 0), s); len(rows) != 1 {
		t.Errorf("got %q, %v", rows, err)
	}
	extremes := s.Metadata().Columns[0]
	if extremes.Min.Float != -0x1p-15 || extremes.Max.Float != 0x1p-24 {
		t.Errorf("the extremes are %+v", extremes)
	}
	built := must(widen.Build(memory.DefaultAllocator, half, 1, func(int) expr.Value { return extremes.Min }))
	if got := built.(*array.Float16).Value(0); got != least {
		t.Errorf("the least is laid out as %#x", got.Uint16())
	}
}
