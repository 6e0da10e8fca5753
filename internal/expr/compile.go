// Package expr implements weft's predicate language: a parser, a type checker and an exact evaluator.
//
// [Compile] turns SQL text such as "r.t BETWEEN l.t - INTERVAL '5 minutes' AND l.t" into a tree of [Node],
// in which every conversion is explicit and constants are folded. An [Evaluator] computes a tree a column
// at a time, and defines the result that every kernel must give. docs/predicates.md describes the language.
package expr

import (
	"fmt"
	"strings"
)

// The limits of an expression. One that passes a limit is refused with an *Error.
const (
	// MaxLength is the most bytes of text.
	MaxLength = 256 << 10
	// MaxNesting is the most levels of parentheses, calls, CASE and prefix operators.
	MaxNesting = 200
	// MaxDepth is the most operations that feed one another, as in a + b + c. A run of AND or OR counts once.
	MaxDepth = 1000
	// MaxNodes is the size of the checked tree, where a shared node counts each time that it is used,
	// and a text or a name counts once more for every 16 bytes.
	MaxNodes = 500_000
)

// Scope is what the names in an expression can refer to.
type Scope struct {
	Left, Right []Field
	// Numbered says, by Side, that rowid is the number of a row, unless the side has a column of that name.
	// A node reads it as the column after the side's last.
	Numbered  [2]bool
	Functions []*Function
	// Parameters are the values of $name, by name.
	Parameters map[string]any
}

// Compile checks a predicate, and returns a tree of Kind Bool. A mistake in text is an *Error.
func Compile(text string, scope Scope) (*Node, error) {
	return compile(text, scope, (*checker).condition)
}

// CompileValue is like [Compile] for an expression of any type.
func CompileValue(text string, scope Scope) (*Node, error) {
	return compile(text, scope, (*checker).check)
}

func compile(text string, scope Scope, check func(*checker, *syntax) *Node) (_ *Node, err error) {
	if err := validateFunctions(scope.Functions); err != nil {
		return nil, err
	}
	defer catch(&err)
	tree := newParser(text).whole()
	return check(&checker{source: source(text), scope: scope}, tree), nil
}

func validateFunctions(functions []*Function) error {
	seen := make(map[string]bool, len(functions))
	for i, f := range functions {
		if f == nil || f.Name == "" || f.Call == nil {
			return fmt.Errorf("function %d of the scope needs a Name and a Call", i)
		}
		name := strings.ToLower(f.Name)
		if row := byName[name]; row != nil && row.reserved || seen[name] {
			return fmt.Errorf("function %s is already defined", f.Name)
		}
		seen[name] = true
		for _, t := range append([]Type{f.Result}, f.Params...) {
			if !hasValues(t.Kind) || !validScale(t) || !validForm(t) {
				return fmt.Errorf("function %s cannot take or return %s", f.Name, t)
			}
		}
	}
	return nil
}
