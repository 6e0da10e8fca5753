package operators_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"go.uber.org/goleak"

	"github.com/weft/weft/operators"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	schema    = arrow.NewSchema([]arrow.Field{{Name: "v", Type: arrow.PrimitiveTypes.Int64}}, nil)
	errBroken = errors.New("broken")
	four      = operators.Env{Threads: 4}
)

func checkedAllocator(t *testing.T) memory.Allocator {
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	t.Cleanup(func() { mem.AssertSize(t, 0) })
	return mem
}

func batchOf(mem memory.Allocator, values ...int64) arrow.RecordBatch {
	builder := array.NewRecordBuilder(mem, schema)
	defer builder.Release()
	builder.Field(0).(*array.Int64Builder).AppendValues(values, nil)
	return builder.NewRecordBatch()
}

func ignore(arrow.RecordBatch) error { return nil }

func newReader(ctx context.Context, t *testing.T, env operators.Env, source operators.Source) *operators.Reader {
	t.Helper()
	reader, err := operators.NewReader(ctx, env, source)
	if err != nil {
		t.Fatal(err)
	}
	return reader
}

func readAll(reader *operators.Reader) (values []int64, err error) {
	defer reader.Release()
	for reader.Next() {
		values = append(values, reader.RecordBatch().Column(0).(*array.Int64).Int64Values()...)
	}
	return values, reader.Err()
}

// hostReader gives what next returns, until that is nil.
type hostReader struct {
	array.RecordReader
	next       func() arrow.RecordBatch
	err        error
	current    arrow.RecordBatch
	references atomic.Int64 // beyond the test's own
}

func (r *hostReader) Schema() *arrow.Schema          { return schema }
func (r *hostReader) RecordBatch() arrow.RecordBatch { return r.current }
func (r *hostReader) Err() error                     { return r.err }
func (r *hostReader) Retain()                        { r.references.Add(1) }

func (r *hostReader) Release() {
	if r.references.Add(-1) == 0 {
		r.drop()
	}
}

func (r *hostReader) Next() bool {
	r.drop()
	r.current = r.next()
	return r.current != nil
}

func (r *hostReader) drop() {
	if r.current != nil {
		r.current.Release()
		r.current = nil
	}
}

// scripted is a Source whose behaviour a test gives, and which counts its open streams.
type scripted struct {
	open  func(partition int) error
	next  func(ctx context.Context, partition int) (arrow.RecordBatch, error)
	close func() error
	live  atomic.Int64
}

type scriptedStream struct {
	*scripted
	partition int
}

func (s *scripted) Schema() *arrow.Schema { return schema }

func (s *scripted) Open(_ context.Context, _ operators.Env, partition, _ int) (operators.Stream, error) {
	if s.open != nil {
		if err := s.open(partition); err != nil {
			return nil, err
		}
	}
	s.live.Add(1)
	return scriptedStream{s, partition}, nil
}

func (s scriptedStream) Next(ctx context.Context) (arrow.RecordBatch, error) {
	return s.next(ctx, s.partition)
}

func (s scriptedStream) Close() error {
	s.live.Add(-1)
	if s.close != nil {
		return s.close()
	}
	return nil
}

func endless(mem memory.Allocator) *scripted {
	return &scripted{next: func(context.Context, int) (arrow.RecordBatch, error) { return batchOf(mem, 1), nil }}
}

func TestEveryRowComesOnce(t *testing.T) {
	mem := checkedAllocator(t)
	var batches []arrow.RecordBatch
	var want []int64
	for i := range int64(20) {
		values := []int64{2 * i, 2*i + 1}[:i%3]
		want = append(want, values...)
		batches = append(batches, batchOf(mem, values...))
		defer batches[i].Release()
	}
	again := operators.FromBatches(schema, batches...)
	if rows, known := again.(operators.RowEstimator).EstimateRows(); !known || rows != int64(len(want)) {
		t.Errorf("estimated %d rows (%t), want %d", rows, known, len(want))
	}
	for _, threads := range []int{0, 1, 3, 32} {
		host, err := array.NewRecordReader(schema, batches)
		if err != nil {
			t.Fatal(err)
		}
		once := operators.FromReader(host)
		for _, source := range []operators.Source{again, once} {
			got, err := readAll(newReader(t.Context(), t, operators.Env{Threads: threads}, source))
			if threads > 1 {
				slices.Sort(got)
			}
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("%T on %d threads: %v, %v", source, threads, got, err)
			}
		}
		if err := operators.Drain(t.Context(), four, once, ignore); err == nil || !strings.Contains(err.Error(), "only once") {
			t.Errorf("a second run gave %v", err)
		}
		host.Release()
	}
}

func TestHostFailuresAreErrors(t *testing.T) {
	mem := checkedAllocator(t)
	end := func() arrow.RecordBatch { return nil }
	other := arrow.NewSchema([]arrow.Field{{Name: "v", Type: arrow.PrimitiveTypes.Int8}}, nil)
	for want, host := range map[string]*hostReader{
		"broken":         {next: end, err: errBroken},
		"unexpected EOF": {next: end, err: fmt.Errorf("cut short: %w", io.EOF)},
		"boom":           {next: func() arrow.RecordBatch { panic("boom") }},
		`"v" is int8`: {next: func() arrow.RecordBatch {
			builder := array.NewRecordBuilder(mem, other)
			defer builder.Release()
			return builder.NewRecordBatch()
		}},
	} {
		err := operators.Drain(t.Context(), four, operators.FromReader(host), ignore)
		if err == nil || errors.Is(err, io.EOF) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if n := host.references.Load(); n != 0 {
			t.Errorf("%s: %d references to the reader are left", want, n)
		}
	}
}

func TestFirstFailureStopsTheRest(t *testing.T) {
	// failing makes partition 2 fail while the others wait, and then fail in their own way.
	failing := func(fail func() error) *scripted {
		return &scripted{next: func(ctx context.Context, partition int) (arrow.RecordBatch, error) {
			if partition == 2 {
				synctest.Wait()
				return nil, fail()
			}
			<-ctx.Done()
			return nil, errors.New("a later failure")
		}}
	}
	finished := func(context.Context, int) (arrow.RecordBatch, error) { return nil, io.EOF }
	for name, source := range map[string]*scripted{
		"error":       failing(func() error { return errBroken }),
		"panic":       failing(func() error { panic(errBroken) }),
		"close":       {next: finished, close: func() error { return errBroken }},
		"close panic": {next: finished, close: func() error { panic(errBroken) }},
		"open": {open: func(partition int) error {
			if partition == 2 {
				panic(errBroken)
			}
			return nil
		}},
	} {
		synctest.Test(t, func(t *testing.T) {
			reader, err := operators.NewReader(t.Context(), four, source)
			if err == nil {
				_, err = readAll(reader)
			}
			if !errors.Is(err, errBroken) || source.live.Load() != 0 {
				t.Errorf("%s: got %v, with %d streams open", name, err, source.live.Load())
			}
		})
	}
}

func TestDrainStopsWhenUseFails(t *testing.T) {
	for want, use := range map[string]func(arrow.RecordBatch) error{
		"broken": func(arrow.RecordBatch) error { return errBroken },
		"boom":   func(arrow.RecordBatch) error { panic("boom") },
		"Goexit": func(arrow.RecordBatch) error { runtime.Goexit(); return nil },
	} {
		source := endless(checkedAllocator(t))
		err := operators.Drain(t.Context(), four, source, use)
		if err == nil || !strings.Contains(err.Error(), want) || source.live.Load() != 0 {
			t.Errorf("%s: got %v, with %d streams open", want, err, source.live.Load())
		}
	}
}

func TestCancellationIsNotAnEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		reader := newReader(ctx, t, four, &scripted{next: func(ctx context.Context, _ int) (arrow.RecordBatch, error) {
			<-ctx.Done()
			return nil, io.EOF
		}})
		synctest.Wait()
		cancel()
		if _, err := readAll(reader); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestLastReleaseFreesWaitingPartitions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := endless(checkedAllocator(t))
		reader := newReader(t.Context(), t, four, source)
		reader.Retain()
		reader.Release()
		if !reader.Next() {
			t.Fatal(reader.Err())
		}
		synctest.Wait()
		reader.Release()
		if n := source.live.Load(); n != 0 {
			t.Errorf("%d streams are open", n)
		}
		if reader.Next() || !errors.Is(reader.Err(), context.Canceled) {
			t.Errorf("a closed reader gave %v", reader.Err())
		}
		if err := reader.Close(); err != nil {
			t.Error(err)
		}
	})
}

func TestABlockedReadIsLeftBehind(t *testing.T) {
	for _, byCancel := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			mem := checkedAllocator(t)
			gate := make(chan struct{})
			host := &hostReader{next: func() arrow.RecordBatch { <-gate; return batchOf(mem, 1) }}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			reader := newReader(ctx, t, four, operators.FromReader(host))
			synctest.Wait()
			if byCancel {
				cancel()
				if reader.Next() || !errors.Is(reader.Err(), context.Canceled) {
					t.Errorf("got %v", reader.Err())
				}
			}
			reader.Release()
			if n := host.references.Load(); n != 1 {
				t.Errorf("%d references during the read, want its own", n)
			}
			close(gate)
			synctest.Wait()
			if n := host.references.Load(); n != 0 {
				t.Errorf("%d references after the read", n)
			}
		})
	}
}

func TestACancelledNextLosesNoBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mem := checkedAllocator(t)
		ctx, cancel := context.WithCancel(t.Context())
		gate, reads := make(chan struct{}), int64(0)
		host := &hostReader{next: func() arrow.RecordBatch { cancel(); <-gate; reads++; return batchOf(mem, reads) }}
		stream, err := operators.FromReader(host).Open(t.Context(), four, 0, 1)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := stream.Next(ctx); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		close(gate)
		batch, err := stream.Next(t.Context())
		if err != nil || batch.Column(0).ValueStr(0) != "1" {
			t.Fatalf("got %v, %v", batch, err)
		}
		batch.Release()
		if err := stream.Close(); err != nil {
			t.Error(err)
		}
	})
}
