package join

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/keys"
	"github.com/weft/weft/internal/panics"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/internal/runs"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/gather"
	"github.com/weft/weft/runtime/pool"
)

// run is one pass over a join's inputs.
type run struct {
	scheduler
	*Join
	env     operators.Env
	catalog *program.Catalog
	threads int

	buildMemory, probeMemory, outputMemory *pool.Consumer
}

// A longer input batch is taken in slices of so many rows, which copies nothing. A build batch is cut only
// so that its keys can be computed between two looks at the context.
const (
	probeSliceRows = 1 << 16
	buildSliceRows = 1 << 20
)

func newRun(ctx context.Context, j *Join, env operators.Env, partitions int) *run {
	r := &run{
		Join: j, env: env, threads: partitions,
		catalog:     withCompiled(program.CatalogOf(env.Kernels), j.options.Compiled, env.Kernels.ISA),
		buildMemory: env.Pool.Consumer("join build side"), probeMemory: env.Pool.Consumer("join probe side"),
		outputMemory: env.Pool.Consumer("join output"),
	}
	r.init(ctx, r.makeWorker)
	return r
}

func (r *run) drive() {
	defer r.finish()
	held := r.newHeld()
	if err := panics.Catch(func() error { return r.joinInputs(held) }); err != nil {
		r.fail(err)
	}
	r.quiesce()
	held.free()
	r.closeAccounts()
}

func (r *run) closeAccounts() {
	r.buildMemory.Close()
	r.probeMemory.Close()
	r.outputMemory.Close()
}

func (r *run) joinInputs(held *held) error {
	// The probe side's first batches are decoded while the build side is.
	ready := make(chan struct{})
	err := r.together(2, func(i int) error {
		if i == 0 {
			defer close(ready)
			return r.stopOnError(panics.Catch(func() error { return r.load(held) }))
		}
		return r.read(r.probe, probeSliceRows, func(batch arrow.RecordBatch) error {
			<-ready
			return r.queueProbe(held, batch)
		})
	})
	if err == nil {
		err = r.waitForJobs(0)
	}
	if err != nil || r.options.Type.loneRows(r.build) == noRows {
		return err
	}
	if held.index != nil {
		if err := held.index.mergeMarks(); err != nil {
			return err
		}
	}
	if job := held.loneJob(); job.tasks > 0 {
		r.submit(job)
	}
	return r.waitForJobs(0)
}

func (r *run) stopOnError(err error) error {
	if err != nil {
		r.fail(err)
	}
	return err
}

// together runs n functions at once. The first error or panic fails the run.
func (r *run) together(n int, work func(i int) error) error {
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { _ = r.stopOnError(panics.Catch(func() error { return work(i) })) })
	}
	group.Wait()
	return context.Cause(r.ctx)
}

// read passes each batch of an input that has rows to use, from a goroutine for each partition.
func (r *run) read(side expr.Side, sliceRows int64, use func(arrow.RecordBatch) error) error {
	partitions := r.threads
	if side == r.build && r.distance != nil {
		// Ties go to the first row, so rows must be numbered in the input's own order.
		partitions = 1
	}
	ctx := runs.New(r.ctx)
	return r.together(partitions, func(partition int) (err error) {
		stream, err := r.inputs[side].Open(ctx, r.env, partition, partitions)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(r.stopOnError(err), stream.Close()) }()
		for r.ctx.Err() == nil {
			batch, err := stream.Next(r.ctx)
			if err == io.EOF {
				return nil
			}
			if err == nil {
				err = inSlices(batch, sliceRows, use)
			}
			if err != nil {
				return err
			}
		}
		return context.Cause(r.ctx)
	})
}

// inSlices passes a batch to use in slices, and releases it.
func inSlices(batch arrow.RecordBatch, sliceRows int64, use func(arrow.RecordBatch) error) error {
	defer batch.Release()
	rows := batch.NumRows()
	if rows > 0 && rows <= sliceRows {
		return use(batch)
	}
	for first := int64(0); first < rows; first += sliceRows {
		if err := inSlices(batch.NewSlice(first, min(rows, first+sliceRows)), sliceRows, use); err != nil {
			return err
		}
	}
	return nil
}

// keysOf computes a batch's keys, and reserves the memory that holding both takes.
func (r *run) keysOf(side expr.Side, batch arrow.RecordBatch, account *pool.Consumer) (_ *keys.Batch, bytes int64, err error) {
	if err := checkSchema(r.inputs[side].Schema(), batch); err != nil {
		return nil, 0, err
	}
	k, err := keys.NewBatch(r.ctx, r.hoisted, side, batch)
	if err != nil {
		return nil, 0, err
	}
	bytes = gather.BatchBytes(batch) + k.Bytes()
	return k, bytes, account.Reserve(bytes)
}

// checkSchema lets a table refuse a batch of other types before its keys are read as the schema's.
func checkSchema(schema *arrow.Schema, batch arrow.RecordBatch) error {
	if batch.Schema() == schema {
		return nil
	}
	table := gather.NewTable(schema)
	defer table.Release()
	return table.Append(batch)
}
