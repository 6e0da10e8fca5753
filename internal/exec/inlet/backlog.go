package inlet

import (
	"errors"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/panics"
	"github.com/weft/weft/internal/exec/flow"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/spillfile"
	"github.com/weft/weft/runtime/pool"
)

// heldBytes is the most that a Backlog keeps in memory if it may spill.
const heldBytes = 64 << 20

// Backlog is a queue of batches that came before they could be used: the first in memory, and the rest on disk.
// All are added before the first is taken. It is safe for concurrent use.
type Backlog struct {
	env    flow.Env
	memory *pool.Consumer
	file   *spillfile.File

	mu     sync.Mutex
	held   []heldBatch
	pieces []spillfile.Piece
	closed bool
}

type heldBatch struct {
	arrow.RecordBatch
	bytes int64
}

// NewBacklog returns an empty queue, which must be closed.
func NewBacklog(env flow.Env, schema *arrow.Schema) *Backlog {
	return &Backlog{env: env, memory: env.Pool.Consumer("probe batches pushed early"), file: spillfile.New(env, schema)}
}

// Add retains a batch or writes it out. After Close it does nothing.
func (b *Backlog) Add(batch arrow.RecordBatch) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil
	}
	most := int64(heldBytes)
	if limit := b.env.Pool.Limit(); limit > 0 {
		most = min(most, limit/16)
	}
	// A batch of one row takes far more than its buffers.
	const overhead = 256
	bytes := gather.BatchBytes(batch) + overhead*(1+batch.NumCols())
	if b.env.Spill == nil || len(b.pieces) == 0 && b.memory.Used()+bytes <= most {
		err := b.memory.Reserve(bytes)
		if err == nil {
			batch.Retain()
			b.held = append(b.held, heldBatch{batch, bytes})
		}
		if b.env.Spill == nil || !errors.Is(err, pool.ErrExhausted) {
			return err
		}
	}
	return b.write(batch, bytes, most)
}

// write cuts a batch, so that no piece takes much of the memory limit when it is read back.
func (b *Backlog) write(batch arrow.RecordBatch, bytes, pieceBytes int64) error {
	rows := batch.NumRows()
	step := max(1, rows/(bytes/max(1, pieceBytes)+1))
	for first := int64(0); first < rows; first += step {
		slice := batch.NewSlice(first, min(rows, first+step))
		pieces, err := b.file.Append(slice)
		slice.Release()
		if err != nil {
			return err
		}
		b.pieces = append(b.pieces, pieces...)
	}
	return nil
}

// Take returns the oldest rows, which the caller accounts for and releases, or io.EOF.
func (b *Backlog) Take() (arrow.RecordBatch, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case len(b.held) > 0:
		first := b.held[0]
		b.held[0], b.held = heldBatch{}, b.held[1:]
		b.memory.Release(first.bytes)
		return first.RecordBatch, nil
	case len(b.pieces) > 0:
		first := b.pieces[0]
		b.pieces = b.pieces[1:]
		defer b.file.Free(first)
		return b.file.Read(first)
	}
	return nil, io.EOF
}

// Close frees what is left.
func (b *Backlog) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	held := b.held
	b.held, b.pieces, b.closed = nil, nil, true
	return errors.Join(b.file.Close(), panics.Catch(func() error {
		defer b.memory.Close()
		for _, batch := range held {
			batch.Release()
		}
		return nil
	}))
}
