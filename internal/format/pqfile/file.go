// Package pqfile reads one Parquet file: its footer, statistics, page index and bloom filters, and its columns.
//
// Flat columns are decoded here, straight into Arrow buffers. All others go through
// arrow-go, but their pages too are read, checked and decompressed here.
package pqfile

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/weft/weft/internal/base/panics"
	"github.com/weft/weft/internal/format/fetch"
	"github.com/weft/weft/runtime/pool"
)

const (
	maxFooterBytes = 256 << 20
	maxGroupRows   = 1 << 40
)

// File is the metadata of a Parquet file. It is safe for concurrent use. A field is a top-level column,
// and a leaf is a column as Parquet stores it.
type File struct {
	*fetch.File
	Schema *arrow.Schema
	// FooterBytes is the memory that its parsed footer takes.
	FooterBytes int64

	rows        []int64 // by row group
	costs       []cost  // by field, of an outline
	schemaBytes int64

	meta     *metadata.FileMetaData
	manifest *pqarrow.SchemaManifest
	leaves   [][]int // by field
	// These are by leaf. refused is by field, and has those whose logical types were stripped.
	conversions        map[int]conversion
	int96, nanoseconds map[int]bool
	refused            map[int]bool
	// undecided are the INT96 leaves whose unit the footer leaves open.
	undecided []int
}

func damaged(format string, args ...any) error { return fmt.Errorf("it is damaged: "+format, args...) }

// Open reads a file's footer, and reserves FooterBytes. After an error, the caller closes the account.
func Open(ctx context.Context, source *fetch.File, account *pool.Consumer) (*File, error) {
	f := &File{File: source}
	err := panics.Catch(func() error {
		footer, err := f.readFooter(ctx, account)
		if err == nil {
			defer account.Release(int64(len(footer)))
			err = f.parse(ctx, footer, account)
		}
		return err
	})
	return f, err
}

func (f *File) readFooter(ctx context.Context, account *pool.Consumer) ([]byte, error) {
	const frame = 12 // the magic at both ends, and the footer's length
	if f.Size == 0 {
		return nil, errors.New("it is empty")
	} else if f.Size < frame {
		return nil, damaged("%d bytes are too few for Parquet", f.Size)
	}
	r, done, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer done()
	end := make([]byte, 8)
	if err := r.Read(ctx, end, f.Size-8); err != nil {
		return nil, err
	}
	size := int64(binary.LittleEndian.Uint32(end))
	switch {
	case string(end[4:]) == "PARE":
		return nil, errors.New("it is encrypted")
	case string(end[4:]) != "PAR1":
		return nil, errors.New("it does not end as Parquet does: it is cut short, damaged or of another format")
	case size > f.Size-frame:
		return nil, damaged("its footer claims %d bytes of %d", size, f.Size)
	case size > maxFooterBytes:
		return nil, fmt.Errorf("its footer has %d bytes, and the limit is %d", size, maxFooterBytes)
	}
	if err := account.Reserve(size); err != nil {
		return nil, err
	}
	footer := make([]byte, size)
	return footer, r.Read(ctx, footer, f.Size-8-size)
}

func (f *File) parse(ctx context.Context, footer []byte, account *pool.Consumer) (err error) {
	var sound bool
	if f.FooterBytes, f.schemaBytes, sound = footerBytes(footer); !sound {
		return damaged("its footer is malformed")
	}
	if err := account.Reserve(f.FooterBytes); err != nil {
		return err
	}
	if f.meta, err = decodeFooter(ctx, footer); err != nil {
		return err
	}
	f.modernizeLists()
	f.disguiseInt96()
	if err := f.readSchema(); err != nil {
		return err
	}
	for _, field := range f.manifest.Fields {
		f.leaves = append(f.leaves, leavesOf(field))
	}
	if err := f.checkGroups(); err != nil {
		return err
	}
	if err := f.checkOneFile(ctx, f.Size-8-int64(len(footer))); err != nil || len(f.undecided) == 0 {
		return err
	}
	if err := f.surveyInt96(ctx); err != nil {
		return err
	}
	return f.readSchema()
}

func leavesOf(field pqarrow.SchemaField) (leaves []int) {
	if len(field.Children) == 0 && field.IsLeaf() {
		return []int{field.ColIndex}
	}
	for _, child := range field.Children {
		leaves = append(leaves, leavesOf(child)...)
	}
	return leaves
}

func (f *File) checkGroups() error {
	total := int64(0)
	for g, group := range f.meta.RowGroups {
		if total += group.NumRows; group.NumRows < 0 || group.NumRows > maxGroupRows || total > 1<<10*maxGroupRows {
			return damaged("row group %d claims %d rows", g, group.NumRows)
		}
		f.rows = append(f.rows, group.NumRows)
		if len(group.Columns) != f.meta.Schema.NumColumns() {
			return damaged("row group %d has %d of %d columns", g, len(group.Columns), f.meta.Schema.NumColumns())
		}
		for leaf, chunk := range group.Columns {
			m, column := chunk.MetaData, f.meta.Schema.Column(leaf)
			switch {
			case chunk.CryptoMetadata != nil:
				return errors.New("it is encrypted")
			case chunk.GetFilePath() != "":
				return errors.New("it only lists the columns of other files: name those instead")
			case m == nil || int(m.Type) != int(column.PhysicalType()):
				return damaged("row group %d does not describe column %q", g, column.Path())
			case group.NumRows == 0:
			case m.DataPageOffset < 0 || m.DataPageOffset > f.Size || m.TotalCompressedSize < 0 || m.TotalCompressedSize > f.Size:
				return damaged("column %q of row group %d lies outside the file", column.Path(), g)
			case m.NumValues < group.NumRows || m.NumValues > group.NumRows && column.MaxRepetitionLevel() == 0:
				return damaged("column %q of row group %d claims %d values in %d rows", column.Path(), g, m.NumValues, group.NumRows)
			}
		}
	}
	return nil
}

// checkOneFile refuses files that were laid end to end, where the last one's footer would be applied to the first
// one's pages. The last one then starts as far in as there are bytes that its footer does not account for.
func (f *File) checkOneFile(ctx context.Context, footerAt int64) error {
	const seam, leastFileBytes = "PAR1PAR1", 128
	end := int64(len("PAR1"))
	for g, group := range f.meta.RowGroups {
		for leaf, c := range group.Columns {
			end = max(end, f.extent(g, leaf).End, c.MetaData.GetBloomFilterOffset()+int64(c.MetaData.GetBloomFilterLength()),
				c.GetOffsetIndexOffset()+int64(c.GetOffsetIndexLength()), c.GetColumnIndexOffset()+int64(c.GetColumnIndexLength()))
		}
	}
	if footerAt-end < leastFileBytes {
		return nil
	}
	r, done, err := f.Open()
	if err != nil {
		return err
	}
	defer done()
	found := make([]byte, len(seam))
	if err := r.Read(ctx, found, footerAt-end-4); err != nil || string(found) != seam {
		return err
	}
	return errors.New("it is several Parquet files laid end to end: name each file instead")
}

// Groups is the number of row groups.
func (f *File) Groups() int { return len(f.rows) }

// Rows is the number of rows in a row group.
func (f *File) Rows(group int) int64 { return f.rows[group] }

// extent is where a leaf's pages lie.
func (f *File) extent(group, leaf int) fetch.Range {
	m := f.meta.RowGroups[group].Columns[leaf].MetaData
	start, size := m.DataPageOffset, m.TotalCompressedSize
	if dictionary := m.GetDictionaryPageOffset(); dictionary > 0 && (dictionary < start || start == 0) {
		start = min(dictionary, f.Size)
	}
	if v := f.meta.WriterVersion(); v.App == "parquet-mr" && v.LessThan(metadata.Parquet816FixedVersion) {
		size += 100 // These writers left out the header of the dictionary page.
	}
	return fetch.Range{Start: start, End: min(start+size, f.Size)}
}

// Extents appends where a field's pages lie: those with rows of the spans, or all where it has no index.
func (f *File) Extents(ranges []fetch.Range, group, field int, indexes Indexes, spans []Span) []fetch.Range {
	for _, leaf := range f.leaves[field] {
		if x := indexes[leaf]; x != nil {
			ranges = x.extents(ranges, spans)
		} else {
			ranges = append(ranges, f.extent(group, leaf))
		}
	}
	return ranges
}

// Cost estimates the memory that a field's pages take while it is read, and that of one row in a batch.
func (f *File) Cost(group, field int) (pageBytes, rowBytes int64) {
	const usualPage, most = 1<<20 + 1<<17, 1 << 40
	if !f.Loaded() {
		return f.costs[field].pageBytes, f.costs[field].rowBytes
	}
	for _, leaf := range f.leaves[field] {
		m := f.meta.RowGroups[group].Columns[leaf].MetaData
		size, rows := min(max(m.TotalUncompressedSize, 0), most), max(1, f.Rows(group))
		// A dictionary, a page, and now and then the next page before it is decompressed.
		pageBytes += min(size, 2*usualPage) + min(m.TotalCompressedSize, usualPage) + windowBytes
		rowBytes += max(size/rows+4, 8*(min(m.NumValues, most)/rows))
	}
	return pageBytes, min(rowBytes, most)
}
