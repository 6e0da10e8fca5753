package scan

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/weft/weft/internal/exec/bounds"
	"github.com/weft/weft/internal/exec/filter"
	"github.com/weft/weft/internal/expr"
	"github.com/weft/weft/internal/format/pqfile"
	"github.com/weft/weft/internal/format/widen"
	"github.com/weft/weft/internal/kernels"
)

// query is a scan's predicate, in the forms that reading needs. Its pointers are nil if there is none.
type query struct {
	*Scan
	judge      *bounds.Judge
	equalities []bounds.Equality
	// filter reads batches of the key columns.
	filter    *filter.Filter
	keys      []int
	keySchema *arrow.Schema
	// others are the columns to give that are not keys.
	others []int
}

func (s *Scan) newQuery() *query {
	q := &query{Scan: s}
	if both := expr.Both(s.where, s.hint); both != nil {
		q.judge, q.equalities = bounds.New(both), bounds.Equalities(both)
		tested, newFilter := s.where, filter.New
		if tested == nil {
			tested, newFilter = s.hint, filter.NewLenient
		}
		q.keys = filter.Columns(tested)
		q.filter, q.keySchema = newFilter(filter.Within(tested, q.keys)), filter.SchemaOf(s.all, q.keys)
	}
	q.others = slices.DeleteFunc(filter.Union(s.columns), func(column int) bool { return slices.Contains(q.keys, column) })
	return q
}

// group is a row group that may have rows to give.
type group struct {
	file   *file
	number int
	// whole says that all of its rows pass.
	whole bool
}

func (g group) rows() int64 { return g.file.Rows(g.number) }

// needs lists the columns of a group that are read or made.
func (q *query) needs(g group) []int {
	if g.whole {
		return filter.Union(q.columns)
	}
	return filter.Union(q.keys, q.others)
}

// statistics are those of one of the data set's columns, or of a member of it, in one file.
type statistics struct {
	leaf *pqfile.Leaf // nil if there are none but fixed
	wide expr.Type
	// fixed holds for a column that the file does not store.
	fixed bounds.Bounds
}

func (d *dataset) statisticsOf(f *file, path []int, wide expr.Type) statistics {
	switch {
	case f.fields[path[0]] < 0:
		value := d.fills.At(path[0], f.number)
		fixed := bounds.Bounds{AllNull: value.Null, NoNulls: !value.Null}
		fixed.Include(value)
		fixed.NoNaN = fixed.Known
		return statistics{fixed: fixed}
	case !f.Loaded():
		return statistics{}
	}
	return statistics{leaf: f.Leaf(append([]int{f.fields[path[0]]}, path[1:]...)), wide: wide}
}

// of returns a row group's bounds, and whether Min and Max are values that it has.
func (s statistics) of(group int) (b bounds.Bounds, exact bool) {
	if s.leaf == nil {
		return s.fixed, s.fixed.Known || s.fixed.AllNull
	}
	b, exact = s.leaf.Bounds(group)
	return s.widened(b), exact
}

func (s statistics) widened(b bounds.Bounds) bounds.Bounds {
	if b.Known {
		b.Min, b.Max = widen.Value(b.Min, s.leaf.Type, s.wide), widen.Value(b.Max, s.leaf.Type, s.wide)
	}
	b.NoNaN = b.NoNaN || s.leaf.Type.Kind != expr.Float
	return b
}

// judged returns the statistics of each column that the judge asks for.
func (q *query) judged(f *file) []statistics {
	columns := make([]statistics, len(q.judge.Columns))
	for i, column := range q.judge.Columns {
		columns[i] = q.statisticsOf(f, column.Path, column.Type)
	}
	return columns
}

// allGroups appends a file's row groups.
func (q *query) allGroups(all []group, f *file) []group {
	for _, number := range f.groups {
		all = append(all, group{f, number, q.judge == nil})
	}
	return all
}

// prune leaves the row groups that their statistics do not rule out, and counts those that they do.
// Those of a file without its footer are pruned again once it is loaded.
func (q *query) prune(set *kernels.Set, all []group) (kept []group, skipped int) {
	if q.judge == nil {
		return all, 0
	}
	columns := map[*file][]statistics{}
	for _, g := range all {
		if columns[g.file] == nil {
			columns[g.file] = q.judged(g.file)
		}
	}
	for i, verdict := range q.judge.Verdicts(set, len(all), func(unit, column int) bounds.Bounds {
		b, _ := columns[all[unit].file][column].of(all[unit].number)
		return b
	}) {
		if all[i].whole = verdict == bounds.All; verdict != bounds.None {
			kept = append(kept, all[i])
		}
	}
	return kept, len(all) - len(kept)
}

// tasksOf puts small row groups of one file together, and all of a file whose footer must be read again.
func tasksOf(groups []group) (tasks [][]group) {
	const taskRows, taskGroups = 64 << 10, 256
	for first, rows, i := 0, int64(0), 0; i < len(groups); i++ {
		rows += groups[i].rows()
		next, f := i+1, groups[i].file
		if next == len(groups) || groups[next].file != f || f.Loaded() && (rows+groups[next].rows() > taskRows || next-first == taskGroups) {
			tasks, first, rows = append(tasks, groups[first:next]), next, 0
		}
	}
	return tasks
}
