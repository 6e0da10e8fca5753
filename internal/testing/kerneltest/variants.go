// Package kerneltest tests every variant of every kernel against plain Go, and lends other tests the variants.
package kerneltest

import (
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/kernels"
)

// Variants returns each set of kernels that this CPU can run.
func Variants(t testing.TB) (sets []*kernels.Set) {
	t.Helper()
	for _, isa := range weft.ISAs() {
		env, err := weft.NewEnv(weft.WithISA(isa))
		if err != nil {
			t.Fatal(err)
		}
		if plainer := kernels.Of(env.Kernels).Plainer; plainer != nil {
			sets = append(sets, plainer)
		}
		sets = append(sets, env.Kernels)
	}
	return sets
}
