// Package fuse is what weftgen and the join must agree on for a fused kernel to be found again:
// how columns are declared, and how a predicate is lowered under an assumption.
package fuse

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/sqltext"
)

// TypeNames lists the types that a column can be declared with, for messages.
const TypeNames = "bool, int8 to int64, uint8 to uint64, float16 to float64, string, binary, date, " +
	"timestamp[UNIT], time[UNIT], duration[UNIT] (UNIT is s, ms, us or ns), decimal(PRECISION,SCALE)"

var (
	// A comma within parentheses belongs to a decimal's type.
	declaration = sqltext.LazyPattern(`^\s*([^:,]*[^:,\s])\s*:\s*((?:[^,(]|\([^)]*\))*?)\s*(?:,|$)`)
	sized       = sqltext.LazyPattern(`^(u?int)(8|16|32|64)$|^(float)(16|32|64)$`)
	timed       = sqltext.LazyPattern(`^(timestamp|time|duration)\[(s|ms|us|ns)\]$`)
	decimal     = sqltext.LazyPattern(`^decimal\(\s*(\d\d?)\s*,\s*(\d\d?)\s*\)$`)
)

// ParseColumns reads declarations such as "x:float64,price:decimal(9,2)". An Int has its Bits and sign set.
func ParseColumns(text string) (fields []expr.Field, err error) {
	seen := map[string]bool{}
	for strings.TrimSpace(text) != "" {
		parts := declaration().FindStringSubmatch(text)
		if parts == nil {
			return nil, fmt.Errorf("%q is not a list of columns such as x:float64,y:float64", text)
		}
		t, known := parseType(strings.ToLower(parts[2]))
		if !known {
			return nil, fmt.Errorf("column %q has the unknown type %q; the types are %s", parts[1], parts[2], TypeNames)
		}
		if seen[parts[1]] {
			return nil, fmt.Errorf("column %q is declared twice", parts[1])
		}
		seen[parts[1]] = true
		fields, text = append(fields, expr.Field{Name: parts[1], Type: t}), text[len(parts[0]):]
	}
	return fields, nil
}

func parseType(name string) (expr.Type, bool) {
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits)
		return n
	}
	if parts := sized().FindStringSubmatch(name); parts != nil {
		if parts[3] != "" {
			return expr.Type{Kind: expr.Float, Bits: number(parts[4])}, true
		}
		return expr.Type{Kind: expr.Int, Bits: number(parts[2]), Unsigned: parts[1] == "uint"}, true
	}
	if parts := timed().FindStringSubmatch(name); parts != nil {
		kinds := map[string]expr.Kind{"timestamp": expr.Timestamp, "time": expr.Time, "duration": expr.Duration}
		return expr.Type{Kind: kinds[parts[1]], Scale: map[string]int{"ms": 3, "us": 6, "ns": 9}[parts[2]]}, true
	}
	if parts := decimal().FindStringSubmatch(name); parts != nil {
		t := expr.Type{Kind: expr.Decimal, Precision: number(parts[1]), Scale: number(parts[2])}
		return t, t.Precision >= max(1, t.Scale) && t.Precision <= sqltext.MaxDigits
	}
	kind, known := map[string]expr.Kind{"bool": expr.Bool, "string": expr.Text, "binary": expr.Text, "date": expr.Date}[name]
	return expr.Type{Kind: kind}, known
}

// AsRead gives declared columns the types that they have in a join, where an integer's width counts for nothing.
func AsRead(declared []expr.Field) []expr.Field {
	fields := make([]expr.Field, len(declared))
	for i, field := range declared {
		if t := field.Type; t.Kind == expr.Int {
			field.Type = expr.Type{Kind: expr.Int, Unsigned: t.Unsigned && t.Bits == 64}
		}
		fields[i] = field
	}
	return fields
}

// Scope reads both sides' declarations.
func Scope(left, right string) (scope expr.Scope, err error) {
	if scope.Left, err = ParseColumns(left); err != nil {
		return scope, fmt.Errorf("left columns: %w", err)
	}
	if scope.Right, err = ParseColumns(right); err != nil {
		return scope, fmt.Errorf("right columns: %w", err)
	}
	return scope, nil
}
