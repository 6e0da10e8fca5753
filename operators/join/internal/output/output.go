// Package output turns lists of row numbers into batches: those that a join gives, and those that it spills.
package output

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/operators/join/internal/tile"
)

// Origin is where an output column comes from. The first two are the values of expr.Side.
type Origin uint8

// The origins.
const (
	Left Origin = iota
	Right
	// Made columns are the sink's own, such as a mark.
	Made
	origins
)

// Layout says where each output column comes from.
type Layout struct {
	Schema *arrow.Schema
	// Sources has the schema of each origin. Columns has the columns to take from it, and Places where those go.
	Sources         [origins]*arrow.Schema
	Columns, Places [origins][]int
}

// batchRows is the number of rows at which a batch still fits in the second cache, beside the tiles.
func (l *Layout) batchRows() int {
	const (
		batchBytes   = 256 << 10
		typicalBytes = 16
	)
	rowBytes := 0
	for i := range l.Schema.NumFields() {
		if fixed, is := l.Schema.Field(i).Type.(arrow.FixedWidthDataType); is {
			rowBytes += fixed.BitWidth() / 8
		} else {
			rowBytes += typicalBytes
		}
	}
	return min(max(batchBytes/max(1, rowBytes), 4096), 32768)
}

// Output collects the rows that one worker outputs. A sink adds each row to both Probe and Build,
// and to the made columns if the layout has any.
type Output struct {
	Assembler    *Assembler
	Probe, Build *gather.Rows

	run       *state.Run
	layout    *Layout
	batchRows int
	picked    [origins]Picked
	parts     []Part
	places    []int
	arrays    []arrow.Array
	// given is how many of the rows are in batches already.
	given int
	// counted rows have no columns, and so need no list.
	counted int64
	// madeBytes is the size of the made columns that wait.
	madeBytes int64
}

// New returns an Output without rows.
func New(run *state.Run, layout *Layout) *Output {
	o := &Output{
		Assembler: NewAssembler(run), run: run, layout: layout, batchRows: layout.batchRows(),
		arrays: make([]arrow.Array, layout.Schema.NumFields()),
	}
	o.Probe, o.Build = &o.picked[run.Probe].Rows, &o.picked[run.Build].Rows
	for origin, columns := range layout.Columns {
		if len(columns) > 0 {
			o.picked[origin].Columns = columns
			o.parts, o.places = append(o.parts, &o.picked[origin]), append(o.places, layout.Places[origin]...)
		}
	}
	if o.WantsMade() {
		o.picked[Made].Table = gather.NewTable(layout.Sources[Made])
	}
	return o
}

// From names the tables that the row numbers refer to. It must not change them while rows wait for a batch.
// The side of a nil table has only NULLs.
func (o *Output) From(probe, build *gather.Table) {
	o.picked[o.run.Probe].Table, o.picked[o.run.Build].Table = probe, build
	for origin := range Made {
		if o.picked[origin].Table == nil {
			o.picked[origin].Table = gather.NewTable(o.layout.Sources[origin])
		}
	}
}

// CountsOnly reports whether the output has no columns, so that Count can stand in for the lists.
func (o *Output) CountsOnly() bool { return len(o.parts) == 0 }

// Count adds so many rows to an Output that counts only.
func (o *Output) Count(rows int64) { o.counted += rows }

// AddPairs adds rows of both tables.
func (o *Output) AddPairs(probes, builds []uint32) {
	if o.CountsOnly() {
		o.counted += int64(len(probes))
		return
	}
	// Where each probe row has one match, its columns are copied as they lie.
	if consecutive(probes) {
		o.Probe.AppendRange(probes[0], len(probes))
	} else {
		o.Probe.AppendIndexes(probes)
	}
	o.Build.AppendIndexes(builds)
}

func consecutive(rows []uint32) bool {
	for i, row := range rows {
		if row != rows[0]+uint32(i) {
			return false
		}
	}
	return len(rows) > 0
}

// AddAlone adds row first+i of a side for each i in a set, with NULLs for the other side.
func (o *Output) AddAlone(side expr.Side, first int, chosen bitset.Set) {
	count := move.Count(chosen)
	if o.CountsOnly() {
		o.counted += int64(count)
		return
	}
	o.picked[side].Rows.AppendMask(uint32(first), chosen)
	o.picked[side.Other()].Rows.AppendNulls(count)
}

// WantsMade reports whether any of the sink's own columns is output.
func (o *Output) WantsMade() bool { return len(o.layout.Columns[Made]) > 0 }

// AddMade supplies the sink's own columns for the next rows, and releases them.
func (o *Output) AddMade(columns ...arrow.Array) error {
	defer release.All(columns)
	made, rows := &o.picked[Made], columns[0].Len()
	made.Rows.AppendRange(uint32(made.Table.NumRows()), rows)
	batch := array.NewRecordBatch(o.layout.Sources[Made], columns, int64(rows))
	o.madeBytes += gather.BatchBytes(batch)
	return release.After(batch, made.Table.Append)
}

// Room is how many more rows make a full batch.
func (o *Output) Room() int { return o.batchRows - o.Probe.Len() }

// Due reports whether a batch should be made now. flush asks for whatever rows there are.
func (o *Output) Due(flush bool) bool {
	const mostMadeBytes = 1 << 20
	listed := o.Probe.Len()
	return o.given > 0 || listed >= o.batchRows*3/4 || listed > 0 && o.madeBytes > mostMadeBytes || flush && (listed > 0 || o.counted > 0)
}

// Next makes a batch of the rows that have waited longest. Its memory is then the host's to account for.
func (o *Output) Next() (batch arrow.RecordBatch, err error) {
	if o.CountsOnly() {
		count := o.counted + int64(o.Probe.Len())
		o.forgetRows()
		return array.NewRecordBatch(o.layout.Schema, nil, count), nil
	}
	// A host's hook may panic as the batch's bytes are released.
	returned := false
	defer func() {
		if !returned && batch != nil {
			batch.Release()
		}
	}()
	waiting := o.Probe.Len() - o.given
	// Batches of equal size leave no sliver at the end.
	rows := tile.CeilDiv(waiting, tile.CeilDiv(waiting, o.batchRows))
	err = o.Assembler.stretch(o.parts, o.given, o.given+rows, maxBatchBytes, func(arrays []arrow.Array, rows int) error {
		defer clear(o.arrays)
		for i, place := range o.places {
			o.arrays[place] = arrays[i]
		}
		batch = array.NewRecordBatch(o.layout.Schema, o.arrays, int64(rows))
		o.given += rows
		return nil
	})
	if o.given == o.Probe.Len() {
		o.forgetRows()
	}
	returned = true
	return batch, err
}

func (o *Output) forgetRows() {
	o.given, o.counted, o.madeBytes = 0, 0, 0
	for origin := range o.picked {
		o.picked[origin].Rows.Reset()
	}
	if o.WantsMade() {
		o.picked[Made].Table.Release()
	}
}

// Drop lets go of the tables, and of any rows that wait.
func (o *Output) Drop() {
	o.picked[Left].Table, o.picked[Right].Table = nil, nil
	o.forgetRows()
}
