package batchlog

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/panics"
	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/operators"
)

var errGoexit = errors.New("the body of a batch log was ended by runtime.Goexit")

// producer is the goroutine that fills a part. Its methods need the lock unless they say otherwise, and may let go
// of it for a while. After that the run may have failed, which leaves the log empty.
type producer struct {
	*part
	checked  *arrow.Schema // the last one seen to have the body's types
	maskers  map[*need]*filter.Masker
	trims    []*trim
	gatherer *gather.Gatherer
}

// produce is called without the lock.
func (p *producer) produce(partition int) {
	var stream operators.Stream
	// Each errGoexit stands only if the goroutine ends before it is replaced.
	err := errGoexit
	defer func() {
		if err != nil {
			p.locked(func() { p.fail(err) })
		}
		var closeErr error
		defer p.locked(func() { p.finish(closeErr) })
		if stream != nil {
			closeErr = errGoexit
			closeErr = panics.Catch(stream.Close)
		}
	}()
	err = panics.Catch(func() error {
		opened, err := p.source.Open(p.ctx, p.env, partition, len(p.parts))
		if err != nil {
			return err
		}
		stream = opened
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.pump(stream)
	})
}

func (p *producer) finish(closeErr error) {
	if p.err != nil {
		p.closeErrors = errors.Join(p.closeErrors, closeErr)
	} else if closeErr != nil {
		p.fail(closeErr)
	}
	p.complete = true
	p.wakeReaders()
	p.leaveFiles()
}

func (p *producer) pump(stream operators.Stream) error {
	for p.err == nil {
		if !p.wanted() {
			p.park()
			continue
		}
		batch, bytes, err := p.fetch(stream)
		if err == io.EOF {
			return nil
		}
		if err == nil {
			err = p.admit(batch, bytes)
		}
		if err == nil {
			err = p.settleBefore(p.end.number - 2*window)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// wanted reports whether the body should compute another batch.
func (p *producer) wanted() bool {
	near := func(c *cursor) bool { return c.active() && c.behind() < window }
	far := func(c *cursor) bool { return c.behind() >= window }
	if p.bytes < p.capacity && slices.ContainsFunc(p.cursors, near) && (!p.paced || !slices.ContainsFunc(p.cursors, far)) {
		return true
	}
	return p.urgent()
}

// urgent reports whether a reader cannot go on without another batch from this partition.
func (p *producer) urgent() bool {
	if p.awaited() {
		return !p.paced || p.first == p.end
	}
	return p.stalled && !slices.ContainsFunc(p.cursors, (*cursor).active) && p.starved()
}

func (p *producer) park() {
	start := time.Now()
	p.parked = true
	p.wake.Wait()
	p.parked = false
	p.stats.ProducerWaitTime += time.Since(start)
}

// fetch returns the body's next batch that does not just extend the log's last entry, and its size.
func (p *producer) fetch(stream operators.Stream) (batch arrow.RecordBatch, bytes int64, err error) {
	if p.inBody = true; p.awaited() {
		p.nudge()
	}
	// A producer and one reader can keep a core between them. Another that only lacks its turn must not fall behind.
	yield := slices.ContainsFunc(p.cursors, func(c *cursor) bool { return c.active() && c.behind() > window })
	last := p.lastFresh()
	p.unlocked(func() {
		if yield {
			runtime.Gosched()
		}
		batch, err = stream.Next(p.ctx)
		for err == nil && p.extend(last, batch) {
			batch, err = stream.Next(p.ctx)
		}
		if err == nil {
			bytes = gather.BatchBytes(batch)
		}
	})
	p.inBody = false
	return batch, bytes, err
}

// lastFresh returns the log's last entry, or nil if that is settled: it may then have been passed by some readers,
// and lack the rows of others.
func (p *producer) lastFresh() *entry {
	if p.fresh == p.end {
		return nil
	}
	return p.end.previous
}

// extend moves a small batch into the last entry if that is still open, and reports whether it did.
// No reader can be waiting then, so it does without the lock, which all partitions share.
func (p *producer) extend(last *entry, batch arrow.RecordBatch) bool {
	p.filling.Lock()
	defer p.filling.Unlock()
	if last == nil || last.open == nil || batch.Schema() != p.checked {
		return false
	}
	rows := batch.NumRows()
	bytes := rows * p.whole.rowBytes
	if bytes == 0 {
		bytes = gather.BatchBytes(batch)
	}
	if !p.small(p.whole, rows, bytes) || !p.takes(last, p.whole, rows, bytes) {
		return false
	}
	defer batch.Release()
	last.open.Append(batch)
	last.filled += bytes
	return true
}

// check guards the kernels, which read a column's memory as the type that the schema promised.
func (p *producer) check(batch arrow.RecordBatch) error {
	if batch.Schema() == p.checked {
		return nil
	}
	if !slices.EqualFunc(batch.Columns(), p.whole.schema.Fields(), func(column arrow.Array, field arrow.Field) bool {
		return arrow.TypeEqual(column.DataType(), field.Type)
	}) {
		return fmt.Errorf("the body of a batch log gave a batch of %s, but promised %s", batch.Schema(), p.whole.schema)
	}
	p.checked = batch.Schema()
	return nil
}

// admit appends a batch once there is room, or a reader needs it. It releases the batch.
func (p *producer) admit(batch arrow.RecordBatch, bytes int64) error {
	defer batch.Release()
	if err := p.check(batch); err != nil || batch.NumRows() == 0 {
		return err
	}
	size := bytes + entryOverhead
	for p.err == nil && (p.held || len(p.cursors) > 0) {
		if merged, err := p.merge(batch, bytes); merged || err != nil {
			return err
		}
		var err error
		switch {
		case p.reserve(size):
			p.publish(batch, size, size)
			return nil
		case !p.urgent():
			p.park()
		case p.first == p.end || p.bytes == 0:
			// It only passes from hand to hand, and is spilled before the next if a reader has not taken it.
			p.publish(batch, size, 0)
			return nil
		case p.fresh != p.end:
			err = p.settleBefore(p.end.number)
		case p.env.Spill != nil:
			err = p.spillDownTo(min(p.bytes/4*3, p.capacity-size))
		default:
			if err := p.memory.Reserve(size); err != nil {
				return fmt.Errorf("spilling is off, and a scan of the batch log is too far behind: %w", err)
			}
			p.publish(batch, size, size)
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// merge copies a small batch to the log's last entry, or to a new open one. A reader that waits gets it as it is.
func (p *producer) merge(batch arrow.RecordBatch, bytes int64) (merged bool, err error) {
	last := p.lastFresh()
	small := p.small(p.whole, batch.NumRows(), bytes) && !p.awaited()
	if !small || !p.takes(last, p.whole, batch.NumRows(), bytes) {
		if last != nil {
			if err := p.seal(last); err != nil {
				return false, err
			}
		}
		if !small || !p.reserve(2*p.mergeLimit()) {
			return false, nil
		}
		last = p.push()
		p.reopen(last, p.whole)
	}
	last.open.Append(batch)
	last.filled += bytes
	return true, nil
}

func (p *producer) publish(batch arrow.RecordBatch, bytes, reserved int64) {
	e := p.push()
	batch.Retain()
	e.batch, e.reserved = batch, reserved
	p.resize(e, bytes)
	p.wakeReaders()
}
