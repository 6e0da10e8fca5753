package expr

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

var twoTables = Scope{
	Left:     []Field{{Name: "id", Type: intType}, {Name: "a b", Type: intType}, {Name: "nothing"}},
	Right:    []Field{{Name: "id", Type: intType}, {Name: "s", Type: textType}, {Name: "tags", Type: Type{Kind: Other}}},
	Numbered: [2]bool{true, true},
}

func TestWhatASelectListGives(t *testing.T) {
	for text, want := range map[string]string{
		`r.ID as city, "a b"`:                     `city=r.id a b=l."a b"`,
		"":                                        `id=l.id a b=l."a b" nothing=l.nothing id_right=r.id s=r.s tags=r.tags`,
		"r.* EXCLUDE (tags, S), l.id":             "id_right=r.id id=l.id",
		"* EXCLUDE (id, r.tags, l.NOTHING)":       `a b=l."a b" s=r.s`,
		"l.rowid, r.ROWID":                        "rowid=l.rowid rowid_right=r.rowid",
		"r.id  -  l.id, coalesce(s)":              "r.id  -  l.id=r.id - l.id coalesce(s)=r.s",
		"l.id + 1 AS next, next * 2 AS s, s AS t": "next=l.id + 1 s=(l.id + 1) * 2 t=r.s",
	} {
		s, err := Select(Request{Select: text}, twoTables)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		var got []string
		for _, column := range s.Columns {
			got = append(got, column.Name+"="+column.Value.String())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %s, want %s", text, strings.Join(got, " "), want)
		}
	}
}

func TestAKeywordAloneInASelectListIsItsColumn(t *testing.T) {
	scope := Scope{Left: []Field{{Name: "end", Type: intType}, {Name: "true", Type: intType}, {Name: "case", Type: intType}}}
	s, err := Select(Request{Select: "END, true AS t, CASE WHEN true THEN 1 END AS one, false, case"}, scope)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []Op{OpColumn, OpColumn, OpConst, OpConst, OpColumn} {
		if column := s.Columns[i]; column.Value.Op != want {
			t.Errorf("%s is %s", column.Name, column.Value)
		}
	}
}

func TestAConstantAddressIsOutputAsConstantText(t *testing.T) {
	s, err := Select(Request{Select: "INET '10.0.0.0/8'"}, twoTables)
	if err != nil {
		t.Fatal(err)
	}
	if n := s.Columns[0].Value; n.Op != OpConst || n.Value.Text != "10.0.0.0/8" {
		t.Errorf("got %s", n)
	}
}

func TestHavingPrefersTheOutputsNames(t *testing.T) {
	s, err := Select(Request{Select: "length(r.s) AS s", Having: "s > 1 AND r.s <> ''"}, twoTables)
	if err != nil || !strings.Contains(s.Having.String(), "1 < length(r.s)") {
		t.Errorf("got %v, %v", s, err)
	}
}

func TestMistakesInASelectList(t *testing.T) {
	perLeft := func(text string) Request { return Request{Select: text, Grouped: true} }
	doubling := "l.id AS c0"
	for i := range 30 {
		doubling += fmt.Sprintf(", c%d + c%d AS c%d", i, i, i+1)
	}
	for want, r := range map[string]Request{
		"expected a value":             {Select: "l.id,"},
		"ambiguous":                    {Select: "rowid"},
		"alias cannot be empty":        {Select: `l.id AS ""`},
		"did you mean r.tags":          {Select: "r.* EXCLUDE (tag)"},
		"did you mean total":           {Select: "l.id AS total", Having: "totl > 1"},
		"leaves no column":             {Select: "r.* EXCLUDE (id, s, tags)"},
		"--per":                        {Select: "count(*)"},
		"--nearest":                    {Select: "match_rank()"},
		"too long":                     {Select: doubling},
		"r.s differs":                  perLeft("l.id, r.s || 'x'"),
		"r.* differs":                  perLeft("r.*"),
		"match_rank() differs":         {Select: "match_rank()", Grouped: true, Ranked: true},
		"inside another aggregate":     perLeft("sum(count(*))"),
		"only count takes *":           perLeft("sum(*)"),
		"abs is not an aggregate":      perLeft("abs(DISTINCT l.id)"),
		"sum needs a number":           perLeft("sum(r.s)"),
		"a value that has an order":    perLeft("min(r.tags)"),
		"DISTINCT needs one value":     perLeft("count(DISTINCT r.tags)"),
		"must be a constant":           perLeft("string_agg(r.s, r.s)"),
		"needs numbers, dates or time": perLeft("covered(r.s, r.s)"),
		"did you mean median":          perLeft("medain(r.id)"),
	} {
		_, err := Select(r, twoTables)
		wantMistake(t, err, want)
	}
}

func FuzzSelect(f *testing.F) {
	f.Add("l.* EXCLUDE (id), count(DISTINCT r.s) FILTER (WHERE r.id > l.rowid) AS n", "n > 1", "l.id - r.id DESC, r.s")
	f.Add("arg_min(r.tags, r.id), covered(l.id, r.id) / 2 AS x, string_agg(r.s, '+'), x + 1", "median(match_rank()) = x", "NULL")
	f.Fuzz(func(t *testing.T, list, having, ranking string) {
		_, plain := Select(Request{Select: list, Having: having}, twoTables)
		_, grouped := Select(Request{Select: list, Having: having, Grouped: true, Ranked: true}, twoTables)
		_, ranked := CompileRanking(ranking, twoTables)
		for _, err := range []error{plain, grouped, ranked} {
			if mistake, is := errors.AsType[*Error](err); err != nil && (!is || mistake.End > len(mistake.Source)) {
				t.Errorf("got %#v", err)
			}
		}
	})
}
