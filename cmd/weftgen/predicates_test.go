package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/weft/weft/gen"
)

// families has every type that can be declared, with those that it can be compared to.
var families = [][]string{
	{"int8", "int16"}, {"int32", "int64"}, {"uint8", "uint16"}, {"uint32", "uint64"},
	{"float16", "float32"}, {"float64", "int16"}, {"decimal(9,2)", "decimal(40,4)"}, {"float64", "float32"},
	{"string", "binary"}, {"bool", "bool"}, {"date", "timestamp[s]"}, {"timestamp[ms]", "timestamp[us]"},
	{"timestamp[ns]", "timestamp[ns]"}, {"time[s]", "time[ms]"}, {"time[us]", "time[ns]"},
	{"duration[s]", "duration[ms]"}, {"duration[us]", "duration[ns]"},
}

// grammar draws expressions on the columns a and b, which are of one family, and the integer n.
type grammar struct{ *rand.Rand }

func (g grammar) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g grammar) compare(a, b string) string {
	return a + " " + g.pick("<", "<=", ">", ">=", "=", "<>") + " " + b
}

func (g grammar) number(depth int, whole bool) string {
	if depth == 0 {
		return fmt.Sprintf("(l.%s %s r.%s)", g.pick("a", "b"), g.pick("+", "-"), g.pick("a", "b"))
	}
	forms := []string{"(X + r.n)", "(l.n - X)", "(X * 3)", "abs(X)", "least(X, r.a)", "greatest(l.b, X)", "coalesce(X, l.n)",
		"CASE WHEN l.n < r.n THEN X ELSE r.b END"}
	if whole {
		forms = append(forms, "(X // 7)", "(X % 10)", "(X & 29)", "(X >> 1)", "bit_count(X)")
	}
	return strings.Replace(g.pick(forms...), "X", g.number(depth-1, whole), 1)
}

func (g grammar) predicate(family []string) string {
	var test string
	switch types := strings.Join(family, " "); {
	case strings.Contains(types, "float") || strings.Contains(types, "decimal"):
		test = g.compare(g.number(2, false), g.number(g.IntN(2), false))
	case strings.Contains(types, "int"):
		test = g.compare(g.number(2, true), g.number(g.IntN(2), true))
	default:
		test = fmt.Sprintf("(%s %s %s)", g.compare("l.a", "r.b"), g.pick("AND", "OR"), g.compare("l.b", "r.a"))
	}
	return g.pick("", "NOT ") + test + g.pick(" AND ", " OR ") + g.compare("l.n", "r.n")
}

func repeat(count int, separator string, term func(i int) string) string {
	terms := make([]string, count)
	for i := range terms {
		terms[i] = term(i)
	}
	return strings.Join(terms, separator)
}

func predicates() (list []gen.Predicate) {
	add := func(name, columns, text string) {
		list = append(list, gen.Predicate{Name: name, Left: columns, Right: columns, Text: text})
	}
	// Both sums use each difference, so all are alive between them.
	const vectors = 34
	difference := func(i int) string { return fmt.Sprintf("(l.x - r.x * %d)", i+2) }
	add("ManyVectors", "x:float64", repeat(vectors, " + ", difference)+" < "+
		repeat(vectors, " - ", func(i int) string { return difference(vectors - 1 - i) }))
	const columns = 30
	add("ManyColumns", repeat(columns, ",", func(i int) string { return fmt.Sprintf("c%d:float64", i) }),
		repeat(columns, " + ", func(i int) string { return fmt.Sprintf("l.c%d * r.c%d", i, i) })+" > 0")
	add("ManyMasks", "x:float64,y:float64",
		"CASE "+repeat(10, " ", func(i int) string { return fmt.Sprintf("WHEN l.x < r.x + 0.%d THEN l.y * %d", i, i+2) })+" ELSE l.y END < r.y")
	add("Division", "a:int16,b:int32", "(l.a - r.a) // 7 = (l.b + r.b) % 10")
	add("Calls", "x:float64", "sin(l.x - r.x) < sqrt(abs(l.x * r.x)) / 2")
	add("Window", "at:timestamp[us],key:string", "l.key = r.key AND r.at BETWEEN l.at - INTERVAL '5 microseconds' AND l.at")
	add("OddText", "a \"b\" */ `c`:int8,s:string",
		"l.\"a \"\"b\"\" */ `c`\" < r.\"a \"\"b\"\" */ `c`\" /* \" */ OR l.s = 'it''s\n*/ \\ %d \"); panic(\"' -- \r\n")
	g := grammar{rand.New(rand.NewPCG(1, 2))}
	for i, family := range families {
		add(fmt.Sprint("Random", i), fmt.Sprintf("a:%s,b:%s,n:int8", family[0], family[1]), g.predicate(family))
	}
	return list
}
