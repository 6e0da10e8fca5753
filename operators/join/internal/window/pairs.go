package window

import (
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/expr"
)

// step is the most pairs that are evaluated at once.
const step = keys.EvalRows

// stretch is some pairs, as a list of rows for each side. A list of one row serves all pairs,
// and that of a side which is not read may be empty.
type stretch struct{ probes, builds []int32 }

func (s stretch) len() int { return max(len(s.probes), len(s.builds)) }

// last returns the stretch of the last pair.
func (s stretch) last() stretch {
	return stretch{s.probes[len(s.probes)-1:], s.builds[len(s.builds)-1:]}
}

// pairs evaluates expressions on rows of a probe batch and of the build rows. It is their expr.Input.
type pairs struct {
	hoisted  *lower.Hoisted
	table    *gather.Table
	segments []expr.Input // nil until they are read
	probe    expr.Input

	// err is the first failure of a host's function. The values are all NULL from then on.
	err       error
	evaluator expr.Evaluator
	current   stretch
	numbers   []int32
	picked    []int32
}

// eval writes to the memory of a list, and returns that.
func (p *pairs) eval(n *expr.Node, s stretch, into []expr.Value) []expr.Value {
	if cap(into) < s.len() {
		into = make([]expr.Value, s.len())
	}
	p.current, p.numbers, into = s, span(p.numbers, 0, s.len()), into[:s.len()]
	if p.err == nil {
		p.err = p.evaluator.Eval(n, p, p.numbers, into)
	}
	for i := 0; p.err != nil && i < len(into); i++ {
		into[i] = expr.Value{Null: true}
	}
	return into
}

// Load implements expr.Input.
func (p *pairs) Load(column *expr.Node, pairs []int32, out []expr.Value) {
	rows, load := p.current.probes, p.loadProbe
	if column.Side == p.hoisted.Build {
		rows, load = p.current.builds, p.loadBuild
	}
	if len(rows) == 1 && len(pairs) > 0 {
		load(column, append(p.picked[:0], rows[0]), out)
		for i := range pairs {
			out[i] = out[0]
		}
		return
	}
	p.picked = p.picked[:0]
	for _, pair := range pairs {
		p.picked = append(p.picked, rows[pair])
	}
	load(column, p.picked, out)
}

func (p *pairs) loadProbe(column *expr.Node, rows []int32, out []expr.Value) {
	p.probe.Load(column, rows, out)
}

// loadBuild reads each run of rows that lie in one segment. It overwrites rows.
func (p *pairs) loadBuild(column *expr.Node, rows []int32, out []expr.Value) {
	for len(rows) > 0 {
		segment, _ := p.table.Locate(int(rows[0]))
		batch, first := p.table.Segment(segment)
		count := 0
		for ; count < len(rows) && uint64(int(rows[count])-first) < uint64(batch.NumRows()); count++ {
			rows[count] -= int32(first)
		}
		if p.segments[segment] == nil {
			p.segments[segment] = keys.Columns(p.hoisted, batch)
		}
		p.segments[segment].Load(column, rows[:count], out)
		rows, out = rows[count:], out[count:]
	}
}

func isTrue(v *expr.Value) bool  { return v.Err == nil && !v.Null && v.Int != 0 }
func isFalse(v *expr.Value) bool { return v.Err == nil && !v.Null && v.Int == 0 }
