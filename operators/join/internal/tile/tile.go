// Package tile has the words that the join's parts use with each other: tiles of pairs, the order of the build rows,
// what a sink needs, and what it tells a finder.
package tile

import (
	"math/bits"

	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/exec/tileorder"
)

// Width is the number of entries that one entry of the next level stands for. A mask over them is one word.
const Width = tileorder.Tile

// Order is an arrangement of the build rows, with a tree over it. A row's position in it is its place.
// Level 0 of the tree is the places, and each entry of a higher level stands for Width entries of the level below.
//
// A nil *Order is the rows as they came, without a tree.
type Order struct {
	// Rows has the row at each place. It is nil if each row is at the place of its own number.
	Rows []uint32
	// Counts has the number of entries of each level. There are at least two levels, and the last has at most Width.
	Counts []int
}

// NewOrder returns the Order of so many rows, as they came.
func NewOrder(rows int) *Order {
	counts := []int{rows}
	for len(counts) == 1 || counts[len(counts)-1] > Width {
		counts = append(counts, CeilDiv(counts[len(counts)-1], Width))
	}
	return &Order{Counts: counts}
}

// Moves reports whether any row is away from the place of its own number.
func (o *Order) Moves() bool { return o != nil && o.Rows != nil }

// RowAt returns the build row at a place.
func (o *Order) RowAt(place int) uint32 {
	if !o.Moves() {
		return uint32(place)
	}
	return o.Rows[place]
}

// Tile is some probe rows, each against a run of places. A mask over it has Lanes bits for each of those rows.
type Tile struct {
	// Rows count from the task's first probe row. Row Rows[i] meets the places from Base+Starts[i] on.
	Rows, Starts []uint32
	Base, Lanes  int
	Order        *Order
}

// First returns the first place that the i-th row meets.
func (t *Tile) First(i int) int { return t.Base + int(t.Starts[i]) }

// Row returns the i-th row's part of a mask.
func (t *Tile) Row(mask bitset.Set, i int) bitset.Set { return mask[i*t.Lanes/64:][:t.Lanes/64] }

// Pairs lists some bits of a mask over a tile, with the row of the probe batch and the build row that meet in each.
type Pairs struct{ Cells, Probes, Builds []uint32 }

// Slice returns some of the pairs.
func (p *Pairs) Slice(from, to int) Pairs {
	return Pairs{p.Cells[from:to], p.Probes[from:to], p.Builds[from:to]}
}

// Wholes are entries of one level whose pairs with a probe row are known to be all alike, without a test.
type Wholes struct {
	Order *Order
	Level int
	// True has those that all match, and Null those that are all NULL.
	True, Null []Whole
}

// Whole is a probe row, counted from the task's first, and some of the Width entries from Start on.
type Whole struct {
	Row, Start uint32
	Entries    uint64
}

// TakeRun removes the first run of neighbouring entries, and returns the places that they stand for.
func (w *Whole) TakeRun(o *Order, level int) (first, end int) {
	from := bits.TrailingZeros64(w.Entries)
	to := from + bits.TrailingZeros64(^(w.Entries >> from))
	w.Entries &^= bitset.Low(to)
	place := func(entry int) int { return int(min(int64(o.Counts[0]), (int64(w.Start)+int64(entry))<<(6*level))) }
	return place(from), place(to)
}

// Pairs returns the number of pairs in True.
func (w *Wholes) Pairs() (count int64) {
	for _, whole := range w.True {
		for whole.Entries != 0 {
			first, end := whole.TakeRun(w.Order, w.Level)
			count += int64(end - first)
		}
	}
	return count
}

// CeilDiv divides, and rounds up.
func CeilDiv(a, b int) int { return (a + b - 1) / b }
