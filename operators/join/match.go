package join

import (
	"errors"
	"slices"

	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/expr"
)

// ErrSecondMatch is the failure of a join with Options.Single.
var ErrSecondMatch = errors.New("a left row has more than one match, and the join allows a single one")

// tile is probe rows, each against a run of build rows.
type tile struct {
	// Row i is the task's probe row rows[i], against the build side's places from base+starts[i] on.
	rows, starts []uint32
	base, lanes  int
	// index gives the row at each place. Without one, that is the place itself.
	index *index
}

func (t *tile) first(i int) int { return t.base + int(t.starts[i]) }

func (t *tile) buildRow(place int) uint32 {
	if t.index == nil {
		return uint32(place)
	}
	return t.index.rowAt(place)
}

// row returns row i of a mask over the tile.
func (t *tile) row(mask bitset.Set, i int) bitset.Set { return mask[i*t.lanes/64:][:t.lanes/64] }

// pairs lists some of a tile's cells, and the rows that meet in each.
type pairs struct{ cells, probes, builds []uint32 }

// matcher turns masks into marks and output rows.
type matcher struct {
	tested int64
	// dense says that the last tile had many matches, so that this one is likely to.
	dense bool
	pairs pairs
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
		w.mark(t, nulls, nullOf)
	}
	switch {
	case w.plan.distance != nil:
		return w.consider(t, matches)
	case w.run.options.Single:
		return w.giveSingle(w.pairsOf(t, matches))
	case w.run.options.Type.givesPairs():
		w.givePairs(t, matches)
	default:
		w.mark(t, matches, matchedOf)
		w.settleTiles(t)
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

// placeMarks returns the build side's marks by the tile's places, or nil.
func (w *worker) placeMarks(t *tile) *marks {
	if t.index != nil && t.index.placed != nil {
		return t.index.placed[0]
	}
	return w.held.marks
}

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
	if m := w.placeMarks(t); m != nil {
		marked := which(m)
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

// settleTiles lets later walks pass over tiles whose rows all have their match.
func (w *worker) settleTiles(t *tile) {
	if t.index != nil && w.buildStopsEarly {
		for _, start := range t.starts {
			t.index.settle(0, int(start/64), 0)
		}
	}
}

func (w *worker) givePairs(t *tile, matches bitset.Set) {
	var count int
	switch {
	case w.output.countsOnly:
		w.mark(t, matches, matchedOf)
		w.output.count += int64(move.Count(matches))
	case w.matcher.dense && t.index == nil:
		w.mark(t, matches, matchedOf)
		count = w.giveByMask(t, matches)
	default:
		count = w.give(w.pairsOf(t, matches))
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

// pairsOf lists the pairs in a mask. The lists last until the next call.
func (w *worker) pairsOf(t *tile, mask bitset.Set) *pairs {
	p := &w.matcher.pairs
	p.cells = slices.Grow(p.cells[:0], len(mask)*64+move.Slack)
	cells := p.cells[:move.Index(w.run.env.Kernels, p.cells, mask, 0)]
	probes, builds := slices.Grow(p.probes[:0], len(cells))[:len(cells)], slices.Grow(p.builds[:0], len(cells))[:len(cells)]
	// Dividing by the number of lanes is a multiplication, which is exact for numbers as small as a tile's.
	reciprocal, lanes := (1<<32+uint64(t.lanes)-1)/uint64(t.lanes), uint32(t.lanes)
	for k, cell := range cells {
		i := uint32(uint64(cell) * reciprocal >> 32)
		probes[k], builds[k] = w.probeRow(t.rows[i]), uint32(t.base)+t.starts[i]+cell-i*lanes
	}
	if t.index != nil && t.index.order != nil {
		for k, place := range builds {
			builds[k] = t.index.order[place]
		}
	}
	*p = pairs{cells, probes, builds}
	return p
}

func (w *worker) give(p *pairs) int {
	w.batch.marks.match(p.probes)
	w.held.marks.match(p.builds)
	if w.output.countsOnly {
		w.output.count += int64(len(p.probes))
	} else {
		w.output.rows[w.run.probe].AppendIndexes(p.probes)
		w.output.rows[w.run.build].AppendIndexes(p.builds)
	}
	return len(p.probes)
}

func (w *worker) giveSingle(p *pairs) error {
	left, rows := w.batch.marks, p.probes
	if w.run.build == expr.Left {
		left, rows = w.held.marks, p.builds
	}
	for _, row := range rows {
		if !left.matched.AddNew(row) {
			return ErrSecondMatch
		}
	}
	w.give(p)
	return nil
}
