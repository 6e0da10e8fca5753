package tile_test

import (
	"slices"
	"testing"

	"github.com/weft/weft/operators/join/internal/tile"
)

func TestRunsOfEntriesEndWithTheRows(t *testing.T) {
	o := tile.NewOrder(64*70 + 5)
	if !slices.Equal(o.Counts, []int{64*70 + 5, 71, 2}) {
		t.Fatalf("the levels have %v entries", o.Counts)
	}
	w := tile.Wholes{Order: o, Level: 1, True: []tile.Whole{{Start: 64, Entries: 0b1100110}}}
	if pairs := w.Pairs(); pairs != 3*64+5 {
		t.Errorf("%d pairs", pairs)
	}
	var runs []int
	for whole := w.True[0]; whole.Entries != 0; {
		first, end := whole.TakeRun(o, 1)
		runs = append(runs, first, end)
	}
	if want := []int{65 * 64, 67 * 64, 69 * 64, 70*64 + 5}; !slices.Equal(runs, want) {
		t.Errorf("got %v, want %v", runs, want)
	}
}
