package sink

import (
	"context"
	"math/bits"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/operators/join/internal/output"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/operators/join/internal/tester"
	"github.com/weft/weft/operators/join/internal/tile"
)

// Alone says which rows of each side are output on their own.
type Alone struct{ Probe, Build Lone }

// marking is the Sink of every join that remembers no more of a row than its marks. Only their Takers differ.
type marking struct {
	alone Alone
	needs tile.Needs
	// A side may have marks without being output alone.
	marksProbe, marksBuild bool
	taker                  func(marker) Taker
	failures               failures
}

func newMarking(alone Alone, needs tile.Needs, taker func(marker) Taker) *marking {
	needs.KeepsProbe, needs.KeepsBuild = alone.Probe.needsNoMatch(), alone.Build.needsNoMatch()
	return &marking{alone: alone, needs: needs, marksProbe: alone.Probe != NoRows, marksBuild: alone.Build != NoRows, taker: taker}
}

func (s *marking) Needs() tile.Needs { return s.needs }

func (s *marking) Wants(*lower.Lowering, lower.Truth) tester.Wanted { return tester.Wanted{} }

func (s *marking) Carried(*arrow.Schema) []arrow.Field {
	if !s.marksProbe {
		return nil
	}
	return []arrow.Field{stateField}
}

func (s *marking) Hold(build *state.Build) (Held, error) {
	h := &markedBuild{sink: s, build: build}
	if !s.marksBuild {
		return h, nil
	}
	if err := build.Memory.Reserve(marksBytes(build.Rows)); err != nil {
		return nil, err
	}
	h.rows, h.placed = newMarks(build.Rows), map[*tile.Order][]*marks{}
	return h, nil
}

// markedBuild has no marks unless the sink marks the build side.
type markedBuild struct {
	sink  *marking
	build *state.Build
	rows  *marks

	mu sync.RWMutex
	// placed has marks for each level of each order, so that a mask is added a word at a time.
	// An entry's mark stands for all of its rows.
	placed map[*tile.Order][]*marks
}

func (h *markedBuild) Arrange(_ context.Context, o *tile.Order) error {
	if h.rows == nil {
		return nil
	}
	if err := h.build.Memory.Reserve(2 * marksBytes(h.build.Rows)); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, entries := range o.Counts {
		h.placed[o] = append(h.placed[o], newMarks(entries))
	}
	return nil
}

// levels returns the marks by place, and by entry of each higher level.
func (h *markedBuild) levels(o *tile.Order) []*marks {
	switch {
	case h.rows == nil:
		return nil
	case o == nil:
		return []*marks{h.rows}
	}
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.placed[o]
}

func (h *markedBuild) Meet(probe *state.Probe, onward output.Onward) (Batch, error) {
	b := &markedProbe{held: h, probe: probe, onward: onward}
	if h.sink.marksProbe {
		b.rows = newMarks(probe.Rows)
	}
	if h.sink.marksProbe && onward != nil {
		b.rows.restore(probe.Keys.Table, &h.sink.failures)
	}
	return b, nil
}

func (h *markedBuild) Finish(ctx context.Context) (ListAlone, error) {
	if h.sink.alone.Build == NoRows {
		return nil, nil
	}
	for o, levels := range h.placed {
		for _, set := range []markSet{matchedSet, nullSet} {
			if err := h.handDown(ctx, o, levels, set); err != nil {
				return nil, err
			}
		}
	}
	return func(out *output.Output, first, end int) error {
		run := h.build.Run
		return h.rows.list(out, run, run.Build, h.sink.alone.Build, first, end, nil)
	}, nil
}

func (h *markedBuild) Matched() bitset.Shared { return h.rows.matched }

// handDown passes the marks of entries down to places, and those to the rows.
func (h *markedBuild) handDown(ctx context.Context, o *tile.Order, levels []*marks, set markSet) error {
	for level := len(levels) - 1; level > 0; level-- {
		for entry := range o.Counts[level] {
			if set(levels[level]).Has(uint32(entry)) {
				set(levels[level-1]).AddWord(entry, bitset.Low(o.Counts[level-1]-entry*64))
			}
		}
	}
	places, rows := set(levels[0]), set(h.rows)
	return h.build.EachStrip(ctx, func(first, end int) {
		for word := first / 64; word*64 < end; word++ {
			for rest := places[word].Load(); rest != 0; rest &= rest - 1 {
				rows.Add(o.RowAt(word*64 + bits.TrailingZeros64(rest)))
			}
		}
	})
}

// markedProbe has no marks unless the sink marks the probe side.
type markedProbe struct {
	held   *markedBuild
	probe  *state.Probe
	onward output.Onward
	rows   *marks
}

func (b *markedProbe) Start(task Task) (Taker, error) {
	task.Output.From(b.probe.Keys.Table, b.probe.Build.Keys.Table)
	return b.held.sink.taker(marker{Task: task, held: b.held, probes: b.rows}), nil
}

func (b *markedProbe) End(out *output.Output) (err error) {
	s, run := b.held.sink, b.probe.Build.Run
	var final bitset.Set
	if b.onward != nil {
		final, err = b.onward.Send(out.Assembler, b.progress())
	}
	if err != nil || s.alone.Probe == NoRows {
		return err
	}
	out.From(b.probe.Keys.Table, nil)
	return b.rows.list(out, run, run.Probe, s.alone.Probe, 0, b.probe.Rows, final)
}

func (b *markedProbe) progress() output.Progress {
	s, p := b.held.sink, output.Progress{Rows: b.probe.Rows}
	if s.needs.ProbeStopsEarly {
		p.Done, p.Nulled = b.rows.matched, b.rows.null
	}
	if s.marksProbe {
		p.Carry = func(rows []uint32) output.Part {
			return carriedMarks{b.rows, rows, &s.failures, b.probe.Build.Run.Env.Pool.Allocator()}
		}
	}
	return p
}

func (*markedProbe) Free() {}

// marker is what the Takers of marking sinks have in common. It marks whichever sides have marks.
type marker struct {
	Task
	held   *markedBuild
	probes *marks
	// levels are the build side's marks in the current order.
	levels []*marks
}

func (m *marker) Enter(plan *tester.Plan) (feedback tile.Feedback) {
	m.levels = m.held.levels(plan.Order)
	if m.held.sink.needs.ProbeStopsEarly {
		feedback.Done = m.probes.matched
	}
	if m.held.sink.needs.BuildStopsEarly {
		for _, level := range m.levels {
			feedback.Settled = append(feedback.Settled, level.matched)
		}
	}
	return feedback
}

func (*marker) End() error                     { return nil }
func (*marker) List() (listed bool, err error) { return false, nil }

// markTile marks the rows that have a pair in a mask.
func (m *marker) markTile(t *tile.Tile, mask bitset.Set, set markSet) {
	if t.IsList() {
		m.markList(t, mask, set)
		return
	}
	if m.probes != nil {
		marked := set(m.probes)
		for i, row := range t.Rows {
			if t.Row(mask, i).Any() {
				marked.Add(m.ProbeRow(row))
			}
		}
	}
	if m.levels == nil {
		return
	}
	marked := set(m.levels[0])
	for i := range t.Rows {
		first := t.First(i) / 64
		for j, word := range t.Row(mask, i) {
			if word != 0 {
				marked.AddWord(first+j, word)
			}
		}
	}
}

func (m *marker) markList(t *tile.Tile, mask bitset.Set, set markSet) {
	if m.probes != nil {
		marked := set(m.probes)
		for i := range mask.Between(0, len(t.Rows)) {
			marked.Add(m.ProbeRow(t.Rows[i]))
		}
	}
	if m.levels != nil {
		marked := set(m.levels[0])
		for i := range mask.Between(0, len(t.Rows)) {
			marked.Add(t.Starts[i])
		}
	}
}

func (m *marker) markPairs(p *tile.Pairs) {
	m.probes.match(p.Probes)
	m.held.rows.match(p.Builds)
}

func (m *marker) markRuns(r *tile.Runs) {
	for _, run := range r.True {
		if m.probes != nil {
			m.probes.matched.Add(m.ProbeRow(run.Row))
		}
		if m.levels != nil {
			r.Order.Split(int(run.First), int(run.End), m.settle)
		}
	}
	for _, run := range r.Null {
		if m.probes != nil {
			m.probes.null.Add(m.ProbeRow(run.Row))
		}
		if m.levels != nil {
			r.Order.Split(int(run.First), int(run.End), func(level, word int, entries uint64) { m.levels[level].null.AddWord(word, entries) })
		}
	}
}

// settle marks some entries of a word as matched, and then their parent if all of its children are.
func (m *marker) settle(level, word int, entries uint64) {
	for _, each := range m.levels[level:] {
		if each.matched.AddWord(word, entries) != bitset.Low(each.rows-word*64) {
			return
		}
		word, entries = word/64, 1<<(word%64)
	}
}
