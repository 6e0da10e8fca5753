package expr

import (
	"fmt"

	"github.com/weft/weft/internal/sqltext"
)

// Selected is one column of a select list.
type Selected struct {
	Side  Side
	Index int
	Name  string // the alias, or ""
}

// Select reads a list of columns such as `l.id, r.name AS city`. It takes bare and "quoted" names,
// l.* and r.* for all of one side, and * for all of both. A mistake in text is an *Error.
func Select(text string, scope Scope) (_ []Selected, err error) {
	defer catch(&err)
	p := newParser(text)
	c := &checker{source: p.source, scope: scope}
	var list []Selected
	for more := true; more; more = p.accept(",") {
		if list = append(list, c.selection(p)...); len(list) > MaxNodes {
			p.fail(p.next.span, "the list is too long: the limit is %d columns", MaxNodes)
		}
	}
	if p.next.kind != tokenEnd {
		p.expected("a comma or the end (a list holds only columns, each with an optional AS name)")
	}
	return list, nil
}

func (c *checker) selection(p *parser) []Selected {
	if p.accept("*") {
		return append(c.everyColumn(Left), c.everyColumn(Right)...)
	}
	names := []token{p.name()}
	for p.accept(".") {
		if side, ok := sideNamed(names[0]); ok && len(names) == 1 && p.accept("*") {
			return c.everyColumn(side)
		}
		names = append(names, p.name())
	}
	at := span{names[0].start, p.taken}
	column := c.column(at, names)
	if len(column.Path) > 1 {
		c.fail(at, "%s is a field of a struct: only whole columns can be selected", c.quote(at))
	}
	selected := Selected{Side: column.Side, Index: column.Path[0]}
	if p.accept("AS") {
		alias := p.name()
		if selected.Name = alias.text; alias.text == "" {
			c.fail(alias.span, "an alias cannot be empty")
		}
	}
	return []Selected{selected}
}

func (c *checker) everyColumn(side Side) []Selected {
	list := make([]Selected, len(c.scope.fields(side)))
	for i := range list {
		list[i] = Selected{Side: side, Index: i}
	}
	return list
}

// CheckDistinct refuses output columns that share a name, since a reader would drop or rename one of them.
func CheckDistinct(names []string) error {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] {
			return &Error{Message: fmt.Sprintf("two output columns are named %q; select one of them, or rename one with AS", sqltext.Brief(name))}
		}
		seen[name] = true
	}
	return nil
}
