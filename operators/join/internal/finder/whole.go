package finder

import (
	"math/bits"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/driver"
	"github.com/weft/weft/operators/join/internal/tile"
)

// wholeSearch is a walk's means to find the entries in which all pairs with a probe row are alike.
type wholeSearch struct {
	runner driver.Runner
	// ready says that runner has the current branch's program, and the task's rows.
	ready bool
	// blocks are those of a frontier that are worth a look, with their rows and starts.
	blocks       []int
	rows, starts []uint32
	found        tile.Runs
}

// findWhole closes such entries, and hands them on. It looks only at blocks with three open entries or more,
// since going down to one or two costs less than asking, and their children are then asked.
func (w *walk) findWhole(f *frontier, level int) error {
	s, b := &w.whole, w.tree
	s.blocks, s.rows, s.starts = s.blocks[:0], s.rows[:0], s.starts[:0]
	for i, open := range f.open {
		allButOne := open & (open - 1)
		if allButOne&(allButOne-1) != 0 {
			s.blocks, s.rows, s.starts = append(s.blocks, i), append(s.rows, f.rows[i]), append(s.starts, f.starts[i])
		}
	}
	if len(s.blocks) == 0 {
		return nil
	}
	if !s.ready {
		s.runner.Ready(b.whole.Program, w.task.Probe.Keys, w.task.First, w.task.Rows)
		s.ready = true
	}
	s.runner.Bind(b.whole.vectors[level])
	s.runner.Run(s.rows, s.starts, tile.Width)
	s.found.Order = w.order()
	s.found.True = s.take(s.found.True[:0], f, level, s.runner.Result(b.allTrue), w.finder.Needs.ProbeStopsEarly)
	s.found.Null = s.take(s.found.Null[:0], f, level, s.runner.Result(b.allNull), false)
	if len(s.found.True)+len(s.found.Null) == 0 {
		return nil
	}
	return w.to.TakeRuns(&s.found)
}

// take moves the open entries of a mask over s.blocks to a list. If one is enough, it closes the rest of its block too.
func (s *wholeSearch) take(list []tile.Run, f *frontier, level int, mask cover.Array, oneIsEnough bool) []tile.Run {
	shift, places := level*bits.TrailingZeros(tile.Width), int64(s.found.Order.Counts[0])
	for j, entries := range mask {
		i := s.blocks[j]
		entries &= f.open[i]
		if entries == 0 {
			continue
		}
		place := func(entry int) uint32 { return uint32(min(places, (int64(f.starts[i])+int64(entry))<<shift)) }
		tile.EachRun(entries, func(first, end int) {
			list = append(list, tile.Run{Row: f.rows[i], First: place(first), End: place(end)})
		})
		f.open[i] &^= entries
		if oneIsEnough {
			f.open[i] = 0
		}
	}
	return list
}
