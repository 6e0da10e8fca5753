package main

import (
	"context"
	"io"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	parallel "github.com/weft/weft/operators/append"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// unaided keeps a scan from starting threads of its own, so that all parallel work is the append's.
type unaided struct{ operators.Source }

func (u unaided) Open(ctx context.Context, env operators.Env, partition, partitions int) (operators.Stream, error) {
	env.Threads = 1
	return u.Source.Open(ctx, env, partition, partitions)
}

// BenchmarkAppend gives how busy unequal Parquet children of all three kinds keep two cores.
// With no workers it shows what one core alone makes of them.
func BenchmarkAppend(b *testing.B) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
	env, err := weft.NewEnv(weft.WithThreads(threads), weft.WithRecycling())
	check(b, err)
	var children []parallel.Child
	for kind, sizes := range [][]int{parallel.Single: {2, 9, 1}, parallel.Partial: {14, 1}, parallel.LeaderOnly: {3}} {
		for _, millions := range sizes {
			source := unaided{inParquet(b, newCounter(millions*1_000_000, 2, batchRows))}
			children = append(children, parallel.Child{Source: source, Kind: parallel.Kind(kind), Cost: float64(millions)})
		}
	}
	inPartitions := func(source *parallel.Append) error {
		return operators.Drain(b.Context(), env, source, new(total).add)
	}
	gathered := func(source *parallel.Append) error { return readAll(b.Context(), source.Gather(b.Context(), env)) }
	for _, c := range []struct {
		name    string
		workers int
		read    func(*parallel.Append) error
	}{{"partitions", 0, inPartitions}, {"gather", 0, gathered}, {"no-workers", parallel.NoWorkers, gathered}} {
		b.Run(c.name, func(b *testing.B) {
			const rounds = 5
			source, err := parallel.New(children, parallel.Options{Workers: c.workers})
			check(b, err)
			before := cpuTime(b)
			for b.Loop() {
				for range rounds {
					check(b, c.read(source))
				}
			}
			b.ReportMetric(100*float64(cpuTime(b)-before)/float64(threads*b.Elapsed()), "%busy")
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(rounds*b.N), "ms")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func readAll(ctx context.Context, stream operators.Stream) error {
	var sum total
	for {
		batch, err := stream.Next(ctx)
		if err != nil {
			if closeErr := stream.Close(); err == io.EOF {
				return closeErr
			}
			return err
		}
		_ = sum.add(batch)
		batch.Release()
	}
}
