package window

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/expr"
)

// MaxRows is the most rows that a View has.
const MaxRows = 1<<31 - 1

// View judges the build rows in memory, which are in order and do not change while it is used.
// One goroutine at a time uses it.
type View struct {
	plan  *Plan
	pairs pairs
	// last is the last row whose key is not NULL, or -1.
	last int32
	// farthest has, for each group with enough rows before the last key, the latest from which it still has enough.
	// It is nil until it is needed.
	farthest map[string]int32

	rows         []int32
	keys, values []expr.Value
	groups       []group
}

// group is what a row's side of the predicate says of it, beside its key.
type group struct {
	name []byte
	// A row that is out matches nothing. Of one that is unknown, some value is an error.
	out, unknown bool
}

// Over returns a View of a table. Its errors come from the methods.
func (p *Plan) Over(table *gather.Table) *View {
	v := &View{plan: p, last: -1}
	v.pairs = pairs{hoisted: p.join.Hoisted, table: table, segments: make([]expr.Input, table.NumSegments())}
	for rows := range v.backwards {
		for i, key := range slices.Backward(v.buildKeys(rows)) {
			if !key.Null {
				v.last = rows[i]
				return v
			}
		}
	}
	return v
}

// backwards yields the build rows a step at a time, from the last step to the first.
func (v *View) backwards(yield func(rows []int32) bool) {
	var rows []int32
	for end := v.pairs.table.NumRows(); end > 0 && v.pairs.err == nil; end -= step {
		if rows = span(rows, max(0, end-step), end); !yield(rows) {
			return
		}
	}
}

func (v *View) buildKeys(rows []int32) []expr.Value {
	v.keys = v.pairs.eval(v.plan.keys[v.plan.build], stretch{builds: rows}, v.keys)
	return v.keys
}

func (v *View) eval(n *expr.Node, s stretch) []expr.Value {
	v.values = v.pairs.eval(n, s, v.values)
	return v.values
}

// rulesOutAll reports whether a bound on the keys is FALSE for a stretch's last pair, and so for all before it.
func (v *View) rulesOutAll(bounds []bound, s stretch) bool {
	return slices.ContainsFunc(bounds, func(b bound) bool { return b.onKeys && isFalse(&v.eval(b.test, s.last())[0]) })
}

// ruledOut returns the pairs for which one side's key is NULL, or that fail one of some bounds.
func (v *View) ruledOut(sideKeys []expr.Value, bounds []bound, s stretch) bitset.Set {
	out := bitset.New(len(sideKeys))
	for i := range sideKeys {
		if sideKeys[i].Null {
			out.Add(i)
		}
	}
	for _, b := range bounds {
		for i, value := range v.eval(b.test, s) {
			if isFalse(&value) || value.Null && value.Err == nil && !v.plan.join.NullAware {
				out.Add(i)
			}
		}
	}
	return out
}

// holding returns the pairs for which all tests are TRUE.
func (v *View) holding(tests []*expr.Node, s stretch) bitset.Set {
	all := bitset.All(s.len())
	for _, test := range tests {
		for i, value := range v.eval(test, s) {
			if !isTrue(&value) {
				all.Remove(i)
			}
		}
	}
	return all
}

// groupsOf is given rows of one side.
func (v *View) groupsOf(side expr.Side, s stretch) []group {
	v.groups = slices.Grow(v.groups[:0], s.len())[:s.len()]
	for i := range v.groups {
		v.groups[i] = group{name: v.groups[i].name[:0]}
	}
	for _, n := range v.plan.groups[side].conditions {
		for i, value := range v.eval(n, s) {
			g := &v.groups[i]
			g.unknown, g.out = g.unknown || value.Err != nil, g.out || value.Err == nil && !isTrue(&value)
		}
	}
	for _, n := range v.plan.groups[side].values {
		for i, value := range v.eval(n, s) {
			g := &v.groups[i]
			g.unknown, g.name = g.unknown || value.Err != nil, expr.AppendKey(g.name, value, n.Type)
		}
	}
	return v.groups
}

// Covers counts the rows of a probe batch, from first on and before end, to which no later build row can matter.
// It stops at the first to which one can.
func (v *View) Covers(probe arrow.RecordBatch, first, end int) (count int, _ error) {
	p := v.plan
	v.pairs.probe = keys.Columns(p.join.Hoisted, probe)
	defer func() { v.pairs.probe = nil }()
	ahead := p.ahead
	if v.last < 0 {
		ahead = nil
	} else if p.awaited != nil && v.farthest == nil {
		v.findFarthest()
	}
	for from := first; from < end && v.pairs.err == nil; from += step {
		v.rows = span(v.rows, from, min(end, from+step))
		s := stretch{v.rows, []int32{v.last}}
		if v.rulesOutAll(ahead, s) {
			continue
		}
		v.keys = v.pairs.eval(p.keys[p.probe], s, v.keys)
		covered := v.ruledOut(v.keys, ahead, s)
		if v.farthest != nil {
			v.addAnswered(covered, v.rows)
		}
		for i := range v.rows {
			if !covered.Has(i) {
				return from + i - first, v.pairs.err
			}
		}
	}
	return end - first, v.pairs.err
}

// addAnswered adds the probe rows that have as many matches as are kept, each nearer than any to come.
func (v *View) addAnswered(covered bitset.Set, rows []int32) {
	var s stretch
	for i, g := range v.groupsOf(v.plan.probe, stretch{probes: rows}) {
		if build, found := v.farthest[string(g.name)]; g.out {
			covered.Add(i)
		} else if found && !g.unknown {
			s.probes, s.builds = append(s.probes, rows[i]), append(s.builds, build)
		}
	}
	for pair := range v.holding(v.plan.awaited, s).Between(0, s.len()) {
		covered.Add(int(s.probes[pair] - rows[0]))
	}
}

func (v *View) findFarthest() {
	p := v.plan
	v.farthest = map[string]int32{}
	// Rows yet to come may tie with those of the last key.
	keyType, lastKey := &p.keys[p.build].Type, v.buildKeys([]int32{v.last})[0]
	counts := tallies{}
	for rows := range v.backwards {
		rowKeys := v.buildKeys(rows)
		for i, g := range slices.Backward(v.groupsOf(p.build, stretch{builds: rows})) {
			if g.out || g.unknown || rowKeys[i].Null || expr.Compare(keyType, &rowKeys[i], &lastKey) == 0 {
				continue
			}
			t := counts.of(g)
			if t.rows++; t.rows == p.join.Keep {
				v.farthest[string(g.name)] = rows[i]
			}
		}
		if len(p.groups[p.build].values) == 0 && len(v.farthest) > 0 {
			return
		}
	}
}

// tally counts a group's rows from its last on, and has the key of the earliest so far.
type tally struct {
	rows int
	key  expr.Value
}

type tallies map[string]*tally

func (all tallies) of(g group) *tally {
	t := all[string(g.name)]
	if t == nil {
		t = new(tally)
		all[string(g.name)] = t
	}
	return t
}

// Needed returns the build rows that may matter to a probe row, whose key is not NULL, or to a later one.
// The last row that has a key is always among them, as it tells how far the build side has been read.
func (v *View) Needed(probe arrow.RecordBatch, row int) (bitset.Set, error) {
	p := v.plan
	v.pairs.probe = keys.Columns(p.join.Hoisted, probe)
	defer func() { v.pairs.probe = nil }()
	needed, latest := bitset.New(v.pairs.table.NumRows()), latestRows{counts: tallies{}}
	for rows := range v.backwards {
		s := stretch{[]int32{int32(row)}, rows}
		if latest.complete || v.rulesOutAll(p.behind, s) {
			break
		}
		out := v.ruledOut(v.buildKeys(rows), p.behind, s)
		if p.passed != nil {
			v.addBeaten(out, s, &latest)
		}
		for i, build := range rows {
			if !out.Has(i) {
				needed.Add(int(build))
			}
		}
	}
	if v.last >= 0 {
		needed.Add(int(v.last))
	}
	return needed, v.pairs.err
}

// latestRows is the state of a search, from the last build row back, for the latest of each group that a probe row has passed.
type latestRows struct {
	counts tallies
	// passing says that the search has reached the passed rows, and complete that no earlier one is needed.
	passing, complete bool
}

// addBeaten adds the build rows of a stretch, whose keys are in v.keys, that enough later ones of their group beat.
func (v *View) addBeaten(out bitset.Set, s stretch, latest *latestRows) {
	p := v.plan
	tests := p.passed
	if latest.passing {
		tests = nil
	}
	passed := v.holding(tests, s)
	for i, g := range slices.Backward(v.groupsOf(p.build, stretch{builds: s.builds})) {
		if g.out {
			out.Add(i)
		}
		if out.Has(i) || g.unknown || !passed.Has(i) {
			continue
		}
		latest.passing = true
		t := latest.counts.of(g)
		if t.rows < p.join.Keep || expr.Compare(&p.keys[p.build].Type, &v.keys[i], &t.key) == 0 {
			t.rows, t.key = t.rows+1, v.keys[i]
			continue
		}
		out.Add(i)
		latest.complete = len(p.groups[p.build].values) == 0
	}
}
