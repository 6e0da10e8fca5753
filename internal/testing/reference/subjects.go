package reference

import (
	"fmt"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// subjects make predicates that the grammar would seldom or never come upon.
var subjects = []func(*generator) *Expr{
	(*generator).onAddresses, (*generator).onAddresses, (*generator).onUUIDs, (*generator).onNames, (*generator).onNames,
	(*generator).onCalendar, (*generator).onCalendar, (*generator).onWrittenDates, (*generator).onStructs,
}

func (g *generator) onNames() *Expr {
	a := pick(g.random, left, right)
	x, y := g.value(Text, a, g.IntN(2)), g.value(Text, both-a, g.IntN(2))
	switch g.IntN(8) {
	case 0, 1:
		return g.threshold(levenshtein(x, y))
	case 2:
		return compare(levenshtein(x, y), g.comparison(), pick(g.random, length(x), arithmetic(length(y), "*", pointLiteral("0.25"))))
	case 3, 4:
		return g.threshold(jaroWinkler(x, y))
	case 5:
		return g.negation().of(endsWith(x, y))
	case 6:
		return and(hasRunOfA(x), like(x, g.negation(), y))
	}
	return likeInAnyCase(x, g.negation(), pick(g.random, y, concat(y, textLiteral("%"))))
}

// changedText makes one text of others.
func (g *generator) changedText(s sides, depth int) *Expr {
	a, b := g.split(s)
	x := g.value(Text, s, depth-1)
	short := func() *Expr { return textLiteral(pick(g.random, "", "a", "a", "b", "é", "ab", " a")) }
	switch g.IntN(9) {
	case 0:
		return concat(g.value(Text, a, depth-1), g.value(Text, b, depth-1))
	case 1:
		return replace(x, short(), short())
	case 2:
		return trim(x, short())
	case 3, 4:
		return substr(x, pick(g.random, 1, 1, 1, 0, 2, -1, -3), pick(g.random, 0, 1, 2, 5, 40, -2))
	case 5:
		return splitPart(x, short(), g.IntN(6)-2)
	}
	return pick(g.random, lower, lower, upper, stripAccents, runOfA)(x)
}

func (g *generator) onCalendar() *Expr {
	instant := func(s sides) *Expr {
		e := g.column(s, pick(g.random, Date, Timestamp, Timestamp))
		if g.oneIn(2) {
			return localTime(e, pick(g.random, "Europe/Oslo", "America/St_Johns", "Pacific/Apia"))
		}
		return e
	}
	a, unit := pick(g.random, left, right), pick(g.random, "year", "month", "day", "hour")
	x, y := instant(a), instant(both-a)
	switch g.IntN(5) {
	case 0:
		return compare(dateTrunc(unit, x), g.comparison(), pick(g.random, y, dateTrunc(unit, y)))
	case 1:
		return compare(extract(unit, x), g.comparison(), extract(unit, y))
	case 2:
		return g.threshold(epoch(timeArithmetic(dateTrunc(unit, x), "-", y)))
	case 3:
		return g.threshold(arithmetic(epoch(x), "-", epoch(y)))
	}
	return compare(castToDate(x), g.comparison(), castToDate(y))
}

func (g *generator) onWrittenDates() *Expr {
	name := pick(g.random, "strptime", "try_strptime")
	read := func(s sides) *Expr {
		written := g.textColumn(s, func() string {
			return fmt.Sprintf(pick(g.random, "%d %s %d", "%02d %s %d"), pick(g.random, 1, 9, 28), pick(g.random, "Jan", "FEB", "dec"), 2023+g.IntN(2))
		})
		return strict(Type{Kind: Timestamp}, name+"(%v, '%%d %%b %%Y')", func(v []Value) Value {
			t, err := time.Parse("2 Jan 2006", v[0].Text)
			switch {
			case err == nil:
				return exact(sinceEpoch(t))
			case name == "strptime":
				return failure
			}
			return null
		}, written)
	}
	return compare(read(left), g.comparison(), read(right))
}

// onStructs compares structs of one field, whose types differ. The structs are never NULL, though their fields may be.
func (g *generator) onStructs() *Expr {
	field := func(s sides) (member *Expr, owner string) {
		leaf := pick(g.random, arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Uint16)
		member = g.ownColumn(s, Int, leaf, func() Value { return whole(g.Int64N(6)) })
		c := member.column
		owner, c.private = strings.TrimSuffix(c.Name, ".x"), true
		if owner != c.Name {
			c.field.Type = c.field.Type.(*arrow.StructType).Field(1).Type
		}
		c.Name, c.field.Type = owner+".x", arrow.StructOf(arrow.Field{Name: "x", Type: c.field.Type, Nullable: true})
		return member, owner
	}
	x, xOwner := field(left)
	y, yOwner := field(right)
	operator := pick(g.random, "=", "=", "IS NOT DISTINCT FROM", "<>", "IS DISTINCT FROM")
	differ := distinct(x, plain, y)
	if operator == "=" || operator == "IS NOT DISTINCT FROM" {
		differ = not(differ)
	}
	return spelled(differ, "("+xOwner+" "+operator+" "+yOwner+")")
}
