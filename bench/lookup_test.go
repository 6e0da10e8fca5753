package bench

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft"
	"github.com/weft/weft/operators/join"
)

// BenchmarkLookup reports the time of one call of a prepared join, on one goroutine, against a million ranges.
func BenchmarkLookup(b *testing.B) {
	const rows = 1_000_000
	env, err := weft.NewEnv(weft.WithRecycling())
	check(b, err)
	left := scattered(1, rows)
	prepared, err := join.Prepare(b.Context(), env, left.Schema(), scattered(2, rows),
		join.Options{On: "l.v BETWEEN r.v AND r.hi", Type: join.Left, Select: "l.v, r.w"})
	check(b, err)
	defer func() { check(b, prepared.Close()) }()
	stream, err := left.Open(b.Context(), env, 0, 1)
	check(b, err)
	defer func() { check(b, stream.Close()) }()
	all, err := stream.Next(b.Context())
	check(b, err)
	defer all.Release()
	for _, size := range []int64{1, 1000} {
		var calls []arrow.RecordBatch
		for first := int64(0); first+size <= all.NumRows(); first += size {
			calls = append(calls, all.NewSlice(first, first+size))
		}
		b.Run(fmt.Sprint("rows=", size), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				for _, err := range prepared.Probe(b.Context(), calls[i%len(calls)]) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
