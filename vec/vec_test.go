package vec_test

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testing/kerneltest"
	"github.com/weft/weft/vec"
)

func Example() {
	k, err := vec.For[float64]()
	if err != nil {
		log.Fatal(err)
	}
	prices := []float64{9.5, 120, 42, 300}
	mask, err := k.Compare(nil, prices, vec.Gt, 100)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(k.Indices(nil, mask))
	fmt.Println(k.Filter(nil, prices, mask))
	fmt.Println(k.Take(nil, prices, []uint32{4}))
	// Output:
	// [1 3] <nil>
	// [120 300] <nil>
	// [] the index 4 is out of range for 4 values
}

func TestAgainstPlainLoops(t *testing.T) {
	for _, set := range kerneltest.Variants(t) {
		t.Run(set.ISA, func(t *testing.T) {
			for _, check := range []func(*testing.T, string){
				checkType[int8], checkType[int16], checkType[int32], checkType[int64], checkType[int], checkType[time.Duration],
				checkType[uint8], checkType[uint16], checkType[uint32], checkType[uint64], checkType[uint],
				checkType[float32], checkType[float64],
			} {
				check(t, set.ISA)
			}
		})
	}
}

func holds[T vec.Number](a T, op vec.Op, b T) bool {
	return [...]bool{vec.Eq: a == b, vec.Ne: a != b, vec.Lt: a < b, vec.Le: a <= b, vec.Gt: a > b, vec.Ge: a >= b}[op]
}

func isNaN[T vec.Number](v T) bool { return math.IsNaN(float64(v)) }

func same[T vec.Number](a, b T) bool { return a == b || isNaN(a) && isNaN(b) }

// draw favours extremes and ties.
func draw[T vec.Number](random *rand.Rand, n int) []T {
	top := uint64(1) << (8*unsafe.Sizeof(T(0)) - 1)
	odd := []T{0, 1, T(top), T(top - 1), T(top | (top - 1))}
	if T(1)/2 != 0 {
		odd = []T{0, 1, T(math.NaN()), T(math.Inf(1)), T(math.Inf(-1)), T(math.Copysign(0, -1))}
	}
	values := make([]T, n)
	for i := range values {
		if values[i] = T(int64(random.Uint64())); random.IntN(2) == 0 {
			values[i] = odd[random.IntN(len(odd))]
		}
	}
	return values
}

// must panics, which kerneltest.Try reports.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// checkType lays every slice against a guard page. Outputs have from no capacity to just what a kernel needs.
func checkType[T vec.Number](t *testing.T, isa string) {
	k := must(vec.For[T](weft.WithISA(isa)))
	random := rand.New(rand.NewPCG(1, 2))
	var fences [5]kerneltest.Fence
	for i := range fences {
		fences[i] = kerneltest.NewFence(t, 1<<20)
	}
	for _, n := range []int{0, 1, 2, 7, 31, 63, 64, 65, 127, 128, 129, 1000, 2047, 2048, 2049, 2113, 66_000} {
		for _, edge := range []kerneltest.Edge{kerneltest.Front, kerneltest.Back} {
			a, b := kerneltest.Copy(fences[0], edge, draw[T](random, n)), kerneltest.Copy(fences[1], edge, draw[T](random, n))
			expect := func(what string, ok bool) {
				if !ok {
					t.Errorf("%s is wrong for %d of %T", what, n, T(0))
				}
			}
			spare := func(size uintptr) int { return max(0, 64/int(size)-random.IntN(3)/2) }
			out := func(n int) []T { return kerneltest.Place[T](fences[2], edge, n+spare(unsafe.Sizeof(T(0)))) }
			err := kerneltest.Try(func() {
				for op := vec.Eq; op <= vec.Ge; op++ {
					value := draw[T](random, 1)[0]
					withValue, withSlice := make(vec.Mask, (n+63)/64), make(vec.Mask, (n+63)/64)
					var kept []T
					var places []uint32
					for i := range a {
						if holds(a[i], op, b[i]) {
							withSlice[i/64] |= 1 << (i % 64)
						}
						if holds(a[i], op, value) {
							withValue[i/64] |= 1 << (i % 64)
							kept, places = append(kept, a[i]), append(places, uint32(i))
						}
					}
					dst := kerneltest.Place[uint64](fences[3], edge, len(withValue)+spare(8))
					expect(fmt.Sprint("Compare ", op), slices.Equal(must(k.Compare(dst, a, op, value)), withValue))
					expect(fmt.Sprint("CompareSlices ", op), slices.Equal(must(k.CompareSlices(dst, a, op, b)), withSlice))
					mask := kerneltest.Copy(fences[3], edge, withValue)
					expect("Filter", slices.EqualFunc(must(k.Filter(out(len(kept)), a, mask)), kept, same))
					expect("Indices", slices.Equal(must(k.Indices(kerneltest.Place[uint32](fences[4], edge, len(places)+spare(4)), mask)), places))
					slices.Reverse(places)
					slices.Reverse(kept)
					expect("Take", slices.EqualFunc(must(k.Take(out(len(kept)), a, kerneltest.Copy(fences[4], edge, places))), kept, same))
				}
				numbers := slices.DeleteFunc(slices.Clone(a), isNaN)
				least, greatest, ok := k.MinMax(a)
				expect("MinMax", ok == (len(numbers) > 0) && (!ok || least == slices.Min(numbers) && greatest == slices.Max(numbers)))
			})
			if err != nil {
				t.Fatalf("%d of %T, %v: %v", n, T(0), edge, err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	k, three := must(vec.For[int32]()), []int32{1, 2, 3}
	errorOf := func(_ any, err error) error { return err }
	for name, err := range map[string]error{
		"an unknown variant":   errorOf(vec.For[int32](weft.WithISA("mmx"))),
		"an unknown operator":  errorOf(k.Compare(nil, three, vec.Ge+1, 0)),
		"unequal lengths":      errorOf(k.CompareSlices(nil, three, vec.Eq, nil)),
		"a short mask":         errorOf(k.Filter(nil, three, nil)),
		"a long mask":          errorOf(k.Filter(nil, three, vec.Mask{1, 0})),
		"a bit past the end":   errorOf(k.Filter(nil, three, vec.Mask{8})),
		"an index at the end":  errorOf(k.Take(nil, three, []uint32{0, 3})),
		"the greatest index":   errorOf(k.Take(nil, three, append(make([]uint32, 99), math.MaxUint32))),
		"an index into no row": errorOf(k.Take(nil, nil, []uint32{0})),
	} {
		if err == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}

func TestABufferIsReusedUnlessItOverlapsAnInput(t *testing.T) {
	k := must(vec.For[uint32]())
	values, buffer := []uint32{1 << 30, 1 << 31}, make([]uint32, 200)
	indices := buffer[1:100]
	got := must(k.Take(buffer[2:2], values, indices))
	if slices.Max(buffer) != 0 || !slices.Equal(got, slices.Repeat(values[:1], len(indices))) {
		t.Errorf("the indices were overwritten, or the result is %v", got)
	}
	if again := must(k.Take(got, values, indices)); &again[0] != &got[0] {
		t.Error("the last result was not reused")
	}
}

func TestABufferIsUnchangedBeyondTheResult(t *testing.T) {
	for _, set := range kerneltest.Variants(t) {
		k := must(vec.For[uint32](weft.WithISA(set.ISA)))
		values, mask := make([]uint32, 256), vec.Mask{0b1011, 0, 1 << 40, 0}
		for name, call := range map[string]func(dst []uint32) ([]uint32, error){
			"Filter":  func(dst []uint32) ([]uint32, error) { return k.Filter(dst, values, mask) },
			"Indices": func(dst []uint32) ([]uint32, error) { return k.Indices(dst, mask) },
			"Take":    func(dst []uint32) ([]uint32, error) { return k.Take(dst, values, values[:4]) },
		} {
			buffer := slices.Repeat([]uint32{7}, 300)
			got := must(call(buffer[:4]))
			if rest := buffer[4:]; &got[0] != &buffer[0] || slices.Min(rest) != 7 || slices.Max(rest) != 7 {
				t.Errorf("%s, %s: the buffer is %v", set.ISA, name, buffer)
			}
		}
		buffer := slices.Repeat(vec.Mask{7}, 30)
		got := must(k.Compare(buffer[:0], values[:130], vec.Eq, 0))
		if rest := buffer[len(got):]; slices.Min(rest) != 7 || slices.Max(rest) != 7 {
			t.Errorf("%s, Compare: the buffer is %v", set.ISA, buffer)
		}
	}
}
