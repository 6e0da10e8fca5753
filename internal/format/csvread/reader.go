package csvread

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

const (
	prefixBytes = 1 << 20 // how much of a pipe decides the types
	batchRows   = 16 << 10
	batchBytes  = 16 << 20
)

// Reader gives a CSV file's rows as batches. Its errors name the line, but not the file.
type Reader struct {
	options Options
	rows    *rows
	columns []column
	schema  *arrow.Schema

	surveyed int64 // rows that decided the types
	complete bool  // whether those are all the rows
}

// FromFile reads a file twice: all of it decides the types.
func FromFile(file io.ReaderAt, options Options) (*Reader, error) {
	whole := func() io.Reader { return io.NewSectionReader(file, 0, math.MaxInt64) }
	return open(whole(), math.MaxInt64, whole, options)
}

// FromPipe reads a pipe once: its first MiB decides the types, and a later misfit is an error.
func FromPipe(pipe io.Reader, options Options) (*Reader, error) {
	var prefix bytes.Buffer
	return open(io.TeeReader(pipe, &prefix), prefixBytes, func() io.Reader { return io.MultiReader(&prefix, pipe) }, options)
}

func open(text io.Reader, surveyBytes int64, again func() io.Reader, options Options) (*Reader, error) {
	r := &Reader{options: options}
	err := r.survey(text, surveyBytes)
	if err != nil {
		return nil, err
	}
	if r.rows, err = newRows(again(), &r.options); err != nil {
		return nil, err
	}
	if len(r.rows.names) != len(r.columns) {
		return nil, fmt.Errorf("line %d changed while it was being read", r.rows.headerLine)
	}
	fields := make([]arrow.Field, len(r.columns))
	for i, c := range r.columns {
		fields[i] = arrow.Field{Name: c.name, Type: c.dataType(), Nullable: true}
	}
	r.schema = arrow.NewSchema(fields, nil)
	return r, nil
}

// survey chooses the columns' types.
func (r *Reader) survey(text io.Reader, limit int64) error {
	s, err := newRows(text, &r.options)
	if err != nil {
		return err
	}
	header := slices.Clone(s.record)
	columns := make([]evidence, len(s.names))
	for s.csv.InputOffset() < limit {
		_, err := s.next()
		if r.complete = err == io.EOF; r.complete {
			break
		} else if err != nil {
			return err
		}
		for i := range columns {
			columns[i].add(&r.options, s, i)
		}
		r.surveyed++
	}
	typed, likeData := 0, 0
	for i := range columns {
		c, err := columns[i].column(s.names[i], &r.options, s.csv.Comma, r.complete)
		if err != nil {
			return err
		}
		r.columns = append(r.columns, c)
		if name := strings.TrimSpace(header[i]); c.kind != textKind && c.kind != nullKind && name != "" {
			typed++
			if (r.options.traits(name) & columns[i].all).has(typeTraits) {
				likeData++
			}
		}
	}
	if r.options.header == "" && typed > 0 && likeData == typed {
		return fmt.Errorf("line %d looks like data, not like column names: pass --csv-header no, or --csv-header yes if it names the columns", s.headerLine)
	}
	return nil
}

// Schema returns the columns, which are all nullable.
func (r *Reader) Schema() *arrow.Schema { return r.schema }

// Rows returns the number of rows, if choosing the types took the reader to the end.
func (r *Reader) Rows() (rows int64, known bool) { return r.surveyed, r.complete }

// Read returns a batch, which the caller releases, or io.EOF.
func (r *Reader) Read() (arrow.RecordBatch, error) {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, r.schema)
	defer builder.Release()
	count, end := 0, r.rows.csv.InputOffset()+batchBytes
	for ; count < batchRows && r.rows.csv.InputOffset() < end; count++ {
		record, err := r.rows.next()
		if err == io.EOF && count > 0 {
			break
		} else if err != nil {
			return nil, err
		}
		for i, field := range record {
			if err := r.append(builder.Field(i), i, field); err != nil {
				return nil, err
			}
		}
	}
	return builder.NewRecordBatch(), nil
}

func (r *Reader) append(builder array.Builder, i int, field string) error {
	c, text := &r.columns[i], strings.TrimSpace(field)
	switch {
	case slices.Contains(r.options.nulls, text),
		c.kind == textKind && field == "" && !r.rows.quoted(i),
		c.kind != textKind && text == "":
		builder.AppendNull()
	case c.kind == textKind:
		builder.(*array.StringBuilder).Append(field)
	case !c.append(builder, text, r.options.decimal):
		return c.misfit(cell{text, r.rows.line()}, &r.options)
	}
	return nil
}
