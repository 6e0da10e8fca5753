package sink

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/weft/weft/internal/exec/bitset"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/operators/join/internal/parttest"
)

func TestAValueSurvivesASpill(t *testing.T) {
	huge := new(big.Int).Lsh(big.NewInt(-3), 200)
	values := []expr.Value{
		{}, {Null: true}, {Int: math.MinInt64}, {Float: -1.5}, {Big: huge}, {Big: new(big.Int).Neg(huge)}, {Text: "año\x00"},
		{Months: -1, Days: 2, Int: 3}, {Err: &expr.Error{Message: "overflow", Value: "1 + 2", Cause: expr.ErrOverflow}},
	}
	var known failures
	var encoded []byte
	for i := range values {
		encoded = appendValue(encoded, &values[i], &known)
	}
	for _, want := range values {
		var got expr.Value
		if got, encoded = readValue(encoded, &known); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestExcusedErrorsMakeRoomForTheOneThatCounts(t *testing.T) {
	const rows = 20 * maxRowExamples
	m := newMarks(rows)
	var known failures
	for row := range uint32(rows) {
		err := &expr.Error{Message: "overflow", Value: fmt.Sprint(row)}
		m.fail(row, err, known.kindOf(err))
		if row != rows-10 {
			m.matched.Add(row)
		}
	}
	if got := m.unexcused(0, rows, nil); got == nil || got.Value != fmt.Sprint(rows-10) || len(m.examples) > maxRowExamples || len(m.failed) != 1 {
		t.Errorf("got %v, of %d examples and %d kinds", got, len(m.examples), len(m.failed))
	}
	if got := m.unexcused(0, rows, bitset.New(rows)); got != nil {
		t.Errorf("a row that has other chunks to meet fails with %v", got)
	}
}

func TestAShortlistIsTheSameInWhateverOrderMatchesCome(t *testing.T) {
	task, _ := parttest.New(t, "true").Sides(parttest.Random(1, 1, 9), parttest.Random(2, 300, 9))
	defer task.Scratch.Drop()
	random := rand.New(rand.NewPCG(1, 2))
	matches := make([]candidate, 300)
	for row := range matches {
		matches[row] = candidate{key: random.Int64N(40), row: uint32(row)}
	}
	for _, keep := range []int{1, 3, maxSorted, maxSorted + 1, 1000} {
		for _, ties := range []Ties{FirstTies, LastTies, AllTies} {
			want := slices.Clone(matches)
			if ties == LastTies {
				slices.Reverse(want)
			}
			slices.SortStableFunc(want, func(a, b candidate) int { return cmp.Compare(a.key, b.key) })
			kept := min(keep, len(want))
			for ties == AllTies && kept < len(want) && want[kept].key == want[kept-1].key {
				kept++
			}
			var s shortlists
			err := s.start(&nearest{Ranking: Ranking{Keep: keep, Ties: ties}}, task, buildRows{})
			s.open()
			for _, i := range random.Perm(len(matches)) {
				err = cmp.Or(err, s.offer(0, matches[i]))
			}
			if s.cut(0); err != nil || !slices.Equal(s.lists[0], want[:kept]) {
				t.Errorf("keeping %d, ties %d: got %v, want %v: %v", keep, ties, s.lists[0], want[:kept], err)
			}
		}
	}
}
