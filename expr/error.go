package expr

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// The causes of a [Value.Err], for errors.Is.
var (
	ErrOverflow = errors.New("overflow")
	ErrCast     = errors.New("failed cast")
)

// Error is a mistake in an expression's text, or an overflow or a failed cast in its value.
type Error struct {
	Source     string // the whole text
	Start, End int    // the bytes of Source that are at fault
	Message    string

	cause error
}

// Unwrap returns ErrOverflow or ErrCast for an error value, and nil for a mistake in the text.
func (e *Error) Unwrap() error { return e.cause }

// Error gives the message and its place, then an excerpt with carets under the fault.
func (e *Error) Error() string {
	if e.Source == "" {
		return e.Message
	}
	start := min(max(e.Start, 0), len(e.Source))
	end := min(max(e.End, start), len(e.Source))
	lineStart := strings.LastIndexByte(e.Source[:start], '\n') + 1
	lineEnd := len(e.Source)
	if i := strings.IndexByte(e.Source[start:], '\n'); i >= 0 {
		lineEnd = start + i
	}
	end = min(end, lineEnd)

	before := []rune(e.Source[lineStart:start])
	place := fmt.Sprintf("column %d", len(before)+1)
	if strings.Contains(e.Source, "\n") {
		place = fmt.Sprintf("line %d, %s", strings.Count(e.Source[:start], "\n")+1, place)
	}
	const context = 40
	lead := string(before)
	if len(before) > context {
		lead = "..." + string(before[len(before)-context:])
	}
	fault, tail := shorten(e.Source[start:end], quoteLength), ""
	if fault == e.Source[start:end] {
		tail = shorten(e.Source[end:lineEnd], context)
	}
	lead, fault, tail = printable(lead), printable(fault), printable(tail)
	return fmt.Sprintf("%s (at %s)\n  %s\n  %s%s", e.Message, place, strings.TrimRight(lead+fault+tail, " "),
		strings.Repeat(" ", cells(lead)), strings.Repeat("^", max(cells(fault), 1)))
}

// quoteLength is the most characters of the user's text that a message repeats.
const quoteLength = 60

func shorten(s string, limit int) string {
	for i := range s {
		if limit == 0 {
			return s[:i] + "..."
		}
		limit--
	}
	return s
}

// printable replaces what would move a terminal's cursor.
func printable(s string) string {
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

// brief fits the user's text into a message.
func brief(s string) string { return printable(shorten(s, quoteLength)) }

// cells is the width of s on a terminal.
func cells(s string) int {
	total := 0
	for _, r := range s {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			total += 2
		default:
			total++
		}
	}
	return total
}

// span is a range of bytes in a source.
type span struct{ start, end int }

// source is the text that is being compiled.
type source string

// mistake carries an Error from fail up to catch.
type mistake struct{ err *Error }

// fail abandons the compilation.
func (s source) fail(at span, format string, args ...any) {
	panic(mistake{&Error{Source: string(s), Start: at.start, End: at.end, Message: fmt.Sprintf(format, args...)}})
}

func (s source) quote(at span) string { return brief(string(s[at.start:at.end])) }

func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case mistake:
		*err = r.err
	default:
		panic(r)
	}
}
