package total

import (
	"context"
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/driver"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators/join/internal/schedule"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/operators/join/internal/tile"
)

// Tiles has a Fold's Total for each entry of an order's tree. A run of entries then costs one merge, or a few.
// No Total is ever taken from another, so one huge float cannot swamp the sums of runs that do not have it.
type Tiles struct {
	fold   *Fold
	levels []level // level 0 is empty
	// running, unless it is nil, stands in for the levels.
	running *running
}

// level has each entry's own Total, that of its block up to it, and that of its block from it on.
type level struct{ own, upTo, from []Total }

// NewTiles computes the Tiles of Folds whose Values do not use the probe side. Its memory is reserved with the rows'.
func NewTiles(ctx context.Context, build *state.Build, o *tile.Order, folds []*Fold) ([]*Tiles, error) {
	var entries int64
	for _, count := range o.Counts[1:] {
		entries += int64(count)
	}
	all := make([]*Tiles, len(folds))
	for i, f := range folds {
		running, err := f.newRunning(ctx, build, o)
		if err != nil {
			return nil, err
		}
		if all[i] = (&Tiles{fold: f, levels: make([]level, 1), running: running}); running != nil {
			continue
		}
		if err := build.Memory.Reserve(3 * entries * Bytes); err != nil {
			return nil, err
		}
		own, err := f.addRows(ctx, build, o)
		if err != nil {
			return nil, err
		}
		for range o.Counts[1:] {
			own = all[i].addLevel(own)
		}
	}
	return all, nil
}

// addLevel returns the Totals of the next level's entries.
func (t *Tiles) addLevel(own []Total) (above []Total) {
	l := level{own, slices.Clone(own), slices.Clone(own)}
	for first := 0; first < len(own); first += tile.Width {
		last := min(len(own), first+tile.Width) - 1
		for step := 1; first+step <= last; step++ {
			t.fold.Merge(&l.upTo[first+step], &l.upTo[first+step-1])
			t.fold.Merge(&l.from[last-step], &l.from[last-step+1])
		}
		above = append(above, l.upTo[last])
	}
	t.levels = append(t.levels, l)
	return above
}

// LeavesEdges reports whether Add leaves out what tile.Order.Split gives for level 0.
func (t *Tiles) LeavesEdges() bool { return t.running == nil }

// Add adds runs to the Totals of their probe rows.
func (t *Tiles) Add(r *tile.Runs, totals []Total) {
	if t.running != nil {
		t.running.add(r.True, totals)
		return
	}
	for _, run := range r.True {
		r.Order.Split(int(run.First), int(run.End), func(level, word int, entries uint64) {
			if level > 0 {
				first := word*tile.Width + bits.TrailingZeros64(entries)
				t.levels[level].add(t.fold, &totals[run.Row], first, first+bits.OnesCount64(entries))
			}
		})
	}
}

// add is for entries of one block.
func (l *level) add(f *Fold, into *Total, first, end int) {
	switch {
	case first%tile.Width == 0:
		f.Merge(into, &l.upTo[end-1])
	case end%tile.Width == 0 || end == len(l.own):
		f.Merge(into, &l.from[first])
	default:
		for entry := first; entry < end; entry++ {
			f.Merge(into, &l.own[entry])
		}
	}
}

// addRows returns the Total of each entry of level 1.
func (f *Fold) addRows(ctx context.Context, build *state.Build, o *tile.Order) ([]Total, error) {
	var roots driver.Roots
	lowered := f.Lower(build.Compiler.Lower(build.Facts), &roots)
	totals := make([]Total, o.Counts[1])
	addAll := func(arrays []cover.Array) error {
		return schedule.Share(ctx, tile.CeilDiv(build.Rows, state.StripRows), build.Run.Threads, func(strip int) error {
			first := strip * state.StripRows
			s := stripAdder{fold: f, lowered: lowered, build: build, roots: roots, arrays: arrays}
			return s.add(ctx, o, first, min(build.Rows, first+state.StripRows), totals)
		})
	}
	if len(roots) == 0 {
		return totals, addAll(nil)
	}
	return totals, build.WithValues(ctx, build.Compiler.OverRows(roots...), addAll)
}

// stripAdder adds some places of an order to the Totals of their tiles.
type stripAdder struct {
	fold    *Fold
	lowered Lowered
	build   *state.Build
	// arrays has the roots' values for all rows, as they came.
	roots  driver.Roots
	arrays []cover.Array
}

func (s *stripAdder) add(ctx context.Context, o *tile.Order, first, end int, totals []Total) error {
	words := Words{Order: o}
	for place := first; place < end; place += tile.Width {
		words.Add(bitset.Low(end-place), uint32(place/tile.Width), place)
	}
	placed := func(root driver.Root) cover.Array {
		if root == 0 {
			return nil
		}
		return placedPart(s.build, o, s.roots.Node(root).Type, root.Of(s.arrays), first, end)
	}
	var (
		inDoubt []int
		rows    []uint32
	)
	doubts := new(Adder).Add(s.build.Run.Env.Kernels, s.fold, s.lowered, placed, &words, totals)
	for bit := range doubts.Between(0, 64*len(doubts)) {
		inDoubt, rows = append(inDoubt, bit), append(rows, words.Row(bit))
	}
	side := driver.Rows{Keys: s.build.Keys, Rows: rows}
	_, err := new(driver.Finisher).Finish(ctx, driver.Doubts{Expr: s.fold.Value, Sides: [2]driver.Rows{side, side}}, func(i int, v *expr.Value) error {
		s.fold.Add(&totals[words.Owners[inDoubt[i]/64]], v, int64(rows[i]))
		return nil
	})
	return err
}

// placedPart returns the values that an order has from place first, a multiple of 64, to end.
func placedPart(build *state.Build, o *tile.Order, t lane.Type, values cover.Array, first, end int) cover.Array {
	if !o.Moves() {
		return values[cover.Words(t, first):]
	}
	part := make(cover.Array, cover.Words(t, end-first)+move.Slack/8)
	build.Place(o, t, part, values, first, end)
	return part
}
