// Package sqltext has the small rules for a predicate's text that the public expr and the parsers share.
package sqltext

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// MaxDigits is the greatest precision of a decimal.
const MaxDigits = 76

// Digits returns a decimal's precision, which is the greatest when left out.
func Digits(precision int) int {
	if precision <= 0 {
		return MaxDigits
	}
	return min(precision, MaxDigits)
}

// StartsWord reports whether a bare name or a keyword can start with r.
func StartsWord(r rune) bool { return r == '_' || unicode.IsLetter(r) }

// WordLength returns the number of bytes at the start of s that can be part of a bare name.
func WordLength(s string) int {
	for i, r := range s {
		if !StartsWord(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) {
			return i
		}
	}
	return len(s)
}

// Name writes a name so that it scans as one token.
func Name(name string) string {
	if first, _ := utf8.DecodeRuneInString(name); StartsWord(first) && WordLength(name) == len(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// QuoteLength is the most characters of the user's text that a message repeats.
const QuoteLength = 60

// Shorten cuts s after limit characters, and marks the cut.
func Shorten(s string, limit int) string {
	for i := range s {
		if limit == 0 {
			return s[:i] + "..."
		}
		limit--
	}
	return s
}

// Printable replaces what would move a terminal's cursor.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r):
			return utf8.RuneError
		}
		return r
	}, s)
}

// Escape spells what cannot be seen, and bytes that are not UTF-8, as Go does: \n, \u00a0, \xff.
func Escape(s string) string {
	quoted := strconv.Quote(s)
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}

// Brief fits the user's text into a message.
func Brief(s string) string { return Printable(Shorten(s, QuoteLength)) }

// LazyPattern keeps the compiling of a pattern out of every program's start-up.
func LazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
