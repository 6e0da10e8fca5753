package kerneltest

import (
	"fmt"
	"strings"
	"testing"
	"unsafe"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/kernels"
)

// eachVariant runs a subtest for every variant there is, so that those which cannot run here show as skipped.
func eachVariant(t *testing.T, test func(*testing.T, *kernels.Set)) {
	runnable := map[string]*kernels.Set{}
	for _, set := range Variants(t) {
		runnable[set.ISA] = set
	}
	for _, isa := range []string{"scalar", "avx2", "avx512", "neon"} {
		set := runnable[isa]
		delete(runnable, isa)
		t.Run(isa, func(t *testing.T) {
			if set == nil {
				_, err := weft.NewEnv(weft.WithISA(isa))
				t.Skip(err)
			}
			test(t, set)
		})
	}
	for isa := range runnable {
		t.Errorf("the variant %s is not in the list to test", isa)
	}
}

func TestLanes(t *testing.T) {
	eachVariant(t, func(t *testing.T, set *kernels.Set) {
		for _, kernel := range kernels.Of(set).Lanes {
			zero, other := CheckLane(t, kernel)
			if other == 0 || zero == 0 && strings.Contains(kernel.Shape, ".mask") {
				t.Errorf("%q: the operands test too little: %d results are zero and %d are not", kernel.Shape, zero, other)
			}
		}
		t.Logf("checked %d kernels of %s", len(kernels.Of(set).Lanes), set.ISA)
	})
}

type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format, args...) }

func TestCheckLaneCatchesFaults(t *testing.T) {
	stock := map[string]kernels.LaneFunc{}
	for _, kernel := range kernels.Of(kernels.Scalar()).Lanes {
		stock[kernel.Shape] = kernel.Run
	}
	const less, sum = "v.f64 s.f64 lt.mask:0,1", "v.i32 v.i32 add.i32:0,1"
	straying := func(stray func(out, first unsafe.Pointer, bytes int)) kernels.LaneFunc {
		return func(out, in unsafe.Pointer, rows, lanes, flip int) {
			stray(out, (*kernels.Operand)(in).Base, rows*lanes*4)
			stock[sum](out, in, rows, lanes, flip)
		}
	}
	for _, test := range []struct {
		name, shape string
		run         kernels.LaneFunc
		complaint   string
	}{
		{"wrong on a tie", less, stock["v.f64 s.f64 le.mask:0,1"], "want"},
		{"ignores flip", less, func(out, in unsafe.Pointer, rows, lanes, _ int) { stock[less](out, in, rows, lanes, 0) }, "want"},
		{"does one row", sum, func(out, in unsafe.Pointer, _, lanes, flip int) { stock[sum](out, in, 1, lanes, flip) }, "want"},
		{"passes the slack", sum, straying(func(out, _ unsafe.Pointer, bytes int) { *(*byte)(unsafe.Add(out, bytes+64)) = 0 }), "panic"},
		{"reads before its input", sum, straying(func(out, first unsafe.Pointer, _ int) { *(*byte)(out) = *(*byte)(unsafe.Add(first, -1)) }), "panic"},
	} {
		t.Run(test.name, func(t *testing.T) {
			if test.complaint == "panic" && !HasGuards {
				t.Skip("this system has no guard pages")
			}
			heard := &complaints{TB: t}
			CheckLane(heard, kernels.Lane{Shape: test.shape, Run: test.run})
			if !strings.Contains(heard.text, test.complaint) {
				t.Errorf("the complaint is %q, want %q in it", heard.text, test.complaint)
			}
		})
	}
}
