package output

import (
	"bytes"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/format/celltext"
)

// csvWriter writes NULL as nothing and empty text as "", a difference that encoding/csv cannot make.
// Only in a table of one column is NULL written as "" too.
type csvWriter struct {
	w         io.Writer
	delimiter byte
	pending   []byte
}

func newCSVWriter(w io.Writer, schema *arrow.Schema, delimiter byte) *csvWriter {
	c := &csvWriter{w: w, delimiter: delimiter}
	for i, field := range schema.Fields() {
		if i > 0 {
			c.pending = append(c.pending, delimiter)
		}
		c.pending = quoteFrom(append(c.pending, field.Name...), len(c.pending))
	}
	c.pending = append(c.pending, '\n')
	return c
}

// quoteFrom quotes the field at the end of line if it is empty, or holds anything that a reader might split at.
func quoteFrom(line []byte, start int) []byte {
	if field := line[start:]; len(field) == 0 || bytes.ContainsAny(field, "\",;|\t\r\n") {
		doubled := bytes.ReplaceAll(field, []byte(`"`), []byte(`""`))
		return append(append(append(line[:start], '"'), doubled...), '"')
	}
	return line
}

func (c *csvWriter) Write(batch arrow.RecordBatch) error {
	columns := textOf(batch)
	for row := range int(batch.NumRows()) {
		for i, column := range columns {
			if i > 0 {
				c.pending = append(c.pending, c.delimiter)
			}
			if !column.IsNull(row) {
				c.pending = quoteFrom(column.Append(c.pending, row), len(c.pending))
			} else if len(columns) == 1 {
				c.pending = append(c.pending, `""`...) // Readers skip a blank line, and the row would be lost.
			}
		}
		if c.pending = append(c.pending, '\n'); len(c.pending) >= 64<<10 {
			if err := c.flush(); err != nil {
				return err
			}
		}
	}
	return c.flush()
}

func (c *csvWriter) Finish() error { return c.flush() }

func (c *csvWriter) flush() (err error) {
	if len(c.pending) > 0 {
		_, err = c.w.Write(c.pending)
		c.pending = c.pending[:0]
	}
	return err
}

func textOf(batch arrow.RecordBatch) []celltext.Column {
	columns := make([]celltext.Column, batch.NumCols())
	for i := range columns {
		columns[i] = celltext.Of(batch.Column(i))
	}
	return columns
}
