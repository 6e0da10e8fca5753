package join

import (
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/tileorder"
)

const (
	indexedTaskRows = 4096
	// So many probe rows start down the tree together. The few that fork still fit one run of the kernels.
	walkRows = cover.MaxRows * 3 / 4
)

// indexedJob cuts a batch into tasks by its rows.
func (p *probeBatch) indexedJob(mostRows int) *job {
	rowsEach := min(indexedTaskRows, mostRows)
	if p.sweptRows > 0 {
		rowsEach = ceilDiv(p.rows, ceilDiv(p.rows, p.sweptRows))
	}
	var branches []*pruning
	for by := p.pruning; by != nil; by = by.next {
		branches = append(branches, by)
	}
	tasksEach := ceilDiv(p.rows, rowsEach)
	return &job{
		tasks: tasksEach * len(branches),
		start: func(w *worker, task int) {
			by, first := branches[task/tasksEach], task%tasksEach*rowsEach
			w.meet(p, by.branch, first, min(rowsEach, p.rows-first))
			w.walk.start(w, by, nil)
		},
	}
}

// walk takes a task's probe rows down the index. Many rows go at once, each to tiles of its own,
// so that one run of the kernels serves them all.
type walk struct {
	*worker
	*pruning
	opener *tester
	// crowded is the blocks of a frontier that findWhole looks at.
	crowded struct {
		tester       *tester
		ready        bool
		blocks       []int
		rows, starts []uint32
	}
	trial   *trial // set if pairs are only to be counted
	entered int    // probe rows that have started down
	levels  []frontier
	sweep   sweep
	// A run of whole tiles that is being output: one probe row, and the places that remain.
	wholeRow             uint32
	wholeFirst, wholeEnd int
}

// frontier is probe rows, each at a block of 64 entries of one level.
type frontier struct {
	rows, starts []uint32
	// open has the entries of each block that are yet to be looked into.
	open  []uint64
	whole []wholeTiles
	// least is a lower bound of each entry's distance, and mayFail those that must be visited all the same.
	least   []int64
	mayFail []uint64

	// Blocks before nextOpen have had their turn in this round.
	nextOpen          int
	anyOpen, leftOpen bool
	// quota is how many entries of a block one round looks into.
	quota int
}

// wholeTiles are entries of a block whose pairs with a probe row are to be output untested.
type wholeTiles struct {
	row, start uint32
	entries    uint64
}

func (k *walk) start(w *worker, by *pruning, t *trial) {
	k.worker, k.pruning, k.trial, k.entered = w, by, t, 0
	k.opener, k.crowded.ready = w.ready(k.opener, k.open.pairProgram), false
	w.tester.Bind(k.rowLanes, w.tester.scalars)
	if w.plan.distance != nil {
		w.nearest.tester.Bind(k.distanceLanes, w.nearest.tester.scalars)
	}
	if len(k.levels) != len(k.index.counts) {
		k.levels = make([]frontier, len(k.index.counts))
	}
	w.step = k.proceed
}

// proceed does the work that is deepest in the tree, so each level holds one run's worth at most.
func (k *walk) proceed() error {
	if rows, starts := k.sweep.next(); len(rows) > 0 {
		return k.test(&tile{rows: rows, starts: starts, lanes: tileorder.Tile, index: k.index})
	}
	for level := 1; level < len(k.levels); level++ {
		switch f := &k.levels[level]; {
		case k.wholeFirst < k.wholeEnd || len(f.whole) > 0:
			k.giveWhole(level)
			return nil
		case f.anyOpen:
			k.descend(f, &k.levels[level-1], level)
			return k.visit(level - 1)
		}
	}
	if k.entered == k.probeRows && len(k.sweep.waiting.rows) > 0 {
		k.sweep.start(k.held.rows)
		return nil
	}
	if k.entered == k.probeRows {
		k.endTests(k.trial == nil)
		return nil
	}
	top := &k.levels[len(k.levels)-1]
	top.rows, top.starts = top.rows[:0], top.starts[:0]
	for end := min(k.probeRows, k.entered+walkRows); k.entered < end; k.entered++ {
		top.rows, top.starts = append(top.rows, uint32(k.entered)), append(top.starts, 0)
	}
	return k.visit(len(k.levels) - 1)
}

// descend moves open entries down a level, each as the block of its 64 children.
func (k *walk) descend(f, below *frontier, level int) {
	rows := (*[cover.MaxRows]uint32)(slices.Grow(below.rows[:0], cover.MaxRows)[:cover.MaxRows])
	starts := (*[cover.MaxRows]uint32)(slices.Grow(below.starts[:0], cover.MaxRows)[:cover.MaxRows])
	choosy := k.trial == nil && (k.probeStopsEarly || k.plan.distance != nil)
	open, i, count := f.open, f.nextOpen, 0
	for ; i < len(open) && count <= cover.MaxRows-tileorder.Tile; i++ {
		taken, row, start := open[i], f.rows[i], f.starts[i]
		if choosy && taken != 0 {
			taken = k.choose(f, i, level)
			open[i] &^= taken
			f.leftOpen = f.leftOpen || open[i] != 0
		}
		// Most blocks have one entry or none, so the first is written without a branch.
		rows[count], starts[count] = row, (start+uint32(bits.TrailingZeros64(taken)))*tileorder.Tile
		count += int((taken | -taken) >> 63)
		for taken &= taken - 1; taken != 0; taken &= taken - 1 {
			rows[count], starts[count] = row, (start+uint32(bits.TrailingZeros64(taken)))*tileorder.Tile
			count++
		}
	}
	below.rows, below.starts = rows[:count], starts[:count]
	if f.nextOpen = i; i == len(f.open) {
		f.nextOpen, f.anyOpen, f.leftOpen, f.quota = 0, f.leftOpen, false, min(2*f.quota, tileorder.Tile)
	}
}

// choose takes only some of a block's open entries, since what they yield may make the others needless.
func (k *walk) choose(f *frontier, i, level int) (taken uint64) {
	if k.plan.distance != nil {
		return k.nearest.choose(f, i, k.index.firstRows[level])
	}
	if k.probeMatched(f.rows[i]) {
		f.open[i] = 0
	}
	rest := f.open[i]
	for n := 0; n < f.quota && rest != 0; n++ {
		rest &= rest - 1
	}
	return f.open[i] ^ rest
}

// visit runs the kernels over a level's blocks.
func (k *walk) visit(level int) error {
	f := &k.levels[level]
	switch {
	case len(f.rows) == 0:
	case level > 0:
		k.bound(f, level)
	case k.trial != nil:
		k.trial.tested += int64(len(f.rows)) * tileorder.Tile
	case k.batch.sweptRows > 0:
		k.sweep.add(f.rows, f.starts, k.held.rows)
	default:
		return k.test(&tile{rows: f.rows, starts: f.starts, lanes: tileorder.Tile, index: k.index})
	}
	return nil
}

func (k *walk) bound(f *frontier, level int) {
	k.opener.Bind(k.open.lanes[level], k.opener.scalars)
	k.opener.Run(f.rows, f.starts, tileorder.Tile)
	f.open, f.whole = append(f.open[:0], k.opener.Result(mayMatch)...), f.whole[:0]
	f.nextOpen, f.anyOpen, f.quota = 0, true, tileorder.Tile
	if k.trial != nil {
		k.trial.tileVisits += int64(len(f.rows))
	} else if k.probeStopsEarly || k.plan.distance != nil {
		f.quota = 1
	}
	lastStart := uint32(k.index.counts[level]-1) &^ 63
	present := bitset.Low(k.index.counts[level] - int(lastStart))
	for i, start := range f.starts {
		entries := uint64(1<<64 - 1)
		if start == lastStart {
			entries = present
		}
		f.open[i] &= entries
	}
	if k.buildStopsEarly {
		for i, start := range f.starts {
			f.open[i] &^= k.index.placed[level].matched[start/64].Load()
		}
	}
	if k.whole != nil {
		k.findWhole(f, level)
	}
	if k.plan.distance != nil {
		f.mayFail = append(f.mayFail[:0], k.opener.Result(mayFail)...)
		f.least = ordered(k.plan.distance.value.Type, f.least, k.opener.Result(leastDistance))
	}
}

// findWhole closes the entries in which all pairs are alike. It looks only at blocks with several open ones,
// since going down to one or two costs less than asking, and their children are then asked.
func (k *walk) findWhole(f *frontier, level int) {
	c := &k.crowded
	c.blocks, c.rows, c.starts = c.blocks[:0], c.rows[:0], c.starts[:0]
	for i, open := range f.open {
		if open &= open - 1; open&(open-1) != 0 {
			c.blocks, c.rows, c.starts = append(c.blocks, i), append(c.rows, f.rows[i]), append(c.starts, f.starts[i])
		}
	}
	if len(c.blocks) == 0 {
		return
	}
	if !c.ready {
		c.tester, c.ready = k.ready(c.tester, k.whole.pairProgram), true
	}
	c.tester.Bind(k.whole.lanes[level], c.tester.scalars)
	c.tester.Run(c.rows, c.starts, tileorder.Tile)
	for j, entries := range c.tester.Result(allTrue) {
		if i := c.blocks[j]; entries&f.open[i] != 0 {
			k.matchWhole(f, i, level, entries&f.open[i])
		}
	}
	if k.plan.masks.Null != nil {
		for j, entries := range c.tester.Result(allNull) {
			k.markNull(f, c.blocks[j], level, entries&f.open[c.blocks[j]])
		}
	}
}

// matchWhole marks both sides of tiles in which every pair matches, and leaves them to be output if need be.
func (k *walk) matchWhole(f *frontier, i, level int, entries uint64) {
	if f.open[i] &^= entries; k.probeStopsEarly {
		f.open[i] = 0
	}
	if k.run.options.Type.givesPairs() {
		f.whole = append(f.whole, wholeTiles{k.probeRow(f.rows[i]), f.starts[i], entries})
	}
	if k.trial != nil {
		return
	}
	if k.batch.marks != nil {
		k.batch.marks.matched.Add(k.probeRow(f.rows[i]))
	}
	if k.index.placed != nil {
		k.index.settle(level, int(f.starts[i]/64), entries)
	}
}

func (k *walk) markNull(f *frontier, i, level int, entries uint64) {
	switch f.open[i] &^= entries; {
	case entries == 0 || k.trial != nil:
	case k.probeStopsEarly:
		k.batch.marks.null.Add(k.probeRow(f.rows[i]))
	default:
		k.index.placed[level].null.AddWord(int(f.starts[i]/64), entries)
	}
}

// giveWhole outputs runs of whole tiles, until a batch is due.
func (k *walk) giveWhole(level int) {
	f, o := &k.levels[level], &k.output
	for o.rows[0].Len() < o.batchRows {
		for k.wholeFirst == k.wholeEnd {
			if len(f.whole) == 0 {
				return
			}
			k.takeRun(f, level)
		}
		count := k.wholeEnd - k.wholeFirst
		switch {
		case k.trial != nil:
			k.trial.whole += int64(count)
		case o.countsOnly:
			o.count += int64(count)
		default:
			count = min(count, o.batchRows-o.rows[0].Len())
			if o.rows[k.run.probe].AppendRepeat(k.wholeRow, count); k.index.order == nil {
				o.rows[k.run.build].AppendRange(uint32(k.wholeFirst), count)
			} else {
				o.rows[k.run.build].AppendIndexes(k.index.order[k.wholeFirst:][:count])
			}
		}
		k.wholeFirst += count
	}
}

func (k *walk) takeRun(f *frontier, level int) {
	tiles := &f.whole[len(f.whole)-1]
	first := bits.TrailingZeros64(tiles.entries)
	end := first + bits.TrailingZeros64(^(tiles.entries >> first))
	place := func(entry int) int {
		return int(min(int64(k.held.rows), (int64(tiles.start)+int64(entry))<<(6*level)))
	}
	k.wholeRow, k.wholeFirst, k.wholeEnd = tiles.row, place(first), place(end)
	if tiles.entries &^= bitset.Low(end); tiles.entries == 0 {
		f.whole = f.whole[:len(f.whole)-1]
	}
}
