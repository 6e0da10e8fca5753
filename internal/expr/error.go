package expr

import (
	"fmt"

	"github.com/weft/weft/internal/sqltext"
)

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

func (s source) quote(at span) string { return sqltext.Brief(string(s[at.start:at.end])) }

func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case mistake:
		*err = r.err
	default:
		panic(r)
	}
}
