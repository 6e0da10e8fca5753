package weft

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/runtime/cpu"
)

//go:generate go run ./gen/internal/stockgen

// overlay replaces scalar kernels with those of an instruction set. One that has the name of the one before refines it.
type overlay struct {
	isa      string
	features []string
	lay      func(*kernels.Table)
}

// variants are the sets that this CPU can run, best last, by when they compile at run time.
var variants = func() (all [kernels.AlwaysCompile + 1]func() []*kernels.Set) {
	for compiling := range all {
		all[compiling] = sync.OnceValue(func() []*kernels.Set { return newVariants(kernels.Compiling(compiling)) })
	}
	return all
}()

func newVariants(compiling kernels.Compiling) []*kernels.Set {
	sets := []*kernels.Set{kernels.Scalar()}
	for _, o := range overlays() {
		if len(cpu.Lacks(o.features...)) > 0 {
			continue
		}
		set, last := kernels.Scalar(), sets[len(sets)-1]
		table := kernels.Of(set)
		if last.ISA == o.isa {
			*table, sets = *kernels.Of(last), sets[:len(sets)-1]
			table.Lanes, table.Plainer = slices.Clone(table.Lanes), last
		}
		set.ISA, table.Features, table.Compiling = o.isa, o.features, compiling
		o.lay(table)
		sets = append(sets, set)
	}
	return sets
}

// whenToCompile reads WEFT_JIT.
func whenToCompile() (kernels.Compiling, error) {
	choices := map[string]kernels.Compiling{"": kernels.CompileWhenHot, "auto": kernels.CompileWhenHot, "off": kernels.NeverCompile, "always": kernels.AlwaysCompile}
	asked := os.Getenv("WEFT_JIT")
	compiling, known := choices[asked]
	if !known {
		return 0, fmt.Errorf("WEFT_JIT is %q; choose from auto, off, always", asked)
	}
	return compiling, nil
}

// ISAs lists the kernel variants that this CPU and this build can run, best last.
func ISAs() (names []string) {
	for _, set := range variants[kernels.CompileWhenHot]() {
		names = append(names, set.ISA)
	}
	return names
}

// variant returns the kernels of that name, or the best ones for "".
func variant(isa string, compiling kernels.Compiling) (*kernels.Set, error) {
	sets := variants[compiling]()
	if isa == "" {
		return sets[len(sets)-1], nil
	}
	for _, set := range sets {
		if set.ISA == isa {
			return set, nil
		}
	}
	choices := strings.Join(ISAs(), ", ")
	for _, o := range overlays() {
		if o.isa == isa {
			return nil, fmt.Errorf("this CPU cannot run the %s kernels: it lacks %s; choose from %s", isa, strings.Join(cpu.Lacks(o.features...), ", "), choices)
		}
	}
	return nil, fmt.Errorf("this build has no kernel variant %q; choose from %s", isa, choices)
}
