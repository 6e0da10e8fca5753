package batchlog

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/coalesce"
	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/exec/spillfile"
)

// Readers that keep pace share the body's batches as they are. A batch that stays in the log for longer is settled:
// it is cut down to what the readers that have yet to read it need, and merged with its neighbour if little is left.
// Only settled batches are spilled.

// trim is how to cut batches down for some readers.
type trim struct {
	needs  []*need
	layout *layout
	places []int // of the layout's columns in the body's batches
}

// trimFor returns the trim for the readers that have not passed an entry.
func (p *producer) trimFor(e *entry) *trim {
	needs := p.scans
	if !p.held {
		needs = nil
		for _, c := range p.cursors {
			if c.at.number <= e.number {
				needs = append(needs, c.need)
			}
		}
	}
	if i := slices.IndexFunc(p.trims, func(t *trim) bool { return slices.Equal(t.needs, needs) }); i >= 0 {
		return p.trims[i]
	}
	t, columns := &trim{needs: needs, layout: p.whole}, columnsOf(needs)
	if i := slices.IndexFunc(p.trims, func(t *trim) bool { return slices.Equal(t.layout.columns, columns) }); i >= 0 {
		t.layout = p.trims[i].layout
	} else if len(columns) < len(p.whole.columns) {
		t.layout = newLayout(p.body.Schema(), columns)
	}
	t.places = filter.Places(p.whole.columns, columns)
	p.trims = append(p.trims, t)
	return t
}

// mask returns the rows that some reader of a trim needs. It does not need the lock.
func (p *producer) mask(t *trim, batch arrow.RecordBatch) (bitset.Set, error) {
	rows := int(batch.NumRows())
	if slices.ContainsFunc(t.needs, func(n *need) bool { return n.where == nil }) {
		return everyRow(rows), nil
	}
	needed := bitset.New(rows)
	for _, n := range t.needs {
		if p.maskers[n] == nil {
			// A row for which the predicate fails is kept, so that the error is that reader's alone.
			p.maskers[n] = filter.NewLenient(filter.Within(n.where, p.whole.columns)).NewMasker()
		}
		matches, err := p.maskers[n].Mask(p.ctx, p.env, batch)
		if err != nil {
			return nil, err
		}
		needed.AddAll(matches[:len(needed)])
	}
	return needed, nil
}

func everyRow(rows int) bitset.Set {
	all := bitset.New(rows)
	for i := range all {
		all[i] = bitset.Low(rows - 64*i)
	}
	return all
}

func (p *producer) settleBefore(number int64) error {
	for p.fresh != p.end && p.fresh.number < number {
		if p.gatherer == nil {
			p.gatherer, p.maskers = gather.NewGatherer(p.env), map[*need]*filter.Masker{}
		}
		if err := p.settle(p.fresh); err != nil {
			return err
		}
	}
	return nil
}

func (p *producer) settle(e *entry) (err error) {
	if err := p.seal(e); err != nil {
		return err
	}
	t, batch := p.trimFor(e), e.batch
	batch.Retain()
	defer batch.Release()
	var mask bitset.Set
	if p.unlocked(func() { mask, err = p.mask(t, batch) }); err != nil || e.removed {
		return err
	}
	rows := int64(move.Count(mask))
	if rows == 0 {
		p.remove(e)
		p.stats.RetiredBatches++
		return nil
	}
	kept := filter.Project(batch, t.layout.schema, t.places)
	defer kept.Release()
	bytes := rows * t.layout.rowBytes
	if bytes == 0 {
		bytes = gather.BatchBytes(kept) // The rows that are kept may be the long ones.
	}
	return p.absorb(e, t.layout, kept, mask, bytes)
}

// replace copies the rows of a mask, even if that is all: a batch's columns may share one allocation.
func (p *producer) replace(e *entry, l *layout, batch arrow.RecordBatch, mask bitset.Set) (err error) {
	var copied arrow.RecordBatch
	p.unlocked(func() {
		buffer := coalesce.New(p.env, l.schema)
		defer buffer.Release()
		if err = buffer.AppendMasked(p.gatherer, batch, mask); err == nil {
			copied, err = buffer.Finish()
		}
	})
	if err != nil {
		return err
	}
	if e.removed {
		copied.Release()
		return nil
	}
	e.batch.Release()
	e.batch, e.layout = copied, l
	p.resize(e, min(e.bytes, sizeOf(copied)))
	copied.Retain()
	defer copied.Release()
	return p.absorb(e, l, copied, everyRow(int(copied.NumRows())), e.bytes)
}

// absorb ends the settling of an entry. If the rows of mask are few it moves them to the entry before,
// or starts an open one. Otherwise the entry stays as it is.
func (p *producer) absorb(e *entry, l *layout, batch arrow.RecordBatch, mask bitset.Set, bytes int64) error {
	rows, into := int64(move.Count(mask)), e.previous
	small := p.small(l, rows, bytes)
	// A reader that is between the two would miss the rows.
	if small && e.cursors == 0 && p.takes(into, l, rows, bytes) {
		p.remove(e)
	} else {
		if into != nil {
			if err := p.seal(into); err != nil {
				return err
			}
		}
		opens := small && p.reserve(2*p.mergeLimit())
		if opens {
			p.empty(e)
			p.reopen(e, l)
		} else if e.layout != l || rows < e.batch.NumRows() {
			return p.replace(e, l, batch, mask)
		}
		into, p.fresh, e.spillable = e, e.next, p.spillable.PushBack(e)
		if !opens {
			return nil
		}
	}
	into.filled += bytes
	return into.open.AppendMasked(p.gatherer, batch, mask)
}

// spillDownTo spills the newest settled entries, which lagging readers will need last.
func (p *producer) spillDownTo(bytes int64) error {
	for p.bytes > bytes && p.spillable.Len() > 0 {
		if err := p.spill(p.spillable.Back().Value.(*entry)); err != nil {
			return err
		}
	}
	return nil
}

func (p *producer) spill(e *entry) (err error) {
	if err := p.seal(e); err != nil {
		return err
	}
	batch, l := e.batch, e.layout
	batch.Retain()
	defer batch.Release()
	if p.files[l] == nil {
		p.files[l] = spillfile.New(p.env, l.schema)
	}
	file, tested := p.files[l], p.testedColumns(l)
	var written []*spilled
	p.unlocked(func() {
		var pieces []spillfile.Piece
		pieces, err = file.Append(batch)
		first := 0
		for _, piece := range pieces {
			written = append(written, &spilled{file, piece, extremesOf(p.env.Kernels, batch, tested, first, piece.Rows)})
			first += piece.Rows
		}
	})
	if err != nil {
		return err
	}
	for _, s := range written {
		p.stats.SpillCount++
		p.stats.SpilledRows += int64(s.piece.Rows)
		p.stats.SpilledBytes += s.piece.Bytes
		if e.removed {
			file.Free(s.piece)
		}
	}
	if e.removed {
		return nil
	}
	p.empty(e)
	e.spilled = written[0]
	for _, s := range written[1:] {
		piece := &entry{previous: e, next: e.next, number: e.number, layout: l, spilled: s}
		e.next.previous, e.next = piece, piece
		e = piece
	}
	return nil
}

// testedColumns returns the places in a layout of the columns that some reader's filter reads.
func (p *producer) testedColumns(l *layout) (places []int) {
	var tested []int
	for _, n := range p.scans {
		tested = append(tested, filter.Columns(n.where)...)
	}
	for _, c := range p.cursors {
		tested = append(tested, filter.Columns(c.need.where)...)
	}
	for place, column := range l.columns {
		if slices.Contains(tested, column) {
			places = append(places, place)
		}
	}
	return places
}
