// Package streamtest has a source of counted rows that tests can pause and break, and that notices leaks.
package streamtest

import (
	"context"
	"io"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/exec/flow"
)

// Schema is that of every Counter. w is twice v.
var Schema = arrow.NewSchema([]arrow.Field{
	{Name: "v", Type: arrow.PrimitiveTypes.Int64}, {Name: "w", Type: arrow.PrimitiveTypes.Int64},
}, nil)

// Counter is a Source whose v counts up from First. Partition p of n has batches p, p+n, and so on.
type Counter struct {
	First         int64
	Batches, Rows int
	// Gaps puts an empty batch before each other one.
	Gaps bool
	// Before, unless nil, is called before a batch is made. It may wait, fail or panic.
	Before func(ctx context.Context, batch int) error
	// OpenErr and CloseErr are what Open and Close return.
	OpenErr, CloseErr error

	// Opened and Closed count streams, and Made the batches that have rows.
	Opened, Closed, Made atomic.Int64

	memory memory.Allocator
}

// Watch fails the test if, at its end, a stream of c is open or a batch is held. Call it before c is used.
func (c *Counter) Watch(t testing.TB) *Counter {
	checked := memory.NewCheckedAllocator(memory.NewGoAllocator())
	c.memory = checked
	t.Cleanup(func() {
		if opened, closed := c.Opened.Load(), c.Closed.Load(); opened != closed {
			t.Errorf("%d streams were opened, and %d closed", opened, closed)
		}
		if held := checked.CurrentAlloc(); held != 0 {
			t.Errorf("%d bytes of batches are still held", held)
		}
	})
	return c
}

// Values returns every v, in order.
func (c *Counter) Values() []int64 {
	values := make([]int64, c.Batches*c.Rows)
	for i := range values {
		values[i] = c.First + int64(i)
	}
	return values
}

// Schema implements flow.Source.
func (c *Counter) Schema() *arrow.Schema { return Schema }

// Open implements flow.Source.
func (c *Counter) Open(_ context.Context, _ flow.Env, partition, partitions int) (flow.Stream, error) {
	if c.OpenErr != nil && partition == partitions-1 {
		return nil, c.OpenErr
	}
	c.Opened.Add(1)
	return &stream{counter: c, next: partition, step: partitions}, nil
}

type stream struct {
	counter    *Counter
	next, step int
	inGap      bool
}

func (s *stream) Next(ctx context.Context) (arrow.RecordBatch, error) {
	c := s.counter
	if s.inGap = c.Gaps && !s.inGap; s.inGap {
		return c.batch(0, 0), nil
	}
	if s.next >= c.Batches {
		return nil, io.EOF
	}
	if c.Before != nil {
		if err := c.Before(ctx, s.next); err != nil {
			return nil, err
		}
	}
	first := c.First + int64(s.next)*int64(c.Rows)
	s.next += s.step
	c.Made.Add(1)
	return c.batch(first, c.Rows), nil
}

func (s *stream) Close() error {
	s.counter.Closed.Add(1)
	return s.counter.CloseErr
}

func (c *Counter) batch(first int64, rows int) arrow.RecordBatch {
	columns := make([]arrow.Array, 2)
	for i := range columns {
		buffer := memory.NewResizableBuffer(c.memory)
		defer buffer.Release()
		buffer.Resize(8 * rows)
		values := arrow.GetData[int64](buffer.Bytes())
		for row := range values {
			values[row] = (first + int64(row)) * int64(i+1)
		}
		data := array.NewData(arrow.PrimitiveTypes.Int64, rows, []*memory.Buffer{nil, buffer}, nil, 0, 0)
		defer data.Release()
		columns[i] = array.MakeFromData(data)
		defer columns[i].Release()
	}
	return array.NewRecordBatch(Schema, columns, int64(rows))
}

// Take returns the first column of a stream's next batch.
func Take(ctx context.Context, stream flow.Stream) ([]int64, error) {
	batch, err := stream.Next(ctx)
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	return append([]int64(nil), batch.Column(0).(*array.Int64).Int64Values()...), nil
}

// Rest returns the first column of all that a stream has left. It does not close the stream.
func Rest(ctx context.Context, stream flow.Stream) (values []int64, err error) {
	for {
		some, err := Take(ctx, stream)
		if err == io.EOF {
			return values, nil
		} else if err != nil {
			return values, err
		}
		values = append(values, some...)
	}
}
