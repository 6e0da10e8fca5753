package reference

import (
	"fmt"
	"slices"
	"strings"
)

// JoinTypes are the names of the ten joins.
var JoinTypes = []string{"inner", "left", "right", "full", "left-semi", "left-anti", "left-mark", "right-semi", "right-anti", "right-mark"}

// Case is two tables, a predicate, and a distance for nearest joins.
type Case struct {
	Left, Right  *Table
	On, Distance *Expr
	outcomes     []State
	// nearest is a left join's rows, once they or a pair to blame are known.
	nearest []Row
	blamed  *Row
}

// Outcome is the predicate's value for a pair.
func (c *Case) Outcome(left, right int) State {
	if c.outcomes == nil {
		c.outcomes = make([]State, c.Left.Rows*c.Right.Rows)
		var ev evaluator
		for i := range c.outcomes {
			ev.rows = [2]int{i / c.Right.Rows, i % c.Right.Rows}
			c.outcomes[i] = ev.value(c.On).State
		}
	}
	return c.outcomes[left*c.Right.Rows+right]
}

// None stands for the row of a side that is absent, or filled with NULL.
const None = -1

// Row is a row of a join's output, by the numbers of its input rows.
type Row struct {
	Left, Right int
	// Mark is False but in a mark join.
	Mark State
}

// Join returns a join's rows. If the join must fail, it returns a pair that is to blame instead.
func (c *Case) Join(joinType string, nullAware bool) (rows []Row, blamed *Row) {
	side, form, _ := strings.Cut(joinType, "-")
	if form != "" {
		return c.filter(side, form, nullAware)
	}
	for left := range c.Left.Rows {
		for right := range c.Right.Rows {
			switch c.Outcome(left, right) {
			case True:
				rows = append(rows, Row{Left: left, Right: right})
			case Error:
				return nil, &Row{Left: left, Right: right}
			}
		}
	}
	for _, kept := range []string{"left", "right"} {
		if side == kept || side == "full" {
			unmatched, _ := c.filter(kept, "anti", false)
			rows = append(rows, unmatched...)
		}
	}
	return rows, nil
}

// Nearest is Join for an inner or a left join that keeps each left row's first match at the least distance.
func (c *Case) Nearest(joinType string) (rows []Row, blamed *Row) {
	for left := len(c.nearest); left < c.Left.Rows && c.blamed == nil; left++ {
		c.findNearest(left)
	}
	if c.blamed != nil {
		return nil, c.blamed
	}
	return slices.DeleteFunc(slices.Clone(c.nearest), func(row Row) bool { return joinType == "inner" && row.Right == None }), nil
}

func (c *Case) findNearest(left int) {
	var ev evaluator
	var least Value
	best := Row{Left: left, Right: None}
	for right := range c.Right.Rows {
		distance := Value{State: c.Outcome(left, right)}
		if distance.State == True {
			ev.rows = [2]int{left, right}
			distance = ev.value(c.Distance)
		}
		if distance.State == Error {
			c.blamed = &Row{Left: left, Right: right}
		}
		if distance.State == True && (best.Right == None || order(distance, c.Distance.Type, least, c.Distance.Type) < 0) {
			best.Right, least = right, distance
		}
	}
	c.nearest = append(c.nearest, best)
}

// SecondMatch returns a pair whose left row has matched before, or nil.
func (c *Case) SecondMatch() *Row {
	for left := range c.Left.Rows {
		matched := false
		for right := range c.Right.Rows {
			if c.Outcome(left, right) != True {
				continue
			}
			if matched {
				return &Row{Left: left, Right: right}
			}
			matched = true
		}
	}
	return nil
}

func (c *Case) filter(side, form string, nullAware bool) (rows []Row, blamed *Row) {
	own, others, pair := c.Left, c.Right, func(row, other int) Row { return Row{Left: row, Right: other} }
	if side == "right" {
		own, others, pair = c.Right, c.Left, func(row, other int) Row { return Row{Left: other, Right: row} }
	}
	for row := range own.Rows {
		exists, witness := False, Row{}
		for other := range others.Rows {
			if p := pair(row, other); c.Outcome(p.Left, p.Right) > exists {
				exists, witness = c.Outcome(p.Left, p.Right), p
			}
		}
		if exists == Error {
			return nil, &witness
		}
		if exists == Null && !nullAware {
			exists = False
		}
		out := pair(row, None)
		if form == "mark" {
			out.Mark = exists
		}
		if form == "mark" || form == "semi" && exists == True || form == "anti" && exists == False {
			rows = append(rows, out)
		}
	}
	return rows, nil
}

// Describe gives a row's values, and for a pair the predicate's.
func (c *Case) Describe(row Row) string {
	var out strings.Builder
	for side, at := range []int{row.Left, row.Right} {
		table := []*Table{c.Left, c.Right}[side]
		if at < 0 || at >= table.Rows {
			continue
		}
		fmt.Fprintf(&out, "\n    %s = %d", table.ID, at)
		for _, column := range table.Columns {
			fmt.Fprintf(&out, "\n    %s = %s", column.Name, column.Values[at].spell(column.Type))
		}
	}
	if row.Left >= 0 && row.Left < c.Left.Rows && row.Right >= 0 && row.Right < c.Right.Rows {
		fmt.Fprintf(&out, "\n    the predicate is %v", c.Outcome(row.Left, row.Right))
	}
	return out.String()
}

// String gives the predicate, the distance, and each table's batches and types.
func (c *Case) String() string {
	return fmt.Sprintf("on: %v\ndistance: %v\nleft: %v\nright: %v", c.On, c.Distance, c.Left, c.Right)
}
