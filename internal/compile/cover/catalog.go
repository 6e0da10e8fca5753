// Package cover covers an expression on lanes with the largest kernels that match it, and runs them
// a tile at a time.
package cover

import (
	"sync"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/kernels"
)

type entry struct {
	shape      lane.Shape
	run        kernels.LaneFunc
	operations int
	fused      bool
}

type head struct {
	op lane.Op
	t  lane.Type
}

// Catalog finds kernels by the last operation of their shape.
type Catalog struct{ entries map[head][]entry }

// A process has a few sets, and each stays unchanged.
var catalogs sync.Map

// CatalogOf returns the catalog of a set.
func CatalogOf(set *kernels.Set) *Catalog {
	known, ok := catalogs.Load(set)
	if !ok {
		known, _ = catalogs.LoadOrStore(set, (&Catalog{}).with(kernels.Of(set).Lanes, false))
	}
	return known.(*Catalog)
}

// WithFused returns a catalog that also has a user's kernels. One whose shape this version cannot read is never chosen.
func (c *Catalog) WithFused(more []kernels.Lane) *Catalog { return c.with(more, true) }

func (c *Catalog) with(more []kernels.Lane, fused bool) *Catalog {
	extended := &Catalog{entries: map[head][]entry{}}
	for h, entries := range c.entries {
		extended.entries[h] = entries[:len(entries):len(entries)]
	}
	for _, kernel := range more {
		shape, err := lane.ParseShape(kernel.Shape)
		if err != nil {
			continue
		}
		e := entry{shape: shape, run: kernel.Run, fused: fused}
		for _, step := range shape {
			if step.Op != lane.Input {
				e.operations++
			}
		}
		h := head{shape.Result().Op, shape.Result().Type}
		extended.entries[h] = append(extended.entries[h], e)
	}
	return extended
}

// copier returns the kernel that makes a vector of a scalar, or copies a mask.
func (c *Catalog) copier(t lane.Type, scalar bool) entry {
	for _, e := range c.entries[head{lane.Input, t}] {
		if e.shape[0].Scalar == scalar {
			return e
		}
	}
	panic("weft: no kernel copies " + t.String())
}

// Widener returns the kernel that converts a stored type to I64 or F64.
func (c *Catalog) Widener(from lane.Type) kernels.LaneFunc {
	to := lane.I64
	if from.IsFloat() {
		to = lane.F64
	}
	return c.Converter(from, to)
}

// Converter returns the kernel that turns one type into another.
func (c *Catalog) Converter(from, to lane.Type) kernels.LaneFunc {
	for _, e := range c.entries[head{lane.Convert, to}] {
		if e.shape[0].Type == from {
			return e.run
		}
	}
	panic("weft: no kernel converts " + from.String())
}
