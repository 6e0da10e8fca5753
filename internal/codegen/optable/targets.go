package optable

import (
	"github.com/weft/weft/internal/codegen/amd64"
	"github.com/weft/weft/internal/codegen/arm64"
	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/compile/lane"
)

// Spelling is how Go computes an operation.
type Spelling struct {
	Manner Manner
	Name   string
}

// Manner is what a Spelling names.
type Manner uint8

// The manners.
const (
	Operator Manner = iota
	// Comparison is an operator whose result is a mask.
	Comparison
	// Shift is an operator on the unsigned value.
	Shift
	// Conversion names a lane.Type.
	Conversion
	// Math names a function of package math, and OnBits one of math/bits.
	Math
	OnBits
	// Helper names a function of the generated file, or a built-in one.
	Helper
	// HighHalf has no name. It is MulHi on lanes of up to 32 bits.
	HighHalf
)

func spelt(manner Manner, name string) *Spelling { return &Spelling{manner, name} }

// Scalar finds an operation's spelling in Go, or nil.
func Scalar(op lane.Op, t lane.Type) *Spelling { return table()[op].scalar[t] }

// Sequence finds what stands in for an operation on a target that lacks it.
func Sequence(op lane.Op) ir.Sequence { return table()[op].sequence }

// The back ends, with their columns of the table.
var (
	AVX2 = amd64.Variant{Sequence: Sequence, Lookup: func(op lane.Op, t lane.Type) amd64.Lowering {
		return x86Lowering(table()[op].avx2[t])
	}}
	// AVX512 does without VPOPCNTDQ, which Skylake and Cascade Lake lack.
	AVX512 = amd64.Variant{Wide: true, Sequence: Sequence, Lookup: func(op lane.Op, t lane.Type) amd64.Lowering {
		if op == lane.Popcount {
			return nil
		}
		return AVX512Popcount.Lookup(op, t)
	}}
	AVX512Popcount = amd64.Variant{Wide: true, Sequence: Sequence, Lookup: func(op lane.Op, t lane.Type) amd64.Lowering {
		return x86Lowering(table()[op].avx512[t])
	}}
	NEON = arm64.Variant{Sequence: Sequence, Lookup: func(op lane.Op, t lane.Type) arm64.Lowering { return table()[op].neon[t] }}
)

func x86Lowering(cell any) amd64.Lowering {
	if name, isName := cell.(string); isName {
		return amd64.Inst(name)
	}
	lowering, _ := cell.(amd64.Lowering)
	return lowering
}
