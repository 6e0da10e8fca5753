package weft_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	parallel "github.com/weft/weft/operators/append"
	"github.com/weft/weft/operators/batchlog"
	"github.com/weft/weft/operators/scan"
	"github.com/weft/weft/runtime/pool"
)

var named = arrow.NewSchema([]arrow.Field{
	{Name: "v", Type: arrow.PrimitiveTypes.Int64},
	{Name: "name", Type: arrow.BinaryTypes.String},
	{Name: "view", Type: arrow.BinaryTypes.StringView},
}, nil)

func nameOf(v int64) string { return fmt.Sprintf("the row with number %08d", v) }

func namedBatches(count, rows int64) (batches []arrow.RecordBatch) {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, named)
	for v := range count * rows {
		builder.Field(0).(*array.Int64Builder).Append(v)
		builder.Field(1).(*array.StringBuilder).Append(nameOf(v))
		builder.Field(2).(*array.StringViewBuilder).Append(nameOf(v))
		if (v+1)%rows == 0 {
			batches = append(batches, builder.NewRecordBatch())
		}
	}
	return batches
}

// keeper holds on to what it reads from batches, and neither retains nor copies.
type keeper struct {
	numbers      [][]int64
	names, views []string
}

func (k *keeper) add(batch arrow.RecordBatch) error {
	k.numbers = append(k.numbers, batch.Column(0).(*array.Int64).Int64Values())
	for row := range int(batch.NumRows()) {
		k.names = append(k.names, batch.Column(1).(*array.String).Value(row))
		k.views = append(k.views, batch.Column(2).(*array.StringView).Value(row))
	}
	return nil
}

func (k *keeper) intactRows() int {
	intact, row := map[int64]bool{}, 0
	for _, numbers := range k.numbers {
		for _, v := range numbers {
			if k.names[row] == nameOf(v) && k.views[row] == nameOf(v) {
				intact[v] = true
			}
			row++
		}
	}
	return len(intact)
}

func TestValuesOutliveTheirBatch(t *testing.T) {
	const count, rows = 40, 500
	input, spec := namedBatches(count, rows), weft.JoinOptions{On: "l.v = r.v", Select: "r.*"}
	looped := func(use func(arrow.RecordBatch) error, options ...weft.Option) error {
		return eachBatch(weft.Batches(t.Context(), readerOf(named, input...), readerOf(named, input...), spec, options...), use)
	}
	forms := map[string]func(use func(arrow.RecordBatch) error, options ...weft.Option) error{
		"looped": looped,
		"spilled": func(use func(arrow.RecordBatch) error, options ...weft.Option) error {
			return looped(use, append(options, weft.WithMemoryLimit(2<<20), weft.WithSpill(t.TempDir(), 0))...)
		},
		"pushed": func(use func(arrow.RecordBatch) error, options ...weft.Option) error {
			p, err := weft.NewPusher(t.Context(), named, named, spec, use, options...)
			if err != nil {
				return err
			}
			for _, batch := range input {
				err = errors.Join(err, p.PushLeft(batch), p.PushRight(batch))
			}
			return errors.Join(err, p.Finish(), p.Close())
		},
		"prepared": func(use func(arrow.RecordBatch) error, options ...weft.Option) error {
			p, err := weft.Prepare(t.Context(), named, readerOf(named, input...), spec, options...)
			if err != nil {
				return err
			}
			for _, batch := range input {
				err = errors.Join(err, eachBatch(p.Probe(t.Context(), batch), use))
			}
			return errors.Join(err, p.Close())
		},
	}
	for name, run := range forms {
		var unasked, recycled keeper
		if err := errors.Join(run(unasked.add), run(recycled.add, weft.WithRecycling())); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if intact := unasked.intactRows(); intact != count*rows {
			t.Errorf("%s: only %d rows are intact", name, intact)
		}
		if recycled.intactRows() == count*rows {
			t.Errorf("%s: WithRecycling reuses nothing", name)
		}
	}
}

func TestLoggedAndAppendedValuesOutliveTheirBatch(t *testing.T) {
	// Batches this small are copied together, and the second scan's are spilled while the first is read.
	const count, rows = 400, 100
	input := operators.FromBatches(named, namedBatches(count, rows)...)
	env, err := weft.NewEnv(weft.WithThreads(1), weft.WithSpill(t.TempDir(), 0))
	if err != nil {
		t.Fatal(err)
	}
	env.Pool = pool.New(2 << 20)
	log, err := batchlog.New(input, batchlog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	filtered, firstErr := log.Scan(batchlog.ScanOptions{Where: "v % 2 = 0"})
	whole, secondErr := log.Scan(batchlog.ScanOptions{})
	appended, err := parallel.New([]parallel.Child{{Source: whole, Kind: parallel.Single}}, parallel.Options{})
	if err := errors.Join(firstErr, secondErr, err); err != nil {
		t.Fatal(err)
	}
	var first, second keeper
	err = errors.Join(operators.Drain(t.Context(), env, filtered, first.add), operators.Drain(t.Context(), env, appended, second.add))
	if err != nil || env.Spill.Written() == 0 {
		t.Fatalf("got %v, with %d bytes spilled", err, env.Spill.Written())
	}
	if first.intactRows() != count*rows/2 || second.intactRows() != count*rows {
		t.Errorf("only %d and %d rows are intact", first.intactRows(), second.intactRows())
	}
}

func TestScannedValuesOutliveTheirBatch(t *testing.T) {
	source, err := scan.Open(t.Context(), []string{"examples/cities/cities.parquet"}, scan.Options{Columns: []string{"name"}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = source.Close() }()
	// Little memory makes many batches.
	env, err := weft.NewEnv(weft.WithMemoryLimit(4<<20), weft.WithThreads(1))
	if err != nil {
		t.Fatal(err)
	}
	var kept []string
	var copied [][]byte
	err = eachBatch(operators.Batches(t.Context(), env, source), func(batch arrow.RecordBatch) error {
		name := batch.Column(0).(*array.String).Value(0)
		kept, copied = append(kept, name), append(copied, []byte(name))
		return nil
	})
	if err != nil || len(kept) < 5 {
		t.Fatalf("got %d batches and %v", len(kept), err)
	}
	for i := range kept {
		if kept[i] != string(copied[i]) {
			t.Errorf("%q has become %q", copied[i], kept[i])
		}
	}
}
