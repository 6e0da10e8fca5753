package state

import (
	"context"

	"github.com/weft/weft/internal/base/large"
	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/operators/join/internal/schedule"
	"github.com/weft/weft/operators/join/internal/tile"
)

// StripRows build rows have their values computed together.
const StripRows = 4 * cover.MaxLanes

// EachStrip shares the rows among the run's threads.
func (b *Build) EachStrip(ctx context.Context, work func(first, end int)) error {
	return schedule.Each(ctx, tile.CeilDiv(b.Rows, StripRows), b.Run.Threads, func(i int) {
		work(i*StripRows, min(b.Rows, (i+1)*StripRows))
	})
}

// Compute evaluates build-side values for all rows, as they came. The caller reserves the memory.
func (b *Build) Compute(ctx context.Context, hoist *cover.Hoist) ([]cover.Array, error) {
	arrays := hoist.Arrays(nil, b.Rows)
	return arrays, b.EachStrip(ctx, func(first, end int) { hoist.NewHoister().Run(b.Keys, first, end-first, arrays, first) })
}

// WithValues lends use what Compute gives.
func (b *Build) WithValues(ctx context.Context, hoist *cover.Hoist, use func([]cover.Array) error) error {
	bytes := hoist.Bytes(b.Rows)
	if err := b.Memory.Reserve(bytes); err != nil {
		return err
	}
	defer b.Memory.Release(bytes)
	arrays, err := b.Compute(ctx, hoist)
	if err != nil {
		return err
	}
	return use(arrays)
}

// Place copies the values that an order has from place first to end. dst starts at first, and has move.Slack.
func (b *Build) Place(o *tile.Order, t lane.Type, dst, values cover.Array, first, end int) {
	from, at := [][]byte{cover.As[byte](values)}, move.Picks{Offsets: o.Rows[first:end]}
	if t == lane.Mask {
		move.GatherBits(b.Run.Env.Kernels, cover.As[byte](dst), from, at)
	} else {
		move.Gather(b.Run.Env.Kernels, cover.As[byte](dst), from, t.Bytes(), at)
	}
}

type placement struct {
	order *tile.Order
	value *lane.Node
}

// Placed returns narrowed build-side values in an order. They are kept for as long as the rows.
func (b *Build) Placed(ctx context.Context, o *tile.Order, narrowed []*lane.Node) (arrays []cover.Array, _ error) {
	for _, value := range narrowed {
		key := placement{o, value}
		if b.placed[key] == nil {
			placed, err := b.computePlaced(ctx, o, value)
			if err != nil {
				return nil, err
			}
			b.placed[key] = placed
		}
		arrays = append(arrays, b.placed[key])
	}
	return arrays, nil
}

func (b *Build) computePlaced(ctx context.Context, o *tile.Order, value *lane.Node) (placed cover.Array, err error) {
	t := value.Type
	words := cover.Words(t, b.Rows)
	if err := b.Memory.Reserve(8 * int64(words)); err != nil {
		return nil, err
	}
	err = b.WithValues(ctx, b.Compiler.Operands(value), func(arrays []cover.Array) error {
		values := arrays[0]
		if !o.Moves() {
			placed = values
			return nil
		}
		placed = large.Make[uint64](words + move.Slack/8)
		// The lanes past the last row must keep to the value's range too.
		last := cover.Words(t, b.Rows&^63)
		copy(placed[last:], values[last:])
		return b.EachStrip(ctx, func(first, end int) { b.Place(o, t, placed[cover.Words(t, first):], values, first, end) })
	})
	return placed, err
}
