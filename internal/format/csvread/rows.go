package csvread

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

const (
	headBytes   = 64 << 10 // the text from which the delimiter is chosen
	maxRowBytes = 64 << 20
	splitBuffer = 4 << 10
)

// rows splits a file into a header and rows of the header's width.
type rows struct {
	options *Options
	csv     *csv.Reader
	text    *recentText
	skipped int // lines before the splitter's first

	names      []string
	headerLine int
	record     []string // the current row, with any empty fields past the header's width
	unread     bool     // whether record is the first row of a file with no header
}

func newRows(r io.Reader, options *Options) (*rows, error) {
	decoder := transform.Transformer(transform.Nop)
	if options.encoding != nil {
		decoder = options.encoding.NewDecoder()
	}
	text := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(decoder)), headBytes)
	head, err := peekHead(text)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') >= 0 {
		text = bufio.NewReaderSize(transform.NewReader(text, runes.Map(returnToNewline)), headBytes)
	}

	s := &rows{options: options}
	for s.skipped < options.skip {
		if _, err := text.ReadSlice('\n'); err == nil {
			s.skipped++
		} else if err == io.EOF {
			return nil, fmt.Errorf("--csv-skip %d skips the whole file", options.skip)
		} else if err != bufio.ErrBufferFull {
			return nil, err
		}
	}
	delimiter, err := s.findDelimiter(text)
	if err != nil {
		return nil, err
	}
	s.text = &recentText{source: text}
	s.csv = newSplitter(bufio.NewReaderSize(s.text, splitBuffer), delimiter)
	return s, s.readHeader()
}

func returnToNewline(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}

func peekHead(text *bufio.Reader) ([]byte, error) {
	head, err := text.Peek(headBytes)
	if err == io.EOF {
		err = nil
	}
	return head, err
}

func newSplitter(r io.Reader, delimiter rune) *csv.Reader {
	splitter := csv.NewReader(r)
	splitter.Comma, splitter.FieldsPerRecord, splitter.ReuseRecord = delimiter, -1, true
	return splitter
}

func (s *rows) findDelimiter(text *bufio.Reader) (rune, error) {
	head, err := peekHead(text)
	if err != nil {
		return 0, err
	}
	delimiter := s.options.delimiter
	// Excel names the delimiter in a first line such as "sep=;".
	first, _, _ := bytes.Cut(head, []byte("\n"))
	if named, ok := strings.CutPrefix(strings.TrimSuffix(string(first), "\r"), "sep="); ok {
		if declared := new(Options); declared.setDelimiter(named) == nil {
			if delimiter == 0 {
				delimiter = declared.delimiter
			}
			s.skipped++
			_, err = text.Discard(min(len(first)+1, len(head)))
		}
	}
	if delimiter != 0 {
		return delimiter, err
	}
	if end := bytes.LastIndexByte(head, '\n'); len(head) == headBytes && end > 0 {
		head = head[:end]
	}
	return chooseDelimiter(head)
}

func (s *rows) readHeader() error {
	for len(s.record) == 0 || filledWidth(s.record) == 0 {
		if err := s.split(); err == io.EOF {
			return errors.New("it is empty, and CSV needs at least a header")
		} else if err != nil {
			return err
		}
	}
	s.headerLine = s.line()
	if s.unread = s.options.header == "no"; s.unread {
		s.names = make([]string, len(s.record))
	} else {
		s.names = slices.Clone(s.record[:filledWidth(s.record)])
	}
	taken := map[string]bool{}
	for i, name := range s.names {
		s.names[i] = strings.TrimSpace(name)
		taken[s.names[i]] = true
	}
	// Blank and repeated names get the column's number, so that a predicate can name every column.
	seen := map[string]bool{}
	for i, name := range s.names {
		if name == "" || seen[name] {
			if name == "" {
				name = "column"
			}
			for name = fmt.Sprintf("%s_%d", name, i+1); taken[name]; {
				name += "_"
			}
			s.names[i], taken[name] = name, true
		}
		seen[name] = true
	}
	return nil
}

// filledWidth is the number of fields up to the last that is not blank.
func filledWidth(record []string) int {
	n := len(record)
	for n > 0 && strings.TrimSpace(record[n-1]) == "" {
		n--
	}
	return n
}

// next returns a row's fields, which are valid until the next call, or io.EOF.
func (s *rows) next() ([]string, error) {
	if s.unread {
		s.unread = false
		return s.record, nil
	}
	for {
		if err := s.split(); err != nil {
			return nil, err
		}
		width, filled := len(s.names), filledWidth(s.record)
		switch {
		case filled > width:
			return nil, fmt.Errorf("line %d has %d fields, but the header on line %d has %d: if a title stands above the "+
				"real header, pass --csv-skip with the number of lines before that; if %q is not the delimiter, pass --csv-delimiter",
				s.line(), filled, s.headerLine, width, s.csv.Comma)
		case len(s.record) >= width:
			return s.record[:width], nil
		case filled > 0:
			return nil, fmt.Errorf("line %d has only %d of the %d fields of the header on line %d: complete or remove the "+
				"line, or pass --csv-skip or --csv-delimiter if the header is misread", s.line(), len(s.record), width, s.headerLine)
		}
	}
}

func (s *rows) split() (err error) {
	s.text.rowStart = s.csv.InputOffset()
	if s.record, err = s.csv.Read(); err != nil {
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			if !s.isText(string(s.text.recent)) && s.names == nil {
				return notText(syntax.StartLine + s.skipped)
			}
			return fmt.Errorf("line %d: %w: a field with quotes must start and end with one and double those inside; "+
				"if %q is not the delimiter, pass --csv-delimiter", syntax.StartLine+s.skipped, syntax.Err, s.csv.Comma)
		}
		return err
	}
	for _, field := range s.record {
		if !s.isText(field) {
			return notText(s.line())
		}
	}
	return nil
}

func (s *rows) isText(field string) bool {
	if s.options.encoding != nil && strings.ContainsRune(field, utf8.RuneError) {
		return false
	}
	// UTF-16 without a byte order mark is valid UTF-8 that is full of NULs.
	return utf8.ValidString(field) && (s.names != nil || !strings.Contains(field, "\x00"))
}

func notText(line int) error {
	return fmt.Errorf("line %d is not text in the expected encoding (UTF-8 by default): "+
		"name the file's encoding, as in --csv-encoding windows-1252 or --csv-encoding utf-16le", line)
}

// line is where the current row starts.
func (s *rows) line() int {
	line, _ := s.csv.FieldPos(0)
	return line + s.skipped
}

// quoted reports whether an empty field was written as "", which encoding/csv tells only through positions.
func (s *rows) quoted(field int) bool {
	if field == len(s.record)-1 {
		return bytes.HasSuffix(bytes.TrimRight(s.text.before(s.csv.InputOffset()), "\r\n"), []byte(`"`))
	}
	_, start := s.csv.FieldPos(field)
	_, next := s.csv.FieldPos(field + 1)
	return next-start > utf8.RuneLen(s.csv.Comma)
}

// recentText remembers the text that the splitter read last, and bounds the length of a row.
type recentText struct {
	source        io.Reader
	recent        []byte
	end, rowStart int64
}

func (t *recentText) Read(p []byte) (int, error) {
	if t.end-t.rowStart > maxRowBytes {
		return 0, fmt.Errorf("a row is longer than the limit of %d MiB: is a quote left open?", maxRowBytes>>20)
	}
	if old := len(t.recent) - 2*splitBuffer; old > 8*splitBuffer {
		t.recent = append(t.recent[:0], t.recent[old:]...)
	}
	n, err := t.source.Read(p)
	t.recent = append(t.recent, p[:n]...)
	t.end += int64(n)
	return n, err
}

// before returns the text up to an offset that is in the splitter's buffer.
func (t *recentText) before(offset int64) []byte {
	return t.recent[:len(t.recent)-int(t.end-offset)]
}
