package main

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft"
)

func TestCompiledPredicateFindsWhatALoopDoes(t *testing.T) {
	coordinates := func(seed uint64) (x, y []float64) {
		reader := points(seed)
		reader.Next()
		batch := reader.RecordBatch()
		return batch.Column(0).(*array.Float64).Values(), batch.Column(1).(*array.Float64).Values()
	}
	lx, ly := coordinates(1)
	rx, ry := coordinates(2)
	var want int64
	for i := range lx {
		for j := range rx {
			if dx, dy := lx[i]-rx[j], ly[i]-ry[j]; float64(dx*dx)+float64(dy*dy) < 0.01 {
				want++
			}
		}
	}
	if got, err := countPairs(weft.JoinOptions{Compiled: Near}); got != want || want == 0 || err != nil {
		t.Errorf("got %d pairs and error %v, want %d", got, err, want)
	}
}
