package weft

import (
	"fmt"
	"strings"
	"sync"

	"github.com/weft/weft/internal/kernels"
	"github.com/weft/weft/runtime/cpu"
)

//go:generate go run ./gen/internal/stockgen

// overlay replaces scalar kernels with those of an instruction set.
type overlay struct {
	isa      string
	features []string
	lay      func(*kernels.Table)
}

// variants are the sets that this CPU can run, best last.
var variants = sync.OnceValue(func() []*kernels.Set {
	sets := []*kernels.Set{kernels.Scalar()}
	for _, o := range overlays() {
		if len(cpu.Lacks(o.features...)) == 0 {
			set := kernels.Scalar()
			set.ISA = o.isa
			o.lay(kernels.Of(set))
			sets = append(sets, set)
		}
	}
	return sets
})

// ISAs lists the kernel variants that this CPU and this build can run, best last.
func ISAs() (names []string) {
	for _, set := range variants() {
		names = append(names, set.ISA)
	}
	return names
}

// variant returns the kernels of that name, or the best ones for "".
func variant(isa string) (*kernels.Set, error) {
	sets := variants()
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
