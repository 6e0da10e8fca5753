package expr

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"
)

// textRows has the functions that measure, test and change text.
func textRows() []*Operation {
	return []*Operation{
		{
			Name: "length", reserved: true, Operands: one, typing: measuring, cost: 12,
			meaning: ofOne(func(x *Value) Value { return Value{Int: int64(utf8.RuneCountInString(x.Text))} }),
		},
		{Name: "octet_length", meaning: ofOne(func(x *Value) Value { return Value{Int: int64(len(x.Text))} })},
		{Name: "lower", reserved: true, Operands: one, typing: takingText(textType), meaning: changingCase(unicode.ToLower), cost: 30},
		{Op: OpStartsWith, Name: "starts_with", reserved: true, Operands: two, typing: takingText(boolType), meaning: textTest(strings.HasPrefix), cost: 12},
		{Name: "contains", reserved: true, Operands: two, typing: takingText(boolType), meaning: textTest(strings.Contains), cost: 12},
		{Op: OpLike, Symbol: "LIKE", Operands: two, typing: takingText(boolType), meaning: like, prepare: constantPattern, cost: 30, screen: sharesEnds},
		{Symbol: "ILIKE", Operands: two, typing: likeInAnyCase},
		{Name: "literal_prefix", meaning: ofOne(literalPrefix), cost: 12},
		{Name: "literal_suffix", meaning: ofOne(literalSuffix), cost: 12},
		{Name: "ends_with", Operands: two, typing: takingText(boolType), meaning: textTest(strings.HasSuffix), cost: 12, screen: sharesSuffix},
		{Name: "reversed_bytes", meaning: strict1(reversedBytes), cost: 30},

		{Name: "upper", Operands: one, typing: takingText(textType), meaning: changingCase(toUpper), cost: 30},
		{Name: "strip_accents", Operands: one, typing: takingText(textType), meaning: strict1(withoutAccents), cost: 30},
		{Symbol: "||", Operands: two, typing: concatenating, meaning: strict2(concatenated), failure: tooLong, cost: 12},
		{Name: "replace", Operands: three, typing: takingText(textType), meaning: strict3(replaced), failure: tooLong, cost: 30},
		{Name: "trim", Operands: Arity{1, 2}, typing: trimming, meaning: strict2(trimmed), cost: 12},
		{Name: "substr", Operands: Arity{2, 3}, typing: slicing, meaning: strict3(substring), cost: 12, extent: prefixExtent},
		{Name: "split_part", Operands: three, typing: splitting, meaning: strict3(splitPart), cost: 30},
	}
}

// takingText is the typing of a function whose operands are all text. A text that it gives is binary if one of them is.
func takingText(result Type) func(*checker, call) *Node {
	return func(c *checker, k call) *Node {
		t := result
		for i, n := range k.args {
			k.args[i] = c.require(k.name, n, textType)
			if t.Kind == Text {
				t.Form = max(t.Form, n.Type.Form)
			}
		}
		return c.node(k.at, k.Op, t, k.args...)
	}
}

func measuring(c *checker, k call) *Node {
	if k.args[0].Type.Form == Binary {
		return c.apply(k.at, "octet_length", intType, k.args...)
	}
	return takingText(intType)(c, k)
}

func textTest(holds func(x, y string) bool) meaning {
	return strict2(func(_ *Evaluator, _ *Node, x, y *Value) Value { return truth(holds(x.Text, y.Text)) })
}

func changingCase(change func(rune) rune) meaning {
	return strict1(func(e *Evaluator, _ *Node, x *Value) Value { return Value{Text: e.mapRunes(x.Text, change)} })
}

func constantPattern(n *Node) any {
	if n.Args[1].Op != OpConst {
		return nil
	}
	fixed := new(pattern)
	fixed.compile(n.Args[1].Value.Text)
	return fixed
}

func like(e *Evaluator, n *Node, args operands, out []Value) {
	fixed, isFixed := n.known().prepared.(*pattern)
	for i := range out {
		switch x, y := args[0].at(i), args[1].at(i); {
		case passAbsent(x, y, &out[i]):
		case isFixed:
			out[i] = truth(fixed.matches(x.Text))
		default:
			e.pattern.compile(y.Text)
			out[i] = truth(e.pattern.matches(x.Text))
		}
	}
}

func likeInAnyCase(c *checker, k call) *Node {
	lowered := func(n *Node) *Node { return c.spell(n.span(), "lower", c.require(k.name, n, textType)) }
	return c.spell(k.at, "LIKE", lowered(k.args[0]), lowered(k.args[1]))
}

// sharesEnds screens a LIKE by what its pattern has before the first wildcard, and after the last.
func sharesEnds(c *checker, n *Node) *Node {
	at, text, pattern := n.span(), n.Args[0], n.Args[1]
	starts := c.node(at, OpStartsWith, boolType, text, c.apply(at, "literal_prefix", binaryType, pattern))
	ends := c.apply(at, "ends_with", boolType, text, c.apply(at, "literal_suffix", binaryType, pattern))
	return c.connect(at, OpAnd, starts, sharesSuffix(c, ends))
}

func literalSuffix(x *Value) Value { return Value{Text: x.Text[strings.LastIndexAny(x.Text, "%_")+1:]} }

func literalPrefix(x *Value) Value {
	if end := strings.IndexAny(x.Text, "%_"); end >= 0 {
		return Value{Text: x.Text[:end]}
	}
	return *x
}

func sharesSuffix(c *checker, n *Node) *Node {
	reversed := func(text *Node) *Node { return c.apply(n.span(), "reversed_bytes", binaryType, text) }
	return c.node(n.span(), OpStartsWith, boolType, reversed(n.Args[0]), reversed(n.Args[1]))
}

// concatenating casts operands of other types to text.
func concatenating(c *checker, k call) *Node {
	if k.args[0].Type.Kind == Bool && k.args[1].Type.Kind == Bool {
		c.fail(k.at, "|| joins texts: write OR between conditions")
	}
	for i, n := range k.args {
		if !isString(n.Type) {
			k.args[i] = c.cast(n.span(), n, textType)
		}
	}
	return takingText(textType)(c, k)
}

// spaces are the characters of Unicode's class Zs.
const spaces = " \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"

func trimming(c *checker, k call) *Node {
	if len(k.args) == 1 {
		k.args = append(k.args, c.constant(k.at, textType, Value{Text: spaces}))
	}
	return takingText(textType)(c, k)
}

func slicing(c *checker, k call) *Node {
	// Without a length it takes all that follows, however far before the text it starts.
	length := c.constant(k.at, Type{Kind: Int, Unsigned: true}, fromUint(math.MaxUint64))
	if len(k.args) == 3 {
		length = c.require(k.name, k.args[2], intType)
	}
	text := c.require(k.name, k.args[0], textType)
	return c.node(k.at, k.Op, plainType(text.Type), text, c.require(k.name, k.args[1], intType), length)
}

// prefixExtent bounds substr(text, 1, n). A prefix is never above its text, nor below the first n bytes of a lesser text.
func prefixExtent(_ *Evaluator, n *Node, args []Extent) Extent {
	text, start, length := args[0], n.Args[1], n.Args[2]
	if start.Op != OpConst || start.Value != (Value{Int: 1}) || length.Op != OpConst || length.Value.Int <= 0 {
		return Extent{}
	}
	least := text.Least.Text
	return extentOf(Value{Text: least[:min(int64(len(least)), length.Value.Int)]}, text.Greatest)
}

func splitting(c *checker, k call) *Node {
	text, separator := c.require(k.name, k.args[0], textType), c.require(k.name, k.args[1], textType)
	result := Type{Kind: Text, Form: max(text.Type.Form, separator.Type.Form)}
	return c.node(k.at, k.Op, result, text, separator, c.require(k.name, k.args[2], intType))
}
