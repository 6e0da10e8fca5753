package batchlog_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/weft/weft/internal/testing/streamtest"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/batchlog"
)

func TestAFailureDoesNotPassForTheEnd(t *testing.T) {
	for name, body := range map[string]*counter{
		"open":   {OpenErr: io.EOF},
		"read":   {Batches: 1, Before: func(context.Context, int) error { return fmt.Errorf("cut short: %w", io.EOF) }},
		"panic":  {Batches: 1, Before: func(context.Context, int) error { panic(io.EOF) }},
		"close":  {Batches: 2, Rows: large, CloseErr: io.EOF},
		"cancel": {Batches: 2, Rows: large},
	} {
		withLog(t, body, 0, batchlog.Options{}, func(f *fixture) {
			ctx, cancel := context.WithCancelCause(f.Context())
			defer cancel(nil)
			if name == "cancel" {
				cancel(io.EOF)
			}
			stream := f.open(f.scan(""))
			if _, err := streamtest.Rest(ctx, stream); !errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
				f.Errorf("%s: got %v", name, err)
			}
			f.shut(stream)
		})
	}
}

// exiting is an empty body whose Close ends the goroutine.
type exiting struct {
	operators.Source
	operators.Stream
}

func (e exiting) Open(ctx context.Context, env operators.Env, partition, partitions int) (_ operators.Stream, err error) {
	e.Stream, err = e.Source.Open(ctx, env, partition, partitions)
	return e, err
}

func (exiting) Close() error {
	runtime.Goexit()
	return nil
}

func TestGoexitInTheBodysCloseReachesTheReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, exiting{Source: &counter{}}, 0, batchlog.Options{})
		stream := f.open(f.scan(""))
		if _, err := stream.Next(t.Context()); err == nil || !strings.Contains(err.Error(), "Goexit") {
			t.Errorf("got %v", err)
		}
		f.shut(stream)
	})
}
