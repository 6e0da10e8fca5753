package bitset_test

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/weft/weft/internal/exec/bitset"
)

func TestSetsAgreeWithLists(t *testing.T) {
	const rows = 256
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		first := random.IntN(rows + 1)
		n := random.IntN(rows - first + 1)
		at := random.IntN(rows - n + 1)
		set, moved := bitset.New(rows), bitset.New(rows)
		var before, within, shifted []int
		for row := range rows {
			if random.IntN(3) > 0 {
				continue
			}
			if set.Add(row); row < first {
				before = append(before, row)
			} else if row < first+n {
				within, shifted = append(within, row), append(shifted, row-first+at)
			}
		}
		expect := func(what string, s bitset.Set, first, end int, want []int) {
			if got := slices.Collect(s.Between(first, end)); !slices.Equal(got, want) {
				t.Fatalf("%s: got %v, want %v", what, got, want)
			}
		}
		expect("Between", set, first, first+n, within)
		moved.AddShifted(at, set, first, n)
		moved.AddShifted(at, nil, first, n)
		expect("AddShifted", moved, 0, rows, shifted)
		set.ClearFrom(first)
		expect("ClearFrom", set, 0, rows, before)
		if set.Any() != (len(before) > 0) {
			t.Fatalf("Any is %v for %v", set.Any(), before)
		}
	}
}

func TestSharedLosesNoRow(t *testing.T) {
	const rows, writers = 1 << 14, 4
	set := bitset.NewShared(rows)
	var group sync.WaitGroup
	for writer := range uint32(writers - 1) {
		group.Go(func() {
			for row := writer; row < rows; row += writers {
				set.Add(row)
			}
		})
	}
	group.Wait()
	for row := range uint32(rows) {
		if set.Has(row) != (row%writers < writers-1) {
			t.Fatalf("row %d is wrong", row)
		}
	}
}
