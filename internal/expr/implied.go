package expr

import "slices"

// Unchecked is the text of a predicate on a table of which only some columns are known yet.
type Unchecked struct {
	Text       string
	Parameters map[string]any
	// Joined says that the predicate has two tables, of which this is the one on Side.
	Joined bool
	Side   Side
}

// Implied returns a predicate on the known columns that is FALSE or NULL only where the whole is FALSE or NULL too.
// It returns nil if there is none. Mistakes in the text are left for Compile to report.
func (u Unchecked) Implied(known []Field) *Node {
	scope := Scope{Left: known, Parameters: u.Parameters}
	if u.Side == Right {
		scope.Left, scope.Right = nil, known
	}
	check := func(s *syntax) (_ *Node, err error) {
		defer catch(&err)
		return (&checker{source: source(u.Text), scope: scope}).condition(s), nil
	}
	parse := func() (_ *syntax, err error) {
		defer catch(&err)
		return newParser(u.Text).whole(), nil
	}
	whole, err := parse()
	if err != nil {
		return nil
	}
	weaker := weaken(whole, func(s *syntax) bool {
		_, err := check(s)
		return err == nil && (!u.Joined || spellsExactly(s, known))
	})
	if weaker == nil {
		return nil
	}
	implied, _ := check(weaker) // A tree that is too large implies nothing.
	return implied
}

// weaken puts TRUE, which is nil, in place of the conditions under AND and OR that cannot be kept.
func weaken(s *syntax, keep func(*syntax) bool) *syntax {
	if s.form != formOperator || s.text != "AND" && s.text != "OR" {
		if keep(s) {
			return s
		}
		return nil
	}
	weaker := *s
	weaker.args = nil
	for _, arg := range s.args {
		if kept := weaken(arg, keep); kept != nil {
			weaker.args = append(weaker.args, kept)
		} else if s.text == "OR" {
			return nil
		}
	}
	switch len(weaker.args) {
	case 0:
		return nil
	case 1:
		return weaker.args[0]
	}
	return &weaker
}

// spellsExactly reports whether each name without l. or r. is that of a field, case included.
// One in another case could be the other table's.
func spellsExactly(s *syntax, fields []Field) bool {
	if s.form == formName && len(s.names) == 1 {
		return slices.ContainsFunc(fields, func(f Field) bool { return f.Name == s.names[0].text })
	}
	return !slices.ContainsFunc(s.args, func(arg *syntax) bool { return !spellsExactly(arg, fields) })
}
