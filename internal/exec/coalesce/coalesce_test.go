package coalesce_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/coalesce"
	"github.com/weft/weft/internal/exec/flow"
	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/testing/arrowtest"
	"github.com/weft/weft/internal/testing/kerneltest"
	"github.com/weft/weft/runtime/pool"
)

func TestEveryType(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	types := slices.Repeat(arrowtest.FlatTypes(), 4)
	for range 100 {
		types = append(types, arrowtest.RandomType(r, 1+r.IntN(2)))
	}
	for _, set := range kerneltest.Variants(t) {
		env := flow.Env{Kernels: set, Pool: pool.New(0, pool.WithRecycling(true))}
		for _, dtype := range types {
			schema := arrow.NewSchema([]arrow.Field{{Name: "a", Type: dtype, Nullable: true}}, nil)
			buffer := coalesce.New(env, schema)
			var want []string
			for i := 0; i == 0 || i < 6 && coalesce.Merges(schema); i++ {
				rows := 1 + r.IntN(1<<r.IntN(9))
				batch := arrowtest.Batch(r, schema, rows)
				values := arrowtest.Values(batch.Column(0))
				if r.IntN(2) == 0 {
					buffer.Append(batch)
					want = append(want, values...)
					continue
				}
				mask := bitset.New(rows)
				for row, value := range values {
					if row == 0 || r.IntN(3) > 0 {
						mask.Add(row)
						want = append(want, value)
					}
				}
				if err := buffer.AppendMasked(gather.NewGatherer(env), batch, mask); err != nil {
					t.Fatalf("%s, %s: %v", set.ISA, dtype, err)
				}
			}
			batch, err := buffer.Finish()
			if err != nil {
				t.Fatalf("%s, %s: %v", set.ISA, dtype, err)
			}
			if got := arrowtest.Values(batch.Column(0)); !slices.Equal(got, want) {
				t.Errorf("%s, %s: got %v, want %v", set.ISA, dtype, got, want)
			}
			batch.Release()
		}
	}
}
