package finder

import (
	"context"

	"github.com/weft/weft/internal/compile/driver"
	"github.com/weft/weft/internal/compile/interval"
	"github.com/weft/weft/operators/join/internal/tester"
	"github.com/weft/weft/operators/join/internal/tile"
)

// Tree is a plan, with the kernels that evaluate it on the bounds of an Index. A walk takes probe rows down it,
// and passes over the tiles whose bounds rule a match out.
type Tree struct {
	Plan  *tester.Plan
	index *Index

	// open finds the entries that may matter. If the plan ranks, it also gives each entry's hope of a distance,
	// and those that must be visited however far they are.
	open                     *boundsProgram
	mayMatter, hope, mayFail driver.Root
	// whole, if not nil, finds the entries in which all pairs are alike.
	whole            *boundsProgram
	allTrue, allNull driver.Root
}

// newTree returns a Tree for a plan that is in the order of the Index.
func (x *Index) newTree(ctx context.Context, plan *tester.Plan, needs tile.Needs) (_ *Tree, err error) {
	t := &Tree{Plan: plan, index: x}
	e := interval.New(x.build.Compiler.Graph)
	var open, whole driver.Roots
	t.mayMatter = open.Add(plan.MayMatter(e))
	if rank := plan.Wanted.Rank; rank != nil {
		t.mayFail = open.Add(e.Truth(rank.MayFail).May)
		t.hope = open.Add(rank.Hope(e))
		x.findTurns(rank)
	}
	t.open, err = x.compile(ctx, open)
	if err != nil || !needs.Whole {
		return t, err
	}
	allTrue := e.Truth(plan.Masks.True).Must
	t.allTrue = whole.Add(allTrue)
	if plan.Masks.Null != nil {
		t.allNull = whole.Add(e.Truth(plan.Masks.Null).Must)
	} else if allTrue.Never() {
		return t, nil
	}
	t.whole, err = x.compile(ctx, whole)
	return t, err
}
