package weft_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"sync/atomic"

	"github.com/weft/weft"
	"github.com/weft/weft/expr"
	"github.com/weft/weft/runtime/pool"
)

// printJoin joins 3 and 20 with 4 and 21.
func printJoin(spec weft.JoinOptions, options ...weft.Option) {
	left, right := numbers(3, 20), numbers(4, 21)
	defer left.Release()
	defer right.Release()
	for batch, err := range weft.Batches(context.Background(), left, right, spec, options...) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(batch.Columns())
	}
}

func ExampleJoinOptions_parameters() {
	spec := weft.JoinOptions{
		On:         "l.v IN ($wanted) AND r.v BETWEEN l.v AND l.v + $gap",
		Parameters: map[string]any{"wanted": []int{10, 20}, "gap": 2},
	}
	printJoin(spec)
	// Output: [[20] [21]]
}

func ExampleJoinOptions_functions() {
	double := expr.Type{Kind: expr.Float, Bits: 64}
	hypot := &expr.Function{
		Name: "hypot", Params: []expr.Type{double, double}, Result: double,
		Call: func(args [][]expr.Value, out []expr.Value) error {
			for i := range out {
				out[i] = expr.Value{Float: math.Hypot(args[0][i].Float, args[1][i].Float)}
			}
			return nil
		},
	}
	spec := weft.JoinOptions{On: "l.v < r.v AND hypot(l.v, r.v) < 6", Functions: []*expr.Function{hypot}}
	printJoin(spec)
	// Output: [[3] [4]]
}

func ExampleWithMemoryHooks() {
	const budget = 64 << 20
	var used atomic.Int64
	hooks := weft.WithMemoryHooks(pool.Hooks{
		Reserve: func(consumer string, bytes int64) error {
			if used.Add(bytes) > budget {
				used.Add(-bytes)
				return fmt.Errorf("no room for %s", consumer)
			}
			return nil
		},
		Release: func(_ string, bytes int64) { used.Add(-bytes) },
	})
	printJoin(weft.JoinOptions{On: "l.v = 5 * r.v"}, hooks)
	fmt.Println(used.Load(), "bytes are still reserved")
	// Output:
	// [[20] [4]]
	// 0 bytes are still reserved
}
