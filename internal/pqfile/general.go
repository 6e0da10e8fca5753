package pqfile

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// leafSpace is the room that each leaf has in the file that arrow-go is shown.
const leafSpace = 1 << 40

// generalColumn reads any field, through arrow-go. That is shown a file in which the field's pages are already
// checked and decompressed, since it checks no CRC, lacks a codec, and allocates what a page claims.
// It skips rows by decoding them, as arrow-go's seeking is wrong for lists.
type generalColumn struct {
	*Group
	field int

	ctx     context.Context // of the current call
	failure error           // arrow-go takes some failed reads for the end
	reader  *pqarrow.ColumnReader
	row     int64
	// stepRows is how many rows are decoded at once. It follows their size.
	stepRows  int64
	delivered share
}

func (g *Group) generalColumn(field int) *generalColumn {
	c := &generalColumn{Group: g, field: field, delivered: share{budget: g.budget}}
	_, rowBytes := g.file.Cost(g.number, field)
	c.stepRows = min(max(1, g.budget.ArrayBytes/max(1, rowBytes)), 1024)
	for _, leaf := range g.file.leaves[field] {
		g.plain[leaf] = &plainLeaf{
			column: c, pages: g.file.pages(g.source, g.budget, g.number, leaf), page: g.budget.held(), copies: share{budget: g.budget},
			valuesLeft: g.file.meta.RowGroups[g.number].Columns[leaf].MetaData.NumValues,
		}
	}
	return c
}

// show returns arrow-go's reader of a file that has the leaves of all general columns.
func (g *Group) show() (*pqarrow.FileReader, error) {
	meta, err := g.file.meta.Subset([]int{g.number})
	if err != nil {
		return nil, err
	}
	group := *meta.RowGroups[0]
	group.Columns, meta.RowGroups[0] = slices.Clone(group.Columns), &group
	for leaf := range g.plain {
		chunk, m := *group.Columns[leaf], *group.Columns[leaf].MetaData
		m.Codec, m.DictionaryPageOffset, m.DataPageOffset, m.TotalCompressedSize = 0, nil, int64(leaf)*leafSpace, leafSpace/2
		chunk.MetaData, group.Columns[leaf] = &m, &chunk
	}
	meta.SetSourceFileSize(1 << 62)
	allocator := checkedAllocator{g.budget.Pool.Allocator(), g.budget}
	properties := parquet.NewReaderProperties(allocator)
	properties.BufferedStreamEnabled = true
	properties.MaxCompressedPageSize, properties.MaxUncompressedPageSize = maxBufferBytes, maxBufferBytes
	shown, err := file.NewParquetReader(io.NewSectionReader(g.plain, 0, 1<<62), file.WithReadProps(properties), file.WithMetadata(meta))
	if err != nil {
		return nil, err
	}
	return pqarrow.NewFileReader(shown, pqarrow.ArrowReadProperties{}, allocator)
}

func (c *generalColumn) open() error {
	reader, err := c.shown()
	if err != nil {
		return err
	}
	included := map[int]bool{}
	for _, leaf := range c.file.leaves[c.field] {
		included[leaf] = true
	}
	if c.reader, err = reader.GetFieldReader(c.ctx, c.field, included, []int{0}); err == nil && c.reader == nil {
		err = errors.New("it is a struct without fields")
	}
	return err
}

func (c *generalColumn) Close() {
	if c.reader != nil {
		c.reader.Release()
	}
	for _, number := range c.file.leaves[c.field] {
		leaf := c.plain[number]
		leaf.pages.close()
		leaf.page.free()
		leaf.copies.free()
	}
	c.delivered.free()
}

func (c *generalColumn) Seeks() bool { return false }

func (c *generalColumn) Ready(row int64) bool { return row == c.row }

func (c *generalColumn) Prepare(ctx context.Context, row int64) (end int64, err error) {
	for c.row < row {
		skipped, err := c.next(ctx, min(row-c.row, c.stepRows))
		if err != nil {
			return 0, err
		}
		skipped.Release()
	}
	return row + c.stepRows, nil
}

func (c *generalColumn) Read(ctx context.Context, spans []Span, rows int) (arrow.Array, error) {
	if _, err := c.Prepare(ctx, spans[0].Start); err != nil {
		return nil, err
	}
	return c.next(ctx, int64(rows))
}

func (c *generalColumn) next(ctx context.Context, rows int64) (result arrow.Array, err error) {
	if c.ctx = ctx; ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	var chunks *arrow.Chunked
	if c.reader == nil {
		err = c.open()
	}
	if err == nil {
		chunks, err = c.reader.NextBatch(rows)
	}
	if chunks != nil {
		defer chunks.Release()
	}
	switch {
	case c.failure != nil:
		return nil, c.failure
	case errors.Is(err, io.EOF):
		return nil, errValuesEnd
	case err != nil:
		return nil, err
	case int64(chunks.Len()) != rows:
		return nil, damaged("it has %d values in %d rows", chunks.Len(), rows)
	case len(chunks.Chunks()) == 1:
		result = chunks.Chunk(0)
		result.Retain()
	default:
		if result, err = array.Concatenate(chunks.Chunks(), c.budget.Pool.Allocator()); err != nil {
			return nil, err
		}
	}
	c.row += rows
	bytes := int64(result.Data().SizeInBytes())
	if result.DataType().ID() == arrow.DICTIONARY {
		c.stepRows = max(1, c.budget.ArrayBytes/8) // The dictionary's size does not grow with the rows.
	} else {
		c.stepRows = max(1, min(c.budget.ArrayBytes/(bytes/rows+1), 1<<16))
	}
	if err = checkReferences(result); err == nil {
		err = c.delivered.atLeast(bytes * c.budget.Batches)
	}
	if err != nil {
		result.Release()
		return nil, err
	}
	return result, nil
}

// plainLeaves is the file that arrow-go is shown.
type plainLeaves map[int]*plainLeaf

// ReadAt serves arrow-go, which reads each leaf from its start to its end.
func (leaves plainLeaves) ReadAt(p []byte, offset int64) (n int, err error) {
	leaf := leaves[int(offset/leafSpace)]
	if leaf == nil || offset%leafSpace != leaf.served {
		return 0, errors.New("arrow-go read pages out of order")
	}
	for err == nil && n < len(p) {
		if len(leaf.pending) == 0 {
			err = leaf.nextPage(leaf.column.ctx)
		}
		copied := copy(p[n:], leaf.pending)
		n, leaf.pending, leaf.served = n+copied, leaf.pending[copied:], leaf.served+int64(copied)
	}
	if err != nil && err != io.EOF {
		leaf.column.failure = err
	}
	return n, err
}

// plainLeaf gives a leaf's pages without compression.
type plainLeaf struct {
	column             *generalColumn
	pages              pages
	page               held
	copies             share // what arrow-go makes of the pages
	dictionaryBytes    int64
	pending            []byte
	served, valuesLeft int64
}

func (l *plainLeaf) nextPage(ctx context.Context) error {
	if l.valuesLeft == 0 {
		return io.EOF
	}
	if err := l.pages.advance(ctx); err != nil {
		return err
	}
	h := &l.pages.header
	head := appendInts(make([]byte, 0, 64), h.kind, h.size, h.size)
	switch h.kind {
	case dataPage:
		head = appendInts(append(head, 2<<4|thriftStruct), h.values, h.encoding, h.definitionEncoding, h.repetitionEncoding)
	case dictionaryPage:
		head = appendInts(append(head, 4<<4|thriftStruct), h.values, h.encoding)
		l.dictionaryBytes = 2*int64(h.size) + 8*int64(h.values)
	case dataPageV2:
		head = appendInts(append(head, 5<<4|thriftStruct), h.values, h.nulls, h.rows, h.encoding, h.definitionBytes, h.repetitionBytes)
		head = append(head, 1<<4|thriftFalse)
	default:
		return nil
	}
	if h.isData() {
		l.valuesLeft -= int64(h.values)
	}
	if l.valuesLeft < 0 || h.kind == dictionaryPage && h.values > h.size {
		return errValuesEnd
	}
	if err := l.copies.atLeast(l.dictionaryBytes + 2*int64(h.size)); err != nil {
		return err
	}
	head = append(head, 0, 0)
	page, err := l.page.scratch(len(head) + h.size)
	if err != nil {
		return err
	}
	if err := l.pages.body(ctx, page[copy(page, head):]); err != nil {
		return err
	}
	l.pending = page
	return nil
}
