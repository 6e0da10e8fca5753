// Package bounds tells from the least and greatest values in a unit of rows, such as a row group or a page,
// whether a predicate holds for none of them, or for all. It uses the interval evaluator that prunes the join's tiles.
package bounds

import (
	"cmp"
	"math"
	"math/big"
	"strings"

	"github.com/weft/weft/internal/expr"
)

// Bounds is what is known of one column in one unit. The zero value is nothing.
type Bounds struct {
	// If Known, every value but NULL and NaN is from Min to Max. They have the column's type.
	Min, Max expr.Value
	Known    bool

	NoNulls, AllNull bool
	NoNaN            bool
}

// Compare orders two values of one type, which are not NULL or NaN.
func Compare(a, b expr.Value) int {
	if a.Big != nil || b.Big != nil {
		return Big(a).Cmp(Big(b))
	}
	return cmp.Or(cmp.Compare(a.Int, b.Int), cmp.Compare(a.Float, b.Float), strings.Compare(a.Text, b.Text))
}

// Big returns an exact value, which the caller must not change.
func Big(v expr.Value) *big.Int {
	if v.Big != nil {
		return v.Big
	}
	return big.NewInt(v.Int)
}

// Exact returns an integer as a value.
func Exact(n *big.Int) expr.Value {
	if n.IsInt64() {
		return expr.Value{Int: n.Int64()}
	}
	return expr.Value{Big: n}
}

// Include widens Min and Max to hold a value, unless that is NULL or NaN.
func (b *Bounds) Include(v expr.Value) {
	if v.Null || math.IsNaN(v.Float) {
		return
	}
	// A text may be a view of a batch.
	if !b.Known || Compare(v, b.Min) < 0 {
		b.Min = v
		b.Min.Text = strings.Clone(v.Text)
	}
	if !b.Known || Compare(v, b.Max) > 0 {
		b.Max = v
		b.Max.Text = strings.Clone(v.Text)
	}
	b.Known = true
}

// PastPrefix returns the least text above all that start with prefix. There is none if that is all 0xFF bytes.
func PastPrefix(prefix string) (string, bool) {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xFF {
			return prefix[:i] + string([]byte{prefix[i] + 1}), true
		}
	}
	return "", false
}

// Equality says that a predicate can be TRUE only where a column has one of some values.
type Equality struct {
	Column *expr.Node
	Values []expr.Value
}

// Equalities lists the conjuncts of a predicate that are = or IN, between a column and constants of its type.
func Equalities(predicate *expr.Node) (found []Equality) {
	if predicate.Op == expr.OpAnd {
		for _, arg := range predicate.Args {
			found = append(found, Equalities(arg)...)
		}
	} else if e := new(Equality); e.add(predicate) {
		found = append(found, *e)
	}
	return found
}

func (e *Equality) add(n *expr.Node) bool {
	if n.Op == expr.OpOr {
		for _, arg := range n.Args {
			if !e.add(arg) {
				return false
			}
		}
		return true
	}
	column, constant := columnAndConstant(n)
	if n.Op != expr.OpEq || column == nil || column.Type.Kind != constant.Type.Kind || e.Column != nil && e.Column.String() != column.String() {
		return false
	}
	e.Column, e.Values = column, append(e.Values, constant.Value)
	return true
}

// columnAndConstant returns the two operands of a node if they are a column and a plain constant, in either order.
func columnAndConstant(n *expr.Node) (column, constant *expr.Node) {
	if len(n.Args) != 2 {
		return nil, nil
	}
	if column, constant = n.Args[0], n.Args[1]; column.Op == expr.OpConst {
		column, constant = constant, column
	}
	if column.Op != expr.OpColumn || constant.Op != expr.OpConst || constant.Value.Null || constant.Value.Err != nil {
		return nil, nil
	}
	return column, constant
}
