package input

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/format/csvread"
	"github.com/weft/weft/internal/format/unpack"
	"github.com/weft/weft/operators"
)

// fromStart returns nil for a pipe, which has no disk.
func fromStart(disk *io.SectionReader) csvread.Opener {
	if disk == nil {
		return nil
	}
	return func() (io.Reader, error) { return io.NewSectionReader(disk, 0, disk.Size()), nil }
}

// openPacked opens compressed text. A file is unpacked once for each pass.
func (in *Input) openPacked(packed io.Reader, disk *io.SectionReader, options csvread.Options) error {
	unpacked, err := unpack.Reader(packed)
	if err != nil {
		return err
	}
	stream := bufio.NewReader(unpacked)
	magic, err := stream.Peek(8)
	if err != nil && err != io.EOF {
		return err
	}
	switch inside, err := identify(strings.TrimSuffix(in.Name, filepath.Ext(in.Name)), magic); {
	case err != nil:
		return err
	case unpack.IsPacked(magic):
		return errors.New("it is compressed twice: unpack it")
	case inside != CSV:
		return fmt.Errorf("it holds a compressed %s, and only text is read that way: unpack it", strings.Replace(string(inside), "Parquet", "Parquet file", 1))
	}
	in.Format = CSV
	if disk == nil {
		return in.openCSV(stream, nil, options)
	}
	return in.openCSV(nil, func() (io.Reader, error) { return unpack.Reader(io.NewSectionReader(disk, 0, disk.Size())) }, options)
}

// openCSV reads a file, or the pipe if that is nil.
func (in *Input) openCSV(pipe io.Reader, file csvread.Opener, options csvread.Options) (err error) {
	var reader *csvread.Reader
	if options = options.Named(filepath.Base(in.Name)); file != nil {
		reader, err = csvread.FromFile(file, options)
	} else {
		reader, err = csvread.FromPipe(pipe, options)
	}
	if err != nil {
		return err
	}
	if rows, known := reader.Rows(); known {
		in.rows, in.exactRows = rows, true
	}
	in.Source = newCSVSource(in, reader, filter.All(reader.Schema()))
	return nil
}

// csvSource is some columns of a CSV file. Of all that are narrowed from one reader, only one may be run.
type csvSource struct {
	operators.Source
	input   *Input
	reader  *csvread.Reader
	columns []int
}

func newCSVSource(in *Input, reader *csvread.Reader, columns []int) *csvSource {
	read := func() (arrow.RecordBatch, error) { return reader.Read(columns) }
	batches := &batchReader{input: in, schema: filter.SchemaOf(reader.Schema(), columns), read: read}
	return &csvSource{operators.FromReader(batches), in, reader, columns}
}

// Narrow implements operators.Narrower. The columns that it leaves out are not parsed.
func (s *csvSource) Narrow(columns []int, _ operators.Condition) operators.Source {
	return newCSVSource(s.input, s.reader, filter.Pick(s.columns, columns))
}

// EstimateRows implements operators.RowEstimator.
func (s *csvSource) EstimateRows() (rows int64, known bool) { return s.input.EstimateRows() }
