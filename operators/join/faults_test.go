package join_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
	"github.com/weft/weft/runtime/pool"
	"github.com/weft/weft/runtime/spill"
)

// smallChunk holds less than half of either of the smallInputs.
const smallChunk = 1600

func (r *rig) smallInputs() (left, right operators.Source) { return r.keyedInputs(32, 32) }

func (r *rig) keyedInputs(leftRows, rightRows int) (left, right operators.Source) {
	side := func(side, rows int) operators.Source {
		return r.source(rows/2, counting("id", rows), series("v", rows, func(row int) int64 { return int64(mixed(side+2, row, rightRows)) }),
			generated("k", int64s, rows, func(row int) any { return []any{nil, mixed(side, row, rightRows)}[min(1, row%8)] }))
	}
	return side(0, leftRows), side(1, rightRows)
}

// device calls a function before each read, write and close of a spill file. It keeps the bytes in memory, for speed.
type device struct {
	io.Closer
	before func(call string) error
	writes sync.Map // by offset
}

func (d *device) ReadAt(data []byte, offset int64) (int, error) {
	if err := d.before("read"); err != nil {
		return 0, err
	}
	written, _ := d.writes.Load(offset)
	return copy(data, written.([]byte)), nil
}

func (d *device) WriteAt(data []byte, offset int64) (int, error) {
	if err := d.before("write"); err != nil {
		return 0, err
	}
	d.writes.Store(offset, slices.Clone(data))
	return len(data), nil
}

func (d *device) Close() error { return errors.Join(d.Closer.Close(), d.before("close")) }

type hookedAllocator struct {
	memory.GoAllocator
	before  func(call string) error
	buffers atomic.Int64
}

func (a *hookedAllocator) Allocate(size int) []byte {
	if err := a.before("allocate"); err != nil {
		panic(err)
	}
	a.buffers.Add(1)
	return a.GoAllocator.Allocate(size)
}

func (a *hookedAllocator) Free([]byte) { a.buffers.Add(-1) }

// hooked is a rig whose pool, allocator and spill files all call a function first.
func (r *rig) hooked(dir string, before func(call string) error) (_ *rig, isFreed func(when any)) {
	var reserved, files atomic.Int64
	other, allocator := *r, &hookedAllocator{before: before}
	other.env.Pool = pool.New(0, pool.WithAllocator(allocator), pool.WithHooks(pool.Hooks{
		Reserve: func(_ string, bytes int64) error {
			err := before("reserve")
			if err == nil {
				reserved.Add(bytes)
			}
			return err
		},
		Release: func(_ string, bytes int64) {
			reserved.Add(-bytes)
			if err := before("release"); err != nil {
				panic(err)
			}
		},
	}))
	other.env.Spill = spill.NewStore(dir, 0, spill.WithWrapper(func(d spill.Device) (spill.Device, error) {
		files.Add(1)
		return &device{Closer: d, before: func(call string) error {
			if call == "close" {
				files.Add(-1)
			}
			return before(call)
		}}, nil
	}))
	return &other, func(when any) {
		r.Helper()
		if other.isFreed(when); reserved.Load() != 0 || allocator.buffers.Load() != 0 || files.Load() != 0 {
			r.Fatalf("%v: the host is still owed %d bytes, %d buffers and %d files", when, reserved.Load(), allocator.buffers.Load(), files.Load())
		}
	}
}

const (
	routed = "l.k = r.k"
	opaque = "(l.k + r.k) % 397 = 30"
)

// spillIn makes probe rows be routed by bounds, or else meet every chunk. Without an index, rows take less room.
func spillIn(bytes int64, options join.Options) join.Options {
	options.Build, options.Strategy, options.BuildMemory = join.BuildRight, join.Indexed, bytes
	if options.On != routed {
		options.Strategy, options.BuildMemory = join.NestedLoop, bytes/3
	}
	return options
}

var everyFault = flag.Bool("every-fault", false, "sweep the panics over every call, as the errors are")

// TestEveryFaultGivesAllRowsOrAnError fails the n-th call of each kind, for n from 1 until a run makes fewer.
func TestEveryFaultGivesAllRowsOrAnError(t *testing.T) {
	broken := errors.New("broken on purpose")
	for i, on := range []string{routed, opaque} {
		for k, options := range []join.Options{
			{Type: join.Full}, {Type: join.LeftAnti}, {Type: join.RightMark, NullAware: true}, {Type: join.Left, Nearest: "abs(l.v - r.v)"},
		} {
			t.Run(fmt.Sprint(on, " ", options.Type), func(t *testing.T) {
				r, dir := newRig(t, weft.WithThreads(1+(i+k)%2*2)), t.TempDir()
				left, right := r.keyedInputs(8, 260)
				options.On = on
				want, err := r.collect(t.Context(), r.join(left, right, options))
				r.must(err)
				options = spillIn(16<<10, options)
				for f, fault := range []string{"reserve", "write", "read", "close", "Next", "release", "allocate", "reserve panics"} {
					stride := 1
					if f > 4 && !*everyFault {
						stride = 60
					}
					failing, panics := strings.CutSuffix(fault, " panics")
					for n := int64(1); ; n += int64(1 + mixed(f, int(n), stride)) {
						var calls atomic.Int64
						before := func(call string) error {
							if call != failing || calls.Add(1) != n {
								return nil
							}
							if panics {
								panic(broken)
							}
							return broken
						}
						faulty, isFreed := r.hooked(dir, before)
						input := func(_ context.Context, call string) error { return before(call) }
						got, err := faulty.collect(t.Context(), r.join(r.watch(left, input), r.watch(right, input), options))
						subject := fmt.Sprint(fault, " ", n)
						isFreed(subject)
						reached := calls.Load() >= n
						// Only a refused reservation can be got round.
						if err != nil && !errors.Is(err, broken) || err == nil && reached && fault != "reserve" || n == 1 && !reached {
							t.Fatalf("%s: got %v after %d calls", subject, err, calls.Load())
						}
						if err == nil {
							r.sameRows(subject, got, want)
						}
						if !reached {
							break
						}
					}
				}
			})
		}
	}
}
