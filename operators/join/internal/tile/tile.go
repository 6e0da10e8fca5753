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

// Split passes use the fewest entries that make up the places from first to end: for each level, some of the Width
// entries of one word, or of two.
func (o *Order) Split(first, end int, use func(level, word int, entries uint64)) {
	for level := 0; first < end; level++ {
		// A word that is cut short by the end of its level is as good as full.
		wholeFirst, wholeEnd := CeilDiv(first, Width), end/Width
		if end == o.Counts[level] {
			wholeEnd = CeilDiv(end, Width)
		}
		if first/Width == (end-1)/Width && (wholeFirst >= wholeEnd || level == len(o.Counts)-1) {
			use(level, first/Width, bitset.Low(end-first)<<(first%Width))
			return
		}
		if first < wholeFirst*Width {
			use(level, first/Width, ^bitset.Low(first%Width))
		}
		if end > wholeEnd*Width {
			use(level, wholeEnd, bitset.Low(end%Width))
		}
		first, end = wholeFirst, wholeEnd
	}
}

// Tile is some probe rows, each against a run of places. A mask over it has Lanes bits for each of those rows.
// Lanes is a multiple of 64, or else 1: the tile is then a list of up to ListPairs pairs, which has an Order.
type Tile struct {
	// Rows count from the task's first probe row. Row Rows[i] meets the places from Base+Starts[i] on.
	Rows, Starts []uint32
	Base, Lanes  int
	Order        *Order
}

// ListPairs is the length of the longest list.
const ListPairs = 2048

// IsList reports whether each row meets one place.
func (t *Tile) IsList() bool { return t.Lanes == 1 }

// Add adds a pair to a list, or a row to any other tile.
func (t *Tile) Add(row, start uint32) {
	t.Rows, t.Starts = append(t.Rows, row), append(t.Starts, start)
}

// Truncate keeps the first rows.
func (t *Tile) Truncate(rows int) { t.Rows, t.Starts = t.Rows[:rows], t.Starts[:rows] }

// First returns the first place that the i-th row meets.
func (t *Tile) First(i int) int { return t.Base + int(t.Starts[i]) }

// Row returns the i-th row's part of a mask, in a tile that is not a list.
func (t *Tile) Row(mask bitset.Set, i int) bitset.Set { return mask[i*t.Lanes/64:][:t.Lanes/64] }

// Pairs lists some bits of a mask over a tile, with the row of the probe batch and the build row that meet in each.
type Pairs struct{ Cells, Probes, Builds []uint32 }

// Slice returns some of the pairs.
func (p *Pairs) Slice(from, to int) Pairs {
	return Pairs{p.Cells[from:to], p.Probes[from:to], p.Builds[from:to]}
}

// Runs are pairs that are known to be all alike, without a test.
type Runs struct {
	Order *Order
	// True has those that all match, and Null those that are all NULL.
	True, Null []Run
}

// Run is a probe row, counted from the task's first, and the places from First to End.
type Run struct{ Row, First, End uint32 }

// Pairs returns the number of pairs in True.
func (r *Runs) Pairs() (count int64) {
	for _, run := range r.True {
		count += int64(run.End - run.First)
	}
	return count
}

// EachRun passes use each run of neighbouring bits in a word.
func EachRun(word uint64, use func(first, end int)) {
	for word != 0 {
		first := bits.TrailingZeros64(word)
		end := first + bits.TrailingZeros64(^(word >> first))
		word &^= bitset.Low(end)
		use(first, end)
	}
}

// CeilDiv divides, and rounds up.
func CeilDiv(a, b int) int { return (a + b - 1) / b }
