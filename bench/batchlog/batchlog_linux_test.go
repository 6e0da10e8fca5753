package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/scan"
)

var (
	caseNames = []string{"limit", "in-step", "side-by-side", "two-into-one", "tiny", "join"}
	wayNames  = []string{"log", "recompute", "buffer"}
)

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// BenchmarkPeakRSS gives each way's peak in a process of its own.
func BenchmarkPeakRSS(b *testing.B) {
	child := filepath.Join(b.TempDir(), "batchlog")
	if out, err := exec.Command("go", "build", "-o", child, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	for _, name := range caseNames {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for _, way := range wayNames {
					out, err := exec.Command(child, name, way).CombinedOutput()
					var peak, spilled float64
					if _, scanErr := fmt.Sscan(string(out), &peak, &spilled); err != nil || scanErr != nil {
						b.Fatalf("%s: %v: %s", way, err, out)
					}
					if b.ReportMetric(peak/1e6, way+"-MB"); way == "log" {
						b.ReportMetric(spilled/1e6, "spilled-MB")
					}
				}
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// inParquet writes a source to a file, and returns weft's scan of that.
func inParquet(b *testing.B, source operators.Source) operators.Source {
	path := filepath.Join(b.TempDir(), "body.parquet")
	file, err := os.Create(path)
	check(b, err)
	properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDictionaryDefault(false),
		parquet.WithMaxRowGroupLength(int64(2<<20/source.Schema().NumFields())))
	writer, err := pqarrow.NewFileWriter(source.Schema(), file, properties, pqarrow.DefaultWriterProps())
	check(b, err)
	env, err := weft.NewEnv(weft.WithThreads(1), weft.WithRecycling())
	check(b, err)
	check(b, operators.Drain(b.Context(), env, source, writer.WriteBuffered))
	check(b, writer.Close())
	opened, err := scan.Open(b.Context(), []string{path}, scan.Options{})
	check(b, err)
	b.Cleanup(func() { check(b, opened.Close()) })
	return opened
}

// BenchmarkTime gives each way's median time, with the body decoded from Parquet. The ways take turns.
func BenchmarkTime(b *testing.B) {
	const rounds = 3
	narrow := inParquet(b, cases["in-step"].generated())
	for _, name := range caseNames {
		b.Run(name, func(b *testing.B) {
			c, body := cases[name], narrow
			if c.wide {
				body = inParquet(b, c.generated())
			} else if c.tiny {
				body = sliced{narrow}
			}
			times := map[string][]float64{}
			for b.Loop() {
				for _, way := range slices.Repeat(wayNames, rounds) {
					runtime.GC()
					start := time.Now()
					_, err := c.run(ways[way], body)
					check(b, err)
					times[way] = append(times[way], time.Since(start).Seconds()*1000)
				}
			}
			for way, all := range times {
				slices.Sort(all)
				b.ReportMetric(all[len(all)/2], way+"-ms")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// sliced gives a source's rows in batches of 64.
type sliced struct{ operators.Source }

func (s sliced) Open(ctx context.Context, env operators.Env, partition, partitions int) (operators.Stream, error) {
	stream, err := s.Source.Open(ctx, env, partition, partitions)
	return &slicing{Stream: stream}, err
}

type slicing struct {
	operators.Stream
	batch arrow.RecordBatch
	next  int64
}

func (s *slicing) Next(ctx context.Context) (_ arrow.RecordBatch, err error) {
	for s.batch == nil || s.next == s.batch.NumRows() {
		s.release()
		if s.batch, err = s.Stream.Next(ctx); err != nil {
			return nil, err
		}
	}
	first := s.next
	s.next = min(first+64, s.batch.NumRows())
	return s.batch.NewSlice(first, s.next), nil
}

func (s *slicing) release() {
	if s.batch != nil {
		s.batch.Release()
	}
	s.batch, s.next = nil, 0
}

func (s *slicing) Close() error {
	s.release()
	return s.Stream.Close()
}
