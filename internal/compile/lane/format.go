package lane

import (
	"fmt"
	"strings"
)

var symbols = map[Op]string{
	Add: "+", Sub: "-", Mul: "*", Div: "/", Quo: "//", Rem: "%", And: "&", Or: "|", Shl: "<<", Shr: ">>", Lt: "<", Le: "<=", Eq: "=",
}

// Format spells a node for people, cut short if it is long. name spells an Input.
func (n *Node) Format(name func(*Node) string) string {
	const longest = 300
	var text strings.Builder
	var write func(n *Node, outermost bool)
	write = func(n *Node, outermost bool) {
		open, separator, end := n.Op.String()+"(", ", ", ")"
		switch {
		case text.Len() > longest:
			return
		case n.Op == Input:
			text.WriteString(name(n))
			return
		case n.Op == Const:
			text.WriteString(n.constant())
			return
		case n.Op == Convert:
			write(n.Args[0], outermost)
			return
		case symbols[n.Op] != "" && outermost:
			open, separator, end = "", " "+symbols[n.Op]+" ", ""
		case symbols[n.Op] != "":
			open, separator = "(", " "+symbols[n.Op]+" "
		}
		for _, arg := range n.Args {
			text.WriteString(open)
			write(arg, symbols[n.Op] == "")
			open = separator
		}
		text.WriteString(end)
	}
	if write(n, true); text.Len() > longest {
		return strings.ToValidUTF8(text.String()[:longest], "") + "…"
	}
	return text.String()
}

func (n *Node) constant() string {
	switch {
	case n.Type == Mask:
		return fmt.Sprint(n.Always())
	case n.Type.IsFloat():
		return fmt.Sprint(n.Float64())
	}
	return fmt.Sprint(n.Imm)
}
