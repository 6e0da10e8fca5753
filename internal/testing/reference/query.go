package reference

import (
	"fmt"
	"slices"
	"sort"
	"strings"
)

// Query is what is asked of a Case's pairs. Its names are those of the command's flags.
type Query struct {
	Type              string
	NullAware, Single bool
	// Per is "pair", "left" or "right".
	Per string
	// Distances is empty unless the join is a nearest one, which has K and Ties.
	Distances []Distance
	K         int
	Ties      string
	// Columns follow the IDs of the sides that the output shows.
	Columns []*Expr
	Having  *Expr
	Ordered bool
	// NumbersLeft says that an expression reads l.rowid.
	NumbersLeft bool
}

// Distance is one of the values that rank a left row's matches.
type Distance struct {
	*Expr
	Descending bool
}

// Nearest writes the distances.
func (q *Query) Nearest() string {
	var terms []string
	for _, d := range q.Distances {
		terms = append(terms, d.String()+map[bool]string{true: " DESC"}[d.Descending])
	}
	return strings.Join(terms, ", ")
}

// Select writes the select list.
func (q *Query) Select() string {
	var items []string
	for side, id := range []string{"l.left_row", "r.right_row"} {
		if q.shows(side) {
			items = append(items, id)
		}
	}
	for i, column := range q.Columns {
		items = append(items, fmt.Sprintf("%v AS c%d", column, i))
	}
	return strings.Join(items, ", ")
}

func (q *Query) String() string {
	return fmt.Sprintf("%s join, null-aware %t, single %t, per %s, ordered %t\nnearest: %s, k %d, ties %s\nselect: %s\nhaving: %v",
		q.Type, q.NullAware, q.Single, q.Per, q.Ordered, q.Nearest(), q.K, q.Ties, q.Select(), q.Having)
}

var sideNames = [2]string{"left", "right"}

func (q *Query) givesPairs() bool { return !strings.Contains(q.Type, "-") }

// shows reports whether an output row stands for one row of a side, or for none of it.
func (q *Query) shows(side int) bool {
	other := sideNames[1-side]
	return q.Per != other && !strings.HasPrefix(q.Type, other+"-")
}

func (q *Query) keepsUnmatched(side int) bool { return q.Type == "full" || q.Type == sideNames[side] }

// match is a pair, and its place among the left row's nearest.
type match struct {
	rows [2]int
	rank int
}

// Answer is what a Query must give.
type Answer struct {
	// Fails says that the join must end in an overflow or a failed cast, and SecondMatch that it must find one.
	// With both, either will do.
	Fails, SecondMatch bool
	// MayFail says that an overflow or a failed cast is as right as the rows: an aggregate that is not output has one,
	// or a computed value may be too large for its Arrow type.
	MayFail bool

	c     *Case
	query *Query
	// rows are in the order that Ordered asks for.
	rows []answerRow
}

type answerRow struct {
	ids   [2]int
	cells []Value
}

// Rows is the number of output rows.
func (a *Answer) Rows() int { return len(a.rows) }

// Answer works a query out, a row at a time.
func (c *Case) Answer(q *Query) *Answer {
	a := &Answer{c: c, query: q, SecondMatch: q.Single && c.SecondMatch() != nil}
	if !q.givesPairs() {
		rows, blamed := c.Join(q.Type, q.NullAware)
		a.Fails = blamed != nil
		for _, row := range rows {
			a.add(&evaluator{rows: [2]int{row.Left, row.Right}, mark: row.Mark})
		}
		return a
	}
	bySide := [2][][]match{make([][]match, c.Left.Rows), make([][]match, c.Right.Rows)}
	for left := range c.Left.Rows {
		bySide[0][left] = a.matchesOf(left)
		for _, m := range bySide[0][left] {
			bySide[1][m.rows[1]] = append(bySide[1][m.rows[1]], m)
		}
	}
	for side, ofRows := range bySide {
		for row, matches := range ofRows {
			alone := [2]int{None, None}
			alone[side] = row
			switch {
			case !q.shows(side):
			case len(matches) == 0 && q.keepsUnmatched(side), len(matches) > 0 && q.Per != "pair":
				a.add(&evaluator{rows: alone, matches: matches})
			case side == 0:
				for _, m := range matches {
					a.add(&evaluator{rows: m.rows, rank: m.rank})
				}
			}
		}
	}
	return a
}

func (a *Answer) add(ev *evaluator) {
	row := answerRow{ids: ev.rows}
	for _, column := range a.query.Columns {
		row.cells = append(row.cells, ev.value(column))
	}
	kept := True
	if a.query.Having != nil {
		kept = ev.value(a.query.Having).State
	}
	a.Fails, a.MayFail = a.Fails || kept == Error, a.MayFail || ev.mayFail
	if kept != True {
		return
	}
	for i, v := range row.cells {
		a.Fails, a.MayFail = a.Fails || v.State == Error, a.MayFail || mayNotFit(a.query.Columns[i], v)
	}
	a.rows = append(a.rows, row)
}

// mayNotFit reports whether a computed value is beyond the narrowest Arrow type that a join may choose for it.
func mayNotFit(e *Expr, v Value) bool {
	switch {
	case v.Exact == nil || e.column != nil:
		return false
	case e.Kind == Decimal:
		return !digits(38).holds(v.Exact)
	case e.Kind == Int:
		return !v.Exact.IsInt64()
	}
	return v.Exact.CmpAbs(sub(two(63), one)) >= 0
}

// matchesOf returns the matches that a left row keeps, in their order.
func (a *Answer) matchesOf(left int) (matches []match) {
	var rights []int
	for right := range a.c.Right.Rows {
		switch a.c.Outcome(left, right) {
		case True:
			rights = append(rights, right)
		case Error:
			a.Fails = true
		}
	}
	if len(a.query.Distances) > 0 {
		rights = a.nearest(left, rights)
	}
	for i, right := range rights {
		matches = append(matches, match{[2]int{left, right}, i + 1})
	}
	return matches
}

func (a *Answer) nearest(left int, rights []int) (kept []int) {
	type candidate struct {
		right     int
		distances []Value
	}
	q := a.query
	if q.Ties == "last" {
		slices.Reverse(rights)
	}
	var (
		ev        evaluator
		best      []candidate
		distances []Value
	)
	for _, right := range rights {
		ev.rows, distances = [2]int{left, right}, distances[:0]
		for _, d := range q.Distances {
			distances = append(distances, ev.value(d.Expr))
		}
		if distances[0].State == Null {
			continue
		}
		if distances[0].State == Error {
			a.Fails = true
			return nil
		}
		place := sort.Search(len(best), func(i int) bool { return q.rank(best[i].distances, distances) > 0 })
		if place >= q.K && (q.Ties != "all" || q.rank(best[q.K-1].distances, distances) != 0) {
			continue
		}
		best = slices.Insert(best, place, candidate{right, slices.Clone(distances)})
		if last := len(best) - 1; last >= q.K && (q.Ties != "all" || q.rank(best[q.K-1].distances, best[last].distances) != 0) {
			best = best[:q.K]
		}
	}
	for _, c := range best {
		kept = append(kept, c.right)
		a.Fails = a.Fails || slices.ContainsFunc(c.distances, func(v Value) bool { return v.State == Error })
	}
	return kept
}

// rank is negative if the first distances are the nearer. An error comes first, so that it counts unless an earlier
// distance rules its pair out.
func (q *Query) rank(x, y []Value) int {
	place := func(v Value) int { return [...]int{Error: -1, Null: 1, False: 0, True: 0}[v.State] }
	for i, d := range q.Distances {
		if o := place(x[i]) - place(y[i]); o != 0 {
			return o
		}
		if x[i].absent() {
			continue
		}
		if o := order(x[i], d.Type, y[i], d.Type); o != 0 && d.Descending {
			return -o
		} else if o != 0 {
			return o
		}
	}
	return 0
}
