package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/batchlog"
	"github.com/weft/weft/operators/join"
)

const (
	threads   = 2
	bodyRows  = 30_000_000
	batchRows = 8192

	wideRows, wideColumns = 1 << 20, 32
)

// workload is a way to read two scans of a body.
type workload struct {
	read func(env operators.Env, a, b operators.Source) error
	tiny bool // batches have 64 rows
	wide bool // rows have wideColumns, and the pool is half of their size
}

var cases = map[string]workload{
	"limit":        {read: firstRows},
	"in-step":      {read: inTurns(threads)},
	"side-by-side": {read: sideBySide},
	"two-into-one": {read: inTurns(1)},
	"tiny":         {read: sideBySide, tiny: true},
	"join":         {read: selfJoin, wide: true},
}

// way shares a body between two scans, for the length of use.
type way func(env operators.Env, body operators.Source, use func(a, b operators.Source) error) error

var ways = map[string]way{"log": throughLog, "recompute": recomputed, "buffer": buffered}

func (w workload) generated() operators.Source {
	switch {
	case w.wide:
		return newCounter(wideRows, wideColumns, batchRows)
	case w.tiny:
		return newCounter(bodyRows, 2, 64)
	}
	return newCounter(bodyRows, 2, batchRows)
}

func (w workload) run(share way, body operators.Source) (spilled int64, err error) {
	limit := int64(1 << 30)
	if w.wide {
		limit = wideRows * wideColumns * 8 / 2
	}
	env, err := weft.NewEnv(weft.WithThreads(threads), weft.WithMemoryLimit(limit), weft.WithRecycling())
	if err != nil {
		return 0, err
	}
	err = share(env, body, func(a, b operators.Source) error { return w.read(env, a, b) })
	return env.Spill.Written(), err
}

func throughLog(_ operators.Env, body operators.Source, use func(a, b operators.Source) error) error {
	log, err := batchlog.New(body, batchlog.Options{})
	if err != nil {
		return err
	}
	var scans [2]operators.Source
	for i := range scans {
		if scans[i], err = log.Scan(batchlog.ScanOptions{}); err != nil {
			return err
		}
	}
	return errors.Join(use(scans[0], scans[1]), log.Close())
}

func recomputed(_ operators.Env, body operators.Source, use func(a, b operators.Source) error) error {
	return use(body, body)
}

// buffered holds the whole body, outside the pool.
func buffered(env operators.Env, body operators.Source, use func(a, b operators.Source) error) error {
	var mu sync.Mutex
	var batches []arrow.RecordBatch
	defer func() {
		for _, batch := range batches {
			batch.Release()
		}
	}()
	if err := operators.Drain(context.Background(), env, body, func(batch arrow.RecordBatch) error {
		mu.Lock()
		defer mu.Unlock()
		batch.Retain()
		batches = append(batches, batch)
		return nil
	}); err != nil {
		return err
	}
	all := operators.FromBatches(body.Schema(), batches...)
	return use(all, all)
}

func together(n int, work func(i int) error) error {
	errs := make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { errs[i] = work(i) })
	}
	group.Wait()
	return errors.Join(errs...)
}

// total adds up the first column, which counts from 0.
type total struct{ atomic.Int64 }

func (t *total) add(batch arrow.RecordBatch) error {
	var sum int64
	for _, v := range batch.Column(0).(*array.Int64).Int64Values() {
		sum += v
	}
	t.Add(sum)
	return nil
}

func (t *total) check(scans, rows int64) error {
	if want := scans * rows * (rows - 1) / 2; t.Load() != want {
		return fmt.Errorf("the rows add up to %d, not %d", t.Load(), want)
	}
	return nil
}

func firstRows(env operators.Env, a, b operators.Source) error {
	full := errors.New("the limit is reached")
	return together(2, func(i int) error {
		var rows atomic.Int64
		err := operators.Drain(context.Background(), env, []operators.Source{a, b}[i], func(batch arrow.RecordBatch) error {
			if rows.Add(batch.NumRows()) >= 5 {
				return full
			}
			return nil
		})
		if errors.Is(err, full) {
			return nil
		}
		return errors.Join(errors.New("a scan ended before its limit"), err)
	})
}

// inTurns reads a batch of each scan in turns, in each of some partitions.
func inTurns(partitions int) func(operators.Env, operators.Source, operators.Source) error {
	return func(env operators.Env, a, b operators.Source) (err error) {
		ctx := context.Background()
		streams := make([][]operators.Stream, partitions)
		for _, source := range []operators.Source{a, b} {
			for p := range streams {
				stream, openErr := source.Open(ctx, env, p, partitions)
				if openErr != nil {
					return openErr
				}
				defer func() { err = errors.Join(err, stream.Close()) }()
				streams[p] = append(streams[p], stream)
			}
		}
		var sum total
		return errors.Join(together(partitions, func(p int) error {
			for open := streams[p]; len(open) > 0; {
				stream := open[0]
				open = open[1:]
				if batch, err := stream.Next(ctx); err == nil {
					_ = sum.add(batch)
					batch.Release()
					open = append(open, stream)
				} else if err != io.EOF {
					return err
				}
			}
			return nil
		}), sum.check(2, bodyRows))
	}
}

// sideBySide leaves the scans' pace to the scheduler.
func sideBySide(env operators.Env, a, b operators.Source) error {
	return together(2, func(i int) error {
		var sum total
		return errors.Join(operators.Drain(context.Background(), env, []operators.Source{a, b}[i], sum.add), sum.check(1, bodyRows))
	})
}

func selfJoin(env operators.Env, a, b operators.Source) error {
	joined, err := join.New(a, b, join.Options{On: "l.c0 = r.c0"})
	if err != nil {
		return err
	}
	var sum total
	return errors.Join(operators.Drain(context.Background(), env, joined, sum.add), sum.check(1, wideRows))
}
