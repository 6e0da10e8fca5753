package weft

import (
	"testing"

	"github.com/weft/weft/runtime/pool"
)

// UseBudget makes the process's memory seem small until the test ends.
func UseBudget(t *testing.T, bytes int64) *pool.Budget {
	usual, budget := processBudget, pool.NewBudget(bytes)
	processBudget = func() *pool.Budget { return budget }
	t.Cleanup(func() { processBudget = usual })
	return budget
}
