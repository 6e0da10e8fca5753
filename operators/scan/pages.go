package scan

import (
	"context"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/bounds"
	"github.com/weft/weft/internal/fetch"
	"github.com/weft/weft/internal/pqfile"
	"github.com/weft/weft/kernels"
)

// selection is the rows of a row group that its bloom filters and page index leave.
type selection struct {
	group
	spans []pqfile.Span
	// indexes are by the file's field. One may be nil.
	indexes map[int]*pqfile.PageIndex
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

// leafOf returns nil unless the file stores a column as one flat leaf.
func leafOf(f *file, column int) *pqfile.Leaf {
	if f.fields[column] < 0 {
		return nil
	}
	return f.Leaf([]int{f.fields[column]})
}

// indexExtents appends where the indexes lie that choose will read.
func (q *query) indexExtents(ranges []fetch.Range, g group) []fetch.Range {
	if g.whole {
		return ranges
	}
	for _, column := range q.needs(g) {
		if leaf := leafOf(g.file, column); leaf != nil {
			places, _ := leaf.IndexExtents(g.number)
			ranges = append(ranges, places)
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

// choose finds which rows of a row group to read.
func (q *query) choose(ctx context.Context, set *kernels.Set, source fetch.Reader, g group) (s selection, err error) {
	if s.group = g; g.whole {
		s.spans = []pqfile.Span{{End: g.rows()}}
		return s, nil
	}
	for _, e := range q.equalities {
		leaf := q.statisticsOf(g.file, e.Column.Path, e.Column.Type).leaf
		if leaf == nil || leaf.Type.Kind != e.Column.Type.Kind || leaf.Type.Scale != e.Column.Type.Scale {
			continue
		}
		if may, err := leaf.MayHold(ctx, source, g.number, e.Values); err != nil || !may {
			return s, q.failure(g, e.Column.Path[0], err)
		}
	}
	if s.spans, err = q.prunePages(ctx, set, source, g); err != nil || len(s.spans) == 0 {
		return s, err
	}
	s.indexes = map[int]*pqfile.PageIndex{}
	for _, column := range q.needs(g) {
		if leaf := leafOf(g.file, column); leaf != nil {
			if s.indexes[g.file.fields[column]], err = leaf.PageIndex(ctx, source, g.number); err != nil {
				return s, q.failure(g, column, err)
			}
		}
	}
	return s, nil
}

// prunePages cuts a row group wherever a page of any judged column starts, and judges the pieces.
func (q *query) prunePages(ctx context.Context, set *kernels.Set, source fetch.Reader, g group) (spans []pqfile.Span, err error) {
	columns := q.judged(g.file)
	starts, pages := make([][]int64, len(columns)), make([][]bounds.Bounds, len(columns))
	cuts := []int64{0, g.rows()}
	for i, column := range columns {
		var index *pqfile.PageIndex
		if column.leaf != nil {
			if index, err = column.leaf.PageIndex(ctx, source, g.number); err == nil {
				pages[i], err = column.leaf.PageBounds(ctx, source, g.number, index)
			}
		}
		if err != nil {
			return nil, q.failure(g, q.judge.Columns[i].Path[0], err)
		}
		if pages[i] == nil {
			whole, _ := column.of(g.number)
			starts[i], pages[i] = []int64{0}, []bounds.Bounds{whole}
			continue
		}
		for page, b := range pages[i] {
			pages[i][page] = column.widened(b)
		}
		starts[i], cuts = index.Starts, append(cuts, index.Starts...)
	}
	slices.Sort(cuts)
	if cuts = slices.Compact(cuts); len(cuts) == 2 {
		return []pqfile.Span{{End: g.rows()}}, nil
	}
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
		field := s.file.fields[column]
		if index := s.indexes[field]; index != nil && s.file.Seeks(s.number, field) {
			ranges = index.Extents(ranges, s.spans)
		} else if field >= 0 {
			ranges = s.file.Extents(ranges, s.number, field)
		}
	}
	return ranges
}
