package join

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/compile/narrow"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/tileorder"
	"github.com/weft/weft/internal/expr"
)

// distancePlan computes a nearest join's distance. Its roots are the value, whether it is NULL or in doubt, and upper.
type distancePlan struct {
	*pairProgram
	strips *strips
	// If enclosed is set, value and upper are floats between which the distance lies. Otherwise both are the distance.
	enclosed bool
	upper    *lane.Node
	// unknown is set where value does not hold: null, and doubt.
	value, null, unknown *lane.Node
	// mayFail has the pairs that cannot be passed over for being too far: those that may be an error,
	// and those whose distance the lanes do not hold.
	mayFail *lane.Node
}

func (h *held) newDistancePlan(l *lower.Lowering, predicate lower.Truth) *distancePlan {
	v := l.Signed(l.Number(h.run.distance))
	upper, enclosed := v, h.run.hasWideDistance()
	if enclosed {
		v, upper = l.Ends(h.run.distance, false)
	}
	return &distancePlan{
		pairProgram: h.compile([]*lane.Node{v.Lanes, v.Null, v.Doubt, upper.Lanes}, narrow.Nodes), strips: newStrips(h.rows),
		enclosed: enclosed, upper: upper.Lanes,
		value: v.Lanes, null: l.All(v.Null, l.Not(v.Doubt)), unknown: l.Any(v.Null, v.Doubt),
		mayFail: l.All(predicate.Maybe, l.Any(predicate.Fails, v.Doubt)),
	}
}

// hasWideDistance reports whether the distance is a decimal that may often exceed 64 bits. That goes by types alone,
// so that the candidates of all chunks have keys of one kind.
func (j *Join) hasWideDistance() (wide bool) {
	const int64Digits = 18
	eachNode(j.distance, map[*expr.Node]bool{}, func(n *expr.Node) {
		wide = wide || n.Op == expr.OpColumn && n.Type.Precision > int64Digits
	})
	return wide && j.distance.Type.Kind == expr.Decimal
}

// ordered turns numbers in lanes into integers of the same order.
func ordered(t lane.Type, into []int64, lanes cover.Array) []int64 {
	into = append(into[:0], cover.As[int64](lanes)...)
	if t == lane.F64 {
		for i, f := range cover.As[float64](lanes) {
			into[i] = tileorder.Ordered(f)
		}
	}
	return into
}

// candidate is a match, ranked by distance and then by row.
type candidate struct {
	// key is the distance, or the end of int64 beyond which large holds it.
	// For an enclosed distance it is the nearest float, and large is always set.
	key   int64
	large *big.Int
	row   uint32
	found bool
}

const candidateBytes = 24

func (p *distancePlan) candidateOf(distance *expr.Value, t expr.Type, row uint32) candidate {
	c := candidate{key: distance.Int, large: distance.Big, row: row, found: true}
	switch {
	case p.enclosed:
		if c.large == nil {
			c.large = big.NewInt(distance.Int)
		}
		nearest, _ := c.large.Float64()
		c.key = tileorder.Ordered(nearest)
	case t.Kind == expr.Float:
		c.key = tileorder.Ordered(distance.Float)
	case c.large != nil && c.large.Sign() > 0:
		c.key = math.MaxInt64
	case c.large != nil:
		c.key = math.MinInt64
	}
	return c
}

func (c *candidate) beats(best *candidate) bool {
	if !best.found || c.key != best.key {
		return !best.found || c.key < best.key
	}
	order := 0
	switch {
	case c.large != nil && best.large != nil:
		order = c.large.Cmp(best.large)
	case c.large != nil:
		order = c.large.Sign()
	case best.large != nil:
		order = -best.large.Sign()
	}
	return cmp.Or(order, cmp.Compare(c.row, best.row)) < 0
}

// nearest keeps the best match of each of a task's probe rows. A task sees all the build rows.
type nearest struct {
	tester    *tester
	best      []candidate
	distances []int64
	uppers    []int64
	// slack is taken from a tile's least distance. With 1, a tie of keys never rules a tile out.
	slack int64
}

func (n *nearest) start(w *worker) {
	n.tester = w.ready(n.tester, w.plan.distance.pairProgram)
	if n.slack = 0; w.plan.distance.enclosed {
		n.slack = 1
	}
	n.best = slices.Grow(n.best[:0], w.probeRows)[:w.probeRows]
	if clear(n.best); w.batch.replay != nil {
		copy(n.best, w.batch.replay.best[w.probeFirst:])
	}
}

// choose closes the entries of a block that cannot beat the best match, and takes the most promising one.
func (n *nearest) choose(f *frontier, i int, firstRows []uint32) uint64 {
	best, least, firstRows := &n.best[f.rows[i]], f.least[i*tileorder.Tile:][:tileorder.Tile], firstRows[f.starts[i]:]
	var forced, taken uint64
	if len(f.mayFail) > 0 {
		forced = f.mayFail[i]
	}
	var promising candidate
	for rest := f.open[i]; rest != 0; rest &= rest - 1 {
		entry := bits.TrailingZeros64(rest)
		c := candidate{key: least[entry] - n.slack, row: firstRows[entry], found: true}
		if forced>>entry&1 == 0 && !c.beats(best) {
			f.open[i] &^= 1 << entry
		} else if c.beats(&promising) {
			promising, taken = c, 1<<entry
		}
	}
	// Where bounds do not prune, picking one at a time would take the square of their number.
	if f.quota == tileorder.Tile {
		return f.open[i]
	}
	return taken
}

// consider ranks a tile's matches.
func (w *worker) consider(t *tile, matches bitset.Set) error {
	n := &w.nearest
	if !matches.Any() {
		return nil
	}
	n.tester.Run(t.rows, t.starts, t.lanes)
	n.distances = ordered(w.plan.distance.value.Type, n.distances, n.tester.Result(0))
	nulls, doubts := bitset.Set(n.tester.Result(1)), bitset.Set(n.tester.Result(2))
	if w.plan.distance.enclosed {
		n.doubtTheNearest(t, matches, nulls, doubts)
	}
	for i, row := range t.rows {
		best := &n.best[row]
		for word := i * t.lanes / 64; word < (i+1)*t.lanes/64; word++ {
			doubts[word] &= matches[word]
			for rest := matches[word] &^ nulls[word] &^ doubts[word]; rest != 0; rest &= rest - 1 {
				cell := word*64 + bits.TrailingZeros64(rest)
				if key := n.distances[cell]; key <= best.key || !best.found {
					if c := (candidate{key: key, row: t.buildRow(t.first(i) + cell - i*t.lanes), found: true}); c.beats(best) {
						*best = c
					}
				}
			}
		}
	}
	if !doubts.Any() {
		return nil
	}
	p := w.pairsOf(t, doubts)
	return w.evaluate(w.run.distance, w.finisher.evaluator.Eval, p, nil, func(pair int32, v *expr.Value) error {
		if v.Err != nil {
			return v.Err
		}
		best := &n.best[p.probes[pair]-w.probeRow(0)]
		if c := w.plan.distance.candidateOf(v, w.run.distance.Type, p.builds[pair]); !v.Null && c.beats(best) {
			*best = c
		}
		return nil
	})
}

// doubtTheNearest leaves in matches, and puts in doubt, only the pairs whose enclosure says that they could win.
func (n *nearest) doubtTheNearest(t *tile, matches, nulls, doubts bitset.Set) {
	n.uppers = ordered(lane.F64, n.uppers, n.tester.Result(3))
	for i, row := range t.rows {
		reach := int64(math.MaxInt64)
		if n.best[row].found {
			reach = n.best[row].key
		}
		for cell := range matches.Between(i*t.lanes, (i+1)*t.lanes) {
			if !nulls.Has(cell) && !doubts.Has(cell) {
				reach = min(reach, n.uppers[cell])
			}
		}
		for cell := range matches.Between(i*t.lanes, (i+1)*t.lanes) {
			if !nulls.Has(cell) && n.distances[cell] <= reach {
				doubts.Add(cell)
			}
		}
	}
	for i := range matches {
		matches[i] &= doubts[i]
	}
}

// endTests ends a task's search. A nearest join's matches are known only now.
func (w *worker) endTests(give bool) {
	if w.step = nil; !give || w.plan.distance == nil {
		return
	}
	if w.batch.replay != nil {
		copy(w.batch.replay.best[w.probeFirst:], w.nearest.best)
		return
	}
	p := &w.matcher.pairs
	p.probes, p.builds = p.probes[:0], p.builds[:0]
	for row, best := range w.nearest.best {
		if best.found {
			p.probes, p.builds = append(p.probes, w.probeRow(uint32(row))), append(p.builds, best.row)
		}
	}
	w.give(p)
}
