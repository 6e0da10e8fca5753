package reference

import (
	"fmt"
	"slices"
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

// onTexts makes a function whose operands are all text.
func onTexts(t Type, format string, apply func(texts []string) Value, args ...*Expr) *Expr {
	t.Binary = t.Kind == Text && slices.ContainsFunc(args, func(arg *Expr) bool { return arg.Binary })
	return strict(t, format, func(values []Value) Value {
		texts := make([]string, len(values))
		for i, v := range values {
			texts[i] = v.Text
		}
		return apply(texts)
	}, args...)
}

var textual = Type{Kind: Text}

func eachCharacter(name string, change func(string) string, a *Expr) *Expr {
	return onTexts(textual, call(name, 1), func(s []string) Value {
		parts := characters(s[0])
		for i, part := range parts {
			if utf8.ValidString(part) {
				parts[i] = change(part)
			}
		}
		return text(strings.Join(parts, ""))
	}, a)
}

func lower(a *Expr) *Expr { return eachCharacter("lower", strings.ToLower, a) }
func upper(a *Expr) *Expr { return eachCharacter("upper", strings.ToUpper, a) }

// stripAccents knows those of the generator's letters.
func stripAccents(a *Expr) *Expr {
	return eachCharacter("strip_accents", strings.NewReplacer("é", "e", "É", "E").Replace, a)
}

func concat(a, b *Expr) *Expr {
	return onTexts(textual, infix("||", 2), func(s []string) Value { return text(s[0] + s[1]) }, a, b)
}

func replace(a, old, with *Expr) *Expr {
	return onTexts(textual, call("replace", 3), func(s []string) Value {
		if s[1] == "" {
			return text(s[0])
		}
		return text(strings.Join(strings.Split(s[0], s[1]), s[2]))
	}, a, old, with)
}

func trim(a, set *Expr) *Expr {
	return onTexts(textual, call("trim", 2), func(s []string) Value {
		parts := characters(s[0])
		for range 2 {
			for len(parts) > 0 && slices.Contains(characters(s[1]), parts[0]) {
				parts = parts[1:]
			}
			slices.Reverse(parts)
		}
		return text(strings.Join(parts, ""))
	}, a, set)
}

func substr(a *Expr, start, count int) *Expr {
	return onTexts(textual, fmt.Sprintf("substr(%%v, %d, %d)", start, count), func(s []string) Value {
		parts := characters(s[0])
		if a.Binary {
			parts = nil
			for i := range len(s[0]) {
				parts = append(parts, s[0][i:i+1])
			}
		}
		first, taken := start, ""
		if start < 0 {
			first += len(parts) + 1
		}
		for i, part := range parts {
			if i+1 >= min(first, first+count) && i+1 < max(first, first+count) {
				taken += part
			}
		}
		return text(taken)
	}, a)
}

func splitPart(a, separator *Expr, index int) *Expr {
	return onTexts(textual, fmt.Sprintf("split_part(%%v, %%v, %d)", index), func(s []string) Value {
		parts := strings.Split(s[0], s[1])
		for i, part := range parts {
			if i+1 == index || i-len(parts) == index {
				return text(part)
			}
		}
		return text("")
	}, a, separator)
}

func endsWith(a, b *Expr) *Expr {
	return onTexts(boolean, call("ends_with", 2), func(s []string) Value { return truth(strings.HasSuffix(s[0], s[1])) }, a, b)
}

func likeInAnyCase(a *Expr, n negation, b *Expr) *Expr {
	return spelled(like(lower(a), n, lower(b)), infix(string(n)+"ILIKE", 2), a, b)
}

// runOfA and hasRunOfA stand for regular expressions.
func runOfA(a *Expr) *Expr {
	return onTexts(textual, "regexp_extract(%v, 'a+')", func(s []string) Value {
		_, after, found := strings.Cut(s[0], "a")
		if !found {
			return text("")
		}
		return text(strings.Repeat("a", 1+len(after)-len(strings.TrimLeft(after, "a"))))
	}, a)
}

func hasRunOfA(a *Expr) *Expr {
	return spelled(contains(a, textLiteral("aa")), "regexp_matches(%v, 'a{2,}')", a)
}

func levenshtein(a, b *Expr) *Expr {
	return onTexts(integer, call("levenshtein", 2), func(s []string) Value {
		x, y := characters(s[0]), characters(s[1])
		row := make([]int64, len(y)+1)
		for j := range row {
			row[j] = int64(j)
		}
		for i := range x {
			diagonal := row[0]
			row[0]++
			for j := range y {
				if x[i] != y[j] {
					diagonal++
				}
				diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
			}
		}
		return whole(row[len(y)])
	}, a, b)
}

func jaroWinkler(a, b *Expr) *Expr {
	return onTexts(double, call("jaro_winkler_similarity", 2), func(s []string) Value {
		x, y := characters(s[0]), characters(s[1])
		reach, partners := max(max(len(x), len(y))/2-1, 0), []int{}
		for i := range x {
			for j := max(i-reach, 0); j <= min(i+reach, len(y)-1); j++ {
				if x[i] == y[j] && !slices.Contains(partners, j) {
					partners = append(partners, j)
					break
				}
			}
		}
		if len(partners) == 0 {
			return float(0)
		}
		matches, outOfOrder, prefix := float64(len(partners)), 0, 0
		for i, j := range slices.Sorted(slices.Values(partners)) {
			if y[j] != y[partners[i]] {
				outOfOrder++
			}
		}
		jaro := (matches/float64(len(x)) + matches/float64(len(y)) + (matches-float64(outOfOrder/2))/matches) / 3
		for jaro > 0.7 && prefix < min(4, len(x), len(y)) && x[prefix] == y[prefix] {
			prefix++
		}
		return float(jaro + float64(float64(prefix)*0.1*(1-jaro)))
	}, a, b)
}
