package csvread

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/expr"
)

const prefixBytes = 1 << 20 // how much of a pipe decides the types

var errChanged = errors.New("it changed while it was being read")

// Reader gives a CSV file's rows as batches. Its errors name the line, but not the file.
type Reader struct {
	options Options
	layout  *layout
	columns []column
	schema  *arrow.Schema

	surveyed int64 // rows that decided the types
	complete bool  // whether those are all the rows

	again Opener
	rows  *rows // nil before the first batch and after the last, so that a waiting file holds no buffer
}

// Opener returns a file's bytes from their start.
type Opener func() (io.Reader, error)

// FromFile reads a file twice: all of it decides the types.
func FromFile(open Opener, options Options) (*Reader, error) {
	file, err := open()
	if err != nil {
		return nil, err
	}
	r := &Reader{options: options, again: open}
	return r, r.survey(file, math.MaxInt64)
}

// FromPipe reads a pipe once: its first MiB decides the types, and a later misfit is an error.
func FromPipe(pipe io.Reader, options Options) (*Reader, error) {
	var prefix bytes.Buffer
	r := &Reader{options: options}
	r.again = func() (io.Reader, error) {
		if r.complete {
			return &prefix, nil // A terminal would wait for a second end.
		}
		return io.MultiReader(&prefix, pipe), nil
	}
	return r, r.survey(io.TeeReader(pipe, &prefix), prefixBytes)
}

// survey finds the layout, and chooses the columns' types.
func (r *Reader) survey(file io.Reader, limit int64) (err error) {
	o := &r.options
	text := newSource(file, o)
	if r.layout, err = readLayout(text, o); err != nil {
		return err
	}
	rows := rows{layout: r.layout, source: text, limit: limit}
	seen := make([]evidence, len(r.layout.names))
	for {
		b, err := rows.next()
		if r.complete = err == io.EOF; r.complete || err == errLimit {
			break
		} else if err != nil {
			return err
		}
		decoded := o.isText(b.text)
		for i := range seen {
			seen[i].addColumn(o, b, i, decoded)
		}
	}
	r.surveyed = rows.count
	for i, name := range r.layout.names {
		r.columns = append(r.columns, seen[i].column(name, o, r.layout, r.complete))
	}
	r.describe()
	if o.header == "" && r.headerIsData(seen) {
		return fmt.Errorf("line %d looks like data, not like column names: pass --csv-header no, or --csv-header yes if it names the columns", r.layout.headerLine)
	}
	return nil
}

// describe makes the schema of the columns.
func (r *Reader) describe() {
	fields := make([]arrow.Field, len(r.columns))
	for i, c := range r.columns {
		fields[i] = arrow.Field{Name: c.name, Type: c.dataType(), Nullable: true}
		if c.doubt != nil {
			fields[i].Metadata = unordered(r.options.origin + c.doubt.explain(c.name))
		} else {
			fields[i].Metadata = c.codeMark()
		}
	}
	r.schema = arrow.NewSchema(fields, nil)
}

func unordered(reason string) arrow.Metadata {
	return arrow.NewMetadata([]string{expr.UnorderedKey}, []string{reason})
}

// codeMark gives the shape of a column of codes, and is empty for any other.
func (c *column) codeMark() arrow.Metadata {
	if c.kind != textKind || c.forced || !c.looks.orderly || c.looks.code == 0 {
		return arrow.Metadata{}
	}
	return arrow.NewMetadata([]string{expr.CodeShapeKey}, []string{pictureOf(c.looks.first.text)})
}

// headerIsData reports whether some name is a value like those below it, and no typed column has a proper name.
func (r *Reader) headerIsData(seen []evidence) (likeData bool) {
	for i, name := range r.layout.header {
		if r.options.isMissing(name) {
			continue
		}
		own, traits := r.options.classify(name)
		below, _ := seen[i].commonest()
		c, empty := &r.columns[i], seen[i].values == 0
		typed := !empty && (c.kind != textKind || c.doubt != nil && c.doubt.grave)
		switch {
		case empty:
			likeData = likeData || r.options.isValue(name)
		case typed && own == below && (own == bools || traits.has(readableTraits) && !traits.has(hasDress)):
			likeData = true
		case typed:
			return false
		case own == below && seen[i].resembles():
			likeData = true
		}
	}
	return likeData
}

// Schema returns the columns, which are all nullable. One of text that looks like numbers, dates, times or addresses
// has expr.UnorderedKey, or expr.CodeShapeKey if its values have one width.
func (r *Reader) Schema() *arrow.Schema { return r.schema }

// Rows returns the number of rows, if choosing the types took the reader to the end.
func (r *Reader) Rows() (rows int64, known bool) { return r.surveyed, r.complete }

// Read returns the next rows of some columns, or io.EOF. The caller releases the batch. Other columns are not
// parsed, and so cannot fail.
func (r *Reader) Read(columns []int) (arrow.RecordBatch, error) {
	fields := make([]arrow.Field, len(columns))
	for i, place := range columns {
		if err := r.columns[place].refusal(); err != nil {
			return nil, err
		}
		fields[i] = r.schema.Field(place)
	}
	b, err := r.nextBlock()
	if err != nil {
		return nil, err
	}
	arrays := make([]arrow.Array, len(columns))
	for i, place := range columns {
		if arrays[i], err = r.columns[place].parse(&r.options, b, place); err != nil {
			return nil, err
		}
		defer arrays[i].Release()
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(b.rows())), nil
}

func (r *Reader) nextBlock() (*block, error) {
	if r.again != nil {
		file, err := r.again()
		if err != nil {
			return nil, err
		}
		r.again, r.rows = nil, &rows{layout: r.layout, source: newSource(file, &r.options), limit: math.MaxInt64}
		if err := r.rows.source.skipTo(r.layout.bodyOffset, r.layout.bodyLine); err != nil {
			return nil, err
		}
	} else if r.rows == nil {
		return nil, io.EOF
	}
	b, err := r.rows.next()
	if err == io.EOF {
		if r.complete && r.rows.count != r.surveyed {
			return nil, errChanged
		}
		r.rows = nil
	}
	return b, err
}
