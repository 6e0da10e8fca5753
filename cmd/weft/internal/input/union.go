package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/format/csvread"
	"github.com/weft/weft/internal/format/fetch"
	"github.com/weft/weft/internal/format/folders"
	"github.com/weft/weft/internal/format/widen"
	"github.com/weft/weft/operators"
	parallel "github.com/weft/weft/operators/append"
	"github.com/weft/weft/operators/scan"
)

// endings are those of the files that are read from a folder.
var endings = []string{".parquet", ".parq", ".pq", ".arrow", ".arrows", ".feather", ".csv", ".tsv"}

// Options says how each format is read.
type Options struct {
	CSV     csvread.Options
	Parquet scan.Options
}

// OpenAll reads the schemas of files, folders, globs, URLs and Stdin, and returns all their rows as one table,
// with columns matched by name. A run of one partition gives them in the order of the paths.
func (o Options) OpenAll(ctx context.Context, paths []string, stdin io.Reader) (_ *Input, err error) {
	files, err := folders.Expand(paths, endings...)
	if err != nil {
		return nil, err
	}
	union := &Input{}
	defer func() {
		if err != nil {
			err = errors.Join(err, union.Close())
		}
	}()
	if err := union.openParts(ctx, files, stdin, o); err != nil {
		return nil, err
	}
	in := union
	if len(union.parts) == 1 {
		in = union.parts[0]
	} else if err := union.unite(); err != nil {
		return nil, err
	}
	if in == union || len(files) > 1 {
		names := make([]string, len(paths))
		for i, path := range paths {
			names[i] = fetch.NameOf(path)
		}
		in.Name = strings.Join(names, ", ")
	}
	return in, nil
}

// openParts makes one part of each run of Parquet files, and one of every other file.
func (in *Input) openParts(ctx context.Context, files []string, stdin io.Reader, o Options) error {
	var parquet []string
	endRun := func() error {
		if len(parquet) == 0 {
			return nil
		}
		opened, err := scan.Open(ctx, parquet, o.Parquet)
		if err == nil {
			part := &Input{Name: fetch.NameOf(parquet[0])}
			part.setScan(opened)
			in.parts, parquet = append(in.parts, part), nil
		}
		return err
	}
	for _, path := range files {
		part, err := openOne(ctx, path, stdin, o)
		if err != nil {
			return err
		}
		if part.Source == nil {
			parquet = append(parquet, path)
			continue
		}
		err = endRun()
		if in.parts = append(in.parts, part); err != nil {
			return err
		}
	}
	return endRun()
}

func (in *Input) unite() error {
	var origins []widen.Origin
	in.Format, in.exactRows = in.parts[0].Format, true
	for _, part := range in.parts {
		if part.scan == nil {
			origins = append(origins, widen.Origin{Name: part.Name, Schema: part.Schema()})
		} else {
			for _, file := range part.scan.Files() {
				origins = append(origins, widen.Origin{Name: file.Name, Schema: file.Schema})
			}
		}
		if part.Format != in.Format {
			in.Format = Mixed
		}
		if in.exactRows = in.exactRows && part.exactRows; in.rows >= 0 && part.rows >= 0 {
			in.rows += part.rows
		} else {
			in.rows = -1
		}
	}
	schema, err := widen.Unify(origins)
	if err != nil && len(in.CSVColumns()) > 0 {
		return fmt.Errorf("%w: --csv-types sets the type of a CSV column", err)
	} else if err != nil {
		return err
	}
	children := make([]parallel.Child, len(in.parts))
	for i, part := range in.parts {
		children[i] = parallel.Child{Source: widen.Source(part.Name, part, schema), Kind: parallel.Single, Cost: float64(max(part.rows, 0))}
		if part.scan != nil {
			children[i].Kind = parallel.Partial
		} else if part.file == nil {
			children[i].Kind = parallel.LeaderOnly
		}
	}
	in.Source, err = parallel.New(children, parallel.Options{})
	return err
}

// CSVColumns lists the names of the columns that come from CSV.
func (in *Input) CSVColumns() (names []string) {
	for _, part := range in.parts {
		names = append(names, part.CSVColumns()...)
	}
	if in.Format == CSV && in.parts == nil {
		for _, field := range in.Schema().Fields() {
			names = append(names, field.Name)
		}
	}
	return slices.Clip(names)
}

// Select returns some columns, in any order, of the rows for which where is TRUE, or of all if that is nil.
func (in *Input) Select(where *expr.Node, columns []int) *filter.Source {
	return filter.NewSource(in.Source, where, columns)
}

// Narrow implements operators.Narrower.
func (in *Input) Narrow(columns []int, where operators.Condition) operators.Source {
	if narrower, ok := in.Source.(operators.Narrower); ok {
		return narrower.Narrow(columns, where)
	}
	return filter.NewSource(unnarrowed{in, in}, nil, columns)
}

// unnarrowed hides an Input's Narrow.
type unnarrowed struct {
	operators.Source
	operators.RowEstimator
}
