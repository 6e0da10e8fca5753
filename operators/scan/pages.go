package scan

import (
	"context"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/exec/bounds"
	"github.com/weft/weft/internal/format/fetch"
	"github.com/weft/weft/internal/format/pqfile"
	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/runtime/pool"
)

// selection is the rows of a row group that its bloom filters and page index leave.
type selection struct {
	group
	spans   []pqfile.Span
	indexes pqfile.Indexes
}

// failure says where an error arose. A column below 0 is none.
func (q *query) failure(g group, column int, err error) error {
	switch {
	case err == nil:
		return nil
	case column < 0:
		return named(g.file.Name, fmt.Errorf("row group %d: %w", g.number, err))
	}
	return named(g.file.Name, fmt.Errorf("row group %d, column %q: %w", g.number, q.all.Field(column).Name, err))
}

// indexExtents appends where the indexes lie that choose will read.
func (q *query) indexExtents(ranges []fetch.Range, g group) []fetch.Range {
	if g.whole {
		return ranges
	}
	for _, column := range q.needs(g) {
		if field := g.file.fields[column]; field >= 0 {
			ranges = g.file.IndexExtents(ranges, g.number, field)
		}
	}
	for _, column := range q.judged(g.file) {
		if column.leaf != nil {
			places, values := column.leaf.IndexExtents(g.number)
			ranges = append(ranges, places, values)
		}
	}
	return ranges
}

// choose finds which rows of a row group to read. The indexes that it returns are reserved in the account.
// It does without an index for which there is no room.
func (r *run) choose(ctx context.Context, source fetch.Reader, g group, account *pool.Consumer) (s selection, err error) {
	q, brief := r.query, r.env.Pool.Consumer(metadataConsumer)
	defer brief.Close()
	if s.group = g; g.whole {
		s.spans = []pqfile.Span{{End: g.rows()}}
		return s, nil
	}
	for _, e := range q.equalities {
		leaf := q.statisticsOf(g.file, e.Column.Path, e.Column.Type).leaf
		if leaf == nil || leaf.Type.Kind != e.Column.Type.Kind || leaf.Type.Scale != e.Column.Type.Scale {
			continue
		}
		if may, err := leaf.MayHold(ctx, source, g.number, e.Values, r.spare(brief)); err != nil || !may {
			return s, q.failure(g, e.Column.Path[0], err)
		}
	}
	if s.spans, err = q.prunePages(ctx, r.env.Kernels, source, g, r.spare(brief)); err != nil || len(s.spans) == 0 {
		return s, err
	}
	brief.Close()
	s.indexes = pqfile.Indexes{}
	for _, column := range q.needs(g) {
		if field := g.file.fields[column]; field >= 0 {
			if err := g.file.AddIndexes(ctx, source, g.number, field, s.indexes, r.spare(account)); err != nil {
				return s, q.failure(g, column, err)
			}
		}
	}
	return s, nil
}

// spare returns a function that reserves memory that the scan can do without, if there is room.
func (r *run) spare(account *pool.Consumer) func(bytes int64) bool {
	return func(bytes int64) bool {
		return account.Used()+bytes <= r.part(aheadShare, maxAheadBytes) && r.hasRoom(bytes) && account.Reserve(bytes) == nil
	}
}

// prunePages cuts a row group wherever a page of any judged column starts, and judges the pieces.
func (q *query) prunePages(ctx context.Context, set *kernels.Set, source fetch.Reader, g group, reserve func(int64) bool) (spans []pqfile.Span, err error) {
	columns := q.judged(g.file)
	starts, pages := make([][]int64, len(columns)), make([][]bounds.Bounds, len(columns))
	cuts, tellMore := []int64{0, g.rows()}, false
	for i, column := range columns {
		var index *pqfile.PageIndex
		if column.leaf != nil && reserve(column.leaf.BoundsBytes(g.number)) {
			if index, err = column.leaf.PageIndex(ctx, source, g.number); err == nil {
				pages[i], err = column.leaf.PageBounds(ctx, source, g.number, index)
			}
		}
		if err != nil {
			return nil, q.failure(g, q.judge.Columns[i].Path[0], err)
		}
		whole, _ := column.of(g.number)
		if pages[i] == nil {
			starts[i], pages[i] = []int64{0}, []bounds.Bounds{whole}
			continue
		}
		for page, b := range pages[i] {
			pages[i][page] = column.widened(b)
		}
		starts[i], cuts = index.Starts, append(cuts, index.Starts...)
		tellMore = tellMore || len(pages[i]) > 1 || pages[i][0].Known && !whole.Known
	}
	if !tellMore {
		return []pqfile.Span{{End: g.rows()}}, nil
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	for piece, verdict := range q.judge.Verdicts(set, len(cuts)-1, func(piece, column int) bounds.Bounds {
		after, _ := slices.BinarySearch(starts[column], cuts[piece]+1)
		return pages[column][after-1]
	}) {
		if verdict != bounds.None {
			spans = appendSpan(spans, cuts[piece], cuts[piece+1])
		}
	}
	return spans, nil
}

func appendSpan(spans []pqfile.Span, start, end int64) []pqfile.Span {
	if last := len(spans) - 1; last >= 0 && spans[last].End == start {
		spans[last].End = end
		return spans
	}
	return append(spans, pqfile.Span{Start: start, End: end})
}

// extents appends where the pages lie that a selection may read. Those of a selection without indexes are all.
func (q *query) extents(ranges []fetch.Range, s selection) []fetch.Range {
	for _, column := range q.needs(s.group) {
		if field := s.file.fields[column]; field >= 0 {
			ranges = s.file.Extents(ranges, s.number, field, s.indexes, s.spans)
		}
	}
	return ranges
}
