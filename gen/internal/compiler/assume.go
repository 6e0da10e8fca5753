package compiler

import (
	"math"
	"slices"
	"sort"

	"github.com/weft/weft/internal/compile/fuse"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/compile/lower"
	"github.com/weft/weft/internal/compile/narrow"
	"github.com/weft/weft/internal/expr"
)

// fusion is a predicate's kernels under one assumption, with either side as the build side.
type fusion struct {
	shapes []lane.Shape
	wholes []*fuse.Whole
	// bits is the width of the widest lanes, and sure says that no pair is left in doubt.
	bits int
	sure bool
}

func fuseUnder(predicate *expr.Node, a fuse.Assumption) fusion {
	f := fusion{sure: true}
	for build := range expr.Side(2) {
		var g lane.Graph
		hoisted := lower.NewHoisted(build)
		onKeys := hoisted.Add(predicate)
		truth := hoisted.With(&g, a.Facts(hoisted)).Truth(onKeys)
		f.sure = f.sure && truth.Sure
		roots := narrow.Uniform(&g, truth.Masks(&g, false).Roots()...)
		f.wholes = append(f.wholes, fuse.NewWhole(roots, fuse.PairRole))
		for _, root := range roots {
			if root.Op == lane.Not {
				root = root.Args[0]
			}
			if shape := lane.ShapeOf(root); shape.Widest() != lane.Mask {
				f.shapes, f.bits = append(f.shapes, shape), max(f.bits, shape.Widest().Bits())
			}
		}
	}
	return f
}

func withBits(bits int, signed bool) fuse.Assumption {
	a := fuse.Assumption{Max: math.MaxInt64 >> (63 - bits)}
	if signed {
		a.Min = ^a.Max
	}
	return a
}

// assumptions picks the kinds of data to compile for: the widest integers that run in 16, 32 and 64-bit lanes
// without a test for overflow, then any integers; and all of those without NULL and NaN, the last two also with.
func assumptions(predicate *expr.Node, declaredBits int) (list []fuse.Assumption) {
	const fewestUsefulBits = 4
	var general []fuse.Assumption
	for _, laneBits := range []int{16, 32, 64} {
		for _, signed := range []bool{false, true} {
			bits := sort.Search(declaredBits, func(bits int) bool {
				f := fuseUnder(predicate, withBits(bits+1, signed))
				return f.bits > laneBits || !f.sure
			})
			if bits >= fewestUsefulBits {
				list = append(list, withBits(bits, signed))
				general = []fuse.Assumption{withBits(bits, signed)}
			}
		}
	}
	general = append(general, withBits(declaredBits, true))
	for _, nulls := range [][2]bool{{false, false}, {false, true}, {true, true}} {
		for _, a := range general {
			a.Nulls, a.AnyFloat = nulls[0], nulls[1]
			list = append(list, a)
		}
	}
	var distinct []fuse.Assumption
	for _, a := range list {
		if !slices.Contains(distinct, a) {
			distinct = append(distinct, a)
		}
	}
	return distinct
}

// declaredBits is the number of bits, beside the sign, that the widest integer key can have.
func declaredBits(scope expr.Scope) int {
	most := 1
	for _, field := range slices.Concat(scope.Left, scope.Right) {
		switch t := field.Type; {
		case t.Kind == expr.Int && t.Unsigned:
			most = max(most, t.Bits)
		case t.Kind == expr.Int:
			most = max(most, t.Bits-1)
		case t.Kind != expr.Float && t.Kind != expr.Bool:
			most = 63
		}
	}
	// A key that is computed from the columns, or a float's, takes no harm from a wider bound.
	if most == 1 {
		return 63
	}
	return min(most, 63)
}
