package operators

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/base/eof"
	"github.com/weft/weft/internal/base/panics"
	"github.com/weft/weft/internal/exec/conform"
	"github.com/weft/weft/internal/exec/runs"
)

// A host's reader cannot be interrupted, so each read runs on a goroutine of its own, which a stream can walk
// away from. That goroutine holds the source's one turn and a reference to the reader, and waits for nothing but
// the read. Streams wait for the turn or for their own read, and always for their context too.

// stuckAfter is how long Close gives a read in progress before it takes it to be blocked, and leaves it behind.
const stuckAfter = 50 * time.Millisecond

// FromReader returns a Source that can be run once. Its partitions take turns at r, and a panic in r is an error.
// It borrows r: release it after the run. A read that blocks holds up neither cancellation nor Close. It keeps
// its own reference to r, and frees that and its batch when it returns.
func FromReader(r array.RecordReader) Source {
	return &readerSource{reader: r, schema: r.Schema(), turn: make(chan struct{}, 1)}
}

type readerSource struct {
	reader array.RecordReader
	schema *arrow.Schema
	opened sync.Map // of partition numbers

	turn chan struct{} // full during a read
	end  error         // io.EOF or the reader's failure; guarded by turn
}

func (s *readerSource) Schema() *arrow.Schema { return s.schema }

func (s *readerSource) Open(_ context.Context, _ Env, partition, partitions int) (Stream, error) {
	if err := runs.Check(partition, partitions); err != nil {
		return nil, err
	}
	if _, again := s.opened.LoadOrStore(partition, true); again {
		return nil, errors.New("a record reader can be read only once")
	}
	s.reader.Retain()
	return &readerStream{source: s}, nil
}

// read returns the reader's next batch, retained.
func (s *readerSource) read() (arrow.RecordBatch, error) {
	if s.reader.Next() {
		batch := s.reader.RecordBatch()
		if err := conform.Batch(s.schema, batch); err != nil {
			return nil, err
		}
		batch.Retain()
		return batch, nil
	}
	if err := s.reader.Err(); err != nil && err != io.EOF {
		return nil, eof.Unexpected(err)
	}
	return nil, io.EOF
}

type readerStream struct {
	source  *readerSource
	pending *hostRead // a read whose result Next has not yet returned
	closed  bool
}

// hostRead is one read in progress. Of its goroutine and a closing stream, the later one frees the batch.
type hostRead struct {
	done chan struct{}

	mu        sync.Mutex
	batch     arrow.RecordBatch
	err       error
	abandoned bool
}

func (s *readerStream) Next(ctx context.Context) (arrow.RecordBatch, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if s.pending == nil {
		select {
		case s.source.turn <- struct{}{}:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		if end := s.source.end; end != nil {
			<-s.source.turn
			return nil, end
		}
		s.source.reader.Retain()
		s.pending = &hostRead{done: make(chan struct{})}
		go s.pending.run(s.source)
	}
	select {
	case <-s.pending.done:
		read := s.pending
		s.pending = nil
		return read.batch, read.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (r *hostRead) run(source *readerSource) {
	defer close(r.done)
	var batch arrow.RecordBatch
	err := panics.Catch(func() (err error) {
		defer source.reader.Release()
		batch, err = source.read()
		return err
	})
	source.end = err
	<-source.turn

	r.mu.Lock()
	defer r.mu.Unlock()
	if batch != nil && (r.abandoned || err != nil) {
		batch.Release()
		batch = nil
	}
	r.batch, r.err = batch, err
}

func (r *hostRead) abandon() {
	r.mu.Lock()
	r.abandoned = true
	if r.batch != nil {
		r.batch.Release()
	}
	r.mu.Unlock()

	select {
	case <-r.done:
	case <-time.After(stuckAfter):
	}
}

func (s *readerStream) Close() error {
	if s.closed {
		return nil
	}
	s.closed = true
	if s.pending != nil {
		s.pending.abandon()
		s.pending = nil
	}
	s.source.reader.Release()
	return nil
}
