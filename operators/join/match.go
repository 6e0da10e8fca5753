package join

import (
	"slices"

	"github.com/weft/weft/internal/bitset"
	"github.com/weft/weft/internal/move"
)

// tile is probe rows, each against a run of build rows.
type tile struct {
	// Row i is the task's probe row rows[i], against the build rows from base+starts[i] on.
	rows, starts []uint32
	base, lanes  int
}

func (t *tile) first(i int) int { return t.base + int(t.starts[i]) }

// row returns row i of a mask over the tile.
func (t *tile) row(mask bitset.Set, i int) bitset.Set { return mask[i*t.lanes/64:][:t.lanes/64] }

// matcher turns masks into marks and output rows.
type matcher struct {
	tested int64
	// dense says that the last tile had many matches, so that this one is likely to.
	dense               bool
	cells, probes, rows []uint32
}

// From one match in so many pairs, compressing columns by the mask beats gathering them by index.
const denseShare = 12

// test runs the kernels over a tile, and acts on its matches.
func (w *worker) test(t *tile) error {
	w.tester.Run(t.rows, t.starts, t.lanes)
	matches, maybe, nulls := w.masks()
	w.matcher.tested += int64(len(t.rows) * t.lanes)
	for i := range t.rows {
		if rows := w.held.rows - t.first(i); rows < t.lanes {
			w.matcher.tested -= int64(t.lanes - rows)
			for _, mask := range [...]bitset.Set{matches, maybe, nulls} {
				if mask != nil {
					t.row(mask, i).ClearFrom(rows)
				}
			}
		}
	}
	if maybe != nil {
		if err := w.finish(t, matches, maybe); err != nil {
			return err
		}
	}
	if nulls != nil {
		w.mark(t, nulls, func(m *marks) bitset.Shared { return m.null })
	}
	if w.run.options.Type.givesPairs() {
		w.givePairs(t, matches)
	} else {
		w.mark(t, matches, matchedOf)
	}
	return nil
}

func (w *worker) masks() (matches, maybe, nulls bitset.Set) {
	root := 0
	if w.plan.test.Maybe != nil {
		root++
		maybe = bitset.Set(w.tester.Result(root))
	}
	if w.plan.test.Null != nil {
		nulls = bitset.Set(w.tester.Result(root + 1))
	}
	return bitset.Set(w.tester.Result(0)), maybe, nulls
}

func matchedOf(m *marks) bitset.Shared { return m.matched }

// mark notes, for each side that has marks, which of its rows have a pair in the mask.
func (w *worker) mark(t *tile, mask bitset.Set, which func(*marks) bitset.Shared) {
	if w.batch.marks != nil {
		marked := which(w.batch.marks)
		for i, row := range t.rows {
			if t.row(mask, i).Any() {
				marked.Add(w.probeRow(row))
			}
		}
	}
	if w.held.marks != nil {
		marked := which(w.held.marks)
		for i := range t.rows {
			first := t.first(i) / 64
			for j, word := range t.row(mask, i) {
				if word != 0 {
					marked.AddWord(first+j, word)
				}
			}
		}
	}
}

func (w *worker) givePairs(t *tile, matches bitset.Set) {
	var count int
	switch {
	case w.output.countsOnly:
		w.mark(t, matches, matchedOf)
		w.output.count += int64(move.Count(matches))
	case w.matcher.dense:
		w.mark(t, matches, matchedOf)
		count = w.giveByMask(t, matches)
	default:
		count = w.giveByIndex(t, matches)
	}
	w.matcher.dense = t.lanes >= 256 && count*denseShare >= len(matches)*64
}

func (w *worker) giveByMask(t *tile, matches bitset.Set) (total int) {
	probe, build := &w.output.rows[w.run.probe], &w.output.rows[w.run.build]
	for i, row := range t.rows {
		before := build.Len()
		build.AppendMask(uint32(t.first(i)), t.row(matches, i))
		count := build.Len() - before
		probe.AppendRepeat(w.probeRow(row), count)
		total += count
	}
	return total
}

// pairsOf lists the probe and the build row of each pair in a mask. The lists last until the next call.
func (w *worker) pairsOf(t *tile, mask bitset.Set) (cells, probes, builds []uint32) {
	m := &w.matcher
	m.cells = slices.Grow(m.cells[:0], len(mask)*64+move.Slack)
	cells = m.cells[:move.Index(w.run.env.Kernels, m.cells, mask, 0)]
	m.probes, m.rows = slices.Grow(m.probes[:0], len(cells)), slices.Grow(m.rows[:0], len(cells))
	probes, builds = m.probes[:len(cells)], m.rows[:len(cells)]
	// Dividing by the number of lanes is a multiplication, which is exact for numbers as small as a tile's.
	reciprocal, lanes := (1<<32+uint64(t.lanes)-1)/uint64(t.lanes), uint32(t.lanes)
	for k, cell := range cells {
		i := uint32(uint64(cell) * reciprocal >> 32)
		probes[k], builds[k] = w.probeRow(t.rows[i]), uint32(t.base)+t.starts[i]+cell-i*lanes
	}
	return cells, probes, builds
}

func (w *worker) giveByIndex(t *tile, matches bitset.Set) int {
	_, probes, builds := w.pairsOf(t, matches)
	w.batch.marks.match(probes)
	w.held.marks.match(builds)
	w.output.rows[w.run.probe].AppendIndexes(probes)
	w.output.rows[w.run.build].AppendIndexes(builds)
	return len(probes)
}
