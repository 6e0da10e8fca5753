package join

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/keys"
	"github.com/weft/weft/internal/spillfile"
	"github.com/weft/weft/operators/gather"
	"github.com/weft/weft/runtime/pool"
)

// A build side that outgrows its budget is written out as it comes, and then cut by its keys into partitions with
// bounds. Each probe row is written to the first partition whose bounds it may match. The driver then loads the
// partitions in turn, a chunk at a time, and joins each as it would a whole build side. A probe row that has
// another chunk to meet moves on to it, with what is known of the row so far; one that has none is final.
// So nothing is kept in memory for each row, and no input is read twice.

// spilled is a build side on disk, and the probe rows that wait for it.
type spilled struct {
	*run
	// files and schemas are by side. A schema has the input's columns, and then those that its rows carry.
	files   [2]*spillfile.File
	schemas [2]*arrow.Schema
	// chunkBytes is the most that a chunk and its index may take, and keyRow what its keys take for each row.
	chunkBytes, keyRow int64

	mu       sync.Mutex
	unsorted []spillfile.Piece
	numbered int64
	sample   sample
	failures []*expr.Error // that probe rows carry, by number
	window   []arrow.RecordBatch
	// windowBytes of probe rows are in window, and reserved.
	windowBytes int64

	router *router // nil if every probe row must meet every chunk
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

// startSpilling moves the build rows that are held to disk.
func (r *run) startSpilling(cause error) error {
	h := r.held
	s := &spilled{run: r, chunkBytes: r.budget.build}
	s.schemas[r.build] = r.inputs[r.build].Schema()
	if r.distance != nil {
		s.schemas[r.build] = extended(s.schemas[r.build], arrow.Field{Name: "row", Type: arrow.PrimitiveTypes.Int64})
	}
	s.schemas[r.probe] = extended(r.inputs[r.probe].Schema(), s.carriedFields()...)
	for side, schema := range s.schemas {
		s.files[side] = spillfile.New(r.env, schema)
	}
	if r.env.Pool.Limit() == 0 && errors.Is(cause, pool.ErrExhausted) {
		// A host's hook refused, and what it granted is all there is to go by.
		s.chunkBytes = min(s.chunkBytes, max(h.memory.Used()/2, MinMemory/2))
	}
	s.sample.init(s)
	r.spilled = s
	defer r.freeHeld()
	for i, k := range h.Batches {
		batch, _ := h.Table.Segment(i)
		s.keyRow = max(s.keyRow, k.Bytes()/batch.NumRows())
		if err := s.addBuild(batch); err != nil {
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
	releaseAll(s.window)
	if s.window = nil; err != nil {
		s.fail(err)
	}
}

func releaseAll[T interface{ Release() }](list []T) {
	for _, each := range list {
		each.Release()
	}
}

// addBuild writes build rows as they come.
func (s *spilled) addBuild(batch arrow.RecordBatch) error {
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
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

// windowSize bounds the rows that one thread sorts into partitions at a time.
func (s *spilled) windowSize() (bytes, rows int64) {
	return min(s.chunkBytes/int64(s.threads+1), 64<<20), 1 << 20
}

// partitionBuild ends the build side's input, and cuts it by its keys if their bounds can spare probe rows chunks.
func (s *spilled) partitionBuild() (err error) {
	// Others may hold part of the pool.
	s.chunkBytes = min(s.chunkBytes, max(s.env.Pool.Available()/3*2, MinMemory/8))
	if s.mayIndex() {
		var total int64
		for _, piece := range s.unsorted {
			total += s.cost(s.build, piece)
		}
		// Partitions are cut from a sample, so they get some room to turn out larger.
		if s.router, err = s.newRouter(int(min(total/(s.chunkBytes-s.chunkBytes/4)+1, maxPartitions))); err != nil {
			return err
		}
	}
	if s.router == nil {
		s.sample.free()
		s.partitions = make([]partition, 2)
		s.partitions[0].pieces[s.build] = s.unsorted
		return nil
	}
	s.partitions = make([]partition, s.router.partitions+1)
	bytes, rows := s.windowSize()
	windows, threads := s.groups(s.build, s.unsorted, bytes, rows), s.threads
	if s.distance != nil {
		threads = 1 // which keeps each partition's rows in their order
	}
	if err := s.share(len(windows), threads, func(i int) error { return s.partitionWindow(windows[i]) }); err != nil {
		return err
	}
	s.router.seal()
	return nil
}

func (s *spilled) partitionWindow(pieces []spillfile.Piece) error {
	h := s.newHeld(s.schemas[s.build])
	defer h.free()
	if err := s.readBuild(h, pieces, 1); err != nil {
		return err
	}
	s.freePieces(s.build, pieces)
	if err := h.memory.Reserve(int64(h.Table.NumRows()) * s.budget.indexRow); err != nil {
		return err
	}
	lists, err := s.router.place(h.Side)
	if err != nil {
		return err
	}
	g := gather.NewGatherer(s.env)
	for to, rows := range lists {
		if err := s.write(g, s.build, to, len(rows), part{h.Table, s.schemas[s.build].NumFields(), rows}); err != nil {
			return err
		}
	}
	return nil
}

// readBuild reads pieces into h, in their order.
func (s *spilled) readBuild(h *held, pieces []spillfile.Piece, threads int) error {
	batches, withKeys := make([]arrow.RecordBatch, len(pieces)), make([]*keys.Batch, len(pieces))
	defer func() { releaseAll(slices.DeleteFunc(batches, func(b arrow.RecordBatch) bool { return b == nil })) }()
	err := s.share(len(pieces), threads, func(i int) (err error) {
		if err := h.memory.Reserve(pieces[i].Bytes); err != nil {
			return err
		}
		if batches[i], err = s.files[s.build].Read(pieces[i]); err != nil {
			return err
		}
		if withKeys[i], err = keys.NewBatch(s.ctx, s.hoisted, s.build, batches[i]); err != nil {
			return err
		}
		return h.memory.Reserve(withKeys[i].Bytes())
	})
	for i := 0; i < len(batches) && err == nil; i++ {
		err = h.Append(batches[i], withKeys[i])
	}
	return err
}

func (s *spilled) freePieces(side expr.Side, pieces []spillfile.Piece) {
	for _, piece := range pieces {
		s.files[side].Free(piece)
	}
}

// joinChunks runs once both inputs have ended.
func (s *spilled) joinChunks() error {
	if err := s.routeWindow(s.takeWindow()); err != nil {
		return err
	}
	for at := range s.partitions {
		p := &s.partitions[at]
		for len(p.pieces[s.probe]) > 0 || len(p.pieces[s.build]) > 0 && s.givesUnmatchedBuildRows() {
			if err := s.joinChunk(at); err != nil {
				return err
			}
		}
		s.freePieces(s.build, p.pieces[s.build])
	}
	return nil
}

func (s *spilled) givesUnmatchedBuildRows() bool {
	return s.options.Type.loneRows(s.build) >= unmatchedRows
}

// joinChunk joins as many of a partition's build rows as fit with the probe rows that wait for it.
func (s *spilled) joinChunk(at int) error {
	p := &s.partitions[at]
	if err := s.loadChunk(p); err != nil {
		return err
	}
	waiting := p.pieces[s.probe]
	p.pieces[s.probe] = nil
	for _, piece := range waiting {
		s.held.probeRows += int64(piece.Rows)
	}
	groups := s.groups(s.probe, waiting, min(s.budget.slice, s.chunkBytes/8), maxProbeRows)
	err := s.share(len(groups), s.budget.readers, func(i int) error { return s.queueReplay(groups[i], at, len(p.pieces[s.build]) > 0) })
	if err == nil {
		err = s.endHeld()
	}
	// After a failure workers may still be in the chunk, so the driver frees it later.
	if err == nil {
		s.freeHeld()
	}
	return err
}

// loadChunk takes build pieces from a partition. If the pool refuses them, it tries fewer.
func (s *spilled) loadChunk(p *partition) error {
	for pieces := p.pieces[s.build]; ; s.chunkBytes /= 2 {
		count := s.fitting(s.build, pieces, s.chunkBytes, gather.MaxRows)
		s.held = s.newHeld(s.schemas[s.build])
		err := s.readBuild(s.held, pieces[:count], s.threads)
		if err == nil {
			err = s.held.complete()
		}
		if err == nil {
			s.freePieces(s.build, pieces[:count])
			p.pieces[s.build] = pieces[count:]
			s.counts.chunks.Add(int64(min(count, 1)))
		}
		if count <= 1 || !errors.Is(err, pool.ErrExhausted) {
			return err
		}
		s.freeHeld()
	}
}
