package csvread

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	leastChunkBytes = 64 << 10
	mostChunkBytes  = 1 << 20
	maxRowBytes     = 64 << 20
)

// source is a file's text in UTF-8, read a chunk at a time. The chunks do not depend on a pipe's timing.
type source struct {
	reader io.Reader
	rest   string // read, and not yet taken
	line   int    // on which rest starts
	read   int64
	ended  bool // whether rest reaches the end
}

func newSource(r io.Reader, o *Options) *source {
	decoder := transform.Transformer(transform.Nop)
	if o.encoding != nil {
		decoder = o.encoding.NewDecoder()
	}
	return &source{reader: transform.NewReader(bufio.NewReaderSize(r, leastChunkBytes), unicode.BOMOverride(decoder)), line: 1}
}

// more adds a chunk to rest. Chunks grow, so that a small file takes little memory and a long row little time.
func (s *source) more() error {
	if len(s.rest) > maxRowBytes {
		return fmt.Errorf("line %d starts a row that is longer than the limit of %d MiB: if a quote is left open, close it, "+
			"or pass --csv-quote none or --csv-escape", s.line, maxRowBytes>>20)
	}
	size := max(leastChunkBytes, int(min(s.read, mostChunkBytes)), len(s.rest))
	if len(s.rest)+size > maxRowBytes*3/4 {
		size = maxRowBytes + 1 - len(s.rest)
	}
	var text strings.Builder
	text.Grow(len(s.rest) + size)
	text.WriteString(s.rest)
	n, err := io.CopyN(&text, s.reader, int64(size))
	s.rest, s.read = text.String(), s.read+n
	if s.ended = err == io.EOF; s.ended {
		return nil
	}
	return err
}

// offset is how much text has been taken.
func (s *source) offset() int64 { return s.read - int64(len(s.rest)) }

// skipTo passes to an offset, which is on a line.
func (s *source) skipTo(offset int64, line int) (err error) {
	s.line = line
	if s.read, err = io.CopyN(io.Discard, s.reader, offset); err == io.EOF {
		return errChanged
	}
	return err
}

// lines returns the whole lines of rest.
func (s *source) lines(d *dialect) string {
	if s.ended {
		return s.rest
	}
	return d.wholeLines(s.rest)
}

// skipLine takes a line, or returns io.EOF.
func (s *source) skipLine(d *dialect) error {
	for !s.ended && d.nextLine(s.rest, 0) == len(s.rest) {
		if err := s.more(); err != nil {
			return err
		}
	}
	if s.rest == "" {
		return io.EOF
	}
	s.rest = s.rest[d.nextLine(s.rest, 0):]
	s.line++
	return nil
}

// isText reports whether decoding has succeeded. A decoder replaces what it cannot read.
func (o *Options) isText(text string) bool {
	return utf8.ValidString(text) && (o.encoding == nil || !strings.Contains(text, string(utf8.RuneError)))
}

func notText(line int) error {
	return fmt.Errorf("line %d is not text in the expected encoding (UTF-8 by default): "+
		"name the file's encoding, as in --csv-encoding windows-1252 or --csv-encoding utf-16le", line)
}
