package csvread

import (
	"bytes"
	"fmt"
	"io"
)

const delimiterRows = 200

// layout is how one delimiter splits the first rows.
type layout struct {
	delimiter rune
	width     int // of the header
	rows      int // below it
	agreeing  int // rows of the header's width
	split     int // rows of several fields
}

func tryDelimiter(head []byte, delimiter rune) layout {
	l := layout{delimiter: delimiter}
	splitter := newSplitter(bytes.NewReader(head), delimiter)
	for range delimiterRows {
		record, err := splitter.Read()
		switch {
		case err == io.EOF:
			return l
		case err != nil && splitter.InputOffset() == int64(len(head)) && len(head) > headBytes/2:
			return l // The head ends inside a quoted field.
		case err != nil:
			l.rows++
		case filledWidth(record) == 0:
		case l.width == 0 && l.rows == 0:
			l.width = len(record)
		default:
			l.rows++
			if len(record) >= l.width && filledWidth(record) <= l.width {
				l.agreeing++
			}
			if len(record) > 1 {
				l.split++
			}
		}
	}
	return l
}

// chooseDelimiter picks the delimiter that splits the header and gives most rows its width. If none splits the
// header, one that splits most rows is taken, so that a title is reported and does not make the file one column.
func chooseDelimiter(head []byte) (rune, error) {
	var best, rival layout
	fallback := layout{delimiter: ','}
	for _, delimiter := range ",;\t|" {
		l := tryDelimiter(head, delimiter)
		if l.width > 1 {
			if best.width == 0 || l.agreeing > best.agreeing || l.agreeing == best.agreeing && l.width > best.width {
				best, l = l, best
			}
			if l.width > 1 && l.agreeing >= rival.agreeing {
				rival = l
			}
		} else if 2*l.split > l.rows && l.split > fallback.split {
			fallback = l
		}
	}
	switch {
	case best.width == 0:
		return fallback.delimiter, nil
	case rival.agreeing > 0 && rival.agreeing == best.agreeing:
		return 0, fmt.Errorf("both %q and %q split its lines evenly: choose one with --csv-delimiter", best.delimiter, rival.delimiter)
	}
	return best.delimiter, nil
}
