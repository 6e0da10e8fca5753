package weft_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

var pointSchema = arrow.NewSchema([]arrow.Field{
	{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "v", Type: arrow.PrimitiveTypes.Int64},
}, nil)

// pointBatches cuts values into batches, with ids that count from 0.
func pointBatches(values []int64, batchRows int) (batches []arrow.RecordBatch) {
	builder, id := array.NewRecordBuilder(memory.DefaultAllocator, pointSchema), int64(0)
	defer builder.Release()
	for chunk := range slices.Chunk(values, batchRows) {
		for _, v := range chunk {
			builder.Field(0).(*array.Int64Builder).Append(id)
			builder.Field(1).(*array.Int64Builder).Append(v)
			id++
		}
		batches = append(batches, builder.NewRecordBatch())
	}
	return batches
}

// hostForm runs a join of two inputs of points, and passes its output to use.
type hostForm func(ctx context.Context, inputs [2][]arrow.RecordBatch, spec weft.JoinOptions, use func(arrow.RecordBatch) error) error

var hostForms = map[string]hostForm{
	"pull": func(ctx context.Context, inputs [2][]arrow.RecordBatch, spec weft.JoinOptions, use func(arrow.RecordBatch) error) error {
		return eachBatch(weft.Batches(ctx, readerOf(pointSchema, inputs[0]...), readerOf(pointSchema, inputs[1]...), spec, weft.WithThreads(3)), use)
	},
	"push": func(ctx context.Context, inputs [2][]arrow.RecordBatch, spec weft.JoinOptions, use func(arrow.RecordBatch) error) error {
		p, err := weft.NewPusher(ctx, pointSchema, pointSchema, spec, use, weft.WithThreads(3))
		if err != nil {
			return err
		}
		return errors.Join(pushAll(p, rand.New(rand.NewPCG(1, 2)), inputs), p.Close())
	},
	"prepared": func(ctx context.Context, inputs [2][]arrow.RecordBatch, spec weft.JoinOptions, use func(arrow.RecordBatch) error) error {
		p, err := weft.Prepare(ctx, pointSchema, readerOf(pointSchema, inputs[1]...), spec)
		if err != nil {
			return err
		}
		for _, batch := range inputs[0] {
			err = errors.Join(err, eachBatch(p.Probe(ctx, batch), use))
		}
		return errors.Join(err, p.Close())
	},
}

// asTheCommand joins two sources, as the weft command does.
func asTheCommand(ctx context.Context, inputs [2][]arrow.RecordBatch, spec weft.JoinOptions, use func(arrow.RecordBatch) error) error {
	env, err := weft.NewEnv(weft.WithThreads(1)) // Drain calls use from each thread.
	if err != nil {
		return err
	}
	joined, err := join.New(operators.FromBatches(pointSchema, inputs[0]...), operators.FromBatches(pointSchema, inputs[1]...), spec)
	if err != nil {
		return err
	}
	return operators.Drain(ctx, env, joined, use)
}

// lines returns the output's rows as text, sorted unless they have an order.
func (form hostForm) lines(t *testing.T, inputs [2][]arrow.RecordBatch, spec weft.JoinOptions) (lines []string, err error) {
	// In a bubble, a deadlock fails the test at once.
	synctest.Test(t, func(t *testing.T) {
		err = form(t.Context(), inputs, spec, func(batch arrow.RecordBatch) error {
			for i := range int(batch.NumRows()) {
				var cells []string
				for _, column := range batch.Columns() {
					cells = append(cells, column.ValueStr(i))
				}
				lines = append(lines, strings.Join(cells, " "))
			}
			return nil
		})
	})
	if !spec.Ordered {
		slices.Sort(lines)
	}
	return lines, err
}

// resultCases have their rows for the left values 10, 50, 20 and the right ones 12, 8, 21, 10, 90, within 3 of each other.
var resultCases = []struct {
	spec weft.JoinOptions
	want string
}{
	{weft.JoinOptions{Select: "l.id, r.v - l.v AS gap"}, "0 2; 0 -2; 0 0; 2 1"},
	{weft.JoinOptions{Type: join.Left, Select: "l.id, r.rowid AS n", Having: "n IS NULL OR n > 1"}, "0 3; 1 (null); 2 2"},
	{weft.JoinOptions{Type: join.Full, Select: "l.v, r.v"}, "10 12; 10 8; 10 10; 50 (null); 20 21; (null) 90"},
	{weft.JoinOptions{Type: join.LeftMark, Select: "l.v * 2", Having: "NOT mark"}, "100 false"},
	{weft.JoinOptions{Type: join.RightSemi, Select: "r.v + 1"}, "13; 9; 22; 11"},
	{weft.JoinOptions{Type: join.Left, Per: join.PerLeft, Select: "l.id, count(*), sum(r.v)"}, "0 3 30; 1 0 (null); 2 1 21"},
	{weft.JoinOptions{Per: join.PerLeft, Select: "l.id, list(r.v), median(r.v)", Having: "count(*) > 1"}, "0 [12,8,10] 10"},
	{weft.JoinOptions{Type: join.Right, Per: join.PerRight, Select: "r.v, max(l.v)"}, "12 10; 8 10; 21 20; 10 10; 90 (null)"},
	{weft.JoinOptions{Per: join.PerRight, Select: "r.v, count(DISTINCT l.v)"}, "12 1; 8 1; 21 1; 10 1"},
	{weft.JoinOptions{Nearest: "abs(l.v - r.v)", K: 2, Select: "r.v, match_rank()"}, "10 1; 12 2; 21 1"},
	{weft.JoinOptions{Nearest: "abs(l.v - r.v)", K: 2, Ties: join.TiesLast, Select: "r.v"}, "10; 8; 21"},
	{weft.JoinOptions{Nearest: "abs(l.v - r.v) DESC", Ties: join.TiesAll, Select: "r.v"}, "12; 8; 21"},
	{weft.JoinOptions{Type: join.Right, Nearest: "abs(l.v - r.v) DESC, r.v", Select: "l.v, r.v"}, "10 8; 20 21; (null) 12; (null) 10; (null) 90"},
	{weft.JoinOptions{Nearest: "abs(l.v - r.v)", K: 2, Per: join.PerLeft, Select: "l.id, sum(r.v)"}, "0 22; 2 21"},
	{weft.JoinOptions{Nearest: "abs(l.v - r.v)", Per: join.PerRight, Select: "r.v, count(*)"}, "21 1; 10 1"},
}

func TestEveryFormGivesTheCommandsResults(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	many := func(rows int) []arrow.RecordBatch {
		values := make([]int64, rows)
		for i := range values {
			values[i] = random.Int64N(900)
		}
		return pointBatches(values, 10)
	}
	few := [2][]arrow.RecordBatch{pointBatches([]int64{10, 50, 20}, 2), pointBatches([]int64{12, 8, 21, 10, 90}, 2)}
	large := [2][]arrow.RecordBatch{many(400), many(300)}
	for i, c := range resultCases {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			spec := c.spec
			spec.On, spec.Ordered = "abs(l.v - r.v) <= 3", true
			checkHostForms(t, few, spec, strings.Split(c.want, "; "))
			for _, spec.Ordered = range []bool{false, true} {
				want, err := hostForm(asTheCommand).lines(t, large, spec)
				if err != nil || len(want) == 0 {
					t.Fatalf("the join of sources gave %d rows and the error %v", len(want), err)
				}
				checkHostForms(t, large, spec, want)
			}
		})
	}
}

func checkHostForms(t *testing.T, inputs [2][]arrow.RecordBatch, spec weft.JoinOptions, want []string) {
	t.Helper()
	needsAllLeftRows := spec.Per == join.PerRight || slices.Contains([]join.Type{join.Right, join.Full, join.RightSemi}, spec.Type)
	for name, form := range hostForms {
		for _, spec.Build = range []join.Build{join.BuildAuto, join.BuildLeft} {
			got, err := form.lines(t, inputs, spec)
			if name == "prepared" && (needsAllLeftRows || spec.Build == join.BuildLeft) {
				if err == nil || !strings.Contains(err.Error(), "prepared") {
					t.Errorf("%+v was not refused as a prepared join: %v", spec, err)
				}
			} else if err != nil || !slices.Equal(got, want) {
				t.Errorf("%s, %+v:\n got %.300s, %v\nwant %.300s", name, spec, strings.Join(got, "; "), err, strings.Join(want, "; "))
			}
		}
	}
}

func TestALeftRowsNumberRunsOnExceptInAProbe(t *testing.T) {
	inputs := [2][]arrow.RecordBatch{pointBatches([]int64{1, 1, 1}, 2), pointBatches([]int64{1}, 1)}
	for name, want := range map[string]string{"pull": "0 1 2", "push": "0 1 2", "prepared": "0 1 0"} {
		got, err := hostForms[name].lines(t, inputs, weft.JoinOptions{On: "l.v = r.v", Select: "l.rowid", Ordered: true})
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, %v; want %s", name, got, err, want)
		}
	}
}

func TestAPusherSaysWhichInputItHolds(t *testing.T) {
	for _, c := range []struct {
		spec weft.JoinOptions
		want join.Build
	}{
		{weft.JoinOptions{}, join.BuildRight},
		{weft.JoinOptions{Build: join.BuildLeft}, join.BuildLeft},
		{weft.JoinOptions{Build: join.BuildLeft, Nearest: "r.v"}, join.BuildRight},
		{weft.JoinOptions{Per: join.PerRight, Select: "count(*)"}, join.BuildLeft},
	} {
		c.spec.On = "l.v < r.v"
		p, err := weft.NewPusher(t.Context(), pointSchema, pointSchema, c.spec, ignore)
		if err != nil {
			t.Fatal(err)
		}
		if err := p.Close(); err != nil || p.Holds() != c.want {
			t.Errorf("%+v: got %v, %v; want %v", c.spec, p.Holds(), err, c.want)
		}
	}
}
