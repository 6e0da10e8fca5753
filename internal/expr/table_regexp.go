package expr

import (
	"regexp"
	"strings"

	"github.com/weft/weft/internal/sqltext"
)

// regexpRows has the functions on regular expressions. Go's take time in proportion to the text, whatever the pattern.
func regexpRows() []*Operation {
	return []*Operation{
		{
			Name: "regexp_matches", Operands: Arity{2, 3}, typing: matchingRegexp, meaning: strict2(matchesRegexp),
			prepare: constantRegexp, failure: badRegexp, cost: 200,
		},
		{
			Name: "regexp_extract", Operands: Arity{2, 4}, typing: extractingRegexp, meaning: strict3(extractedRegexp),
			prepare: constantRegexp, failure: badRegexp, cost: 300,
		},
	}
}

// regexpOperands checks a call's text and pattern. Options, if it has them at a place, become a part of the pattern.
func (c *checker) regexpOperands(k call, options int) (text, pattern *Node) {
	text, pattern = c.require(k.name, k.args[0], textType), c.require(k.name, k.args[1], textType)
	if len(k.args) > options {
		flags := c.constantOf(k.name, "text of options", k.args[options], textType)
		if strings.Trim(flags.Text, "ics") != "" {
			c.fail(k.args[options].span(), "%s has the options i (any case), c (exact case) and s (a dot matches a newline)", k.name)
		}
		flags.Text = strings.NewReplacer("i", "(?i)", "c", "(?-i)", "s", "(?s)").Replace(flags.Text)
		pattern = c.spell(pattern.span(), "||", c.constant(k.at, textType, flags), pattern)
	}
	if isTextLiteral(pattern) {
		if _, err := regexp.Compile(pattern.Value.Text); err != nil {
			c.fail(pattern.span(), "the pattern is not a regular expression: %s", sqltext.Brief(strings.TrimPrefix(err.Error(), "error parsing regexp: ")))
		}
	}
	return text, pattern
}

func matchingRegexp(c *checker, k call) *Node {
	text, pattern := c.regexpOperands(k, 2)
	return c.node(k.at, k.Op, boolType, text, pattern)
}

func extractingRegexp(c *checker, k call) *Node {
	text, pattern := c.regexpOperands(k, 3)
	var group Value
	if len(k.args) > 2 {
		if group = c.constantOf(k.name, "number of a group", k.args[2], intType); group.Int < 0 || group.Big != nil {
			c.fail(k.args[2].span(), "%s counts groups from 1, with 0 for the whole match", k.name)
		}
	}
	return c.node(k.at, k.Op, plainType(text.Type), text, pattern, c.constant(k.at, intType, group))
}

func constantRegexp(n *Node) any {
	if isTextLiteral(n.Args[1]) {
		if compiled, err := regexp.Compile(n.Args[1].Value.Text); err == nil {
			return compiled
		}
	}
	return nil
}

func badRegexp(n *Node) (string, error) {
	return "the pattern in " + n.written() + " is not a regular expression", ErrCast
}

// keptRegexps is the most patterns from a column that an evaluator keeps compiled.
const keptRegexps = 2048

// regexpOf returns nil for a bad pattern.
func (e *Evaluator) regexpOf(n *Node, pattern string) *regexp.Regexp {
	compiled, known := n.known().prepared.(*regexp.Regexp)
	if !known {
		compiled, known = e.regexps[pattern]
	}
	if known {
		return compiled
	}
	if e.regexps == nil {
		e.regexps = map[string]*regexp.Regexp{}
	}
	// Patterns come round in turn, so dropping one at random keeps more hits than dropping the oldest.
	for other := range e.regexps {
		if len(e.regexps) < keptRegexps {
			break
		}
		delete(e.regexps, other)
	}
	pattern = strings.Clone(pattern) // It may be a view of a batch.
	compiled, _ = regexp.Compile(pattern)
	e.regexps[pattern] = compiled
	return compiled
}

func matchesRegexp(e *Evaluator, n *Node, x, pattern *Value) Value {
	compiled := e.regexpOf(n, pattern.Text)
	if compiled == nil {
		return e.failed(n, x, pattern)
	}
	return truth(compiled.MatchString(x.Text))
}

// extractedRegexp gives an empty text where there is no match, or no such group.
func extractedRegexp(e *Evaluator, n *Node, x, pattern, group *Value) Value {
	compiled := e.regexpOf(n, pattern.Text)
	if compiled == nil {
		return e.failed(n, x, pattern)
	}
	if group.Int == 0 {
		return Value{Text: compiled.FindString(x.Text)}
	}
	if groups := compiled.FindStringSubmatch(x.Text); group.Int < int64(len(groups)) {
		return Value{Text: groups[group.Int]}
	}
	return Value{}
}
