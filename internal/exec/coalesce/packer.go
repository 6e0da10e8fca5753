package coalesce

import (
	"errors"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/flow"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/runtime/pool"
)

// Linger is how long the user of a Packer lets rows wait for more, so that a slow or live stream still flows.
const Linger = 20 * time.Millisecond

const (
	// packedRows make a batch full, and so does packedBytes, or columnBytes for each column if that is more.
	packedRows  = 8192
	packedBytes = 1 << 20
	columnBytes = 8 << 10
	// sparedBatches short ones pass as they are, so that a small stream is neither copied nor delayed.
	sparedBatches = 32
)

// Packer merges each run of short batches in a stream. One goroutine at a time uses it.
type Packer struct {
	env       flow.Env
	schema    *arrow.Schema
	account   *pool.Consumer
	shortRows int64
	mostBytes int64
	// heldBytes is the overhead of those arrays of one batch that a Buffer keeps.
	heldBytes int64
	spared    int

	// first is not copied until a second batch follows it. From then on, buffer has the rows.
	first        arrow.RecordBatch
	buffer       *Buffer
	rows, bytes  int64
	dictionaries *gather.Holding
}

// NewPacker returns a Packer of the batches that have fewer than shortRows. It reserves about room bytes at most.
func NewPacker(env flow.Env, schema *arrow.Schema, account *pool.Consumer, shortRows, room int64) *Packer {
	p := &Packer{env: env, schema: schema, account: account, dictionaries: new(gather.Holding)}
	if Merges(schema) {
		p.shortRows = shortRows
	}
	p.mostBytes = min(room/2, max(packedBytes, columnBytes*int64(schema.NumFields())))
	for i := range schema.NumFields() {
		if newColumn(schema.Field(i).Type).form == general {
			p.heldBytes += gather.ArrayOverhead
		}
	}
	return p
}

// Take adds a batch's rows if it is short and there is room. Otherwise the caller passes it on, after a Flush.
// Either way the caller releases it.
func (p *Packer) Take(batch arrow.RecordBatch) (taken bool, _ error) {
	if batch.NumRows() >= p.shortRows {
		return false, nil
	}
	if p.spared < sparedBatches {
		p.spared++
		return false, nil
	}
	bytes := p.dictionaries.Add(batch) + p.heldBytes
	if bytes > p.mostBytes/4 {
		// If a large dictionary is the cause, it does not count against the next batches that share it.
		p.dictionaries = new(gather.Holding)
		p.dictionaries.Add(batch)
		return false, nil
	}
	// Merging only saves time, so it leaves most of what is free to others.
	err := p.account.Check(16 * (p.bytes + bytes))
	if err == nil {
		// A Buffer grows by doubling.
		err = p.account.Reserve(2 * bytes)
	}
	if errors.Is(err, pool.ErrExhausted) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	p.bytes += bytes
	p.add(batch)
	p.rows += batch.NumRows()
	return true, nil
}

func (p *Packer) add(batch arrow.RecordBatch) {
	if p.Empty() {
		batch.Retain()
		p.first = batch
		return
	}
	if p.buffer == nil {
		p.buffer = New(p.env, p.schema)
		p.buffer.Append(p.first)
		p.first.Release()
		p.first = nil
	}
	p.buffer.Append(batch)
}

// Empty reports whether no rows wait.
func (p *Packer) Empty() bool { return p.rows == 0 }

// Full reports whether it is time for a Flush.
func (p *Packer) Full() bool { return p.rows >= packedRows || p.bytes >= p.mostBytes }

// Flush returns the rows that wait, of which there must be some. The caller accounts for the batch and releases it.
func (p *Packer) Flush() (arrow.RecordBatch, error) {
	defer p.Release()
	if p.buffer != nil {
		return p.buffer.Finish()
	}
	p.first.Retain()
	return p.first, nil
}

// Release drops the rows that wait.
func (p *Packer) Release() {
	first, buffer, bytes := p.first, p.buffer, p.bytes
	p.first, p.buffer, p.rows, p.bytes, p.dictionaries = nil, nil, 0, 0, new(gather.Holding)
	defer p.account.Release(2 * bytes)
	if first != nil {
		first.Release()
	}
	if buffer != nil {
		buffer.Release()
	}
}
