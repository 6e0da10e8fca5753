package batchlog

import (
	"container/list"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/coalesce"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/spillfile"
)

const (
	// window is how many batches the producer may be ahead of the reader that sets its pace.
	window = 4
	// entryOverhead is about what a batch takes beside its buffers.
	entryOverhead = 512
)

// entry is a batch in a log. It has one of batch, open and spilled, unless it is the log's end or has been removed.
type entry struct {
	previous, next *entry
	// number counts the batches appended. The pieces of one batch share it.
	number  int64
	cursors int // that will read it next
	layout  *layout

	batch   arrow.RecordBatch
	open    *coalesce.Buffer // takes more rows until it is first read
	spilled *spilled

	bytes, reserved int64
	filled          int64         // the bytes of the rows in open
	spillable       *list.Element // in part.spillable
	removed         bool
}

type spilled struct {
	file     *spillfile.File
	piece    spillfile.Piece
	extremes extremes
}

// cursor is a scan's place in a log.
type cursor struct {
	part   *part
	need   *need
	at     *entry
	reader *reader // nil until the scan's partition is opened
	// waiting says that its reader sleeps at the end of the log, and idle that it seems to have stopped reading.
	waiting, idle bool
}

func (c *cursor) active() bool { return c.reader != nil && !c.idle }

func (c *cursor) behind() int64 { return c.part.end.number - c.at.number }

func (c *cursor) moveTo(e *entry) {
	c.at.cursors--
	c.at = e
	e.cursors++
}

// part is the log of one partition of the body. Its methods need the lock.
type part struct {
	*run
	stats *PartitionStats

	// The entries before fresh are settled: they have been cut down to what lagging readers need.
	first, fresh, end *entry
	spillable         list.List // of the settled entries that are in memory, oldest first
	cursors           []*cursor
	bytes             int64
	complete          bool

	// filling is held to add to an open entry without the lock, and under the lock to seal or empty one.
	filling sync.Mutex

	wake           sync.Cond // of the producer
	parked, inBody bool

	// files are closed by the last of their users: the producer, and the log until it is cleared.
	files     map[*layout]*spillfile.File
	fileUsers int
}

func newPart(r *run, stats *PartitionStats) *part {
	end := new(entry)
	p := &part{run: r, stats: stats, first: end, fresh: end, end: end, files: map[*layout]*spillfile.File{}, fileUsers: 2}
	p.wake.L = &r.mu
	return p
}

func (p *part) addCursor(n *need) *cursor {
	c := &cursor{part: p, need: n, at: p.first}
	c.at.cursors++
	p.cursors = append(p.cursors, c)
	return c
}

func (p *part) dropCursor(c *cursor) {
	c.at.cursors--
	p.cursors = slices.DeleteFunc(p.cursors, func(other *cursor) bool { return other == c })
	p.retire()
}

func (p *part) awaited() bool {
	return slices.ContainsFunc(p.cursors, func(c *cursor) bool { return c.waiting })
}

func (p *part) wakeReaders() {
	for _, c := range p.cursors {
		if c.waiting {
			c.reader.rouse()
		}
	}
}

// push appends an entry without content, for the caller to fill.
func (p *part) push() *entry {
	e := p.end
	p.end = &entry{previous: e, number: e.number + 1}
	e.next, e.layout = p.end, p.whole
	return e
}

// retire drops the entries that every reader has passed.
func (p *part) retire() {
	for !p.held && p.first != p.end && p.first.cursors == 0 {
		p.remove(p.first)
		p.stats.RetiredBatches++
	}
	p.wake.Signal()
}

// remove takes an entry out of the log. Readers that were about to read it go on to the next.
func (p *part) remove(e *entry) {
	for _, c := range p.cursors {
		if c.at == e {
			c.moveTo(e.next)
		}
	}
	if e.next.previous = e.previous; e == p.first {
		p.first = e.next
	} else {
		e.previous.next = e.next
	}
	if p.fresh == e {
		p.fresh = e.next
	}
	p.empty(e)
	e.previous, e.next, e.removed = nil, nil, true
}

// empty frees an entry's content.
func (p *part) empty(e *entry) {
	p.filling.Lock()
	defer p.filling.Unlock()
	switch {
	case e.batch != nil:
		e.batch.Release()
	case e.open != nil:
		e.open.Release()
	case e.spilled != nil:
		e.spilled.file.Free(e.spilled.piece)
	}
	if e.spillable != nil {
		p.spillable.Remove(e.spillable)
	}
	e.batch, e.open, e.spilled, e.spillable = nil, nil, nil, nil
	p.resize(e, 0)
}

func (p *part) clear() {
	for p.first != p.end {
		p.remove(p.first)
	}
	p.leaveFiles()
}

func (p *part) leaveFiles() {
	if p.fileUsers--; p.fileUsers == 0 {
		for _, file := range p.files {
			_ = file.Close() // Nothing in it is needed any more.
		}
	}
}

// reserve takes bytes for an entry. It leaves a quarter of the pool to operators that cannot spill as cheaply.
func (p *part) reserve(bytes int64) bool {
	pool := p.env.Pool
	return bytes <= p.capacity-p.bytes && pool.Available()-bytes >= pool.Limit()/4 && p.memory.Reserve(bytes) == nil
}

// resize records what an entry takes now, and gives back any more that it has reserved.
func (p *part) resize(e *entry, bytes int64) {
	if e.reserved > bytes {
		p.memory.Release(e.reserved - bytes)
		e.reserved = bytes
	}
	p.bytes += bytes - e.bytes
	p.buffered += bytes - e.bytes
	e.bytes = bytes
	p.stats.PeakBufferedBytes = max(p.stats.PeakBufferedBytes, p.bytes)
	p.peakBytes = max(p.peakBytes, p.buffered)
}

func sizeOf(batch arrow.RecordBatch) int64 { return gather.BatchBytes(batch) + entryOverhead }

// seal turns an entry that is still taking rows into a batch.
func (p *part) seal(e *entry) (err error) {
	if e.open != nil {
		p.filling.Lock()
		defer p.filling.Unlock()
		if e.batch, err = e.open.Finish(); err == nil {
			e.open = nil
			p.resize(e, min(e.bytes, sizeOf(e.batch)))
		}
	}
	return err
}

const (
	// mergedRows and mergedBytes bound an entry that is made of small batches.
	mergedRows  = 8192
	mergedBytes = 512 << 10
)

// mergeLimit is the bytes of rows that an open entry takes. It reserves twice that, as its buffers double.
func (p *part) mergeLimit() int64 { return min(mergedBytes, p.capacity/(4*window)) }

// small reports whether a batch is worth copying, to make it part of a larger one.
func (p *part) small(l *layout, rows, bytes int64) bool {
	return l.merges && rows <= mergedRows/8 && bytes <= p.mergeLimit()/4
}

// takes reports whether an entry, which may be nil, has room for a small batch.
func (p *part) takes(e *entry, l *layout, rows, bytes int64) bool {
	return e != nil && e.open != nil && e.layout == l && int64(e.open.Rows())+rows <= mergedRows && e.filled+bytes <= p.mergeLimit()
}

// reopen gives an empty entry a buffer, for which the caller has reserved twice mergeLimit.
func (p *part) reopen(e *entry, l *layout) {
	e.layout, e.open, e.filled, e.reserved = l, coalesce.New(p.env, l.schema), 0, 2*p.mergeLimit()
	p.resize(e, e.reserved)
}
