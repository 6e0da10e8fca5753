package pqfile

import (
	"context"
	"slices"
	"sort"

	"github.com/weft/weft/internal/bounds"
	"github.com/weft/weft/internal/fetch"
)

// maxIndexBytes is the size above which a column's page index is not used.
const maxIndexBytes = 4 << 20

// PageIndex says where a column's pages lie.
type PageIndex struct {
	// Starts has the first row of each page, and then the number of rows.
	Starts []int64

	offsets []fetch.Range
	start   int64 // of the dictionary, if that is before the first page
}

func (x *PageIndex) pageOf(row int64) int {
	return sort.Search(len(x.offsets), func(i int) bool { return x.Starts[i] > row }) - 1
}

// Extents appends where the dictionary lies, and the pages that have some rows.
func (x *PageIndex) Extents(ranges []fetch.Range, spans []Span) []fetch.Range {
	ranges = append(ranges, fetch.Range{Start: x.start, End: x.offsets[0].Start})
	for _, span := range spans {
		ranges = append(ranges, fetch.Range{Start: x.offsets[x.pageOf(span.Start)].Start, End: x.offsets[x.pageOf(span.End-1)].End})
	}
	return ranges
}

func (f *File) indexExtent(offset int64, size int32) fetch.Range {
	if offset <= 0 || size <= 0 || size > maxIndexBytes || offset > f.Size-int64(size) {
		return fetch.Range{}
	}
	return fetch.Range{Start: offset, End: offset + int64(size)}
}

// IndexExtents returns where a leaf's two indexes lie: that of its pages' places, and that of their bounds.
// A range is empty if there is no such index.
func (l *Leaf) IndexExtents(group int) (places, values fetch.Range) {
	chunk := l.file.meta.RowGroups[group].Columns[l.number]
	return l.file.indexExtent(chunk.GetOffsetIndexOffset(), chunk.GetOffsetIndexLength()),
		l.file.indexExtent(chunk.GetColumnIndexOffset(), chunk.GetColumnIndexLength())
}

func readThrift(ctx context.Context, source fetch.Reader, extent fetch.Range) (*thrift, error) {
	data := make([]byte, extent.End-extent.Start)
	return &thrift{data: data}, source.Read(ctx, data, extent.Start)
}

// PageIndex reads where a leaf's pages lie. It returns nil if the file does not say.
func (l *Leaf) PageIndex(ctx context.Context, source fetch.Reader, group int) (*PageIndex, error) {
	where, _ := l.IndexExtents(group)
	if where.End == 0 {
		return nil, nil
	}
	t, err := readThrift(ctx, source, where)
	if err != nil {
		return nil, err
	}
	extent := l.file.extent(group, l.number)
	x := &PageIndex{start: extent.Start}
	t.fields(func(id int64, kind byte) bool {
		if id != 1 || kind != thriftList {
			return false
		}
		t.list(func(byte) {
			var page [3]int64
			t.fields(func(id int64, kind byte) bool {
				wanted := id >= 1 && id <= 3 && (kind == thriftI32 || kind == thriftI64)
				if wanted {
					page[id-1] = t.int()
				}
				return wanted
			})
			offset, size := page[0], page[1]
			if offset < extent.Start || size <= 0 || offset > extent.End-size {
				t.fail(false)
			}
			x.offsets, x.Starts, extent.Start = append(x.offsets, fetch.Range{Start: offset, End: offset + size}), append(x.Starts, page[2]), offset+size
		})
		return true
	})
	if x.Starts = append(x.Starts, l.file.Rows(group)); t.failed || x.Starts[0] != 0 || !slices.IsSorted(x.Starts) {
		return nil, damaged("its page index is malformed")
	}
	return x, nil
}

// PageBounds reads what can be trusted of each page's statistics. It returns nil if there are none.
func (l *Leaf) PageBounds(ctx context.Context, source fetch.Reader, group int, x *PageIndex) ([]bounds.Bounds, error) {
	_, where := l.IndexExtents(group)
	if where.End == 0 || x == nil || !l.ordered {
		return nil, nil
	}
	t, err := readThrift(ctx, source, where)
	if err != nil {
		return nil, err
	}
	var (
		onlyNulls   []bool
		lows, highs [][]byte
		nulls, nans []int64
	)
	t.fields(func(id int64, kind byte) bool {
		switch {
		case kind != thriftList:
			return false
		case id == 1:
			t.list(func(byte) { onlyNulls = append(onlyNulls, t.byte() == thriftTrue) })
		case id == 2:
			t.list(func(byte) { lows = append(lows, t.binary()) })
		case id == 3:
			t.list(func(byte) { highs = append(highs, t.binary()) })
		case id == 5:
			t.list(func(byte) { nulls = append(nulls, t.int()) })
		case id == 8:
			t.list(func(byte) { nans = append(nans, t.int()) })
		default:
			return false
		}
		return true
	})
	count := len(x.offsets)
	if t.failed || len(onlyNulls) != count || len(lows) != count || len(highs) != count || len(nulls) != count {
		return nil, nil
	}
	pages := make([]bounds.Bounds, count)
	for i := range pages {
		if rows := x.Starts[i+1] - x.Starts[i]; onlyNulls[i] == (nulls[i] == rows) {
			pages[i] = l.bounds(lows[i], highs[i], !l.mayBeCut(highs[i]), rows, nulls[i], len(nans) == count && nans[i] == 0)
		}
	}
	return pages, nil
}
