package expr

import (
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
		{Op: OpLike, Symbol: "LIKE", Operands: two, typing: takingText(boolType), meaning: like, prepare: constantPattern, cost: 30},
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
