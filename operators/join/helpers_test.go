package join_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"go.uber.org/goleak"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

var (
	int64s   = arrow.PrimitiveTypes.Int64
	float64s = arrow.PrimitiveTypes.Float64
	texts    = arrow.BinaryTypes.String

	allTypes = []join.Type{
		join.Inner, join.Left, join.Right, join.Full, join.LeftSemi, join.LeftAnti, join.LeftMark,
		join.RightSemi, join.RightAnti, join.RightMark,
	}
	bothBuilds = []join.Build{join.BuildLeft, join.BuildRight}
)

// rig makes inputs and runs joins. When the test ends, it checks that no goroutine, buffer or reservation is left.
type rig struct {
	*testing.T
	memory *memory.CheckedAllocator
	env    operators.Env
}

func newRig(t *testing.T, options ...weft.Option) *rig {
	r := &rig{T: t, memory: memory.NewCheckedAllocator(memory.NewGoAllocator())}
	var err error
	r.env, err = weft.NewEnv(append([]weft.Option{weft.WithThreads(3)}, options...)...)
	r.must(err)
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() {
		if used := r.env.Pool.Used(); used != 0 {
			t.Errorf("%d bytes are still reserved", used)
		}
		r.memory.AssertSize(t, 0)
		goleak.VerifyNone(t, before)
	})
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// column has nil for NULL, and the stored integer for a time.
type column struct {
	arrow.Field
	values []any
}

func col(name string, t arrow.DataType, values ...any) column {
	return column{arrow.Field{Name: name, Type: t, Nullable: slices.Contains(values, nil)}, values}
}

func series(name string, n int, value func(row int) int64) column {
	values := make([]any, n)
	for row := range values {
		values[row] = value(row)
	}
	return col(name, int64s, values...)
}

func counting(name string, n int) column {
	return series(name, n, func(row int) int64 { return int64(row) })
}

func (r *rig) array(t arrow.DataType, values []any) arrow.Array {
	builder := array.NewBuilder(r.memory, t)
	defer builder.Release()
	for _, value := range values {
		if value == nil {
			builder.AppendNull()
			continue
		}
		switch b := builder.(type) {
		case *array.TimestampBuilder:
			b.Append(arrow.Timestamp(value.(int64)))
		case *array.DurationBuilder:
			b.Append(arrow.Duration(value.(int64)))
		default:
			r.must(b.AppendValueFromString(fmt.Sprint(value)))
		}
	}
	return builder.NewArray()
}

// batches cuts columns into batches that share no buffer or dictionary.
func (r *rig) batches(rowsEach int, columns ...column) (schema *arrow.Schema, batches []arrow.RecordBatch) {
	var fields []arrow.Field
	for _, c := range columns {
		fields = append(fields, c.Field)
	}
	schema = arrow.NewSchema(fields, nil)
	for first, rows := 0, len(columns[0].values); first < rows; first += rowsEach {
		var arrays []arrow.Array
		for _, c := range columns {
			a := r.array(c.Type, c.values[first:min(rows, first+rowsEach)])
			r.Cleanup(a.Release)
			arrays = append(arrays, a)
		}
		batch := array.NewRecordBatch(schema, arrays, int64(arrays[0].Len()))
		r.Cleanup(batch.Release)
		batches = append(batches, batch)
	}
	return schema, batches
}

func (r *rig) source(rowsEach int, columns ...column) operators.Source {
	schema, batches := r.batches(rowsEach, columns...)
	return operators.FromBatches(schema, batches...)
}

func (r *rig) join(left, right operators.Source, options join.Options) *join.Join {
	r.Helper()
	j, err := join.New(left, right, options)
	r.must(err)
	return j
}

// spell gives each row as its cells between commas, with - for NULL.
func spell(batch arrow.RecordBatch) (rows []string) {
	for row := range int(batch.NumRows()) {
		var cells []string
		for _, c := range batch.Columns() {
			cells = append(cells, strings.ReplaceAll(c.ValueStr(row), array.NullValueStr, "-"))
		}
		// A lone cell would still point into the batch, whose memory is reused.
		rows = append(rows, strings.Clone(strings.Join(cells, ",")))
	}
	return rows
}

func (r *rig) collect(ctx context.Context, source operators.Source) (rows []string, err error) {
	var mu sync.Mutex
	err = operators.Drain(ctx, r.env, source, func(batch arrow.RecordBatch) error {
		if !batch.Schema().Equal(source.Schema()) {
			return fmt.Errorf("a batch has the %v", batch.Schema())
		}
		mu.Lock()
		defer mu.Unlock()
		rows = append(rows, spell(batch)...)
		return nil
	})
	return rows, err
}

func (r *rig) sameRows(subject any, got, want []string) {
	r.Helper()
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		r.Fatalf("%+v:\n got %d rows %.300s\nwant %d rows %.300s", subject, len(got), fmt.Sprint(got), len(want), fmt.Sprint(want))
	}
}

// expect runs a join with each side held.
func (r *rig) expect(left, right operators.Source, options join.Options, want []string) {
	r.Helper()
	for _, options.Build = range bothBuilds {
		got, err := r.collect(r.Context(), r.join(left, right, options))
		if err != nil {
			r.Fatalf("%+v: %v", options, err)
		}
		r.sameRows(options, got, want)
	}
}

// truth is ordered so that AND is the minimum and OR the maximum.
type truth int

const (
	no truth = iota
	unknown
	yes
)

func is(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

// expectPairs checks every type of join against the truth of each pair.
func (r *rig) expectPairs(left, right []column, on string, pair func(i, j int) truth) {
	r.Helper()
	const rowsEach = 5
	best := [2][]truth{make([]truth, len(left[0].values)), make([]truth, len(right[0].values))}
	var inner []string
	for i := range best[0] {
		for j := range best[1] {
			outcome := pair(i, j)
			if best[0][i], best[1][j] = max(best[0][i], outcome), max(best[1][j], outcome); outcome == yes {
				inner = append(inner, fmt.Sprint(i, ",", j))
			}
		}
	}
	lone := func(side int, format string, outcomes ...truth) (rows []string) {
		for row, outcome := range best[side] {
			if slices.Contains(outcomes, outcome) {
				rows = append(rows, fmt.Sprintf(format, row))
			}
		}
		return rows
	}
	leftSource := r.source(rowsEach, append(slices.Clone(left), counting("i", len(best[0])))...)
	rightSource := r.source(rowsEach, append(slices.Clone(right), counting("j", len(best[1])))...)
	check := func(t join.Type, columns string, nullAware bool, want ...[]string) {
		r.Helper()
		r.expect(leftSource, rightSource, join.Options{On: on, Type: t, Select: columns, NullAware: nullAware}, slices.Concat(want...))
	}
	leftAlone, rightAlone := lone(0, "%d,-", no, unknown), lone(1, "-,%d", no, unknown)
	check(join.Inner, "i, j", false, inner)
	check(join.Left, "i, j", false, inner, leftAlone)
	check(join.Right, "i, j", false, inner, rightAlone)
	check(join.Full, "i, j", false, inner, leftAlone, rightAlone)
	for side, types := range [2][3]join.Type{{join.LeftSemi, join.LeftAnti, join.LeftMark}, {join.RightSemi, join.RightAnti, join.RightMark}} {
		semi, anti, mark, id := types[0], types[1], types[2], [2]string{"i", "j"}[side]
		check(semi, id, false, lone(side, "%d", yes))
		check(anti, id, false, lone(side, "%d", no, unknown))
		check(anti, id, true, lone(side, "%d", no))
		check(mark, id, false, lone(side, "%d,true", yes), lone(side, "%d,false", no, unknown))
		check(mark, id, true, lone(side, "%d,true", yes), lone(side, "%d,false", no), lone(side, "%d,-", unknown))
	}
}
