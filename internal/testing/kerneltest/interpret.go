package kerneltest

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/weft/weft/internal/compile/lane"
)

// Interpret computes one lane of a shape. values has the bits of each step, extended with zeros: the caller sets
// those of the operands, and Interpret the others. It returns false if they break an operation's precondition.
func Interpret(shape lane.Shape, values []uint64) (defined bool) {
	for i, step := range shape {
		if step.IsOperand() {
			continue
		}
		from := shape[step.Args[0]].Type
		a, b := values[step.Args[0]], values[step.Args[len(step.Args)-1]]
		result, defined := b, true
		switch {
		case step.Op == lane.Select:
			if a != 0 {
				result = values[step.Args[1]]
			}
		case step.Op == lane.Bits:
			// Machines differ in the bits that they give NaN.
			defined = !from.IsFloat() || !math.IsNaN(toFloat(from, a))
		case from.IsFloat():
			result, defined = onFloats(step, toFloat(from, a), toFloat(from, b))
		default:
			result, defined = onIntegers(step.Op, from, a, b)
		}
		if !defined {
			return false
		}
		values[i] = truncate(step.Type, result)
	}
	return true
}

func onIntegers(op lane.Op, t lane.Type, a, b uint64) (result uint64, defined bool) {
	x, y := toInteger(t, a), toInteger(t, b)
	switch op {
	case lane.Convert:
		result = uint64(x)
	case lane.ToFloat:
		result = math.Float64bits(float64(x))
	case lane.Add:
		result = a + b
	case lane.Sub:
		result = a - b
	case lane.Mul, lane.Square:
		result = a * b
	case lane.Neg:
		result = -a
	case lane.Abs, lane.WithSign:
		if result = a; y < 0 {
			result = -a
		}
	case lane.Min:
		result = uint64(min(x, y))
	case lane.Max:
		result = uint64(max(x, y))
	case lane.Quo, lane.Rem:
		if y == 0 {
			return 0, false
		}
		if result = uint64(x / y); op == lane.Rem {
			result = uint64(x % y)
		}
	case lane.MulHi:
		result, _ = bits.Mul64(a<<(64-t.Bits()), b)
	case lane.And:
		result = a & b
	case lane.Or:
		result = a | b
	case lane.Xor:
		result = a ^ b
	case lane.Not:
		result = ^a
	case lane.Shl:
		return a << b, b < uint64(t.Bits())
	case lane.Shr:
		return a >> b, b < uint64(t.Bits())
	case lane.Popcount:
		result = uint64(bits.OnesCount64(a))
	case lane.Lt:
		result = truth(x < y)
	case lane.Eq:
		result = truth(x == y)
	default:
		panic(fmt.Sprintf("kerneltest: %v is no operation on %v", op, t))
	}
	return result, true
}

var floatFunctions = map[lane.Op]func(float64) float64{
	lane.Abs: math.Abs, lane.Sqrt: math.Sqrt, lane.Floor: math.Floor, lane.Ceil: math.Ceil, lane.Trunc: math.Trunc,
}

// onFloats serves float32 too: float64 has so many more bits that rounding twice gives the same.
func onFloats(step lane.Step, x, y float64) (result uint64, defined bool) {
	z := y
	switch step.Op {
	case lane.Lt:
		return truth(x < y), true
	case lane.Le:
		return truth(x <= y), true
	case lane.Eq:
		return truth(x == y), true
	case lane.ToInt:
		return uint64(int64(x)), x == math.Trunc(x) && math.Abs(x) < 0x1p51
	case lane.Convert:
	case lane.Add:
		z = x + y
	case lane.Sub:
		z = x - y
	case lane.Mul, lane.Square:
		z = x * y
	case lane.Div:
		z = x / y
	case lane.Neg:
		z = -x
	case lane.Min:
		if x < y {
			z = x
		}
	case lane.Max:
		if x > y {
			z = x
		}
	case lane.Rem:
		return fromFloat(step.Type, math.Mod(x, y)), y != 0
	case lane.Pow:
		z = math.Pow(x, y)
	case lane.Atan2:
		z = math.Atan2(x, y)
	default:
		function := floatFunctions[step.Op]
		if curve := step.Op.Curve(); curve != nil {
			function = curve.F
		}
		if function == nil {
			panic(fmt.Sprintf("kerneltest: %v is no operation on floats", step.Op))
		}
		z = function(x)
	}
	return fromFloat(step.Type, z), true
}

func truth(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}

func truncate(t lane.Type, v uint64) uint64 { return v & (math.MaxUint64 >> (64 - t.Bits())) }

func toInteger(t lane.Type, v uint64) int64 {
	if t.IsUnsigned() || t == lane.Mask {
		return int64(v)
	}
	spare := 64 - t.Bits()
	return int64(v) << spare >> spare
}

func toFloat(t lane.Type, v uint64) float64 {
	if t == lane.F32 {
		return float64(math.Float32frombits(uint32(v)))
	}
	return math.Float64frombits(v)
}

func fromFloat(t lane.Type, f float64) uint64 {
	if t == lane.F32 {
		return uint64(math.Float32bits(float32(f)))
	}
	return math.Float64bits(f)
}

// alike takes all NaNs for one, and tells -0 from 0.
func alike(t lane.Type, a, b uint64) bool {
	return a == b || t.IsFloat() && math.IsNaN(toFloat(t, a)) && math.IsNaN(toFloat(t, b))
}

func spell(t lane.Type, v uint64) string {
	if t.IsFloat() {
		return fmt.Sprintf("%v (%#x)", toFloat(t, v), v)
	}
	return fmt.Sprint(toInteger(t, v))
}
