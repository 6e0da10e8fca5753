package weft_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/reference"
)

// pushAll pushes two lists of batches, interleaved at random.
func pushAll(p *weft.Pusher, random *rand.Rand, inputs [2][]arrow.RecordBatch) error {
	push, end := [2]func(arrow.RecordBatch) error{p.PushLeft, p.PushRight}, [2]func() error{p.EndLeft, p.EndRight}
	for len(inputs[0])+len(inputs[1]) > 0 {
		var err error
		if side := random.IntN(2); len(inputs[side]) == 0 {
			err = end[side]()
		} else {
			err, inputs[side] = push[side](inputs[side][0]), inputs[side][1:]
		}
		if err != nil {
			return err
		}
	}
	return p.Finish()
}

// addNumbers is like add, for the output of RowNumbers.
func (o *joinOutput) addNumbers(batch arrow.RecordBatch) error {
	number := func(name string, i int) int {
		if column := columnNamed(batch, name); column != nil && column.IsValid(i) {
			return int(column.(*array.Int64).Value(i))
		}
		return reference.None
	}
	for i := range int(batch.NumRows()) {
		row := reference.Row{Left: number("left_row", i), Right: number("right_row", i)}
		if marks := columnNamed(batch, "mark"); marks != nil && marks.IsNull(i) {
			row.Mark = reference.Null
		} else if marks != nil && marks.(*array.Boolean).Value(i) {
			row.Mark = reference.True
		}
		o.rows = append(o.rows, row)
	}
	return nil
}

// TestRandomForms has every join type pushed and looped over, with columns and with row numbers, in memory and spilled.
func TestRandomForms(t *testing.T) {
	count := uint64(16)
	if testing.Short() {
		count = 4
	}
	for seed := range count {
		c, random := reference.Generate(seed), rand.New(rand.NewPCG(seed, 1))
		for _, run := range randomRuns(t, seed) {
			if run.options.Single || random.IntN(3) > 0 {
				continue
			}
			if err := checkForm(t.Context(), c, run, random); err != nil {
				t.Fatalf("seed %d: %v\n%v\n%v", seed, run, c, err)
			}
		}
	}
}

func checkForm(ctx context.Context, c *reference.Case, run randomRun, random *rand.Rand) error {
	spec := run.options
	spec.On, spec.RowNumbers = c.On.String(), random.IntN(3) > 0
	want, blamed := c.Join(run.joinType, spec.NullAware)
	if run.nearest {
		spec.Nearest = c.Distance.String()
		want, blamed = c.Nearest(run.joinType)
	}
	if random.IntN(2) == 0 {
		spec.BuildMemory = 200 + 20*int64(max(c.Left.Rows, c.Right.Rows))
	}
	out, allocator := &joinOutput{c: c}, memory.NewCheckedAllocator(memory.NewGoAllocator())
	add := out.add
	if spec.RowNumbers {
		add = out.addNumbers
	}
	options := []weft.Option{weft.WithISA(run.isa), weft.WithThreads(run.threads), weft.WithAllocator(allocator)}
	pushed := random.IntN(2) == 0
	err := func() error {
		if pushed {
			p, err := weft.NewPusher(ctx, c.Left.Schema, c.Right.Schema, spec, add, options...)
			if err != nil {
				return err
			}
			return errors.Join(pushAll(p, random, [2][]arrow.RecordBatch{c.Left.Batches, c.Right.Batches}), p.Close())
		}
		return eachBatch(weft.Batches(ctx, readerOf(c.Left.Schema, c.Left.Batches...), readerOf(c.Right.Schema, c.Right.Batches...), spec, options...), add)
	}()
	switch {
	case (blamed != nil) != (err != nil):
		err = fmt.Errorf("got the error %v, and the failing pair is %v", err, blamed)
	case allocator.CurrentAlloc() != 0:
		err = fmt.Errorf("%d bytes are still allocated", allocator.CurrentAlloc())
	case blamed != nil:
		err = nil
	default:
		err = firstDifference(c, out.rows, want)
	}
	if err != nil {
		return fmt.Errorf("pushed %t, row numbers %t, in %d bytes: %w", pushed, spec.RowNumbers, spec.BuildMemory, err)
	}
	return nil
}
