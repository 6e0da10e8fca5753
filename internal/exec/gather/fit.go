package gather

import (
	"math"
	"slices"
)

const (
	// arrayOverhead is the most bytes that an array takes beside its rows: a last offset, and part of a bitmap's byte.
	arrayOverhead = 9
	// measuredRows is how many rows Fit resolves at a time, since only a few of a long list may fit.
	measuredRows = 512
)

// Fit returns the end of the longest stretch of rows[from:to] that Gather can write in maxBytes, and within the limits
// of each type: 32-bit offsets, run ends, and the indexes of a merged dictionary. It takes one row even if that is larger.
//
// It goes by an upper estimate of the length of the output's buffers, which it returns as bytes.
// A shared dictionary does not count. If all would fit even as copies of the largest row, Fit looks at none of them,
// and so it may leave a row that is out of range for Gather to report.
func (g *Gatherer) Fit(t *Table, columns []int, rows *Rows, from, to int, maxBytes int64) (end int, bytes int64, err error) {
	if err := rows.check(from, to); err != nil {
		return from, 0, err
	}
	g.columns = g.columns[:0]
	defer func() { clear(g.columns) }()
	for _, index := range columns {
		c, err := t.column(index)
		if err != nil {
			return from, 0, err
		}
		g.columns = append(g.columns, c)
	}
	return g.fit(&t.rows, g.columns, rows, from, to, maxBytes)
}

// fit counts in float64, which is exact for any real size and cannot wrap around for nested bounds.
func (g *Gatherer) fit(table *rowMap, columns []*prepared, rows *Rows, from, to int, maxBytes int64) (end int, bytes int64, err error) {
	count := min(to-from, maxOutputRows)
	var overhead, bound float64
	uniform := true
	for _, c := range columns {
		overhead += float64(arrayOverhead * c.arrays)
		bound += c.root.bound(float64(count))
		uniform = uniform && !c.varies
	}
	budget := float64(maxBytes) - overhead
	switch {
	case bound <= budget || count == 0 || uniform && bound == 0:
	case uniform:
		perRow := bound / float64(count)
		count = int(max(budget/perRow, 1))
		bound = perRow * float64(count)
	default:
		if count, bound, err = g.measure(table, columns, rows, from, from+count, budget); err != nil {
			return from, 0, err
		}
	}
	return from + count, int64(min(math.Ceil(overhead+bound), 1<<62)), nil
}

// measure adds up rows[from:to] one by one, and returns how many fit and their size.
func (g *Gatherer) measure(table *rowMap, columns []*prepared, rows *Rows, from, to int, budget float64) (count int, bytes float64, err error) {
	g.meters = slices.Grow(g.meters[:0], len(columns))[:len(columns)]
	for i, c := range columns {
		g.meters[i].reset(c.arrays)
	}
	for from < to {
		end := from + min(measuredRows, to-from)
		if err := g.top.plan(g.env.Kernels, table, rows, from, end); err != nil {
			return 0, 0, err
		}
		for segment, row := range g.top.all(g.env.Kernels) {
			next, full := bytes, false
			for i, c := range columns {
				next += c.root.measure(&g.meters[i], segment, row, row+1)
				full = full || g.meters[i].full
			}
			if count > 0 && (full || next > budget) {
				return count, bytes, nil
			}
			count, bytes = count+1, next
		}
		from = end
	}
	return count, bytes, nil
}

// meter follows how near each array of one output column is to its type's limit.
type meter struct {
	tallies []tally // by node.id
	full    bool
}

type tally struct {
	count int64
	seen  []uint64 // a bit for each value of a merged dictionary
}

func (m *meter) reset(arrays int) {
	m.full = false
	m.tallies = slices.Grow(m.tallies[:0], arrays)[:arrays]
	for i := range m.tallies {
		m.tallies[i] = tally{seen: m.tallies[i].seen[:0]}
	}
}

func (m *meter) add(id int, count, limit int64) {
	m.tallies[id].count += count
	if m.tallies[id].count > limit {
		m.full = true
	}
}

// firstUse reports whether value, one of so many, is new to an array, and remembers it.
func (m *meter) firstUse(id int, value uint32, values int) bool {
	t := &m.tallies[id]
	if len(t.seen) == 0 {
		t.seen = append(t.seen, make([]uint64, values/64+1)...)
	}
	word, bit := &t.seen[value/64], uint64(1)<<(value%64)
	first := *word&bit == 0
	*word |= bit
	return first
}

// within returns count, or infinity if it is over limit.
func within(count float64, limit int64) float64 {
	if count > float64(limit) {
		return math.Inf(1)
	}
	return count
}
