package jit

import (
	"slices"

	"github.com/weft/weft/internal/codegen/amd64"
	"github.com/weft/weft/internal/codegen/arm64"
	"github.com/weft/weft/internal/codegen/forms"
	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/codegen/loops"
	"github.com/weft/weft/internal/codegen/mach"
	"github.com/weft/weft/internal/codegen/optable"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/kernels"
)

// target is a back end with its encoder.
type target struct {
	mach.Backend
	name   string
	encode func(mach.Listing, *mach.Data) ([]byte, error)
}

// targetOf returns nil for the scalar kernels.
func targetOf(set *kernels.Set) *target {
	x86 := func(backend mach.Backend, name string, known []amd64.Form) *target {
		return &target{backend, name, func(l mach.Listing, data *mach.Data) ([]byte, error) { return amd64.Encode(known, l, data) }}
	}
	switch {
	case set.ISA == "avx2":
		return x86(optable.AVX2, set.ISA, forms.AVX2)
	case set.ISA == "avx512" && slices.Contains(kernels.Of(set).Features, "AVX512VPOPCNTDQ"):
		return x86(optable.AVX512Popcount, "avx512 with VPOPCNTDQ", forms.AVX512)
	case set.ISA == "avx512":
		return x86(optable.AVX512, set.ISA, forms.AVX512)
	case set.ISA == "neon":
		return &target{optable.NEON, set.ISA, func(l mach.Listing, data *mach.Data) ([]byte, error) { return arm64.Encode(forms.NEON, l, data) }}
	}
	return nil
}

// build fails if an operation has no vector form.
func (t *target) build(f lane.Fusion) (*ir.Func, error) {
	b := ir.NewBuilder(t.Target(), "", "")
	loops.Fused(b, f)
	return b.Func(), b.Missing
}

// compile returns machine code, and the size of the block that it needs. A Fusion has no values, so none gets into the code.
func (t *target) compile(f lane.Fusion) (code []byte, blockBytes int, _ error) {
	kernel, err := t.build(f)
	if err != nil {
		return nil, 0, err
	}
	var data mach.Data
	listing := t.Translate(kernel, &data)
	code, err = t.encode(listing, &data)
	return code, mach.ArgumentBytes + listing.FrameBytes, err
}
