package group

import (
	"fmt"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/compute"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/exec/tileorder"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators/join/internal/total"
)

// reducer computes one aggregate, for run after run.
type reducer struct {
	*aggregate
	// fold is nil for an aggregate that needs all its values.
	fold *total.Fold

	// counted and args read the current batch.
	counted *array.Boolean
	args    []func(row int) expr.Value

	// The open run has so many pairs that count.
	pairs   int
	total   total.Total
	payload expr.Value
	winner  uint32
	values  orderedValues
	text    []byte
	seen    map[distinctKey]struct{}

	// The runs that have ended have results. If the aggregate gathers, they have picks instead, up to their ends.
	results []expr.Value
	picks   gather.Rows
	ends    []int32
}

type distinctKey struct {
	null   bool
	number int64
	text   string
}

func newReducer(a *aggregate) *reducer {
	// The filter has been applied by the time that a value is added.
	unfiltered := *a.Aggregate
	unfiltered.Filter = nil
	r := &reducer{aggregate: a, fold: total.New(&unfiltered), seen: map[distinctKey]struct{}{}}
	if len(a.Args) > 0 {
		r.values.of = &a.Args[0].Type
	}
	return r
}

func (r *reducer) read(batch arrow.RecordBatch) {
	r.counted, r.args = batch.Column(r.counts).(*array.Boolean), r.args[:0]
	for i, arg := range r.Args {
		stored := keys.Values(batch.Column(r.counts + 1 + i))
		r.args = append(r.args, func(row int) expr.Value { return expr.FromStored(stored(row), arg.Type) })
	}
}

// add takes a row of the current batch, which is at a place in the stream's table.
func (r *reducer) add(row int, turn int64, place uint32) {
	if !r.counted.IsValid(row) || !r.counted.Value(row) {
		return
	}
	v := expr.Value{Int: 1}
	if len(r.args) > 0 {
		v = r.args[len(r.args)-1](row)
	}
	if v.Null && r.Reduction != expr.ListOf || r.Distinct && !r.isNew(v) {
		return
	}
	r.pairs++
	switch r.Reduction {
	case expr.Count:
	case expr.ListOf:
		r.picks.AppendRange(place, 1)
	case expr.StringAgg:
		if r.pairs > 1 {
			r.text = append(r.text, r.Separator...)
		}
		r.text = append(r.text, v.Text...)
	case expr.Median:
		r.values.add(v)
	case expr.Covered:
		if lo := r.args[0](row); !lo.Null && expr.Compare(r.values.of, &lo, &v) < 0 {
			r.values.add(lo)
			r.values.add(v)
		}
	default:
		r.fold.Add(&r.total, &v, turn)
		if winner, _ := r.total.Winner(); r.fold.Payload != nil && winner == turn {
			r.winner, r.payload = place, r.args[0](row)
			r.payload.Text = strings.Clone(r.payload.Text)
		}
	}
}

func (r *reducer) isNew(v expr.Value) bool {
	if r.values.of.Kind == expr.Interval && !v.Null {
		v = expr.IntervalLength(v)
	}
	key := distinctKey{null: v.Null, number: v.Int, text: v.Text}
	switch {
	case v.Big != nil:
		key = distinctKey{text: v.Big.String()}
	case r.values.of.Kind == expr.Float:
		key.number = tileorder.Ordered(v.Float)
	}
	if _, known := r.seen[key]; known {
		return false
	}
	key.text = strings.Clone(key.text)
	r.seen[key] = struct{}{}
	r.values.textBytes += int64(len(key.text))
	return true
}

// bytes is about the size of the open run's state.
func (r *reducer) bytes() int64 {
	const seenBytes, pickBytes = 96, 8
	return r.values.bytes() + 3*int64(len(r.text)) + seenBytes*int64(len(r.seen)) + pickBytes*int64(r.picks.Len())
}

func (r *reducer) endRun() {
	switch {
	case r.Reduction == expr.ListOf:
		r.ends = append(r.ends, int32(min(r.picks.Len(), math.MaxInt32)))
	case r.Gathers() && r.pairs == 0:
		r.picks.AppendNulls(1)
	case r.Gathers():
		r.picks.AppendRange(r.winner, 1)
	default:
		r.results = append(r.results, r.result())
	}
	r.pairs, r.total, r.text = 0, total.Total{}, r.text[:0]
	r.values.reset()
	// Clearing takes as long as the map has ever been large.
	const smallMap = 64
	if len(r.seen) > smallMap {
		r.seen = map[distinctKey]struct{}{}
	}
	clear(r.seen)
}

func (r *reducer) result() expr.Value {
	switch {
	case r.Reduction == expr.Count:
		return expr.Value{Int: int64(r.pairs)}
	case r.Reduction == expr.Covered:
		return r.values.covered()
	case r.pairs == 0:
		return expr.Value{Null: true}
	case r.Reduction == expr.StringAgg:
		return expr.Value{Text: string(r.text)}
	case r.Reduction == expr.Median:
		return r.values.median(&r.Result.Type)
	case r.fold.Payload != nil:
		return r.payload
	}
	return r.fold.Result(&r.total)
}

// column returns the results of the runs that have ended, and forgets them.
func (r *reducer) column(s *stream) (arrow.Array, error) {
	defer func() {
		clear(r.results)
		r.results, r.ends = r.results[:0], r.ends[:0]
		r.picks.Reset()
	}()
	if r.Gathers() {
		return r.gathered(s)
	}
	w := compute.NewWriter(s.env.Pool, r.Result, r.field.Type, len(r.results))
	defer w.Release()
	for row := range r.results {
		if err := w.Set(row, &r.results[row]); err != nil {
			return nil, err
		}
	}
	return w.Array(), nil
}

func (r *reducer) gathered(s *stream) (arrow.Array, error) {
	if r.picks.Len() > math.MaxInt32 {
		return nil, fmt.Errorf("a list of one row's matches has over %d values", math.MaxInt32)
	}
	var picked [1]arrow.Array
	err := s.gatherer.Gather(s.table, []int{r.counts + 1}, &r.picks, 0, r.picks.Len(), picked[:])
	if err != nil || r.Reduction != expr.ListOf {
		return picked[0], err
	}
	defer picked[0].Release()
	offsets, valid, nulls := append([]int32{0}, r.ends...), bitset.New(len(r.ends)), 0
	for row, end := range r.ends {
		if end > offsets[row] {
			valid.Add(row)
		} else {
			nulls++
		}
	}
	buffers := []*memory.Buffer{
		memory.NewBufferBytes(arrow.Uint64Traits.CastToBytes(valid)), memory.NewBufferBytes(arrow.Int32Traits.CastToBytes(offsets)),
	}
	data := array.NewData(r.field.Type, len(r.ends), buffers, []arrow.ArrayData{picked[0].Data()}, nulls, 0)
	defer data.Release()
	return array.MakeFromData(data), nil
}
