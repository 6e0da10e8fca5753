package expr

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// This file has the meanings of the functions that make one text of another. A byte that is not UTF-8 counts as a
// character of its own, and is kept.

// maxTextBytes is the longest result of || and replace, which could otherwise multiply a text's size at each level.
const maxTextBytes = 16 << 20

func tooLong(n *Node) (string, error) {
	return fmt.Sprintf("the text of %s passes the limit of %d MiB", n.written(), maxTextBytes>>20), ErrOverflow
}

// toUpper gives ß its capital, as DuckDB does.
func toUpper(r rune) rune {
	if r == 'ß' {
		return 'ẞ'
	}
	return unicode.ToUpper(r)
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// withoutAccents takes each character apart, drops the marks, and puts together what remains.
func withoutAccents(e *Evaluator, _ *Node, x *Value) Value {
	if isASCII(x.Text) {
		return *x
	}
	bare := e.scratch[:0]
	for rest := norm.NFD.String(x.Text); rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		if !unicode.IsMark(r) {
			bare = append(bare, rest[:size]...)
		}
		rest = rest[size:]
	}
	e.scratch = bare
	return Value{Text: e.keep(norm.NFC.Bytes(bare))}
}

func reversedBytes(e *Evaluator, _ *Node, x *Value) Value {
	e.scratch = append(e.scratch[:0], x.Text...)
	slices.Reverse(e.scratch)
	return Value{Text: e.keep(e.scratch)}
}

func concatenated(e *Evaluator, n *Node, x, y *Value) Value {
	if len(x.Text) > maxTextBytes-len(y.Text) {
		return e.failed(n, x, y)
	}
	e.scratch = append(append(e.scratch[:0], x.Text...), y.Text...)
	return Value{Text: e.keep(e.scratch)}
}

func replaced(e *Evaluator, n *Node, x, old, with *Value) Value {
	if old.Text == "" {
		return *x
	}
	if growth := int64(len(with.Text) - len(old.Text)); growth > 0 {
		if count := int64(strings.Count(x.Text, old.Text)); count > 0 && int64(len(x.Text))+count*growth > maxTextBytes {
			return e.failed(n, x, old, with)
		}
	}
	return Value{Text: strings.ReplaceAll(x.Text, old.Text, with.Text)}
}

// trimmed differs from strings.Trim in telling one byte that is not UTF-8 from another.
func trimmed(_ *Evaluator, _ *Node, x, set *Value) Value {
	inSet := func(character string) bool {
		if utf8.ValidString(character) {
			return strings.Contains(set.Text, character)
		}
		return !utf8.ValidString(set.Text) && slices.Contains(strings.Split(set.Text, ""), character)
	}
	s := x.Text
	for s != "" {
		_, size := utf8.DecodeRuneInString(s)
		if !inSet(s[:size]) {
			break
		}
		s = s[size:]
	}
	for s != "" {
		_, size := utf8.DecodeLastRuneInString(s)
		if !inSet(s[len(s)-size:]) {
			break
		}
		s = s[:len(s)-size]
	}
	return Value{Text: s}
}

// substring counts from 1, and from the end for a negative start. A negative length takes what lies before the start.
func substring(_ *Evaluator, n *Node, x, start, length *Value) Value {
	count := len(x.Text)
	byBytes := n.Type.Form == Binary || isASCII(x.Text)
	if !byBytes {
		count = utf8.RuneCountInString(x.Text)
	}
	from := subtract(*start, Value{Int: 1})
	if signOf(start) < 0 {
		from = add(*start, Value{Int: int64(count)})
	}
	first, end := clamped(&from, count), count
	if length.Big == nil { // A length beyond int64 takes all that follows.
		to := add(from, *length)
		end = clamped(&to, count)
	}
	first, end = min(first, end), max(first, end)
	if byBytes {
		return Value{Text: x.Text[first:end]}
	}
	rest := x.Text[bytesOf(x.Text, first):]
	return Value{Text: rest[:bytesOf(rest, end-first)]}
}

// clamped takes an exact value to the nearest from 0 to most.
func clamped(v *Value, most int) int {
	if v.Big != nil {
		return max(v.Big.Sign(), 0) * most
	}
	return int(min(max(v.Int, 0), int64(most)))
}

// bytesOf returns the size of the first characters of s.
func bytesOf(s string, characters int) int {
	for offset := range s {
		if characters == 0 {
			return offset
		}
		characters--
	}
	return len(s)
}

// splitPart counts from 1, and from the end for a negative index. An empty separator splits between characters.
func splitPart(_ *Evaluator, _ *Node, x, separator, index *Value) Value {
	place := index.Int
	if place < 0 {
		parts := strings.Count(x.Text, separator.Text) + 1
		if separator.Text == "" {
			parts = utf8.RuneCountInString(x.Text)
		}
		place += int64(parts) + 1
	}
	if index.Big != nil || place <= 0 {
		return Value{}
	}
	for part := range strings.SplitSeq(x.Text, separator.Text) {
		if place--; place == 0 {
			return Value{Text: part}
		}
	}
	return Value{}
}
