package expr

import (
	"slices"

	"github.com/weft/weft/internal/sqltext"
)

// facts are worked out once from a node and its operands.
type facts struct {
	uses  [2]bool // by Side
	calls bool    // a host's function
	size  int     // as MaxNodes counts it
	cost  int     // a rough time per row

	failure *Error     // an overflow or a failed cast here, without its Value
	pattern *pattern   // of a LIKE with a constant pattern
	members *memberSet // of an OR that compares one value with constants
}

// NewColumn returns a node that reads a column. String writes it as l.name or r.name, so different columns
// need different names; with an empty name it writes the path.
func NewColumn(side Side, path []int, t Type, name string) *Node {
	n := &Node{Op: OpColumn, Type: t, Side: side, Path: slices.Clone(path)}
	if name != "" {
		n.label = sqltext.Name(name)
	}
	n.facts = n.study()
	return n
}

// WithArgs returns a copy of n with other operands, which must have the types of those that they replace.
func (n *Node) WithArgs(args []*Node) *Node {
	changed := *n
	changed.Args = slices.Clone(args)
	changed.facts = changed.study()
	if n.facts != nil {
		changed.facts.failure = n.facts.failure
	}
	return &changed
}

// Uses reports whether n reads a column of the side.
func (n *Node) Uses(side Side) bool { return n.known().uses[side] }

func (n *Node) known() *facts {
	if n.facts != nil {
		return n.facts
	}
	return n.study()
}

func (n *Node) span() span { return span{n.Start, n.End} }

func (n *Node) study() *facts {
	f := &facts{calls: n.Op == OpCall, size: 1 + (len(n.Value.Text)+len(n.label))/16, cost: n.ownCost()}
	for _, arg := range n.Args {
		a := arg.known()
		f.uses = [2]bool{f.uses[Left] || a.uses[Left], f.uses[Right] || a.uses[Right]}
		f.calls = f.calls || a.calls
		f.size = min(f.size+a.size, MaxNodes+1)
		f.cost = min(f.cost+a.cost, 1<<29)
	}
	switch n.Op {
	case OpColumn:
		f.uses[n.Side] = true
	case OpOr:
		f.members = newMemberSet(n.Args)
	case OpLike:
		if p := n.Args[1]; p.Op == OpConst {
			f.pattern = new(pattern)
			f.pattern.compile(p.Value.Text)
		}
	}
	f.failure = n.newFailure()
	return f
}

func (n *Node) ownCost() int {
	switch n.Op {
	case OpConst, OpNot:
		return 0
	case OpColumn:
		if n.Type.Kind == Text {
			return 3
		}
	case OpDiv, OpQuo, OpRem, OpSqrt:
		return 4
	case OpLength, OpStartsWith, OpContains, OpCast, OpPow, OpSin, OpCos, OpAsin:
		return 12
	case OpLower, OpLike, OpAddInterval:
		return 30
	}
	return 1
}

// newFailure returns nil for an operation that cannot fail.
func (n *Node) newFailure() *Error {
	text := func(n *Node) string {
		if n.Source == "" {
			return "an expression"
		}
		return source(n.Source).quote(n.span())
	}
	e := Error{Source: n.Source, Start: n.Start, End: n.End, Cause: ErrOverflow}
	switch n.Op {
	case OpCast:
		e.Message, e.Cause = "cannot cast "+text(n.Args[0])+" to "+n.Type.String(), ErrCast
	case OpAdd, OpSub, OpMul, OpQuo, OpRem, OpNeg, OpAbs, OpAddInterval, OpMulInterval:
		switch n.Type.Kind {
		case Float:
			return nil
		case Int:
			e.Message = "integer overflow in " + text(n)
		case Decimal:
			e.Message = "decimal overflow in " + text(n)
		default:
			e.Message = "time overflow in " + text(n)
		}
	default:
		return nil
	}
	return new(e)
}
