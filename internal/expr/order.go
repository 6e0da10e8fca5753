package expr

import "strings"

// Compare orders two values of a type that has an order. Neither is NULL or an error.
func Compare(t *Type, x, y *Value) int {
	switch t.Kind {
	case Float:
		return compareFloats(x.Float, y.Float)
	case Text:
		return strings.Compare(x.Text, y.Text)
	}
	return compareExact(x, y)
}
