// Package optable says how each target computes each operation. A new operation is a new row.
package optable

import (
	"github.com/mmcloughlin/avo/x86"

	"github.com/weft/weft/gen/internal/amd64"
	"github.com/weft/weft/gen/internal/arm64"
	"github.com/weft/weft/gen/internal/scalar"
	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/compile/lane"
)

// byType has a lowering for i8, i16, i32, i64, f32, f64 and mask. Where one is nil, the row's sequence stands in.
type byType[L any] [lane.Mask + 1]L

type row struct {
	scalar byType[scalar.Lowering]
	// A cell for x86 is an amd64.Lowering, or the constructor of the one instruction that it takes.
	avx2, avx512 byType[any]
	neon         byType[arm64.Lowering]
	sequence     ir.Sequence
}

type x86Cells = byType[any]

func cells[L any](ints, floats, mask L) byType[L] {
	return byType[L]{ints, ints, ints, ints, floats, floats, mask}
}

func all[L any](lowering L) byType[L] { return cells(lowering, lowering, lowering) }

func only[L any](t lane.Type, lowering L) (cells byType[L]) {
	cells[t] = lowering
	return cells
}

func neon(ints, floats string) byType[arm64.Lowering] {
	return cells(arm64.Inst(ints), arm64.Inst(floats), nil)
}

// upTo32 is for the NEON instructions that have no 64-bit form.
func upTo32(name string, floats arm64.Lowering) byType[arm64.Lowering] {
	lowerings := cells(arm64.Inst(name), floats, nil)
	lowerings[lane.I64] = nil
	return lowerings
}

// operator is the row of an operation that Go spells alike for all types, and AVX2 as AVX-512 does.
func operator(symbol string, intel x86Cells, arm byType[arm64.Lowering]) row {
	return row{scalar: all(scalar.Operator(symbol)), avx2: intel, avx512: intel, neon: arm}
}

func bitwise(symbol string, avx2, avx512, masks any, arm string) row {
	return row{scalar: all(scalar.Operator(symbol)), avx2: all(avx2), avx512: cells(avx512, avx512, masks), neon: all(arm64.Bytewise(arm))}
}

func onDoubles(portable scalar.Lowering, avx2, avx512 any, arm string) row {
	return row{scalar: all(portable), avx2: only(lane.F64, avx2), avx512: only(lane.F64, avx512), neon: only(lane.F64, arm64.Inst(arm))}
}

func rounding(name string, mode uint8, arm string) row {
	const quiet = 8
	return onDoubles(scalar.Math(name), amd64.WithImmediate(x86.VROUNDPD, mode|quiet), amd64.WithImmediate(x86.VRNDSCALEPD, mode|quiet), arm)
}

// comparison takes x86's number for the test on floats, and its instructions for the test on integers.
func comparison(symbol string, test uint8, ints [4]any, arm byType[arm64.Lowering]) row {
	intel := x86Cells{ints[0], ints[1], ints[2], ints[3], amd64.WithImmediate(x86.VCMPPS, test), amd64.WithImmediate(x86.VCMPPD, test)}
	return row{scalar: all(scalar.Comparison(symbol)), avx2: intel, avx512: intel, neon: arm}
}

func shiftBy(words, doubles, quads any, arm string) row {
	intel := x86Cells{nil, amd64.ByImmediate(words), amd64.ByImmediate(doubles), amd64.ByImmediate(quads)}
	return row{avx2: intel, avx512: intel, neon: all(arm64.ByImmediate(arm))}
}

func swapped(constructor any) any { return amd64.Reordered(amd64.Inst(constructor), 1, 0) }

var table = map[lane.Op]row{
	lane.Add: operator("+", x86Cells{x86.VPADDB, x86.VPADDW, x86.VPADDD, x86.VPADDQ, x86.VADDPS, x86.VADDPD}, neon("add", "fadd")),
	lane.Sub: operator("-", x86Cells{x86.VPSUBB, x86.VPSUBW, x86.VPSUBD, x86.VPSUBQ, x86.VSUBPS, x86.VSUBPD}, neon("sub", "fsub")),
	lane.Mul: {
		scalar:   all(scalar.Operator("*")),
		avx2:     x86Cells{nil, x86.VPMULLW, x86.VPMULLD, nil, x86.VMULPS, x86.VMULPD},
		avx512:   x86Cells{nil, x86.VPMULLW, x86.VPMULLD, x86.VPMULLQ, x86.VMULPS, x86.VMULPD},
		neon:     upTo32("mul", arm64.Inst("fmul")),
		sequence: multiply,
	},
	lane.Square: {sequence: square},
	lane.MulHi: {
		scalar:   byType[scalar.Lowering]{scalar.HighHalf, scalar.HighHalf, scalar.HighHalf, scalar.Helper("high")},
		avx2:     only[any](lane.I16, x86.VPMULHUW),
		avx512:   only[any](lane.I16, x86.VPMULHUW),
		sequence: multiplyHigh,
	},
	lane.Neg: {scalar: all(scalar.Operator("-")), neon: neon("neg", "fneg"), sequence: negate},
	lane.Abs: {
		scalar:   cells(nil, scalar.Math("Abs"), nil),
		avx2:     x86Cells{x86.VPABSB, x86.VPABSW, x86.VPABSD},
		avx512:   x86Cells{x86.VPABSB, x86.VPABSW, x86.VPABSD, x86.VPABSQ},
		neon:     neon("abs", "fabs"),
		sequence: absolute,
	},
	lane.WithSign: {sequence: withSign},
	lane.Min: {
		scalar:   cells(scalar.Helper("min"), nil, nil),
		avx2:     x86Cells{x86.VPMINSB, x86.VPMINSW, x86.VPMINSD, nil, x86.VMINPS, x86.VMINPD},
		avx512:   x86Cells{x86.VPMINSB, x86.VPMINSW, x86.VPMINSD, x86.VPMINSQ, x86.VMINPS, x86.VMINPD},
		neon:     upTo32("smin", nil),
		sequence: lesser,
	},
	lane.Max: {
		scalar:   cells(scalar.Helper("max"), nil, nil),
		avx2:     x86Cells{x86.VPMAXSB, x86.VPMAXSW, x86.VPMAXSD, nil, x86.VMAXPS, x86.VMAXPD},
		avx512:   x86Cells{x86.VPMAXSB, x86.VPMAXSW, x86.VPMAXSD, x86.VPMAXSQ, x86.VMAXPS, x86.VMAXPD},
		neon:     upTo32("smax", nil),
		sequence: greater,
	},

	lane.And: bitwise("&", x86.VPAND, x86.VPANDQ, x86.KANDQ, "and"),
	lane.Or:  bitwise("|", x86.VPOR, x86.VPORQ, x86.KORQ, "orr"),
	lane.Xor: bitwise("^", x86.VPXOR, x86.VPXORQ, x86.KXORQ, "eor"),
	lane.Not: {avx512: only[any](lane.Mask, x86.KNOTQ), sequence: invert},
	lane.Shl: {
		scalar:   all(scalar.Shift("<<")),
		avx2:     x86Cells{nil, nil, x86.VPSLLVD, x86.VPSLLVQ},
		avx512:   x86Cells{nil, x86.VPSLLVW, x86.VPSLLVD, x86.VPSLLVQ},
		neon:     all(arm64.Inst("ushl")),
		sequence: shiftInPairs(lane.Shl),
	},
	lane.Shr: {
		scalar:   all(scalar.Shift(">>")),
		avx2:     x86Cells{nil, nil, x86.VPSRLVD, x86.VPSRLVQ},
		avx512:   x86Cells{nil, x86.VPSRLVW, x86.VPSRLVD, x86.VPSRLVQ},
		neon:     all[arm64.Lowering](arm64.ShiftRight),
		sequence: shiftInPairs(lane.Shr),
	},
	lane.Popcount: {
		scalar:   all(scalar.OnBits("OnesCount")),
		avx512:   x86Cells{nil, nil, x86.VPOPCNTD, x86.VPOPCNTQ},
		neon:     only(lane.I8, arm64.Inst("cnt")),
		sequence: countBits,
	},

	lane.Div:   onDoubles(scalar.Operator("/"), x86.VDIVPD, x86.VDIVPD, "fdiv"),
	lane.Sqrt:  onDoubles(scalar.Math("Sqrt"), x86.VSQRTPD, x86.VSQRTPD, "fsqrt"),
	lane.Floor: rounding("Floor", 1, "frintm"),
	lane.Ceil:  rounding("Ceil", 2, "frintp"),
	lane.Trunc: rounding("Trunc", 3, "frintz"),
	lane.ToFloat: {
		scalar:   all(scalar.Conversion(lane.F64)),
		avx512:   only[any](lane.I64, x86.VCVTQQ2PD),
		neon:     only(lane.I64, arm64.Inst("scvtf")),
		sequence: toFloat,
	},
	lane.ToInt: {
		scalar:   all(scalar.Conversion(lane.I64)),
		avx512:   only[any](lane.F64, x86.VCVTTPD2QQ),
		neon:     only(lane.F64, arm64.Inst("fcvtzs")),
		sequence: toInt,
	},

	// These have no vector form that matches Go's result bit for bit, so every variant runs the scalar kernel.
	lane.Quo:   {scalar: all(scalar.Operator("/"))},
	lane.Rem:   {scalar: cells(scalar.Operator("%"), scalar.Math("Mod"), nil)},
	lane.Pow:   {scalar: all(scalar.Math("Pow"))},
	lane.Atan2: {scalar: all(scalar.Math("Atan2"))},

	lane.Lt: comparison("<", 0x11, [4]any{swapped(x86.VPCMPGTB), swapped(x86.VPCMPGTW), swapped(x86.VPCMPGTD), swapped(x86.VPCMPGTQ)},
		cells(arm64.Swapped("cmgt"), arm64.Swapped("fcmgt"), nil)),
	lane.Le: comparison("<=", 0x12, [4]any{}, cells(nil, arm64.Swapped("fcmge"), nil)),
	lane.Eq: comparison("==", 0, [4]any{x86.VPCMPEQB, x86.VPCMPEQW, x86.VPCMPEQD, x86.VPCMPEQQ}, neon("cmeq", "fcmeq")),
	lane.Select: {
		scalar: all(scalar.Helper("choose")),
		avx2:   all[any](amd64.Reordered(amd64.Inst(x86.VPBLENDVB), 2, 1, 0)),
		avx512: x86Cells{
			amd64.BlendByMask(x86.VPBLENDMB), amd64.BlendByMask(x86.VPBLENDMW), amd64.BlendByMask(x86.VPBLENDMD),
			amd64.BlendByMask(x86.VPBLENDMQ), amd64.BlendByMask(x86.VPBLENDMD), amd64.BlendByMask(x86.VPBLENDMQ),
		},
		neon: all[arm64.Lowering](arm64.BitSelect),
	},

	ir.ShlImm: shiftBy(x86.VPSLLW, x86.VPSLLD, x86.VPSLLQ, "VSHL"),
	ir.ShrImm: shiftBy(x86.VPSRLW, x86.VPSRLD, x86.VPSRLQ, "VUSHR"),
	ir.MulLow: {avx2: all[any](x86.VPMULUDQ), avx512: all[any](x86.VPMULUDQ), neon: all[arm64.Lowering](arm64.MultiplyLong)},
	ir.Lookup: {avx2: all[any](x86.VPSHUFB), avx512: all[any](x86.VPSHUFB), neon: all[arm64.Lowering](arm64.TableLookup)},
	ir.SumBytes: {
		avx2:   all[any](amd64.AgainstZero(x86.VPSADBW)),
		avx512: all[any](amd64.AgainstZero(x86.VPSADBW)),
		neon:   all[arm64.Lowering](arm64.AddPairs),
	},
}

// Scalar finds an operation's lowering to Go. That is the only one that the language's curves have.
func Scalar(op lane.Op, t lane.Type) scalar.Lowering {
	if curve := op.Curve(); curve != nil {
		return scalar.Function(curve.F)
	}
	return table[op].scalar[t]
}

// NEON finds an operation's lowering to NEON.
func NEON(op lane.Op, t lane.Type) arm64.Lowering { return table[op].neon[t] }

// AVX2 finds an operation's lowering to AVX2.
func AVX2(op lane.Op, t lane.Type) amd64.Lowering { return x86Lowering(table[op].avx2[t]) }

// AVX512 finds an operation's lowering to AVX-512.
func AVX512(op lane.Op, t lane.Type) amd64.Lowering { return x86Lowering(table[op].avx512[t]) }

func x86Lowering(cell any) amd64.Lowering {
	if lowering, isLowering := cell.(amd64.Lowering); isLowering || cell == nil {
		return lowering
	}
	return amd64.Inst(cell)
}

// Sequence finds what stands in for an operation on a target that lacks it.
func Sequence(op lane.Op) ir.Sequence { return table[op].sequence }
