package csvread

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const blockRows = 16 << 10

// block is some rows of one width, split into fields. Its columns can be parsed apart, and on any goroutine.
type block struct {
	*dialect
	text   string
	width  int
	fields []field // row after row
	lines  []int   // on which each row starts
}

func (b *block) rows() int { return len(b.lines) }

func (b *block) field(row, column int) field { return b.fields[row*b.width+column] }

// rows splits the text below the header into blocks.
type rows struct {
	*layout
	source *source
	limit  int64 // of the text to read, unless the first row is longer
	count  int64 // of rows given

	block block

	// In a table of one column a blank line is a NULL, but only if a row follows. Until then it is just counted.
	blanks int
}

var errLimit = errors.New("enough text is read")

// next returns a block that has rows and is valid until the next call, or io.EOF, or errLimit.
func (r *rows) next() (*block, error) {
	b := &r.block
	for {
		*b = block{r.dialect, r.source.lines(r.dialect), len(r.names), b.fields[:0], b.lines[:0]}
		switch err := r.split(b); {
		case err != nil:
			return nil, err
		case b.rows() > 0:
			r.count += int64(b.rows())
			return b, nil
		case r.source.ended:
			return nil, io.EOF
		case r.source.read >= r.limit && r.count > 0, r.source.offset() >= r.limit:
			return nil, errLimit
		}
		if err := r.source.more(); err != nil {
			return nil, err
		}
	}
}

// split fills a block with the whole rows at the start of its text, and takes them from the source.
func (r *rows) split(b *block) error {
	s, text, at := r.source, b.text, 0
	for at < len(text) && b.rows() < blockRows {
		if len(r.comments) > 0 && r.startsComment(text[at:]) {
			at = r.nextLine(text, at)
			s.line++
			continue
		}
		before := len(b.fields)
		fields, row := r.splitRow(text, at, s.ended, b.width, b.fields)
		if row.fault == unfinished && !s.ended {
			break
		}
		switch {
		case row.fault != noFault:
			return r.quoteError(s.line, row.fault, text[at:row.end])
		case row.overflow > 0, row.count < b.width && filledWidth(text, fields[before:]) > 0:
			return r.widthError(s.line, row, text[at:row.end])
		case row.count < b.width: // a blank line
		case b.width == 1 && row.count == 1 && !fields[before].quoted && filledWidth(text, fields[before:]) == 0:
			r.blanks++
		case r.blanks > 0:
			for ; r.blanks > 0 && b.rows() < blockRows; r.blanks-- {
				b.fields, b.lines = append(b.fields, field{}), append(b.lines, s.line-r.blanks)
			}
			continue // The row is split again, after its NULLs.
		default:
			b.fields, b.lines = fields, append(b.lines, s.line)
		}
		if row.multiline {
			s.line += r.countLines(text[at:row.end])
		} else {
			s.line++
		}
		at = row.end
	}
	b.text, s.rest = text[:at], s.rest[at:]
	return nil
}

func (d *dialect) quoteError(line int, cause fault, row string) error {
	what := "has text after the quote that closes a field"
	if cause == unfinished {
		what = "opens a quote that is never closed"
	}
	advice := fmt.Sprintf("double each quote inside a quoted field; if quotes are plain characters, pass --csv-quote none; "+
		"if %q is not the delimiter, pass --csv-delimiter", d.delimiter)
	return fmt.Errorf("line %d %s: %s", line, what, d.adviseEscape(row, advice))
}

func (l *layout) widthError(line int, row extent, text string) error {
	count := fmt.Sprintf("only %d of the %d fields of line %d", row.count, len(l.names), l.headerLine)
	if row.overflow > 0 {
		count = fmt.Sprintf("%d fields, but line %d has %d", row.overflow, l.headerLine, len(l.names))
	}
	advice := fmt.Sprintf("mend the line, or skip a comment with --csv-comment; if line %d is not the header, pass --csv-skip with the "+
		"number of lines above that, or --csv-header no; if %q is not the delimiter, pass --csv-delimiter", l.headerLine, l.delimiter)
	return fmt.Errorf("line %d has %s: %s", line, count, l.adviseEscape(text, advice))
}

// adviseEscape gives the likelier advice for a row in which a backslash stands before a quote or a delimiter.
func (d *dialect) adviseEscape(row, otherwise string) string {
	escaped := func(what string) bool { return strings.Contains(row, `\`+what) }
	if d.escape == 0 && slices.ContainsFunc([]string{string(d.quote), d.delimiter}, escaped) {
		return `if a backslash escapes quotes, pass --csv-escape '\'; if it escapes delimiters, add --csv-quote none`
	}
	return otherwise
}
