package bench

import (
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/kernels"
)

// A row of a kernel's widest lanes has this many bytes, few enough for the operands and the output to stay in L1.
const rowBytes = 4096

func laneTrials(t testing.TB) (trials []trial) {
	for i, kernel := range kernels.Of(kernels.Scalar()).Lanes {
		shape, err := lane.ParseShape(kernel.Shape)
		if err != nil {
			t.Fatal(err)
		}
		trials = append(trials, trial{
			familyOf(shape),
			func(k *kernels.Set) any { return kernels.Of(k).Lanes[i].Run },
			func() (func(*kernels.Set), effort) { return prepareLanes(shape, i) },
		})
	}
	return trials
}

func operations(shape lane.Shape) (n int) {
	for _, step := range shape {
		if step.Op != lane.Input {
			n++
		}
	}
	return n
}

func familyOf(shape lane.Shape) string {
	result := shape.Result()
	switch fused := operations(shape) > 1; {
	case fused && result.Type == lane.Mask:
		return "fused-test"
	case fused:
		return "fused-arithmetic"
	case result.Op.Compares():
		return "compare"
	}
	switch result.Op {
	case lane.Input, lane.Convert, lane.ToInt, lane.ToFloat:
		return "convert"
	case lane.And, lane.Or, lane.Xor, lane.Shl, lane.Shr, lane.Popcount:
		return "bits"
	}
	return "arithmetic"
}

func prepareLanes(shape lane.Shape, index int) (func(*kernels.Set), effort) {
	rows, lanes := 4, rowBytes/max(shape.Widest().Bytes(), 1)
	if shape.Result().Type == lane.Mask {
		rows = 16
	}
	bytesOf := func(t lane.Type) int { return lanes * t.Bits() / 8 }
	least := effort{stored: bytesOf(shape.Result().Type), computed: operations(shape) * bytesOf(shape.Widest()), passes: rows}
	random, out := rand.New(rand.NewPCG(1, 1)), aligned[byte](rows*least.stored)
	var operands []kernels.Operand
	for _, step := range shape {
		if step.Op != lane.Input {
			continue
		}
		at := make([]uint32, rows)
		if step.Scalar {
			for row := range at {
				at[row] = uint32(row)
			}
		} else {
			least.loaded += bytesOf(step.Type)
		}
		operands = append(operands, kernels.Operand{Base: operandMakers[step.Type](random, lanes), At: &at[0]})
	}
	return func(k *kernels.Set) {
		kernels.Of(k).Lanes[index].Run(unsafe.Pointer(&out[0]), unsafe.Pointer(&operands[0]), rows, lanes, 0)
	}, least
}

// operandOf returns values from 1 to 7, which are valid as divisors and as shift counts too.
func operandOf[T int8 | int16 | int32 | int64 | float32 | float64](random *rand.Rand, lanes int) unsafe.Pointer {
	values := aligned[T](lanes)
	for i := range values {
		values[i] = T(1 + random.IntN(7))
	}
	return unsafe.Pointer(&values[0])
}

var operandMakers = map[lane.Type]func(*rand.Rand, int) unsafe.Pointer{
	lane.I8: operandOf[int8], lane.I16: operandOf[int16], lane.I32: operandOf[int32], lane.I64: operandOf[int64],
	lane.U8: operandOf[int8], lane.U16: operandOf[int16], lane.U32: operandOf[int32],
	lane.F32: operandOf[float32], lane.F64: operandOf[float64],
	lane.Mask: func(_ *rand.Rand, lanes int) unsafe.Pointer { return unsafe.Pointer(&segmentsOf(1, lanes/8)[0][0]) },
}
