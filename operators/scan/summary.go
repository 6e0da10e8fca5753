package scan

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/expr"
	"github.com/weft/weft/internal/exec/bounds"
	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/operators"
)

// Summary is the number of a scan's rows, and the extremes of each column of its Schema.
type Summary struct {
	Rows    int64
	Columns []Extremes
}

// Extremes are the least and the greatest value of a column, with NULL and NaN left out.
type Extremes struct {
	// Known is false for a type without an order, and where Metadata cannot tell.
	Known bool
	// Min and Max are exact, and in the column's unit and scale. They are NULL if it has no value.
	Min, Max expr.Value
}

// tally is a Summary in the making.
type tally struct {
	scan    *Scan
	rows    int64
	types   []expr.Type
	bounds  []bounds.Bounds
	unknown []bool
}

func (s *Scan) newTally() *tally {
	t := &tally{scan: s, bounds: make([]bounds.Bounds, len(s.columns))}
	for _, field := range keys.Fields(s.schema.Fields()) {
		t.types, t.unknown = append(t.types, field.Type), append(t.unknown, field.Type.Kind > expr.Text)
	}
	return t
}

// addMetadata counts in what a whole row group's statistics give exactly, and lists the other columns.
func (t *tally) addMetadata(g group) (lacking []int) {
	for i, column := range t.scan.columns {
		switch b, exact := t.scan.statisticsOf(g.file, []int{column}, t.types[i]).of(g.number); {
		case t.unknown[i]:
		case !exact:
			lacking = append(lacking, i)
		case !b.AllNull:
			t.bounds[i].Include(b.Min)
			t.bounds[i].Include(b.Max)
		}
	}
	return lacking
}

func (t *tally) summary() Summary {
	s := Summary{Rows: t.rows, Columns: make([]Extremes, len(t.bounds))}
	for i, b := range t.bounds {
		if !b.Known {
			b.Min.Null, b.Max.Null = true, true
		}
		if !t.unknown[i] {
			s.Columns[i] = Extremes{Known: true, Min: b.Min, Max: b.Max}
		}
	}
	return s
}

// Metadata returns what the footers alone say of the scan's rows before any predicate. It reads only the footers
// that Options.MemoryLimit did not let Open keep, and knows no extremes if that fails.
func (s *Scan) Metadata() Summary {
	t, account := s.newTally(), s.footers.own.Consumer(metadataConsumer)
	for _, f := range s.files {
		if loaded, err := f.loaded(context.Background(), account); err == nil {
			f = loaded
		}
		for _, number := range f.groups {
			t.rows += f.Rows(number)
			for _, i := range t.addMetadata(group{f, number, true}) {
				t.unknown[i] = true
			}
		}
		account.Close()
	}
	return t.summary()
}

// addWhole counts in a file's row groups that need not be read, and returns those that must.
func (t *tally) addWhole(ctx context.Context, r *run, f *file) (unread []group, err error) {
	account := r.env.Pool.Consumer(metadataConsumer)
	defer account.Close()
	loaded, err := f.loaded(ctx, account)
	if err != nil {
		return nil, err
	}
	groups, _ := r.prune(r.env.Kernels, r.allGroups(nil, loaded))
	for _, g := range groups {
		if g.whole && len(t.addMetadata(g)) == 0 {
			t.rows += g.rows()
		} else {
			unread = append(unread, g)
		}
	}
	return withFile(unread, f), nil
}

// Summarize returns the summary of the rows that pass the predicate. It reads only the row groups that pass in part,
// and those that lack exact statistics.
func (s *Scan) Summarize(ctx context.Context, env operators.Env) (Summary, error) {
	t := s.newTally()
	var ordered []int
	for i, unknown := range t.unknown {
		if !unknown {
			ordered = append(ordered, i)
		}
	}
	read := &Scan{dataset: s.dataset, schema: filter.SchemaOf(s.schema, ordered), columns: filter.Pick(s.columns, ordered), where: s.where}
	r := read.newQuery().newRun(ctx, env)
	var unread []group
	for _, f := range s.files {
		more, err := t.addWhole(ctx, r, f)
		if err != nil {
			return Summary{}, err
		}
		unread = append(unread, more...)
	}
	r.tasks = tasksOf(unread)
	stream, err := r.inOrder()
	if err != nil {
		return Summary{}, err
	}
	defer func() { _ = stream.Close() }() // A scan's streams close without error.
	for {
		batch, err := stream.Next(ctx)
		if err == io.EOF {
			return t.summary(), nil
		} else if err != nil {
			return Summary{}, err
		}
		t.addBatch(batch, ordered)
		batch.Release()
	}
}

func (t *tally) addBatch(batch arrow.RecordBatch, columns []int) {
	t.rows += batch.NumRows()
	for i, column := range batch.Columns() {
		value := keys.Values(column)
		for row := range column.Len() {
			t.bounds[columns[i]].Include(value(row))
		}
	}
}
