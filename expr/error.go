package expr

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/weft/weft/internal/sqltext"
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
	// Value is the data that caused an overflow or a failed cast, such as '12 kB' or 9223372036854775807 + 1.
	// Text is in single quotes, and cut short if it is long. It is empty for a mistake in the text.
	Value string
	// Cause is ErrOverflow or ErrCast for an error value, and nil for a mistake in the text.
	Cause error
}

// Unwrap returns the Cause.
func (e *Error) Unwrap() error { return e.Cause }

// maxShownValue is the most characters of a Value that Error shows. Two decimals of any size fit.
const maxShownValue = 200

// Error gives the message, the value and the place, then an excerpt with carets under the fault.
func (e *Error) Error() string {
	message := e.Message
	if e.Value != "" {
		message += ", for " + sqltext.Escape(sqltext.Shorten(e.Value, maxShownValue))
	}
	if e.Source == "" {
		return message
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
	fault, tail := sqltext.Shorten(e.Source[start:end], sqltext.QuoteLength), ""
	if fault == e.Source[start:end] {
		tail = sqltext.Shorten(e.Source[end:lineEnd], context)
	}
	lead, fault, tail = sqltext.Printable(lead), sqltext.Printable(fault), sqltext.Printable(tail)
	return fmt.Sprintf("%s (at %s)\n  %s\n  %s%s", message, place, strings.TrimRight(lead+fault+tail, " "),
		strings.Repeat(" ", cells(lead)), strings.Repeat("^", max(cells(fault), 1)))
}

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
