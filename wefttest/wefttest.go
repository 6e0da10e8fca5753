// Package wefttest is what the tests that weftgen writes call.
package wefttest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/compile/fuse"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/testing/kerneltest"
	"github.com/weft/weft/kernels"
	"github.com/weft/weft/operators"
	"github.com/weft/weft/operators/join"
	"github.com/weft/weft/runtime/cpu"
)

// CheckPredicate tests each variant that this machine can run, and skips the others by name.
// Every kernel must agree with an interpreter of its shape, lane by lane. Joins that use the kernels,
// on seeded rows, must agree with the interpreter of the predicate.
func CheckPredicate(t *testing.T, p *kernels.Predicate) {
	t.Helper()
	for _, variant := range p.Variants {
		t.Run(variant.ISA, func(t *testing.T) {
			env, err := weft.NewEnv(weft.WithISA(variant.ISA), weft.WithThreads(1))
			if err != nil {
				t.Skip(err)
			}
			if lacking := cpu.Lacks(variant.Features...); len(lacking) > 0 {
				t.Skipf("this CPU lacks %v", lacking)
			}
			for _, kernel := range variant.Whole {
				kerneltest.CheckWhole(t, kernel)
			}
			for _, kernel := range variant.Lanes {
				kerneltest.CheckLane(t, kernel)
			}
			fused, err := checkJoins(t.Context(), env, p)
			if err != nil {
				t.Fatal(err)
			}
			if fused == 0 && len(variant.Lanes) == len(p.Variants[0].Lanes) {
				t.Error("no join used the kernels; if weft has been upgraded, run go generate")
			}
		})
	}
}

func checkJoins(ctx context.Context, env operators.Env, p *kernels.Predicate) (fused int64, err error) {
	scope, err := fuse.Scope(p.Left, p.Right)
	if err != nil {
		return 0, err
	}
	predicate, err := expr.Compile(p.Text, expr.Scope{Left: fuse.AsRead(scope.Left), Right: fuse.AsRead(scope.Right)})
	if err != nil {
		return 0, err
	}
	for i, assumption := range p.Assumptions {
		for seed := range 4 {
			// Small values make matches, and large ones try the lanes' ends.
			d := drawer{Rand: rand.New(rand.NewPCG(uint64(i), uint64(seed))), Assumption: assumption, small: seed < 2}
			build, rows := seed%2, [2]int{70, 70}
			if testing.Short() {
				rows[1-build] = 6
			}
			sides := pairInput{d.table(scope.Left, rows[0]), d.table(scope.Right, rows[1])}
			want, wantErr := sides.matches(predicate)
			got, stats, err := sides.join(ctx, env, join.Options{Compiled: p, Build: join.BuildLeft + join.Build(build), Strategy: join.NestedLoop})
			if (err == nil) != (wantErr == nil) || err == nil && !slices.Equal(got, want) {
				return 0, fmt.Errorf("under %+v with seed %d, the join gives %d pairs (error: %v), and the interpreter %d (error: %v)",
					assumption, seed, len(got), err, len(want), wantErr)
			}
			fused += stats.PairsFused
		}
	}
	return fused, nil
}

// pairInput numbers the pairs of two tables, row by row of the left one.
type pairInput [2]table

func (in pairInput) Load(column *expr.Node, pairs []int32, out []expr.Value) {
	for i, pair := range pairs {
		row := [2]int{int(pair) / in[1].rows, int(pair) % in[1].rows}[column.Side]
		out[i] = in[column.Side].values[column.Path[0]][row]
	}
}

func (in pairInput) matches(predicate *expr.Node) (matches []int32, err error) {
	pairs, values := make([]int32, in[0].rows*in[1].rows), make([]expr.Value, in[0].rows*in[1].rows)
	for i := range pairs {
		pairs[i] = int32(i)
	}
	if err := new(expr.Evaluator).Eval(predicate, in, pairs, values); err != nil {
		return nil, err
	}
	for pair, v := range values {
		if v.Err != nil {
			return nil, v.Err
		}
		if !v.Null && v.Int != 0 {
			matches = append(matches, int32(pair))
		}
	}
	return matches, nil
}

func (in pairInput) join(ctx context.Context, env operators.Env, options join.Options) (matches []int32, _ join.Stats, err error) {
	left, right := in[0].batch, in[1].batch
	j, err := join.New(operators.FromBatches(left.Schema(), left), operators.FromBatches(right.Schema(), right), options)
	if err != nil {
		return nil, join.Stats{}, err
	}
	err = operators.Drain(ctx, env, j, func(batch arrow.RecordBatch) error {
		// Each table's last column is its row number.
		l, r := batch.Column(int(left.NumCols())-1).(*array.Int32), batch.Column(int(batch.NumCols())-1).(*array.Int32)
		for i := range l.Len() {
			matches = append(matches, l.Value(i)*int32(in[1].rows)+r.Value(i))
		}
		return nil
	})
	slices.Sort(matches)
	return matches, j.Stats(), err
}
