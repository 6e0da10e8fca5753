package join

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/exec/spillfile"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/runtime/pool"
)

// sorters is the number of threads that sort rows into partitions. In little memory, more would write tiny pieces.
func (s *spilled) sorters() int {
	const sorterBytes = 1 << 20
	return int(min(int64(s.threads), max(int64(s.budget.readers), s.chunkBytes/sorterBytes)))
}

// windowSize bounds the rows that one thread sorts into partitions at a time. Each partition's rows are picked
// from all over the window, so it is only as large as it takes to make pieces of a fair size.
func (s *spilled) windowSize() (bytes, rows int64) {
	const pieceBytes = 64 << 10
	return min(s.chunkBytes/int64(s.sorters()+1), int64(len(s.partitions))*pieceBytes), 1 << 20
}

// partitionBuild ends the build side's input, and cuts it by its keys if their bounds can spare probe rows chunks.
func (s *spilled) partitionBuild() (err error) {
	if s.hashes() {
		s.sample.free()
		return s.routeWindows(s.build)
	}
	if s.env.Pool.Limit() > 0 {
		// Others may have taken part of the pool since the run started.
		s.chunkBytes = min(s.chunkBytes, max((s.env.Pool.Available()+s.sample.memory.Used())/3*2, MinMemory/8))
	}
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
	if s.router == nil || !s.ordersText() {
		s.sample.free()
	}
	if s.router == nil {
		s.partitions = make([]partition, 2)
		s.partitions[0].pieces[s.build] = s.unsorted
		return nil
	}
	s.partitions = make([]partition, s.router.partitions+1)
	bytes, rows := s.windowSize()
	windows, threads := s.groups(s.build, s.unsorted, bytes, rows), s.sorters()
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
	partitionOf, err := s.router.place(h.Side)
	if err != nil {
		return err
	}
	return s.writeBuild(h.Table, partitionOf)
}

func (s *spilled) writeBuild(table *gather.Table, partitionOf []int32) error {
	rows := s.byPartition(partitionOf)
	return s.write(gather.NewGatherer(s.env), s.build, rows, partitionOf, part{table, s.schemas[s.build].NumFields(), rows})
}

// collect holds a side's rows until there are enough to sort into partitions.
func (s *spilled) collect(side expr.Side, batch arrow.RecordBatch) error {
	bytes := gather.BatchBytes(batch) + batch.NumRows()*(s.budget.probeRow+s.keyRow+16)
	// A host's hook may grant less than the slices were cut for.
	if bytes > s.chunkBytes/int64(2*s.budget.readers) && batch.NumRows() > 1 {
		return inHalves(batch, func(half arrow.RecordBatch) error { return s.collect(side, half) })
	}
	err := s.probeMemory.Reserve(bytes)
	if errors.Is(err, pool.ErrExhausted) {
		if err := s.routeWindows(side); err != nil {
			return err
		}
		err = s.probeMemory.Reserve(bytes)
	}
	if err != nil {
		return err
	}
	batch.Retain()
	s.mu.Lock()
	s.window, s.windowBytes = append(s.window, batch), s.windowBytes+bytes
	most, _ := s.windowSize()
	full := s.windowBytes >= most*int64(s.sortersEach()) || s.router == nil && !s.hashes()
	s.mu.Unlock()
	// The source cannot spill, and its next pages may be larger.
	if !full && s.env.Pool.Available() >= s.budget.headroom/2 {
		return nil
	}
	return s.routeWindows(side)
}

// sortersEach is how many threads sort what one reader has read. A low limit allows fewer readers than sorters.
func (s *spilled) sortersEach() int { return s.sorters() / s.budget.readers }

// routeWindows shares the collected batches among threads, and then frees them.
func (s *spilled) routeWindows(side expr.Side) error {
	batches, bytes := s.takeWindow()
	defer s.probeMemory.Release(bytes)
	defer release.All(batches)
	n := min(len(batches), s.sortersEach())
	return s.share(n, n, func(i int) error { return s.routeWindow(side, batches[i*len(batches)/n:(i+1)*len(batches)/n]) })
}

func (s *spilled) takeWindow() (window []arrow.RecordBatch, bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	window, bytes, s.window, s.windowBytes = s.window, s.windowBytes, nil, 0
	return window, bytes
}

// routeWindow writes build rows to their partition, and probe rows to the first that each must meet.
func (s *spilled) routeWindow(of expr.Side, window []arrow.RecordBatch) error {
	side := keys.NewSide(s.hoisted, s.catalog, s.inputs[of].Schema())
	defer side.Table.Release()
	for _, batch := range window {
		k, err := keys.NewBatch(s.ctx, s.env.Kernels, s.hoisted, of, batch)
		if err == nil {
			err = side.Append(batch, k)
		}
		if err != nil {
			return err
		}
	}
	if of == s.build {
		return s.writeBuild(side.Table, s.byHash(of, side))
	}
	if s.router != nil && s.distance != nil {
		s.oriented.Do(func() { s.orient(side) })
	}
	next, err := s.nextPartitions(side, 0, nil)
	if err != nil {
		return err
	}
	for row, to := range next {
		if to < 0 && s.options.Type.loneRows(s.probe) >= unmatchedRows {
			next[row] = int32(len(s.partitions) - 1)
		}
	}
	return s.forward(gather.NewGatherer(s.env), &replay{probeBatch: &probeBatch{Side: side}}, next)
}

func (s *spilled) nextPartitions(side *keys.Side, from int, best []candidate) ([]int32, error) {
	switch rows := side.Table.NumRows(); {
	case from >= len(s.partitions)-1 || from > 0 && s.hashes():
		return slices.Repeat([]int32{-1}, rows), nil
	case s.hashes():
		return s.byHash(s.probe, side), nil
	case s.router == nil:
		return make([]int32, rows), nil
	}
	return s.router.route(side, from, best)
}
