package bench

import (
	"fmt"
	"testing"

	"github.com/weft/weft/internal/codegen/amd64"
	"github.com/weft/weft/internal/codegen/forms"
	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/codegen/loops"
	"github.com/weft/weft/internal/codegen/mach"
	"github.com/weft/weft/internal/codegen/optable"
	"github.com/weft/weft/internal/compile/fuse"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/exec/jit/pages"
)

// BenchmarkCompile times the way from a program to mapped AVX2 code, for a sum of products that is compared in float32.
func BenchmarkCompile(b *testing.B) {
	if !pages.Supported {
		b.Skip(pages.ErrUnsupported)
	}
	for _, terms := range []int{3, 12} {
		var g lane.Graph
		sum := g.Float(1)
		for i := range terms {
			sum = g.Op(lane.Add, sum, g.Op(lane.Mul, g.Input(2*i, lane.F64, lane.Build, lane.AnyFloat), g.Input(2*i+1, lane.F64, lane.Probe, lane.AnyFloat)))
		}
		roots := []*lane.Node{g.Less(sum, g.Float(0))}
		b.Run(fmt.Sprint("terms=", terms), func(b *testing.B) {
			for b.Loop() {
				builder, data := ir.NewBuilder(optable.AVX2.Target(), "", ""), new(mach.Data)
				loops.Fused(builder, fuse.NewWhole(roots, fuse.PairRole).Kernel(fuse.Use{Manner: fuse.Screening, Shared: true}, builder.Registers).Fusion)
				code, err := amd64.Encode(forms.AVX2, optable.AVX2.Translate(builder.Func(), data), data)
				check(b, err)
				mapped, err := pages.Map(code)
				check(b, err)
				mapped.Unmap()
			}
		})
	}
}
