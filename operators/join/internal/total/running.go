package total

import (
	"context"
	"math"

	"github.com/weft/weft/internal/base/large"
	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/operators/join/internal/state"
	"github.com/weft/weft/operators/join/internal/tile"
)

// running has a count, and perhaps an exact sum, of the rows before each place. Any run then costs two looks.
type running struct {
	// counts is nil if every row counts, and sums if the Fold only counts.
	counts, sums *prefixes
}

// prefixes has the sum up to and with each place. That of the strips before it is kept apart, so that threads share them.
type prefixes struct{ inStrip, before []int64 }

func (p *prefixes) below(place uint32) int64 {
	if place == 0 {
		return 0
	}
	return p.before[(place-1)/state.StripRows] + p.inStrip[place-1]
}

// newRunning returns nil unless lanes hold all of the Fold's values and sums exactly, and there is memory to spare.
func (f *Fold) newRunning(ctx context.Context, build *state.Build, o *tile.Order) (_ *running, err error) {
	r := new(running)
	if f.Value == nil {
		return r, nil
	}
	if f.kind != counting && f.kind != exactSum || !lower.IsNumber(f.Value.Type) {
		return nil, nil
	}
	l := build.Compiler.Lower(build.Facts)
	v, most := l.Signed(l.Number(f.Value)), math.MaxInt64/int64(build.Rows+1)
	if !v.Doubt.Never() || !v.Lanes.Range.Within(-most, most) {
		return nil, nil
	}
	granted, err := build.ReserveSpare(3 * 8 * int64(build.Rows))
	if !granted {
		return nil, err
	}
	build.Memory.Release(3 * 8 * int64(build.Rows))
	values := l.Select(v.Null, l.Int(0), v.Lanes)
	if f.kind == counting {
		r.counts, err = newPrefixes(ctx, build, o, values)
		return r, err
	}
	if !v.Null.Never() {
		r.counts, err = newPrefixes(ctx, build, o, l.Select(v.Null, l.Int(0), l.Int(1)))
	}
	if err == nil {
		r.sums, err = newPrefixes(ctx, build, o, values)
	}
	return r, err
}

func newPrefixes(ctx context.Context, build *state.Build, o *tile.Order, value *lane.Node) (*prefixes, error) {
	if err := build.Memory.Reserve(8 * int64(build.Rows)); err != nil {
		return nil, err
	}
	p := &prefixes{inStrip: large.Make[int64](build.Rows), before: make([]int64, 1+tile.CeilDiv(build.Rows, state.StripRows))}
	err := build.WithValues(ctx, build.Compiler.OverRows(value), func(arrays []cover.Array) error {
		return build.EachStrip(ctx, func(first, end int) {
			var sum int64
			for i, value := range placedPart(build, o, lane.I64, arrays[0], first, end)[:end-first] {
				sum += int64(value)
				p.inStrip[first+i] = sum
			}
			p.before[1+first/state.StripRows] = sum
		})
	})
	for i := 1; i < len(p.before); i++ {
		p.before[i] += p.before[i-1]
	}
	return p, err
}

func (r *running) add(runs []tile.Run, totals []Total) {
	for _, run := range runs {
		t, count := &totals[run.Row], int64(run.End-run.First)
		if r.counts != nil {
			count = r.counts.below(run.End) - r.counts.below(run.First)
		}
		if t.Count += count; r.sums != nil {
			sum := r.sums.below(run.End) - r.sums.below(run.First)
			t.addWide(uint64(sum), sum>>63)
		}
	}
}
