package join

import (
	"math/bits"

	"github.com/weft/weft/internal/bitset"
	"github.com/weft/weft/internal/cluster"
	"github.com/weft/weft/internal/program"
)

const (
	indexedTaskRows = 4096
	// So many probe rows start down the tree together. The few that fork still fit one run of the kernels.
	walkRows = program.MaxRows * 3 / 4
)

// indexedJob cuts a batch into tasks by its rows.
func (p *probeBatch) indexedJob() *job {
	rowsEach := min(indexedTaskRows, ceilDiv(p.rows, 4*p.held.run.threads))
	return &job{
		tasks: ceilDiv(p.rows, rowsEach),
		start: func(w *worker, task int) {
			w.meet(p, task*rowsEach, min(rowsEach, p.rows-task*rowsEach))
			w.walk.start(w, nil)
		},
	}
}

// walk takes a task's probe rows down the index. Many rows go at once, each to tiles of its own,
// so that one run of the kernels serves them all.
type walk struct {
	*worker
	*pruning
	bounder *tester
	trial   *trial // set if pairs are only to be counted
	entered int    // probe rows that have started down
	levels  []frontier
	// A run of whole tiles that is being output: one probe row, and the places that remain.
	wholeRow             uint32
	wholeFirst, wholeEnd int
}

// frontier is probe rows, each at a block of 64 entries of one level.
type frontier struct {
	rows, starts []uint32
	// open has the entries of each block that are yet to be looked into, and whole those to output untested.
	open, whole []uint64
	// least is a lower bound of each entry's distance, and mayFail those that must be visited all the same.
	least   []int64
	mayFail []uint64

	// Blocks before these have nothing open in this round, or nothing whole.
	nextOpen, nextWhole int
	anyOpen, leftOpen   bool
	// quota is how many entries of a block one round looks into.
	quota int
}

func (k *walk) start(w *worker, t *trial) {
	k.worker, k.pruning, k.trial, k.entered = w, w.batch.pruning, t, 0
	k.bounder = w.ready(k.bounder, k.pairProgram)
	w.tester.Bind(k.rowLanes, w.tester.scalars)
	if w.plan.distance != nil {
		w.nearest.tester.Bind(k.distanceLanes, w.nearest.tester.scalars)
	}
	if len(k.levels) != len(k.index.counts) {
		k.levels = make([]frontier, len(k.index.counts))
	}
	w.step = k.next
}

// next does the work that is deepest in the tree, so each level holds one run's worth at most.
func (k *walk) next() error {
	for level := 1; level < len(k.levels); level++ {
		switch f := &k.levels[level]; {
		case k.wholeFirst < k.wholeEnd || f.nextWhole < len(f.whole):
			k.giveWhole(level)
			return nil
		case f.anyOpen:
			k.descend(f, &k.levels[level-1], level)
			return k.visit(level - 1)
		}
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
	rows, starts := below.rows[:0], below.starts[:0]
	choosy := k.trial == nil && (k.probeStopsEarly || k.plan.distance != nil)
	i := f.nextOpen
	for ; i < len(f.open) && len(rows)+min(f.quota, bits.OnesCount64(f.open[i])) <= program.MaxRows; i++ {
		taken := f.open[i]
		if choosy && taken != 0 {
			taken = k.choose(f, i, level)
		}
		if f.open[i] &^= taken; f.open[i] != 0 {
			f.leftOpen = true
		}
		for ; taken != 0; taken &= taken - 1 {
			rows = append(rows, f.rows[i])
			starts = append(starts, (f.starts[i]+uint32(bits.TrailingZeros64(taken)))*cluster.Tile)
		}
	}
	below.rows, below.starts = rows, starts
	if f.nextOpen = i; i == len(f.open) {
		f.nextOpen, f.anyOpen, f.leftOpen, f.quota = 0, f.leftOpen, false, min(2*f.quota, cluster.Tile)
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
		k.trial.tested += int64(len(f.rows)) * cluster.Tile
	default:
		return k.test(&tile{rows: f.rows, starts: f.starts, lanes: cluster.Tile, index: k.index})
	}
	return nil
}

func (k *walk) result(into []uint64, root int) []uint64 {
	if root == 0 {
		return into[:0]
	}
	return append(into[:0], k.bounder.Result(root)...)
}

func (k *walk) bound(f *frontier, level int) {
	k.bounder.Bind(k.tileLanes[level], k.bounder.scalars)
	k.bounder.Run(f.rows, f.starts, cluster.Tile)
	f.open, f.whole = append(f.open[:0], k.bounder.Result(0)...), k.result(f.whole, k.allTrue)
	f.nextOpen, f.nextWhole, f.anyOpen, f.quota = 0, len(f.whole), true, cluster.Tile
	if k.trial != nil {
		k.trial.tileVisits += int64(len(f.rows))
	} else if k.probeStopsEarly || k.plan.distance != nil {
		f.quota = 1
	}
	lastStart := uint32(k.index.counts[level]-1) &^ 63
	for i, start := range f.starts {
		if start == lastStart {
			f.open[i] &= bitset.Low(k.index.counts[level] - int(start))
		}
		if len(f.whole) > 0 && f.whole[i]&f.open[i] != 0 {
			k.matchWhole(f, i, level)
		} else if len(f.whole) > 0 {
			f.whole[i] = 0
		}
	}
	if k.allNull != 0 {
		k.markNulls(f, level)
	}
	if k.buildStopsEarly {
		for i, start := range f.starts {
			f.open[i] &^= k.index.placed[level].matched[start/64].Load()
		}
	}
	if k.plan.distance != nil {
		f.mayFail = k.result(f.mayFail, k.mayFail)
		f.least = ordered(k.plan.distance.value.Type, f.least, k.bounder.Result(k.leastDistance))
	}
}

// matchWhole marks both sides of tiles in which every pair matches, and leaves them to be output if need be.
func (k *walk) matchWhole(f *frontier, i, level int) {
	f.whole[i] &= f.open[i]
	if f.open[i] &^= f.whole[i]; k.probeStopsEarly {
		f.open[i] = 0
	}
	if k.run.options.Type.givesPairs() {
		f.nextWhole = min(f.nextWhole, i)
	}
	if k.trial != nil {
		return
	}
	if k.batch.marks != nil {
		k.batch.marks.matched.Add(k.probeRow(f.rows[i]))
	}
	if k.index.placed != nil {
		k.index.settle(level, int(f.starts[i]/64), f.whole[i])
	}
}

func (k *walk) markNulls(f *frontier, level int) {
	for i, nulls := range k.bounder.Result(k.allNull) {
		nulls &= f.open[i]
		switch f.open[i] &^= nulls; {
		case nulls == 0 || k.trial != nil:
		case k.probeStopsEarly:
			k.batch.marks.null.Add(k.probeRow(f.rows[i]))
		default:
			k.index.placed[level].null.AddWord(int(f.starts[i]/64), nulls)
		}
	}
}

// giveWhole outputs runs of whole tiles, until a batch is due.
func (k *walk) giveWhole(level int) {
	f, o := &k.levels[level], &k.output
	for o.rows[0].Len() < o.batchRows {
		for k.wholeFirst == k.wholeEnd {
			if f.nextWhole == len(f.whole) {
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
	word := &f.whole[f.nextWhole]
	if *word == 0 {
		f.nextWhole++
		return
	}
	first := bits.TrailingZeros64(*word)
	end := first + bits.TrailingZeros64(^(*word >> first))
	*word &^= bitset.Low(end)
	place := func(entry int) int {
		return int(min(int64(k.held.rows), (int64(f.starts[f.nextWhole])+int64(entry))<<(6*level)))
	}
	k.wholeRow, k.wholeFirst, k.wholeEnd = k.probeRow(f.rows[f.nextWhole]), place(first), place(end)
}
