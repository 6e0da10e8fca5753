package join_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/testing/reference"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
)

// dropping is a Narrower that leaves out every row and batch that it may. Its size is unknown.
type dropping struct {
	operators.Source
	rig     *rig
	batches []arrow.RecordBatch
	// asked is the latest that was made of it.
	asked *dropping
	rows  int64
}

func (r *rig) dropping(schema *arrow.Schema, batches []arrow.RecordBatch) *dropping {
	d := &dropping{Source: operators.FromBatches(schema, batches...), rig: r, batches: batches}
	for _, batch := range batches {
		d.rows += batch.NumRows()
	}
	return d
}

func (d *dropping) Narrow(columns []int, condition operators.Condition) operators.Source {
	where := expr.Unseal(condition)
	r, schema := d.rig, filter.SchemaOf(d.Schema(), columns)
	if !slices.IsSorted(columns) || !slices.Equal(filter.Union(columns, filter.Columns(where)), columns) {
		r.Errorf("the columns %v do not hold those of %v, in order", columns, where)
	}
	var kept []arrow.RecordBatch
	for _, batch := range d.batches {
		mask := bitset.New(int(batch.NumRows()))
		for row := range int(batch.NumRows()) {
			mask.Add(row)
		}
		var err error
		if where != nil {
			mask, err = filter.NewLenient(where).NewMasker().Mask(r.Context(), r.env, batch)
		}
		if err == nil && mask.Any() {
			if batch, err = filter.NewTaker(r.env).Take(batch, mask, schema, columns); err == nil {
				r.Cleanup(batch.Release)
				kept = append(kept, batch)
			}
		}
		if err != nil {
			r.Error(err)
		}
	}
	d.asked = r.dropping(schema, kept)
	return d.asked
}

var pushdownSeeds = flag.Uint64("pushdown-seeds", 40, "how many random cases to try with inputs that drop rows")

func TestDroppingWhatMayBeDroppedChangesNothing(t *testing.T) {
	r, dropped := newRig(t), 0
	for seed := range *pushdownSeeds {
		c := reference.Generate(seed)
		if c.Left.Rows*c.Right.Rows > 5000 {
			continue
		}
		kinds := everyKind(c.On.String())
		kinds[len(kinds)-1].Nearest = c.Distance.String()
		for i, options := range kinds {
			choice := mixed(int(seed), i, 1<<10)
			options.Build, options.BuildMemory = bothBuilds[choice&1], []int64{0, 0, 0, 8 << 10}[choice>>1&3]
			options.NullAware, options.NoColumns = options.Type > join.Full && choice>>3&3 == 0, choice>>5&7 == 0
			switch options.Select = c.Left.ID + ", " + c.Right.ID; {
			case options.Type >= join.RightSemi:
				options.Select = c.Right.ID
			case options.Type >= join.LeftSemi:
				options.Select = c.Left.ID
			}
			left, right := r.dropping(c.Left.Schema, c.Left.Batches), r.dropping(c.Right.Schema, c.Right.Batches)
			want, wantErr := r.collect(t.Context(), r.join(left.Source, right.Source, options))
			got, err := r.collect(t.Context(), r.join(left, right, options))
			if (err == nil) != (wantErr == nil) {
				t.Fatalf("seed %d, %+v: got %v, want %v", seed, options, err, wantErr)
			}
			if err == nil {
				r.sameRows(fmt.Sprintf("seed %d, %+v", seed, options), got, want)
			}
			if left.asked.rows < left.rows || right.asked.rows < right.rows {
				dropped++
			}
		}
	}
	if dropped == 0 {
		t.Error("no case dropped a row")
	}
}

func TestWhatEachTypeAsksOfItsInputs(t *testing.T) {
	r := newRig(t)
	table := func(first int64) *dropping {
		key := series("k", 100, func(row int) int64 { return first + int64(row) })
		return r.dropping(r.batches(10, counting("unused", 100), counting("id", 100), key, series("odd", 100, func(row int) int64 { return int64(row % 2) })))
	}
	// kept lists the sides whose rows count even if they match nothing.
	kept := map[join.Type]string{
		join.Left: "l", join.Right: "r", join.Full: "lr", join.LeftAnti: "l", join.LeftMark: "l", join.RightAnti: "r", join.RightMark: "r",
	}
	for _, options := range everyKind("l.k = r.k AND l.odd = 1 AND r.odd = 1")[:len(allTypes)] {
		for _, options.NullAware = range []bool{false, options.Type > join.Full} {
			for build, held := range bothBuilds {
				selected := 0
				if options.Type >= join.RightSemi {
					selected = 1
				}
				options.Build, options.Select = held, "lr"[selected:][:1]+".id"
				inputs := [2]*dropping{table(0), table(80)}
				_, err := r.collect(t.Context(), r.join(inputs[0], inputs[1], options))
				r.must(err)
				for side, input := range inputs {
					columns, want := "k odd", int64(50)
					if side == selected {
						columns = "id k odd"
					}
					if options.NullAware || strings.Contains(kept[options.Type], "lr"[side:][:1]) {
						want = 100
					} else if side != build {
						want = 10
					}
					var names []string
					for _, field := range input.asked.Schema().Fields() {
						names = append(names, field.Name)
					}
					if rows := input.asked.rows; strings.Join(names, " ") != columns || rows != want {
						t.Errorf("%+v: side %d gave %d rows of %v, want %d of %s", options, side, rows, names, want, columns)
					}
				}
			}
		}
	}
}

func TestBoundsOfEveryKindOfNumberKeepTheMatches(t *testing.T) {
	r := newRig(t)
	numbers := []arrow.DataType{
		arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Uint64, arrow.PrimitiveTypes.Float32, float64s,
		&arrow.Decimal128Type{Precision: 9, Scale: 2}, &arrow.Decimal128Type{Precision: 38, Scale: 20},
	}
	times := []arrow.DataType{&arrow.TimestampType{Unit: arrow.Second}, &arrow.TimestampType{Unit: arrow.Nanosecond}}
	table := func(t arrow.DataType, first, rows int) *dropping {
		scale := int64(1)
		if t == times[1] {
			scale = 1e9
		}
		return r.dropping(r.batches(4, counting("id", rows+1), generated("k", t, rows+1, func(row int) any {
			return []any{int64(first+row) * scale, nil}[row/rows]
		})))
	}
	for _, types := range [][]arrow.DataType{numbers, times} {
		for _, leftType := range types {
			for _, rightType := range types {
				left, right := table(leftType, 0, 12), table(rightType, 4, 3)
				for _, op := range []string{"=", "<", "<=", ">", ">="} {
					options := join.Options{On: "l.k " + op + " r.k", Select: "l.id, r.id", Build: join.BuildRight}
					want, err := r.collect(t.Context(), r.join(left.Source, right.Source, options))
					r.must(err)
					got, err := r.collect(t.Context(), r.join(left, right, options))
					r.must(err)
					r.sameRows(fmt.Sprint(leftType, op, rightType), got, want)
				}
			}
		}
	}
}

func TestIndependentPartitionsSplitTheSameProbeRows(t *testing.T) {
	r := newRig(t)
	left := r.dropping(r.batches(10, counting("k", 100)))
	right := r.source(10, series("k", 80, func(row int) int64 { return int64(10 + row) }))
	options := join.Options{On: routed, Build: join.BuildRight}
	want, err := r.collect(t.Context(), r.join(left, right, options))
	r.must(err)
	// Only the first has bounds, since the others spill.
	r.sameRows(options, r.alone(func(partition int) *join.Join {
		options.BuildMemory = int64(partition) * smallChunk / 2
		return r.join(left, right, options)
	}), want)
}
