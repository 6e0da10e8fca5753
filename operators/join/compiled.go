package join

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/internal/compile/fuse"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/kernels"
	"github.com/weft/weft/runtime/cpu"
)

// checkDeclared refuses columns for which a predicate's kernels would silently go unused.
func checkDeclared(p *kernels.Predicate, actual expr.Scope) error {
	declared, err := fuse.Scope(p.Left, p.Right)
	if err != nil {
		return err
	}
	for side, columns := range [2][2][]expr.Field{{declared.Left, actual.Left}, {declared.Right, actual.Right}} {
		for _, want := range fuse.AsRead(columns[0]) {
			i := slices.IndexFunc(columns[1], func(f expr.Field) bool { return f.Name == want.Name })
			if i < 0 {
				i = slices.IndexFunc(columns[1], func(f expr.Field) bool { return strings.EqualFold(f.Name, want.Name) })
			}
			if i < 0 {
				continue
			}
			got := columns[1][i].Type
			if got.Kind != want.Type.Kind || got.Scale != want.Type.Scale || got.Bits != want.Type.Bits || got.Unsigned != want.Type.Unsigned {
				return fmt.Errorf("the %s column %q is %s, but the predicate was compiled for %s; run weftgen with its type",
					sideNames[side], want.Name, got, want.Type)
			}
		}
	}
	return nil
}

// useCompiled gives the run a predicate's own kernels, if it has any that this CPU runs.
func (r *run) useCompiled(p *kernels.Predicate) {
	if p == nil {
		return
	}
	for _, assumption := range p.Assumptions {
		r.parts.Assumptions = append(r.parts.Assumptions, fuse.Assumption(assumption))
	}
	// A later variant of the same name has better kernels for a few shapes, and needs more of the CPU.
	for _, variant := range p.Variants {
		if variant.ISA == r.shared.Env.Kernels.ISA && len(cpu.Lacks(variant.Features...)) == 0 {
			r.shared.Catalog = r.shared.Catalog.WithFused(variant.Lanes)
			r.shared.Code.UseAhead(variant.Whole)
		}
	}
}
