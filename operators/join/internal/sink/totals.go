package sink

import (
	"context"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/driver"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/compute"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators/join/internal/output"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/operators/join/internal/tester"
	"github.com/weft/weft/operators/join/internal/tile"
	"github.com/weft/weft/operators/join/internal/total"
)

// Totals returns the sink that outputs each probe row once, with a made column for each fold over its matches.
// It lists no pair. Without keepsProbe it drops the rows that have no match. made has the columns' types.
func Totals(folds []*total.Fold, made *arrow.Schema, probe expr.Side, keepsProbe bool) Sink {
	// The last fold counts the matches, which tells whether a row has any.
	s := &totals{folds: append(slices.Clone(folds), total.New(&expr.Aggregate{Reduction: expr.Count})), made: made}
	s.needs = tile.Needs{OneTask: true, Whole: true, KeepsProbe: keepsProbe}
	for _, f := range folds {
		s.needs.Whole = s.needs.Whole && (f.Value == nil || !f.Value.Uses(probe))
		s.needs.BuildOrder = s.needs.BuildOrder || f.Payload != nil
	}
	return s
}

type totals struct {
	folds    []*total.Fold
	made     *arrow.Schema
	needs    tile.Needs
	failures failures
}

func (s *totals) Needs() tile.Needs { return s.needs }

func (s *totals) Wants(l *lower.Lowering, _ lower.Truth) tester.Wanted {
	var roots driver.Roots
	lowered := make([]total.Lowered, len(s.folds))
	for i, f := range s.folds {
		lowered[i] = f.Lower(l, &roots)
	}
	return tester.Wanted{Roots: roots, Subject: "each match's share of the totals", Names: lowered}
}

func (*totals) Carried(*arrow.Schema) []arrow.Field {
	return []arrow.Field{{Name: "totals", Type: arrow.BinaryTypes.Binary, Nullable: true}}
}

func (s *totals) Hold(build *state.Build) (Held, error) {
	return &totalsHeld{sink: s, build: build}, nil
}

type totalsHeld struct {
	sink  *totals
	build *state.Build
	// tiles has, for each order, the []*total.Tiles of the folds.
	tiles sync.Map
}

func (h *totalsHeld) Arrange(ctx context.Context, o *tile.Order) error {
	if !h.sink.needs.Whole {
		return nil
	}
	tiles, err := total.NewTiles(ctx, h.build, o, h.sink.folds)
	h.tiles.Store(o, tiles)
	return err
}

func (h *totalsHeld) Meet(probe *state.Probe, onward output.Onward) (Batch, error) {
	return &totalsBatch{h, onward}, nil
}

func (*totalsHeld) Finish(context.Context) (ListAlone, error) { return nil, nil }

type totalsBatch struct {
	held   *totalsHeld
	onward output.Onward
}

func (b *totalsBatch) Start(task Task) (Taker, error) {
	folds := b.held.sink.folds
	for _, f := range folds {
		if err := task.Grow(int64(task.Rows) * f.RowBytes()); err != nil {
			return nil, err
		}
	}
	t := state.Own[totalsTaker](task.Scratch)
	t.Task, t.batch, t.sink = task, b, b.held.sink
	t.totals = slices.Grow(t.totals[:0], len(folds)*task.Rows)[:len(folds)*task.Rows]
	task.Output.From(task.Probe.Keys.Table, nil)
	return t, nil
}

func (*totalsBatch) End(*output.Output) error { return nil }
func (*totalsBatch) Free()                    {}

type totalsTaker struct {
	Task
	batch *totalsBatch
	sink  *totals
	// totals has a Total for each of the task's rows, fold after fold. They are for the build rows in memory until End.
	totals  []total.Total
	lowered []total.Lowered
	tiles   []*total.Tiles

	// part is those rows of a tile that have a match, and words their matches.
	part  tile.Tile
	words total.Words
	adder total.Adder
	// edges has the parts of runs that fill no tile, and edgeMask their places in the tiles that they are in.
	edges    tile.Tile
	edgeMask bitset.Set
	// These are for making a column.
	chosen []int
	lanes  cover.Array
}

func (t *totalsTaker) Drop() {
	clear(t.totals)
	t.Task, t.batch, t.sink, t.totals, t.tiles = Task{}, nil, nil, t.totals[:0], nil
	t.part.Order, t.edges.Order = nil, nil
	t.words.Reset(nil)
}

// of returns the Totals of the i-th fold.
func (t *totalsTaker) of(i int) []total.Total { return t.totals[i*t.Rows:][:t.Rows] }

func (t *totalsTaker) Enter(plan *tester.Plan) tile.Feedback {
	t.lowered = plan.Wanted.Names.([]total.Lowered)
	if tiles, found := t.batch.held.tiles.Load(plan.Order); found {
		t.tiles = tiles.([]*total.Tiles)
	}
	return tile.Feedback{}
}

func (t *totalsTaker) TakeRuns(r *tile.Runs) error {
	for i, tiles := range t.tiles {
		tiles.Add(r, t.of(i))
	}
	if !slices.ContainsFunc(t.tiles, (*total.Tiles).LeavesEdges) {
		return nil
	}
	t.edges.Truncate(0)
	t.edges.Lanes, t.edges.Order, t.edgeMask = tile.Width, r.Order, t.edgeMask[:0]
	for _, run := range r.True {
		r.Order.Split(int(run.First), int(run.End), func(level, word int, entries uint64) {
			if level == 0 {
				t.edges.Add(run.Row, uint32(word*tile.Width))
				t.edgeMask = append(t.edgeMask, entries)
			}
		})
	}
	return t.addTile(&t.edges, t.edgeMask)
}

func (t *totalsTaker) Take(o *tester.Outcome) error {
	switch {
	case !o.Tile.IsList():
		return t.addTile(o.Tile, o.True)
	case !o.True.Any():
		return nil
	}
	t.words.Reset(nil)
	t.words.Mask, t.words.List = append(t.words.Mask, o.True...), o.Tile
	return t.addWords(o.Tile, false)
}

func (t *totalsTaker) addTile(all *tile.Tile, mask bitset.Set) error {
	for i := 0; i < len(all.Rows); {
		t.part = tile.Tile{Rows: t.part.Rows[:0], Starts: t.part.Starts[:0], Base: all.Base, Lanes: all.Lanes, Order: all.Order}
		t.words.Reset(all.Order)
		// So many values of each fold stay in the first cache.
		for ; i < len(all.Rows) && 64*len(t.words.Mask) < cover.MaxLanes/2; i++ {
			matches := all.Row(mask, i)
			if !matches.Any() {
				continue
			}
			t.part.Add(all.Rows[i], all.Starts[i])
			for j, word := range matches {
				t.words.Add(word, all.Rows[i], all.First(i)+64*j)
			}
		}
		if len(t.part.Rows) == 0 {
			break
		}
		if err := t.addWords(&t.part, all == &t.edges); err != nil {
			return err
		}
	}
	return nil
}

// addWords adds t.words, which are a mask over a tile.
func (t *totalsTaker) addWords(part *tile.Tile, areEdges bool) error {
	result := func(driver.Root) cover.Array { return nil }
	if t.Tester.Plan().Values != nil {
		values, err := t.Tester.Values(part)
		if err != nil {
			return err
		}
		result = values.Result
	}
	for i, f := range t.sink.folds {
		if areEdges && !t.tiles[i].LeavesEdges() {
			continue
		}
		into := t.of(i)
		doubts := t.adder.Add(t.Probe.Build.Run.Env.Kernels, f, t.lowered[i], result, &t.words, into)
		if !doubts.Any() {
			continue
		}
		pairs := t.Tester.Pairs(part, doubts)
		err := t.Tester.Exact(f.Value, pairs, func(pair int, v *expr.Value) error {
			sum := &into[pairs.Probes[pair]-t.ProbeRow(0)]
			before := sum.TextBytes()
			f.Add(sum, v, int64(pairs.Builds[pair]))
			return t.Grow(sum.TextBytes() - before)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (*totalsTaker) List() (listed bool, err error) { return false, nil }

func (t *totalsTaker) End() (err error) {
	for i, f := range t.sink.folds {
		if err := t.resolve(f, t.of(i)); err != nil {
			return err
		}
	}
	if err := t.growForResults(); err != nil {
		return err
	}
	final := bitset.All(t.Rows)
	if onward := t.batch.onward; onward != nil {
		t.mergeCarried()
		final, err = onward.Send(t.Output.Assembler, output.Progress{First: t.First, Rows: t.Rows, Carry: t.carry})
		if err != nil {
			return err
		}
	}
	for row, matches := range t.of(len(t.sink.folds) - 1) {
		if matches.Count == 0 && !t.sink.needs.KeepsProbe {
			final.Remove(row)
		}
	}
	t.Output.AddAlone(t.Probe.Build.Run.Probe, t.First, final)
	if !t.Output.WantsMade() {
		return nil
	}
	columns := make([]arrow.Array, t.sink.made.NumFields())
	for i := range columns {
		columns[i], err = t.column(i, final)
		if err != nil {
			release.All(columns)
			return err
		}
	}
	return t.Output.AddMade(columns...)
}

// resolve evaluates the payload of each row's extreme, while the build row that has it is still in memory.
func (t *totalsTaker) resolve(f *total.Fold, of []total.Total) error {
	if f.Payload == nil {
		return nil
	}
	var winners tile.Pairs
	for row := range uint32(len(of)) {
		if turn, found := of[row].Winner(); found {
			winners.Probes, winners.Builds = append(winners.Probes, t.ProbeRow(row)), append(winners.Builds, uint32(turn))
		}
	}
	rows := buildRows{t.Probe.Build.Keys.Table, t.Probe.Build.Numbered}
	return t.Tester.Exact(f.Payload, &winners, func(pair int, v *expr.Value) error {
		of[winners.Probes[pair]-t.ProbeRow(0)].Resolve(rows.number(winners.Builds[pair]), *v)
		return t.Grow(int64(len(v.Text)))
	})
}

// growForResults accounts for the copy that each row gets of a text, even of one that many Totals share.
func (t *totalsTaker) growForResults() error {
	var bytes int64
	for i := range t.totals {
		bytes += t.totals[i].TextBytes()
	}
	return t.Grow(bytes)
}

func (t *totalsTaker) column(i int, rows bitset.Set) (arrow.Array, error) {
	f, of := t.sink.folds[i], t.of(i)
	w := compute.NewWriter(t.Probe.Build.Run.Env.Pool, f.Aggregate.Result, t.sink.made.Field(i).Type, move.Count(rows))
	defer w.Release()
	t.chosen = slices.AppendSeq(t.chosen[:0], rows.Between(0, t.Rows))
	doubts := f.WriteLanes(w, of, t.chosen, &t.lanes)
	for at := range doubts.Between(0, len(t.chosen)) {
		v := f.Result(&of[t.chosen[at]])
		if err := w.Set(at, &v); err != nil {
			return nil, err
		}
	}
	return w.Array(), nil
}

// mergeCarried adds the Totals that the rows have from earlier chunks.
func (t *totalsTaker) mergeCarried() {
	value := func(encoded []byte) (expr.Value, []byte) { return readValue(encoded, &t.sink.failures) }
	for row := range t.Rows {
		segment, offset := t.Probe.Keys.Table.Locate(t.First + row)
		batch, _ := t.Probe.Keys.Table.Segment(segment)
		column := batch.Column(int(batch.NumCols()) - 1).(*array.Binary)
		if column.IsNull(offset) {
			continue
		}
		encoded := column.Value(offset)
		for i, f := range t.sink.folds {
			var earlier total.Total
			earlier, encoded = total.Decode(encoded, value)
			f.Merge(&t.of(i)[row], &earlier)
		}
	}
}

func (t *totalsTaker) carry(rows []uint32) output.Part {
	value := func(encoded []byte, v *expr.Value) []byte { return appendValue(encoded, v, &t.sink.failures) }
	c := &carriedBytes{memory: t.Probe.Build.Run.Env.Pool.Allocator(), starts: []int{0}}
	for _, row := range rows {
		for i := range t.sink.folds {
			c.bytes = t.of(i)[row-t.ProbeRow(0)].Encode(c.bytes, value)
		}
		c.starts = append(c.starts, len(c.bytes))
	}
	return c
}
