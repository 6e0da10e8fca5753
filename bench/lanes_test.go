package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/weft/weft/internal/kerneltest"
	"github.com/weft/weft/internal/lane"
	"github.com/weft/weft/internal/move"
	"github.com/weft/weft/kernels"
)

// A call covers this many probe rows and build rows, few enough for its output to stay in L1.
const rows, lanes = 4, 512

var (
	ints       = lane.Ints
	arithmetic = []lane.Type{lane.I8, lane.I16, lane.I32, lane.I64, lane.F64}
	numbers    = []lane.Type{lane.I8, lane.I16, lane.I32, lane.I64, lane.F32, lane.F64}
	wide       = []lane.Type{lane.I32, lane.I64, lane.F64}
	doubles    = []lane.Type{lane.F64}
)

func eachVariant(b *testing.B, name string, run func(*testing.B, *kernels.Set)) {
	for _, set := range kerneltest.Variants(b) {
		b.Run(name+"/isa="+set.ISA, func(b *testing.B) { run(b, set) })
	}
}

func reportRate(b *testing.B, each int, unit string) {
	// A coarse clock may not have moved during a single call.
	b.ReportMetric(float64(b.N)*float64(each)/max(b.Elapsed().Seconds(), 1e-9), unit)
}

// aligned returns memory that starts on a cache line, as the join's does, and has room for a kernel's slack.
func aligned[T any](n int) []T {
	var value T
	size := int(unsafe.Sizeof(value))
	memory := make([]byte, n*size+move.Slack+64)
	memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%64:]
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), n+move.Slack/size)[:n]
}

// operandOf returns values from 1 to 7, which are valid as divisors and as shift counts too.
func operandOf[T int8 | int16 | int32 | int64 | float32 | float64](random *rand.Rand) unsafe.Pointer {
	values := aligned[T](lanes)
	for i := range values {
		values[i] = T(1 + random.IntN(7))
	}
	return unsafe.Pointer(&values[0])
}

var operandMakers = map[lane.Type]func(*rand.Rand) unsafe.Pointer{
	lane.I8: operandOf[int8], lane.I16: operandOf[int16], lane.I32: operandOf[int32], lane.I64: operandOf[int64],
	lane.F32: operandOf[float32], lane.F64: operandOf[float64],
}

// benchShape times the stock kernel of a shape, in which T stands for each of the types.
func benchShape(b *testing.B, prefix string, types []lane.Type, pattern string) {
	for _, t := range types {
		text := strings.ReplaceAll(pattern, "T", t.String())
		shape, err := lane.ParseShape(text)
		if err != nil {
			b.Fatal(err)
		}
		eachVariant(b, fmt.Sprint(prefix, "type=", t), func(b *testing.B, set *kernels.Set) {
			found := slices.IndexFunc(set.Lanes, func(k kernels.Lane) bool { return k.Shape == text })
			if found < 0 {
				b.Fatalf("no kernel has the shape %q", text)
			}
			random, run, out := rand.New(rand.NewPCG(1, 1)), set.Lanes[found].Run, aligned[int64](rows*lanes)
			var operands []kernels.Operand
			for _, step := range shape {
				if step.Op != lane.Input {
					continue
				}
				at := make([]uint32, rows)
				for row := 0; step.Scalar && row < rows; row++ {
					at[row] = uint32(row)
				}
				operands = append(operands, kernels.Operand{Base: operandMakers[step.Type](random), At: &at[0]})
			}
			for b.Loop() {
				run(unsafe.Pointer(&out[0]), unsafe.Pointer(&operands[0]), rows, lanes, 0)
			}
			reportRate(b, rows*lanes, "pairs/s")
		})
	}
}

func BenchmarkCompare(b *testing.B) { benchShape(b, "", numbers, "v.T s.T lt.mask:0,1") }

func BenchmarkArithmetic(b *testing.B) {
	benchShape(b, "op=add/", arithmetic, "v.T s.T add.T:0,1")
	benchShape(b, "op=mul/", arithmetic, "v.T s.T mul.T:0,1")
	benchShape(b, "op=min/", arithmetic, "v.T s.T min.T:0,1")
	benchShape(b, "op=div/", doubles, "v.T s.T div.T:0,1")
	benchShape(b, "op=sqrt/", doubles, "v.T sqrt.T:0")
}

func BenchmarkRemainder(b *testing.B) {
	benchShape(b, "by=constant/sign=no/", ints, "v.T s.T mulhi.T:0,1 s.T shr.T:2,3 s.T mul.T:4,5 sub.T:0,6")
	benchShape(b, "by=constant/sign=yes/", ints, "v.T abs.T:0 s.T mulhi.T:1,2 s.T shr.T:3,4 s.T mul.T:5,6 sub.T:1,7 withsign.T:8,0")
	benchShape(b, "by=column/sign=yes/", []lane.Type{lane.I64}, "v.T v.T rem.T:0,1")
}

func BenchmarkBits(b *testing.B) {
	benchShape(b, "op=xor/", ints, "v.T s.T xor.T:0,1")
	benchShape(b, "op=shift/", ints, "v.T v.T shl.T:0,1")
}

func BenchmarkBitCount(b *testing.B) { benchShape(b, "", ints, "v.T popcount.T:0") }

func BenchmarkFused(b *testing.B) {
	benchShape(b, "shape=overlap/", arithmetic, "v.T s.T lt.mask:0,1 s.T v.T lt.mask:3,4 and.mask:2,5")
	benchShape(b, "shape=add-compare/", arithmetic, "v.T s.T add.T:0,1 s.T lt.mask:2,3")
	benchShape(b, "shape=hamming/", ints, "v.T s.T xor.T:0,1 popcount.T:2 s.T lt.mask:3,4")
	benchShape(b, "shape=band/", doubles, "v.T s.T sub.T:0,1 abs.T:2 s.T lt.mask:3,4")
	benchShape(b, "shape=dot/", wide, "v.T s.T mul.T:0,1 v.T s.T mul.T:3,4 add.T:2,5")
	benchShape(b, "shape=distance/", wide, "v.T s.T sub.T:0,1 square.T:2 v.T s.T sub.T:4,5 square.T:6 add.T:3,7")
}
