package reference

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// smallCase joins 1, 5 and 9 with the values within 2 of them, among 3, 0, 3, 20 and 2.
func smallCase() (c *Case, l, r *Expr) {
	side := func(index int, values ...int64) (*Table, *Expr) {
		c := &Column{Type: integer, side: index}
		for _, v := range values {
			c.Values = append(c.Values, whole(v))
		}
		return &Table{Rows: len(values)}, &Expr{Type: integer, column: c}
	}
	lefts, l := side(0, 1, 5, 9)
	rights, r := side(1, 3, 0, 3, 20, 2)
	return &Case{Left: lefts, Right: rights, On: compare(apart(l, r), "<=", smallLiteral(2))}, l, r
}

func TestAnswers(t *testing.T) {
	c, l, r := smallCase()
	gap := []Distance{{apart(l, r), false}}
	for want, q := range map[string]Query{
		"[0 1] [1 0]":                          {Type: "inner", Per: "pair", Distances: gap, K: 1, Ties: "first"},
		"[0 4] [1 2] [2 -1]":                   {Type: "left", Per: "pair", Distances: gap, K: 1, Ties: "last"},
		"[0 1] 1 [0 4] 2 [1 0] 1 [1 2] 2":      {Type: "inner", Per: "pair", Distances: gap, K: 1, Ties: "all", Columns: []*Expr{matchRank}},
		"[0 4] [1 0] [-1 1] [-1 2] [-1 3]":     {Type: "right", Per: "pair", Distances: append(gap, Distance{r, true}), K: 1, Ties: "first"},
		"[2 -1] NULL":                          {Type: "left", Per: "pair", Columns: []*Expr{r}, Having: is(r, plain, Null)},
		"[0 -1] 8 3 [1 -1] 6 1 [2 -1] NULL 0":  {Type: "left", Per: "left", Columns: []*Expr{sum(r, nil), countDistinct(r, nil)}},
		"[0 -1] [0 2 3] 2.5 [1 -1] [3 3] NULL": {Type: "inner", Per: "left", Distances: gap, K: 3, Ties: "first", Columns: []*Expr{list(r, nil), median(r, compare(r, ">", l))}},
		"[-1 0] 2 [-1 1] 0 [-1 2] 2 [-1 4] 1":  {Type: "inner", Per: "right", Columns: []*Expr{covered(l, r, nil)}},
	} {
		var got []string
		for _, row := range c.Answer(&q).rows {
			got = append(got, fmt.Sprint(row.ids))
			for i, cell := range row.cells {
				got = append(got, spellResult(cell, q.Columns[i].Type))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %s, want %s", strings.Join(got, " "), want)
		}
	}
}

func TestTheCheckerNoticesEachMistake(t *testing.T) {
	c, _, r := smallCase()
	answer := c.Answer(&Query{Type: "inner", Per: "left", Ordered: true, Columns: []*Expr{sum(r, nil)}})
	schema := arrow.NewSchema([]arrow.Field{{Name: "l", Type: arrow.PrimitiveTypes.Int32}, {Name: "c", Type: arrow.PrimitiveTypes.Int64}}, nil)
	for rows, mistake := range map[string]string{
		`{"l":0,"c":8},{"l":1,"c":6}`:    "<nil>",
		`{"l":1,"c":6},{"l":0,"c":8}`:    "output row 0",
		`{"l":0,"c":8},{"l":0,"c":8}`:    "not twice",
		`{"l":0,"c":8},{"l":1,"c":7}`:    "want 6",
		`{"l":0,"c":8},{"l":1,"c":null}`: "want 6",
		`{"l":0,"c":8}`:                  "missing",
	} {
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader("["+rows+"]"))
		if err != nil {
			t.Fatal(err)
		}
		checker := answer.NewChecker()
		if err = checker.Add(batch); err == nil {
			err = checker.Finish()
		}
		if !strings.Contains(fmt.Sprint(err), mistake) {
			t.Errorf("%s: got %v, want %s", rows, err, mistake)
		}
	}
}

// Queries that fail, or that have no row, would pass nearly any join.
func TestQueriesAreTelling(t *testing.T) {
	seen, all := map[string]int{}, 0
	for seed := range uint64(60) {
		c, queries := GenerateQueries(seed)
		for _, q := range queries {
			all++
			if a := c.Answer(q); a.Fails || a.MayFail || a.SecondMatch || a.Rows() < 2 {
				continue
			}
			for feature, has := range map[string]bool{
				"rows": true, "per left": q.Per == "left", "per right": q.Per == "right", "having": q.Having != nil, "order": q.Ordered,
				"k": q.K > 1, "last ties": q.Ties == "last", "all ties": q.Ties == "all", "two distances": len(q.Distances) > 1,
				"a filter": strings.Contains(q.Select(), "FILTER"), "thousands of rows": max(c.Left.Rows, c.Right.Rows) > 1000,
			} {
				seen[feature] += map[bool]int{true: 1}[has]
			}
		}
	}
	t.Log(all, seen)
	for feature, count := range seen {
		if count < all/40 {
			t.Errorf("only %d of %d queries have %s", count, all, feature)
		}
	}
	if seen["rows"] < all*2/3 {
		t.Errorf("only %d of %d queries have rows", seen["rows"], all)
	}
}
