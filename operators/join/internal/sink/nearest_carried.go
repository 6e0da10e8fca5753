package sink

import (
	"fmt"
	"math"
	"sort"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/operators/join/internal/output"
)

// A probe row takes its candidates from chunk to chunk as a list of structs. Each has a key, the exact values,
// and then the columns of the build row, whose own chunk may be gone by the time that it is output.
const (
	carriedKey = iota
	carriedExact
	carriedRow
)

func candidatesType(build *arrow.Schema) *arrow.ListType {
	fields := []arrow.Field{
		carriedKey:   {Type: arrow.PrimitiveTypes.Int64},
		carriedExact: {Type: arrow.BinaryTypes.Binary},
	}
	fields = append(fields, build.Fields()...)
	for i := range fields {
		fields[i].Name = strconv.Itoa(i)
	}
	return arrow.ListOf(arrow.StructOf(fields...))
}

func (*nearest) Carried(build *arrow.Schema) []arrow.Field {
	return []arrow.Field{{Name: "nearest", Type: candidatesType(build), Nullable: true}}
}

// brought returns the lists of one segment of a probe batch, and all their entries.
func (b *nearestBatch) brought(segment int) (*array.List, *array.Struct) {
	batch, _ := b.probe.Keys.Table.Segment(segment)
	lists := batch.Column(int(batch.NumCols()) - 1).(*array.List)
	return lists, lists.ListValues().(*array.Struct)
}

// addBrought puts the build rows that came with the probe rows after those in memory, under one row number.
func (b *nearestBatch) addBrought() error {
	segments, count := b.probe.Keys.Table.NumSegments(), 0
	for i := range segments {
		_, entries := b.brought(i)
		count += entries.Len()
	}
	if count == 0 {
		return nil
	}
	held, schema := b.rows.table, b.probe.Build.Schema
	b.rows.table, b.broughtFirst = gather.NewTable(schema), make([]int, segments)
	for i := range held.NumSegments() {
		batch, _ := held.Segment(i)
		if err := b.rows.table.Append(batch); err != nil {
			return err
		}
	}
	for i := range segments {
		_, entries := b.brought(i)
		columns := make([]arrow.Array, schema.NumFields())
		for c := range columns {
			columns[c] = entries.Field(carriedRow + c)
		}
		b.broughtFirst[i] = b.rows.table.NumRows()
		if err := release.After(array.NewRecordBatch(schema, columns, int64(entries.Len())), b.rows.table.Append); err != nil {
			return err
		}
	}
	return nil
}

// restore starts the shortlists with what the task's rows have brought.
func (n *nearestTaker) restore() error {
	b := n.batch
	for row := 0; row < n.Rows && b.broughtFirst != nil; row++ {
		segment, offset := b.probe.Keys.Table.Locate(n.First + row)
		lists, entries := b.brought(segment)
		if lists.IsNull(offset) {
			continue
		}
		first, end := lists.ValueOffsets(offset)
		for entry := int(first); entry < int(end); entry++ {
			c := candidate{key: entries.Field(carriedKey).(*array.Int64).Value(entry), row: uint32(b.broughtFirst[segment] + entry)}
			if encoded := entries.Field(carriedExact).(*array.Binary).Value(entry); len(encoded) > 0 {
				var err error
				c.exact, err = n.best.newSlot()
				if err != nil {
					return err
				}
				for i := range b.sink.Terms {
					n.best.slot(c.exact)[i], encoded = readValue(encoded, &b.sink.failures)
				}
			}
			if err := n.best.offer(uint32(row), c); err != nil {
				return err
			}
		}
	}
	return nil
}

// carriedCandidates is the output.Part of some rows' shortlists.
type carriedCandidates struct {
	of *arrow.ListType
	// Row i has the entries from starts[i] to starts[i+1].
	starts []int
	keys   []int64
	exact  carriedBytes
	rows   *output.Picked
}

func (n *nearestTaker) carry(rows []uint32) output.Part {
	build := n.Probe.Build
	c := &carriedCandidates{of: candidatesType(build.Schema), starts: []int{0}}
	c.exact = carriedBytes{memory: build.Run.Env.Pool.Allocator(), starts: []int{0}}
	var picks []uint32
	for _, row := range rows {
		for _, kept := range n.best.lists[row-n.ProbeRow(0)] {
			for i := 0; kept.exact != 0 && i < len(n.batch.sink.Terms); i++ {
				c.exact.bytes = appendValue(c.exact.bytes, &n.best.slot(kept.exact)[i], &n.batch.sink.failures)
			}
			picks, c.keys = append(picks, kept.row), append(c.keys, kept.key)
			c.exact.starts = append(c.exact.starts, len(c.exact.bytes))
		}
		c.starts = append(c.starts, len(picks))
	}
	c.rows = output.Pick(n.batch.rows.table, build.Schema.NumFields(), picks)
	return c
}

func (c *carriedCandidates) Fit(g *gather.Gatherer, from, to int, maxBytes int64) (end int, bytes int64, err error) {
	first := c.starts[from]
	if c.starts[to] == first {
		return to, 4 * int64(to-from), nil
	}
	fitting, _, err := c.rows.Fit(g, first, c.starts[to], maxBytes/2)
	if err != nil {
		return 0, 0, err
	}
	end = from + max(1, sort.Search(to-from, func(i int) bool { return c.starts[from+i+1] > fitting }))
	last := c.starts[end]
	if last > first {
		fitting, bytes, err = c.rows.Fit(g, first, last, math.MaxInt64)
	}
	if err == nil && fitting < last {
		err = fmt.Errorf("the %d nearest matches of one left row are too large to go through a spill together", last-first)
	}
	return end, bytes + int64(4*(end-from)+8*(last-first)) + c.exact.size(first, last), err
}

func (c *carriedCandidates) Append(g *gather.Gatherer, arrays []arrow.Array, from, to int) (_ []arrow.Array, err error) {
	first, last := c.starts[from], c.starts[to]
	keyColumn := array.NewInt64Builder(c.exact.memory)
	defer keyColumn.Release()
	keyColumn.AppendValues(c.keys[first:last], nil)
	columns := []arrow.Array{carriedKey: keyColumn.NewArray()}
	defer func() { release.All(columns) }()
	for _, part := range []output.Part{&c.exact, c.rows} {
		if err == nil {
			columns, err = part.Append(g, columns, first, last)
		}
	}
	if err != nil {
		return arrays, err
	}
	children := make([]arrow.ArrayData, len(columns))
	for i, column := range columns {
		children[i] = column.Data()
	}
	entries := array.NewData(c.of.Elem(), last-first, []*memory.Buffer{nil}, children, 0, 0)
	defer entries.Release()
	offsets := make([]int32, to-from+1)
	for i := range offsets {
		offsets[i] = int32(c.starts[from+i] - first)
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.Int32Traits.CastToBytes(offsets))}
	lists := array.NewData(c.of, to-from, buffers, []arrow.ArrayData{entries}, 0, 0)
	defer lists.Release()
	return append(arrays, array.MakeFromData(lists)), nil
}
