package reference

import (
	"strings"
	"unicode/utf8"
)

// characters splits text. A byte that is not UTF-8 is a character of its own.
func characters(s string) []string { return strings.Split(s, "") }

func length(a *Expr) *Expr {
	return strict(integer, "length(%v)", func(v []Value) Value {
		if a.Binary {
			return whole(int64(len(v[0].Text)))
		}
		return whole(int64(utf8.RuneCountInString(v[0].Text)))
	}, a)
}

func lower(a *Expr) *Expr {
	return strict(a.Type, "lower(%v)", func(v []Value) Value {
		parts := characters(v[0].Text)
		for i, part := range parts {
			if utf8.ValidString(part) {
				parts[i] = strings.ToLower(part)
			}
		}
		return text(strings.Join(parts, ""))
	}, a)
}

func startsWith(a, b *Expr) *Expr {
	return strict(boolean, call("starts_with", 2), func(v []Value) Value { return truth(strings.HasPrefix(v[0].Text, v[1].Text)) }, a, b)
}

func contains(a, b *Expr) *Expr {
	return strict(boolean, call("contains", 2), func(v []Value) Value { return truth(strings.Contains(v[0].Text, v[1].Text)) }, a, b)
}

func like(a *Expr, n negation, b *Expr) *Expr {
	return strict(boolean, infix(string(n)+"LIKE", 2), func(v []Value) Value {
		return truth(matches(characters(v[0].Text), characters(v[1].Text)) == (n == plain))
	}, a, b)
}

func matches(subject, pattern []string) bool {
	switch {
	case len(pattern) == 0:
		return len(subject) == 0
	case pattern[0] == "%":
		return matches(subject, pattern[1:]) || len(subject) > 0 && matches(subject[1:], pattern)
	}
	return len(subject) > 0 && (pattern[0] == "_" || pattern[0] == subject[0]) && matches(subject[1:], pattern[1:])
}
