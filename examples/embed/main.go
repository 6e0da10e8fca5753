// Embed prices parcels by weight, through each of the forms in which a Go program can use weft.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/pred"
	"github.com/weft/weft/vec"
)

// The host's own vectors.
var (
	grams             = []int64{20, 700, 250_000}
	low, high, prices = []int64{0, 100}, []int64{100, 2000}, []int64{2, 6}
)

var (
	parcels = wrap([]string{"grams"}, grams)
	rates   = wrap([]string{"low", "high", "price"}, low, high, prices)
	spec    = weft.JoinOptions{On: "l.grams >= r.low AND l.grams < r.high", Select: "l.grams, r.price"}
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	for _, form := range []struct {
		name string
		run  func(context.Context, *report) error
	}{
		{"reader", withReader}, {"loop", withLoop}, {"push", withPusher}, {"prepared", withPrepared},
		{"row numbers", withRowNumbers}, {"built predicate", withBuiltPredicate}, {"kernels", withKernels}, {"errors", withErrors},
	} {
		var r report
		if err := form.run(ctx, &r); err != nil {
			return fmt.Errorf("%s: %w", form.name, err)
		}
		slices.Sort(r.lines)
		if _, err := fmt.Fprintf(out, "%s: %s\n", form.name, strings.Join(r.lines, "; ")); err != nil {
			return err
		}
	}
	return nil
}

func withReader(ctx context.Context, r *report) error {
	priced, err := weft.Join(ctx, reader(parcels), reader(rates), spec)
	if err != nil {
		return err
	}
	defer priced.Release()
	for priced.Next() {
		r.addBatch(priced.RecordBatch())
	}
	return priced.Err()
}

func withLoop(ctx context.Context, r *report) error {
	return r.addAll(weft.Batches(ctx, reader(parcels), reader(rates), spec))
}

func withPusher(ctx context.Context, r *report) error {
	p, err := weft.NewPusher(ctx, parcels.Schema(), rates.Schema(), spec, func(batch arrow.RecordBatch) error {
		r.addBatch(batch)
		return nil
	})
	if err != nil {
		return err
	}
	return errors.Join(p.PushRight(rates), p.EndRight(), p.PushLeft(parcels), p.Finish(), p.Close())
}

func withPrepared(ctx context.Context, r *report) error {
	table, err := weft.Prepare(ctx, parcels.Schema(), reader(rates), spec)
	if err != nil {
		return err
	}
	var requests sync.WaitGroup
	failures := make([]error, len(grams))
	for i := range grams {
		requests.Go(func() { failures[i] = r.addAll(table.Probe(ctx, wrap([]string{"grams"}, grams[i:i+1]))) })
	}
	requests.Wait()
	return errors.Join(append(failures, table.Close())...)
}

func withRowNumbers(ctx context.Context, r *report) error {
	for batch, err := range weft.Batches(ctx, reader(parcels), reader(rates), weft.JoinOptions{On: spec.On, RowNumbers: true}) {
		if err != nil {
			return err
		}
		rate := batch.Column(1).(*array.Int64).Int64Values()
		for i, parcel := range batch.Column(0).(*array.Int64).Int64Values() {
			r.add(grams[parcel], prices[rate[i]])
		}
	}
	return nil
}

func withBuiltPredicate(ctx context.Context, r *report) error {
	const wrapping = 90
	gross, parameters := pred.Left("grams").Add(wrapping), pred.Parameters{}
	on := parameters.Bind(pred.And(gross.Ge(pred.Right("low")), gross.Lt(pred.Right("high"))))
	return r.addAll(weft.Batches(ctx, reader(parcels), reader(rates), weft.JoinOptions{On: on, Parameters: parameters, Select: spec.Select}))
}

func withKernels(_ context.Context, r *report) error {
	k, err := vec.For[int64]()
	if err != nil {
		return err
	}
	mask, err := k.Compare(nil, grams, vec.Ge, 100)
	if err != nil {
		return err
	}
	heavy, err := k.Filter(nil, grams, mask)
	r.add(heavy)
	return err
}

func withErrors(ctx context.Context, r *report) error {
	overflowing := weft.JoinOptions{On: "l.grams * $scale > r.low", Parameters: map[string]any{"scale": int64(1) << 62}}
	err := r.addAll(weft.Batches(ctx, reader(parcels), reader(rates), overflowing))
	fault, located := errors.AsType[*expr.Error](err)
	if !located || !errors.Is(err, expr.ErrOverflow) {
		return fmt.Errorf("expected an overflow, got %v", err)
	}
	r.add(fault.Message)
	return nil
}

// wrap makes a batch of vectors without copying them. Its memory is Go's, so it needs no Release.
func wrap(names []string, vectors ...[]int64) arrow.RecordBatch {
	var fields []arrow.Field
	var columns []arrow.Array
	for i, values := range vectors {
		fields = append(fields, arrow.Field{Name: names[i], Type: arrow.PrimitiveTypes.Int64})
		buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.Int64Traits.CastToBytes(values))}
		columns = append(columns, array.NewInt64Data(array.NewData(fields[i].Type, len(values), buffers, nil, 0, 0)))
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(len(vectors[0])))
}

func reader(batch arrow.RecordBatch) array.RecordReader {
	r, err := array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch})
	if err != nil {
		panic(err) // The batch has its own schema.
	}
	return r
}

// report collects rows as text, from any goroutine.
type report struct {
	mu    sync.Mutex
	lines []string
}

func (r *report) add(values ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines = append(r.lines, fmt.Sprint(values...))
}

func (r *report) addBatch(batch arrow.RecordBatch) {
	for row := range int(batch.NumRows()) {
		r.add(batch.Column(0).GetOneForMarshal(row), batch.Column(1).GetOneForMarshal(row))
	}
}

func (r *report) addAll(batches iter.Seq2[arrow.RecordBatch, error]) error {
	for batch, err := range batches {
		if err != nil {
			return err
		}
		r.addBatch(batch)
	}
	return nil
}
