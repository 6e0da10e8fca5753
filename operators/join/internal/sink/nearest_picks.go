package sink

import (
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/operators/join/internal/tile"
)

// picks are the matches that a finder has known to be the best, and that so need no shortlist.
// They wait for the end of the task, which until then may have to start again.
type picks struct {
	probes, builds []uint32
	// rows has the task's rows that they belong to.
	rows bitset.Set
	// So many pairs are listed, and the last had this rank.
	listed int
	rank   int64
}

func (p *picks) reset(rows int) {
	*p = picks{probes: p.probes[:0], builds: p.builds[:0], rows: append(p.rows[:0], bitset.New(rows)...)}
}

// TakeBest implements BestTaker.
func (n *nearestTaker) TakeBest(list *tile.Tile) error {
	const pairBytes = 8
	// Sorted shortlists have reserved room for as many.
	if !n.best.sorted {
		if err := n.Grow(2 * pairBytes * int64(len(list.Rows))); err != nil {
			return err
		}
	}
	p, first := &n.picks, n.ProbeRow(0)
	before := len(p.probes)
	p.probes, p.builds = append(p.probes, list.Rows...), append(p.builds, list.Starts...)
	for i, row := range list.Rows {
		p.probes[before+i] = first + row
		p.rows.Add(int(row))
	}
	if list.Order.Moves() {
		move.Take(n.Probe.Build.Run.Env.Kernels, p.builds[before:], list.Order.Rows, list.Starts)
	}
	return nil
}

func (n *nearestTaker) listPicks() error {
	p := &n.picks
	from := p.listed
	p.listed, n.ranks = min(len(p.probes), from+n.Output.Room()), n.ranks[:0]
	for i := from; i < p.listed && n.Output.WantsMade(); i++ {
		if i > 0 && p.probes[i] != p.probes[i-1] {
			p.rank = 0
		}
		p.rank++
		n.ranks = append(n.ranks, p.rank)
	}
	return n.output(p.probes[from:p.listed], p.builds[from:p.listed], n.ranks)
}
