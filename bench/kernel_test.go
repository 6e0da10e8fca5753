package bench

import (
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/weft/weft"
	"github.com/weft/weft/bench/internal/ceiling"
	"github.com/weft/weft/internal/exec/move"
	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/internal/testing/kerneltest"
)

// trial is one kernel on one kind of data.
type trial struct {
	// family starts the benchmark's name, and is a row of the report.
	family  string
	kernel  func(*kernels.Set) any
	prepare func() (run func(*kernels.Set), least effort)
}

// effort is what one run of a kernel cannot avoid: it loads, stores and computes on so many bytes, passes times over.
type effort struct{ loaded, stored, computed, passes int }

func cachedTrials(t testing.TB) []trial {
	return slices.Concat(laneTrials(t), moveTrials(), findTrials())
}

// nameOf gives a kernel's name in the generated code.
func nameOf(kernel any) string {
	name := runtime.FuncForPC(reflect.ValueOf(kernel).Pointer()).Name()
	return name[strings.LastIndex(name, ".")+1:]
}

// aligned returns memory that starts on a cache line, as the join's does, and has room for a kernel's slack.
// It is written to, since untouched pages would all share one in the cache.
func aligned[T any](n int) []T {
	var value T
	size := int(unsafe.Sizeof(value))
	memory := make([]byte, n*size+move.Slack+64)
	clear(memory)
	memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%64:]
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), n+move.Slack/size)[:n]
}

// entrant is something to time, with the least that one run of it has taken.
type entrant struct {
	repeat func(times int)
	times  int
	best   float64
}

// enter finds how many runs last long enough for the clock, and short enough to often escape interruption.
func enter(repeat func(times int)) *entrant {
	e := &entrant{repeat: repeat, times: 1, best: math.Inf(1)}
	e.repeat(1)
	for e.turn() < 300*time.Microsecond {
		e.times *= 2
	}
	return e
}

func (e *entrant) turn() time.Duration {
	start := time.Now()
	e.repeat(e.times)
	elapsed := time.Since(start)
	if elapsed > 0 {
		e.best = min(e.best, float64(elapsed)/float64(e.times))
	}
	return elapsed
}

// ceilings returns the bare loops that match an effort, by the unit of their metric.
func ceilings(isa string, least effort) map[string]*entrant {
	entrants := map[string]*entrant{}
	loops, found := ceiling.Of(isa)
	add := func(unit string, loop func([]byte, int), bytes int) {
		// Rounding down keeps the loop from doing more than the kernel.
		if bytes -= bytes % ceiling.Block; found && bytes > 0 {
			buffer := aligned[byte](bytes)
			entrants[unit] = enter(func(times int) { loop(buffer, times*max(least.passes, 1)) })
		}
	}
	add("of-loads", loops.Load, least.loaded)
	add("of-stores", loops.Store, least.stored)
	add("of-adds", loops.Add, least.computed)
	return entrants
}

// BenchmarkKernel times every SIMD kernel in turns with its scalar twin and with the bare loops of package ceiling.
// Each metric is the other's best time over the kernel's: x-scalar is above 1 if the kernel earns its place,
// and the greatest of of-loads, of-stores and of-adds is its share of the ceiling.
func BenchmarkKernel(b *testing.B) {
	const leastTurns = 3
	env, err := weft.NewEnv()
	check(b, err)
	simd, scalar := env.Kernels, kernels.Scalar()
	for _, each := range append(cachedTrials(b), memoryTrials()...) {
		name := nameOf(each.kernel(scalar))
		if name == nameOf(each.kernel(simd)) {
			continue
		}
		b.Run("family="+each.family+"/kernel="+name+"/isa="+simd.ISA, func(b *testing.B) {
			run, least := each.prepare()
			with := func(set *kernels.Set) *entrant {
				return enter(func(times int) {
					for range times {
						run(set)
					}
				})
			}
			kernel, others := with(simd), ceilings(simd.ISA, least)
			others["x-scalar"] = with(scalar)
			for b.Loop() {
				for range leastTurns {
					kernel.turn()
					for _, other := range others {
						other.turn()
					}
				}
			}
			b.ReportMetric(kernel.best, "ns/op")
			for unit, other := range others {
				b.ReportMetric(other.best/kernel.best, unit)
			}
		})
	}
}

func TestEveryKernelHasATrial(t *testing.T) {
	scalar, variants, tried := kernels.Scalar(), kerneltest.Variants(t), map[string]bool{}
	for _, each := range cachedTrials(t) {
		tried[nameOf(each.kernel(scalar))] = true
		run, _ := each.prepare()
		for _, set := range variants {
			run(set)
		}
	}
	found := 0
	var walk func(reflect.Value)
	walk = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Func:
			if found++; !tried[nameOf(v.Interface())] {
				t.Errorf("no trial times %s", nameOf(v.Interface()))
			}
		case reflect.Struct:
			for i := range v.NumField() {
				// A prefetch has no result or scalar twin to time.
				if v.Type().Field(i).Name != "Prefetch" {
					walk(v.Field(i))
				}
			}
		case reflect.Array, reflect.Slice:
			for i := range v.Len() {
				walk(v.Index(i))
			}
		}
	}
	if walk(reflect.ValueOf(*kernels.Of(scalar))); found != len(tried) {
		t.Errorf("the set has %d kernels, and the trials %d", found, len(tried))
	}
}
