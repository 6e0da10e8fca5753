package state

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/base/release"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/exec/keys"
)

// Probe is some probe rows, while they meet the build rows in memory.
type Probe struct {
	Build *Build
	Keys  *keys.Side
	Rows  int
	// Bytes are reserved in the run's ProbeMemory.
	Bytes int64
}

// NewProbe reads the keys of batches that have rows, and retains the batches.
// It calls reserve to take their bytes from the run's ProbeMemory.
func (b *Build) NewProbe(ctx context.Context, reserve func(bytes int64) error, batches ...arrow.RecordBatch) (*Probe, error) {
	r := b.Run
	p := &Probe{Build: b, Keys: keys.NewSide(r.Hoisted, r.Catalog, batches[0].Schema())}
	defer release.Unless(&p.Rows, p.Free)
	for _, batch := range batches {
		k, err := r.Keys(ctx, r.Probe, batch)
		if err != nil {
			return nil, err
		}
		bytes := gather.BatchBytes(batch) + gather.Overhead(batch.Schema()) + k.Bytes() + batch.NumRows()*ProbeRowBytes
		if err := reserve(bytes); err != nil {
			return nil, err
		}
		p.Bytes += bytes
		k.Encode(b.textOrders)
		if err := p.Keys.Append(batch, k); err != nil {
			return nil, err
		}
	}
	p.Rows = p.Keys.Table.NumRows()
	return p, nil
}

// Free releases the rows and their bytes.
func (p *Probe) Free() {
	defer p.Build.Run.ProbeMemory.Release(p.Bytes)
	p.Keys.Table.Release()
}

// Task is what one worker does at a time: some rows of a Probe against some of the build rows.
type Task struct {
	Context context.Context
	Probe   *Probe
	// The task has so many Rows of Probe, from First on.
	First, Rows int
	// BuildFirst and BuildEnd span all the build rows, unless the finder has cut them too.
	BuildFirst, BuildEnd int
	Scratch              *Scratch
}

// ProbeRow returns the row of Probe for one that is counted from the task's first.
func (t *Task) ProbeRow(inTask uint32) uint32 { return uint32(t.First) + inTask }
