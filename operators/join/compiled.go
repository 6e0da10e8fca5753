package join

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/internal/compile/cover"
	"github.com/weft/weft/internal/compile/fuse"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/compile/narrow"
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

// withCompiled adds a predicate's kernels for an instruction set to a catalog.
func withCompiled(catalog *cover.Catalog, p *kernels.Predicate, isa string) *cover.Catalog {
	if p != nil {
		for _, variant := range p.Variants {
			if variant.ISA == isa && len(cpu.Lacks(variant.Features...)) == 0 {
				return catalog.WithFused(variant.Lanes)
			}
		}
	}
	return catalog
}

// fusedTest lowers the predicate as weftgen did, under the first assumption that holds and whose kernels match.
func (h *held) fusedTest(facts []lower.Facts) *pairTest {
	compiled := h.run.options.Compiled
	if compiled == nil {
		return nil
	}
	for _, assumption := range compiled.Assumptions {
		if assumed, holds := fuse.Assumption(assumption).Covering(h.run.hoisted, facts); holds {
			if test := h.newTest(h.masks(assumed), narrow.Uniform); test.Fused() {
				return test
			}
		}
	}
	return nil
}
