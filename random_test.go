package weft_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/testing/arrowtest"
	"github.com/weft/weft/internal/testing/reference"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

var randomStrategies = []join.Strategy{join.Auto, join.NestedLoop, join.Indexed}

var (
	seeds     = flag.Uint64("seeds", 0, "how many random joins to try; the default takes some seconds")
	onlyISA   = flag.String("isa", "", "the one variant to try, which must be available")
	firstSeed = flag.Uint64("seed", 0, "the first seed of the random joins")
)

// TestRandomJoins compares joins with package reference. To repeat a failure, pass -seed N -seeds 1.
func TestRandomJoins(t *testing.T) {
	count, failures := cmp.Or(*seeds, 300), 0
	if testing.Short() {
		count = cmp.Or(*seeds, 30)
	}
	t.Logf("variants: %v", weft.ISAs())
	for seed := *firstSeed; seed < *firstSeed+count && failures < 5; seed++ {
		compileOnOddSeeds(t, seed)
		c := reference.Generate(seed)
		for _, run := range randomRuns(t, seed) {
			if err := run.check(t.Context(), c); err != nil {
				t.Errorf("seed %d: %v\n%v\n%v", seed, run, c, err)
				failures++
				break
			}
		}
	}
}

var askedJIT = os.Getenv("WEFT_JIT")

// compileOnOddSeeds is needed as these joins are too short for anything to be compiled at run time unasked.
func compileOnOddSeeds(t *testing.T, seed uint64) {
	t.Setenv("WEFT_JIT", cmp.Or(askedJIT, []string{"auto", "always"}[seed%2]))
}

// form is how a run takes the join's output.
type form string

const (
	allColumns form = "all columns"
	rowNumbers form = "selected row numbers"
	countOnly  form = "no columns"
	viaReaders form = "weft.Join"
)

type randomRun struct {
	isa, joinType string
	threads       int
	form          form
	nearest       bool
	options       join.Options
}

func (r randomRun) String() string {
	return fmt.Sprintf("%s join, %s, %d threads, build %v, strategy %v, null-aware %t, nearest %t, single %t, %s",
		r.joinType, r.isa, r.threads, r.options.Build, r.options.Strategy, r.options.NullAware, r.nearest, r.options.Single, r.form)
}

// randomRuns has three join types for each variant, build side and strategy, and so each type at least once.
// Each variant and strategy also has a nearest and a single join. They do not depend on which other variants the CPU has.
func randomRuns(t *testing.T, seed uint64) (runs []randomRun) {
	isas := weft.ISAs()
	if *onlyISA != "" {
		isas = []string{*onlyISA}
	}
	for _, isa := range isas {
		random := rand.New(rand.NewPCG(seed, uint64(isa[len(isa)-1])<<8|uint64(len(isa))))
		types := random.Perm(len(reference.JoinTypes))
		for i := range 2 * 3 * len(randomStrategies) {
			run := randomRun{isa: isa, joinType: reference.JoinTypes[types[i%len(types)]], threads: 1 + random.IntN(5)}
			joinType, err := join.ParseType(run.joinType)
			if err != nil {
				t.Fatal(err)
			}
			run.options = join.Options{Type: joinType, Build: []join.Build{join.BuildLeft, join.BuildRight}[i%2], Strategy: randomStrategies[i/6]}
			if i%6 == 0 && random.IntN(2) == 0 {
				run.options.Build = join.BuildAuto
			}
			run.options.NullAware = (run.is("anti") || run.is("mark")) && random.IntN(2) == 0
			run.form = []form{allColumns, allColumns, rowNumbers, rowNumbers, rowNumbers, countOnly, viaReaders}[random.IntN(7)]
			runs = append(runs, run)
			if i%6 < 2 {
				run.options.Type, run.options.NullAware = []join.Type{join.Inner, join.Left}[random.IntN(2)], false
				run.joinType, run.nearest, run.options.Single = run.options.Type.String(), i%6 == 0, i%6 == 1
				run.options.Build = []join.Build{join.BuildLeft, join.BuildRight}[random.IntN(2)]
				runs = append(runs, run)
			}
		}
	}
	return runs
}

func (r randomRun) is(kind string) bool { return strings.HasSuffix(r.joinType, "-"+kind) }

func (r randomRun) check(ctx context.Context, c *reference.Case) error {
	want, blamed := c.Join(r.joinType, r.options.NullAware)
	if r.nearest {
		want, blamed = c.Nearest(r.joinType)
	}
	out := &joinOutput{c: c}
	err := r.run(ctx, out)
	expected := blamed != nil && (errors.Is(err, expr.ErrOverflow) || errors.Is(err, expr.ErrCast))
	if r.options.Single {
		second := c.SecondMatch()
		blamed, expected = cmp.Or(blamed, second), expected || second != nil && errors.Is(err, join.ErrSecondMatch)
	}
	switch {
	case err != nil && !expected:
		return fmt.Errorf("the join failed: %w", err)
	case out.leaked != 0:
		return fmt.Errorf("the pool still counts %d bytes", out.leaked)
	case blamed != nil && err == nil:
		return fmt.Errorf("the join must fail, for%s", c.Describe(*blamed))
	case blamed != nil:
		return nil
	case r.form == countOnly && out.count != len(want):
		return fmt.Errorf("the join counts %d rows, want %d", out.count, len(want))
	case r.form == countOnly:
		return nil
	}
	return firstDifference(c, out.rows, want)
}

func (r randomRun) run(ctx context.Context, out *joinOutput) error {
	left, right, options := out.c.Left, out.c.Right, r.options
	options.On, options.NoColumns = out.c.On.String(), r.form == countOnly
	if r.nearest {
		options.Nearest = out.c.Distance.String()
	}
	settings := []weft.Option{weft.WithISA(r.isa), weft.WithThreads(r.threads)}
	switch {
	case r.form == viaReaders:
		return out.readJoin(ctx, options, settings)
	case r.form != rowNumbers || r.is("mark"):
	case strings.HasPrefix(r.joinType, "left-"):
		options.Select = left.ID
	case strings.HasPrefix(r.joinType, "right-"):
		options.Select = right.ID
	default:
		options.Select = right.ID + ", " + left.ID
	}
	env, err := weft.NewEnv(settings...)
	if err != nil {
		return err
	}
	j, err := join.New(operators.FromBatches(left.Schema, left.Batches...), operators.FromBatches(right.Schema, right.Batches...), options)
	if err != nil {
		return err
	}
	err = operators.Drain(ctx, env, j, out.add)
	out.leaked = env.Pool.Used()
	return err
}

// joinOutput collects a join's rows.
type joinOutput struct {
	c      *reference.Case
	mutex  sync.Mutex
	rows   []reference.Row
	count  int
	leaked int64
}

func (o *joinOutput) readJoin(ctx context.Context, options join.Options, settings []weft.Option) error {
	var inputs []array.RecordReader
	for _, table := range []*reference.Table{o.c.Left, o.c.Right} {
		input, err := array.NewRecordReader(table.Schema, table.Batches)
		if err != nil {
			return err
		}
		defer input.Release()
		inputs = append(inputs, input)
	}
	reader, err := weft.Join(ctx, inputs[0], inputs[1], options, settings...)
	if err != nil {
		return err
	}
	defer reader.Release()
	for reader.Next() {
		if err := o.add(reader.RecordBatch()); err != nil {
			return err
		}
	}
	return reader.Err()
}

func columnNamed(batch arrow.RecordBatch, name string) arrow.Array {
	if found := batch.Schema().FieldIndices(name); len(found) > 0 {
		return batch.Column(found[0])
	}
	return nil
}

func rowNumber(ids arrow.Array, i int) int {
	if ids == nil || ids.IsNull(i) {
		return reference.None
	}
	return int(ids.(*array.Int32).Value(i))
}

func (o *joinOutput) add(batch arrow.RecordBatch) error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	n := int(batch.NumRows())
	o.count += n
	lefts, rights, marks := columnNamed(batch, o.c.Left.ID), columnNamed(batch, o.c.Right.ID), columnNamed(batch, "mark")
	for i := range n {
		row := reference.Row{Left: rowNumber(lefts, i), Right: rowNumber(rights, i)}
		if marks != nil && marks.IsNull(i) {
			row.Mark = reference.Null
		} else if marks != nil && marks.(*array.Boolean).Value(i) {
			row.Mark = reference.True
		}
		o.rows = append(o.rows, row)
		if i%(1+n/5) == 0 || i == n-1 {
			if err := errors.Join(checkCells(batch, i, o.c.Left, row.Left), checkCells(batch, i, o.c.Right, row.Right)); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkCells compares an output row with the input row whose number it bears.
func checkCells(out arrow.RecordBatch, i int, table *reference.Table, row int) error {
	if row < reference.None || row >= table.Rows {
		return fmt.Errorf("the output has %s %d, and the input has %d rows", table.ID, row, table.Rows)
	}
	batches, offset := table.Batches, row
	for row != reference.None && offset >= int(batches[0].NumRows()) {
		batches, offset = batches[1:], offset-int(batches[0].NumRows())
	}
	for index, field := range table.Schema.Fields() {
		column, want := columnNamed(out, field.Name), arrowtest.Null
		if column == nil {
			continue
		}
		if row != reference.None {
			want = arrowtest.Value(batches[0].Column(index), offset)
		}
		if got := arrowtest.Value(column, i); got != want {
			return fmt.Errorf("%s of %s %d came out as %s, want %s", field.Name, table.ID, row, got, want)
		}
	}
	return nil
}

func firstDifference(c *reference.Case, got, want []reference.Row) error {
	surplus := make([]int, (c.Left.Rows+1)*(c.Right.Rows+1)*3)
	count := func(row reference.Row) *int {
		return &surplus[((row.Left+1)*(c.Right.Rows+1)+row.Right+1)*3+int(min(row.Mark, 2))]
	}
	for _, row := range got {
		if row.Left < reference.None || row.Left >= c.Left.Rows || row.Right < reference.None || row.Right >= c.Right.Rows {
			return fmt.Errorf("the output has the row %+v, which the inputs do not", row)
		}
		*count(row)++
	}
	for _, row := range want {
		*count(row)--
	}
	for _, rows := range [][]reference.Row{want, got} {
		if i := slices.IndexFunc(rows, func(row reference.Row) bool { return *count(row) != 0 }); i >= 0 {
			return fmt.Errorf("the join has %d rows, want %d; the count of %+v is off by %+d:%s",
				len(got), len(want), rows[i], *count(rows[i]), c.Describe(rows[i]))
		}
	}
	return nil
}
