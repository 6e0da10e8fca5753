package lower

import (
	"testing"

	"github.com/weft/weft/internal/expr"
)

// A misspelt name would only make its operation slow.
func TestEveryLoweringInTheTableExists(t *testing.T) {
	for _, row := range expr.Operations() {
		if _, found := lowerings()[row.Op]; found != (row.Lowering != "") {
			t.Errorf("the operation %s%s names the lowering %q, and found is %t", row.Name, row.Symbol, row.Lowering, found)
		}
	}
}
