// Package unknown stands in for a column's type that weft cannot read, so that the file's other columns stay usable.
package unknown

import (
	"fmt"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Type is the type of such a column. It is an extension of a type on which the predicate language has no operations.
type Type struct {
	arrow.ExtensionBase
	what string
}

// New returns a Type. what completes "it has", as "an integer of 128 bits" does.
func New(what string) *Type {
	return &Type{ExtensionBase: arrow.ExtensionBase{Storage: arrow.ListOf(arrow.Null)}, what: what}
}

// Refusal returns the error of reading a column, or nil if its type is known.
func Refusal(t arrow.DataType) error {
	if t, is := t.(*Type); is {
		return fmt.Errorf("it has %s, which weft cannot read: select the other columns", t.what)
	}
	return nil
}

func (t *Type) String() string { return "unknown<" + t.what + ">" }

// ExtensionName implements arrow.ExtensionType.
func (*Type) ExtensionName() string { return "weft.unknown" }

// ExtensionEquals implements arrow.ExtensionType.
func (t *Type) ExtensionEquals(other arrow.ExtensionType) bool {
	return other.ExtensionName() == t.ExtensionName()
}

// Serialize implements arrow.ExtensionType.
func (t *Type) Serialize() string { return t.what }

// Deserialize implements arrow.ExtensionType.
func (*Type) Deserialize(_ arrow.DataType, what string) (arrow.ExtensionType, error) {
	return New(what), nil
}

// ArrayType implements arrow.ExtensionType. Such arrays hold the NULLs of files that lack the column.
func (*Type) ArrayType() reflect.Type { return reflect.TypeFor[nulls]() }

type nulls struct{ array.ExtensionArrayBase }
