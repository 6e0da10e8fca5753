package pred

import (
	"strconv"
	"strings"

	"github.com/weft/weft/internal/expr"
)

// Parameters collects the values of expressions, for the join option of that name. Make one with Parameters{}.
type Parameters map[string]any

// Bind returns the text of e, for On or Nearest, and adds its values under names that are not yet taken.
// The text of a column serves in Select too.
func (p Parameters) Bind(e Expr) string {
	w := writer{parameters: p}
	w.write(operand{e, or})
	return w.String()
}

// binding is how tightly an operator holds its operands, loosest first.
type binding uint8

const (
	or binding = iota
	and
	not
	test
	bits
	sum
	product
	sign
	atom
)

// node is text in parts, each of which is a string, a bound or an operand.
type node struct {
	binding binding
	parts   []any
}

type bound struct{ value any }

// operand is put in parentheses if it binds less tightly than least.
type operand struct {
	Expr
	least binding
}

func of(b binding, parts ...any) Expr { return Expr{&node{b, parts}} }

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (e Expr) test(symbol string, other any) Expr {
	return of(test, operand{e, bits}, symbol, operand{Value(other), bits})
}

func (e Expr) apply(b binding, symbol string, other any) Expr {
	return of(b, operand{e, b}, symbol, operand{Value(other), b + 1})
}

func connect(b binding, word, neutral string, conditions []Expr) Expr {
	if len(conditions) == 0 {
		return of(atom, neutral)
	}
	var parts []any
	for _, condition := range conditions {
		parts = append(parts, word, operand{condition, b})
	}
	return of(b, parts[1:]...)
}

func list(opening string, items []any) []any {
	parts := []any{opening}
	for i, item := range items {
		if i > 0 {
			parts = append(parts, ", ")
		}
		parts = append(parts, operand{Value(item), or})
	}
	return append(parts, ")")
}

type writer struct {
	strings.Builder
	parameters Parameters
}

func (w *writer) write(part any) {
	// Shared operands can make the text exponentially long. The join refuses it at this length anyway.
	if w.Len() > expr.MaxLength {
		return
	}
	switch part := part.(type) {
	case string:
		w.WriteString(part)
	case bound:
		w.WriteString("$" + w.add(part.value))
	case operand:
		if part.node == nil {
			w.WriteString("NULL")
			return
		}
		if part.node.binding < part.least {
			w.WriteString("(")
			defer w.WriteString(")")
		}
		for _, inner := range part.node.parts {
			w.write(inner)
		}
	}
}

func (w *writer) add(value any) string {
	for n := len(w.parameters) + 1; ; n++ {
		name := strconv.Itoa(n)
		if _, taken := w.parameters[name]; !taken {
			w.parameters[name] = value
			return name
		}
	}
}
