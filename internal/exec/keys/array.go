package keys

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/expr"
)

// Values returns a reader of an array's rows as the predicate language sees them, except that an infinite date or
// timestamp stays the integer that stands for it. The array must outlive it.
func Values(a arrow.Array) func(row int) expr.Value { return openColumn(a, nil).reader() }
