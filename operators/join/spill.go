package join

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/spillfile"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/runtime/pool"
)

// A build side that outgrows its budget is written out as it comes, and then cut by its keys into partitions with
// bounds. Each probe row is written to the first partition whose bounds it may match. The driver then loads the
// partitions in turn, a chunk at a time, and joins each as it would a whole build side. A probe row that has
// another chunk to meet moves on to it, with what is known of the row so far; one that has none is final.
// So nothing is kept in memory for each row, and no input is read twice.
//
// Where equal columns spread the rows evenly, both sides go straight to the partition of their hash instead.

// spilled is a build side on disk, and the probe rows that wait for it.
type spilled struct {
	*run
	// files and schemas are by side. A schema has the input's columns, and then those that its rows carry.
	files   [2]*spillfile.File
	schemas [2]*arrow.Schema
	// chunkBytes is the most that a chunk and its index may take, and keyRow what its keys take for each row.
	chunkBytes, keyRow int64
	// replayers is the number of threads that read probe rows back.
	replayers int

	mu       sync.Mutex
	unsorted []spillfile.Piece
	numbered int64
	sample   sample
	failures []*expr.Error // that probe rows carry, by number
	window   []arrow.RecordBatch
	// windowBytes of rows are in window, and reserved.
	windowBytes int64

	// Without hashed keys or a router, every probe row must meet every chunk.
	hashed   [2][]int
	router   *router
	oriented sync.Once
	// The last partition has no build rows. Probe rows that can match nothing wait there, if they are output.
	partitions []partition
}

type partition struct {
	mu     sync.Mutex
	pieces [2][]spillfile.Piece // by side
}

func (p *partition) add(side expr.Side, pieces []spillfile.Piece) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pieces[side] = append(p.pieces[side], pieces...)
}

// startSpilling moves the build rows that are held to disk. keyRow is that of the batch that did not fit.
func (r *run) startSpilling(cause error, keyRow int64) error {
	h := r.held
	s := &spilled{run: r, chunkBytes: r.budget.build, keyRow: keyRow, replayers: r.budget.readers}
	s.schemas[r.build] = r.inputs[r.build].Schema()
	if r.distance != nil {
		s.schemas[r.build] = extended(s.schemas[r.build], arrow.Field{Name: "row", Type: arrow.PrimitiveTypes.Int64})
	}
	s.schemas[r.probe] = extended(r.inputs[r.probe].Schema(), s.carriedFields()...)
	for side, schema := range s.schemas {
		s.files[side] = spillfile.New(r.env, schema)
	}
	if refusal, is := errors.AsType[*pool.ExhaustedError](cause); is && refusal.Cause != nil {
		// A host's hook refused, and what it granted is all there is to go by.
		granted := max(h.memory.Used(), MinMemory)
		s.chunkBytes, r.budget.probe = min(s.chunkBytes, granted/2), min(r.budget.probe, granted/16)
		s.replayers = readersWithin(granted, s.replayers)
	}
	s.sample.init(s)
	r.spilled = s
	s.tryHashing(h, cause)
	defer r.freeHeld()
	batches := make([]arrow.RecordBatch, len(h.Batches))
	for i, k := range h.Batches {
		batches[i], _ = h.Table.Segment(i)
		batches[i].Retain()
		s.keyRow = max(s.keyRow, k.Bytes()/batches[i].NumRows())
	}
	defer func() { release.All(batches) }()
	h.Table.Release()
	// The pool may be full, so each batch makes room for its own part of the sample.
	for h.Batches = nil; len(batches) > 0; {
		batch := batches[0]
		h.memory.Release(h.memory.Used() / int64(len(batches)))
		batches[0], batches = nil, batches[1:]
		if err := release.After(batch, s.addBuild); err != nil {
			return err
		}
	}
	return nil
}

func extended(schema *arrow.Schema, more ...arrow.Field) *arrow.Schema {
	return arrow.NewSchema(append(schema.Fields(), more...), nil)
}

func (s *spilled) close() {
	if s == nil {
		return
	}
	err := errors.Join(s.files[0].Close(), s.files[1].Close())
	s.sample.free()
	release.All(s.window)
	if s.window = nil; err != nil {
		s.fail(err)
	}
}

// addBuild writes build rows as they come.
func (s *spilled) addBuild(batch arrow.RecordBatch) error {
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	if s.hashes() {
		return s.collect(s.build, batch)
	}
	if rows := batch.NumRows(); rows > 1 && gather.BatchBytes(batch)+rows*(s.budget.indexRow+s.keyRow) > s.chunkBytes/int64(s.sorters()+1) {
		// Each sorter must be able to read a piece back.
		return inHalves(batch, s.addBuild)
	}
	if s.distance != nil {
		// Only one goroutine reads a nearest join's build side.
		numbers := array.NewInt64Builder(s.env.Pool.Allocator())
		defer numbers.Release()
		for numbers.Reserve(int(batch.NumRows())); numbers.Len() < int(batch.NumRows()); s.numbered++ {
			numbers.UnsafeAppend(s.numbered)
		}
		column := numbers.NewArray()
		defer column.Release()
		batch = array.NewRecordBatch(s.schemas[s.build], append(slices.Clone(batch.Columns()), column), batch.NumRows())
		defer batch.Release()
	}
	pieces, err := s.files[s.build].Append(batch)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unsorted = append(s.unsorted, pieces...); !s.mayIndex() {
		return nil
	}
	return s.sample.add(batch)
}

// cost is the memory that a piece takes while it is joined.
func (s *spilled) cost(side expr.Side, piece spillfile.Piece) int64 {
	return piece.Bytes + int64(piece.Rows)*(s.budget.rowExtra(s.Join, side)+s.keyRow)
}

// fitting returns how many pieces, and at least one, stay within so many bytes and rows.
func (s *spilled) fitting(side expr.Side, pieces []spillfile.Piece, bytes, rows int64) int {
	for i, piece := range pieces {
		if bytes, rows = bytes-s.cost(side, piece), rows-int64(piece.Rows); i > 0 && min(bytes, rows) < 0 {
			return i
		}
	}
	return len(pieces)
}

// groups cuts pieces into runs that are fitting.
func (s *spilled) groups(side expr.Side, pieces []spillfile.Piece, bytes, rows int64) (groups [][]spillfile.Piece) {
	for len(pieces) > 0 {
		count := s.fitting(side, pieces, bytes, rows)
		groups, pieces = append(groups, pieces[:count]), pieces[count:]
	}
	return groups
}

func (s *spilled) freePieces(side expr.Side, pieces []spillfile.Piece) {
	for _, piece := range pieces {
		s.files[side].Free(piece)
	}
}
