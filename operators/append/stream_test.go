package append_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/testing/streamtest"
	"github.com/weft/weft/operators"
	parallel "github.com/weft/weft/operators/append"
)

func TestAFailureDoesNotPassForTheEnd(t *testing.T) {
	for name, broken := range map[string]*counter{
		"open":   {OpenErr: io.EOF},
		"read":   {Batches: 1, Before: func(context.Context, int) error { return fmt.Errorf("cut short: %w", io.EOF) }},
		"panic":  {Batches: 1, Before: func(context.Context, int) error { panic(io.EOF) }},
		"close":  {CloseErr: io.EOF},
		"cancel": {},
	} {
		children := []parallel.Child{{Source: broken.Watch(t)}, {Source: (&counter{Batches: 2, Rows: 3}).Watch(t)}}
		for _, workers := range []int{parallel.NoWorkers, 2} {
			ctx, cancel := context.WithCancelCause(t.Context())
			if name == "cancel" {
				cancel(io.EOF)
			}
			stream := must(parallel.New(children, parallel.Options{Workers: workers})).Gather(t.Context(), newEnv(t, 2, 0))
			if _, err := streamtest.Rest(ctx, stream); !errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
				t.Errorf("%s, %d workers: got %v", name, workers, err)
			}
			if err := stream.Close(); err != nil {
				t.Error(err)
			}
			cancel(nil)
		}
	}
}

func TestEveryBatchHasTheAppendsSchema(t *testing.T) {
	fields := streamtest.Schema.Fields()
	fields[1].Nullable = true
	source := must(parallel.New([]parallel.Child{
		{Source: (&counter{Batches: 2, Rows: 3}).Watch(t)}, {Source: operators.FromBatches(arrow.NewSchema(fields, nil))},
	}, parallel.Options{}))
	var rows int64
	err := operators.Drain(t.Context(), newEnv(t, 1, 0), source, func(batch arrow.RecordBatch) error {
		if rows += batch.NumRows(); !batch.Schema().Equal(source.Schema()) {
			t.Errorf("got a batch of %s", batch.Schema())
		}
		return nil
	})
	if err != nil || rows != 6 {
		t.Errorf("got %d rows and %v", rows, err)
	}
}
