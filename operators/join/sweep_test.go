package join_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

// table has the columns a and b.
func (r *rig) table(rowsEach int, a, b []int64) operators.Source {
	schema := arrow.NewSchema([]arrow.Field{{Name: "a", Type: int64s}, {Name: "b", Type: int64s}}, nil)
	builder := array.NewRecordBuilder(r.memory, schema)
	defer builder.Release()
	var batches []arrow.RecordBatch
	for first := 0; first < len(a); first += rowsEach {
		for i, values := range [][]int64{a, b} {
			builder.Field(i).(*array.Int64Builder).AppendValues(values[first:min(len(a), first+rowsEach)], nil)
		}
		batches = append(batches, builder.NewRecordBatch())
		r.Cleanup(batches[len(batches)-1].Release)
	}
	return operators.FromBatches(schema, batches...)
}

// pairOf is one number for a left and a right row, either of which may be -1 for none.
func pairOf(left, right int) int64 { return int64(left+1)<<32 | int64(right+1) }

func (r *rig) numberedPairs(left, right operators.Source, options join.Options) (pairs []int64, _ join.Stats, _ error) {
	options.RowNumbers, options.Build = true, join.BuildRight
	var mu sync.Mutex
	j := r.join(left, right, options)
	err := operators.Drain(r.Context(), r.env, j, func(batch arrow.RecordBatch) error {
		mu.Lock()
		defer mu.Unlock()
		for row := range int(batch.NumRows()) {
			numbers := [2]int{-1, -1}
			for side, column := range batch.Columns() {
				if column.IsValid(row) {
					numbers[side] = int(column.(*array.Int64).Value(row))
				}
			}
			pairs = append(pairs, pairOf(numbers[0], numbers[1]))
		}
		return nil
	})
	slices.Sort(pairs)
	return pairs, j.Stats(), err
}

// The build side is large enough, and the probe batches long enough, for their visits to be put off and sorted.
func TestASweepGivesEveryPair(t *testing.T) {
	const buildRows, probeRows, span = 1<<17 + 77, 66_000, 200_000
	r, random := newRig(t), rand.New(rand.NewPCG(3, 4))
	// Each key is in one build row at most. rowOf has -1 for the others.
	var build, probe [2][]int64
	var rowOf [2][]int
	for c := range build {
		rowOf[c] = slices.Repeat([]int{-1}, span+1000)
		for row, key := range random.Perm(span)[:buildRows] {
			build[c], rowOf[c][key] = append(build[c], int64(key)), row
		}
		for range probeRows {
			probe[c] = append(probe[c], random.Int64N(span))
		}
	}
	// Some pairs pass both branches of an OR.
	copy(probe[0], build[0][:100])
	copy(probe[1], build[1][:100])
	// Only bounds can prune this spelling of an equality.
	const sameA = "(l.a - r.a) * (l.a - r.a) = 0"
	right := r.table(50_000, build[0], build[1])
	for _, c := range []struct {
		on      string
		sorted  bool
		matches func(a, b int64) []int
	}{
		{sameA, false, func(a, _ int64) []int { return []int{rowOf[0][a]} }},
		{sameA, true, func(a, _ int64) []int { return []int{rowOf[0][a]} }},
		{sameA + " OR (l.b - r.b) * (l.b - r.b) = 0", false, func(a, b int64) []int { return slices.Compact([]int{rowOf[0][a], rowOf[1][b]}) }},
		// Rows visit so many tiles that a task sorts its visits more than once, and takes some tiles whole.
		{"r.a BETWEEN l.a AND l.a + 400 AND (l.b < 500 OR (l.b + r.b) % 400 = 0)", false, nil},
	} {
		a, b := slices.Clone(probe[0]), probe[1]
		if c.sorted {
			slices.Sort(a)
		}
		if c.matches == nil {
			c.matches = func(a, b int64) (rows []int) {
				for _, row := range rowOf[0][a : a+401] {
					if row >= 0 && (b < 500 || (b+build[1][row])%400 == 0) {
						rows = append(rows, row)
					}
				}
				return rows
			}
		}
		var inner, leftAlone, rightAlone []int64
		matched, single := make([]bool, buildRows), true
		for i := range a {
			rows := slices.DeleteFunc(c.matches(a[i], b[i]), func(row int) bool { return row < 0 })
			for _, row := range rows {
				inner, matched[row] = append(inner, pairOf(i, row)), true
			}
			if single = single && len(rows) <= 1; len(rows) == 0 {
				leftAlone = append(leftAlone, pairOf(i, -1))
			}
		}
		for row := range matched {
			if !matched[row] {
				rightAlone = append(rightAlone, pairOf(-1, row))
			}
		}
		left := r.table(60_000, a, b)
		for i, lone := range [][]int64{nil, leftAlone, rightAlone, slices.Concat(leftAlone, rightAlone), nil, leftAlone} {
			options := join.Options{On: c.on, Type: allTypes[i%4], Single: i >= 4}
			what, want := fmt.Sprintf("%v join on %s, single %t", options.Type, c.on, options.Single), slices.Concat(inner, lone)
			// One thread has the longest tasks.
			r.env.Threads = 1 + i%2*2
			got, stats, err := r.numberedPairs(left, right, options)
			if options.Single && !single {
				if !errors.Is(err, join.ErrSecondMatch) {
					t.Errorf("%s: got %v", what, err)
				}
			} else if slices.Sort(want); err != nil || !slices.Equal(got, want) || stats.Strategy != "indexed" || stats.Sweeps == 0 {
				t.Errorf("%s: %d pairs, want %d: %+v, %v", what, len(got), len(want), stats, err)
			}
		}
	}
}
