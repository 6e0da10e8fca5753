package expr

import (
	"encoding/binary"
	"strings"
)

// Ranked is one of the expressions by which rows are put in order.
type Ranked struct {
	Value      *Node
	Descending bool
}

// CompileRanking checks a list such as `l.t - r.t, r.sequence DESC`. A mistake in text is an *Error.
func CompileRanking(text string, scope Scope) (list []Ranked, err error) {
	if err := validateFunctions(scope.Functions); err != nil {
		return nil, err
	}
	defer catch(&err)
	p, c := newParser(text), &checker{source: source(text), scope: scope}
	for more := true; more; more = p.accept(",") {
		if len(list) == MaxRanked {
			p.fail(p.next.span, "the list is too long: the limit is %d distances", MaxRanked)
		}
		term := Ranked{Value: c.ordered("a distance", c.check(p.expression(bindOr)))}
		term.Descending = !p.accept("ASC") && p.accept("DESC")
		list = append(list, term)
	}
	if p.next.kind != tokenEnd {
		p.expected("an operator, DESC, a comma or the end")
	}
	return list, nil
}

// MaxRanked is the most expressions in a ranking.
const MaxRanked = 64

// ordered gives a value a type that [Compare] takes.
func (c *checker) ordered(user string, n *Node) *Node {
	switch kind := n.Type.Kind; {
	case kind == Null:
		return c.null(n.span(), intType)
	case kind == Interval:
		return c.cast(n.span(), n, Type{Kind: Duration, Scale: nanoScale})
	case !hasValues(kind):
		c.fail(n.span(), "%s needs a value that has an order, not %s", user, c.describe(n))
	}
	c.requireOrder(n)
	return n
}

// Compare orders two values of a type that has an order. Neither is NULL or an error.
func Compare(t *Type, x, y *Value) int {
	switch t.Kind {
	case Float:
		return compareFloats(x.Float, y.Float)
	case Text:
		return strings.Compare(x.Text, y.Text)
	}
	return compareExact(x, y)
}

// Lead returns a number that never falls as a value rises: the value itself, or for a text its first bytes.
func Lead(n *Node) *Node {
	if n.Type.Kind != Text {
		return n
	}
	lead := derived(n, OpCall, intType, n)
	lead.Function = firstBytes
	return lead
}

var firstBytes = &Function{
	Name: "first bytes", Params: []Type{binaryType}, Result: intType,
	Call: func(args [][]Value, out []Value) error {
		for i, v := range args[0] {
			var first [8]byte
			copy(first[:], v.Text)
			out[i] = Value{Int: int64(binary.BigEndian.Uint64(first[:]) ^ 1<<63)}
		}
		return nil
	},
}
