package join

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/exec/spillfile"
	"github.com/weft/weft/runtime/pool"
)

// joinChunks runs once both inputs have ended.
func (s *spilled) joinChunks() error {
	if err := s.routeWindows(s.probe); err != nil {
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
	err := s.share(len(groups), s.replayers, func(i int) error { return s.queueReplay(groups[i], at, len(p.pieces[s.build]) > 0) })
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

// readBuild reads pieces into h, in their order.
func (s *spilled) readBuild(h *held, pieces []spillfile.Piece, threads int) error {
	batches, withKeys := make([]arrow.RecordBatch, len(pieces)), make([]*keys.Batch, len(pieces))
	defer func() { release.All(batches) }()
	err := s.share(len(pieces), threads, func(i int) (err error) {
		if err := h.memory.Reserve(pieces[i].Bytes); err != nil {
			return err
		}
		if batches[i], err = s.files[s.build].Read(pieces[i]); err != nil {
			return err
		}
		if withKeys[i], err = keys.NewBatch(s.ctx, s.env.Kernels, s.hoisted, s.build, batches[i]); err != nil {
			return err
		}
		return h.memory.Reserve(withKeys[i].Bytes())
	})
	for i := 0; i < len(batches) && err == nil; i++ {
		err = h.Append(batches[i], withKeys[i])
	}
	return err
}
