package pqfile

import (
	"context"
	"slices"
	"sort"

	"github.com/weft/weft/internal/exec/bounds"
	"github.com/weft/weft/internal/format/fetch"
)

const (
	// maxIndexBytes is the size above which a column's page index is not used.
	maxIndexBytes = 4 << 20
	// A page's place is stored in leastPlaceBytes or more, and takes up to placesGrowth times as much when it is read.
	leastPlaceBytes, placesGrowth = 7, 8
)

// PageIndex says where a column's pages lie.
type PageIndex struct {
	// Starts has the first row of each page, and then the number of rows.
	Starts []int64

	offsets []fetch.Range
	start   int64 // of the dictionary, if that is before the first page
}

// Indexes are those of a row group's leaves. Any may be missing.
type Indexes map[int]*PageIndex

func (x *PageIndex) pageOf(row int64) int {
	return sort.Search(len(x.offsets), func(i int) bool { return x.Starts[i] > row }) - 1
}

// extents appends where the dictionary lies, and the pages that have some rows.
func (x *PageIndex) extents(ranges []fetch.Range, spans []Span) []fetch.Range {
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

func (f *File) placesExtent(group, leaf int) fetch.Range {
	chunk := f.meta.RowGroups[group].Columns[leaf]
	return f.indexExtent(chunk.GetOffsetIndexOffset(), chunk.GetOffsetIndexLength())
}

// IndexExtents returns where a leaf's two indexes lie: that of its pages' places, and that of their bounds.
// A range is empty if there is no such index.
func (l *Leaf) IndexExtents(group int) (places, values fetch.Range) {
	chunk := l.file.meta.RowGroups[group].Columns[l.number]
	return l.file.placesExtent(group, l.number), l.file.indexExtent(chunk.GetColumnIndexOffset(), chunk.GetColumnIndexLength())
}

// hasOnePage reports whether the index of a leaf's pages is too short to list two.
func (l *Leaf) hasOnePage(group int) bool {
	const frameBytes = 3
	places := l.file.placesExtent(group, l.number)
	return places.End > 0 && places.End-places.Start < frameBytes+2*leastPlaceBytes
}

// BoundsBytes is the most memory that PageIndex and PageBounds take together.
func (l *Leaf) BoundsBytes(group int) int64 {
	const pageBytes = 512
	places, values := l.IndexExtents(group)
	return (places.End-places.Start)*(placesGrowth+pageBytes/leastPlaceBytes) + 2*(values.End-values.Start)
}

// IndexExtents appends where the indexes of the places of a field's pages lie.
func (f *File) IndexExtents(ranges []fetch.Range, group, field int) []fetch.Range {
	for _, leaf := range f.leaves[field] {
		ranges = append(ranges, f.placesExtent(group, leaf))
	}
	return ranges
}

// AddIndexes reads where the pages of a field's leaves lie, as far as reserve grants the memory.
func (f *File) AddIndexes(ctx context.Context, source fetch.Reader, group, field int, to Indexes, reserve func(bytes int64) bool) (err error) {
	for _, leaf := range f.leaves[field] {
		if where := f.placesExtent(group, leaf); err == nil && reserve(placesGrowth*(where.End-where.Start)) {
			to[leaf], err = f.pageIndex(ctx, source, group, leaf)
		}
	}
	return err
}

func readThrift(ctx context.Context, source fetch.Reader, extent fetch.Range) (*thrift, error) {
	data := make([]byte, extent.End-extent.Start)
	return &thrift{data: data}, source.Read(ctx, data, extent.Start)
}

// PageIndex reads where a leaf's pages lie. It returns nil if the file does not say.
func (l *Leaf) PageIndex(ctx context.Context, source fetch.Reader, group int) (*PageIndex, error) {
	return l.file.pageIndex(ctx, source, group, l.number)
}

func (f *File) pageIndex(ctx context.Context, source fetch.Reader, group, leaf int) (*PageIndex, error) {
	where := f.placesExtent(group, leaf)
	if where.End == 0 {
		return nil, nil
	}
	t, err := readThrift(ctx, source, where)
	if err != nil {
		return nil, err
	}
	extent := f.extent(group, leaf)
	x := &PageIndex{start: extent.Start}
	t.fields(func(id int64, kind byte) bool {
		if id != 1 || kind != thriftList {
			return false
		}
		t.list(func(byte) {
			var page [3]int64
			before := len(t.data)
			t.fields(func(id int64, kind byte) bool {
				wanted := id >= 1 && id <= 3 && (kind == thriftI32 || kind == thriftI64)
				if wanted {
					page[id-1] = t.int()
				}
				return wanted
			})
			offset, size := page[0], page[1]
			if offset < extent.Start || size <= 0 || offset > extent.End-size || before-len(t.data) < leastPlaceBytes {
				t.fail(false)
			}
			x.offsets, x.Starts, extent.Start = append(x.offsets, fetch.Range{Start: offset, End: offset + size}), append(x.Starts, page[2]), offset+size
		})
		return true
	})
	if x.Starts = append(x.Starts, f.Rows(group)); t.failed || x.Starts[0] != 0 || !slices.IsSorted(x.Starts) {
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
	count := len(x.offsets)
	t.fields(func(id int64, kind byte) bool {
		switch {
		case kind != thriftList:
			return false
		case id == 1:
			onlyNulls = listOf(t, count, func() bool { return t.byte() == thriftTrue })
		case id == 2:
			lows = listOf(t, count, t.binary)
		case id == 3:
			highs = listOf(t, count, t.binary)
		case id == 5:
			nulls = listOf(t, count, t.int)
		case id == 8:
			nans = listOf(t, count, t.int)
		default:
			return false
		}
		return true
	})
	if t.failed || len(onlyNulls) != count || len(lows) != count || len(highs) != count || len(nulls) != count {
		return nil, nil
	}
	pages := make([]bounds.Bounds, count)
	for i := range pages {
		switch rows := x.Starts[i+1] - x.Starts[i]; {
		case onlyNulls[i] && nulls[i] == rows:
			pages[i] = l.bounds(nil, nil, true, rows, rows, false)
		case !onlyNulls[i] && (nulls[i] < rows || l.faults.manyNulls):
			pages[i] = l.bounds(lows[i], highs[i], !l.mayBeCut(highs[i]), rows, nulls[i], len(nans) == count && nans[i] == 0)
		}
	}
	return pages, nil
}
