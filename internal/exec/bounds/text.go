package bounds

import (
	"slices"
	"strings"

	"github.com/weft/weft/internal/expr"
)

// Lanes hold no text. So where a text column meets a constant, each stands for its rank among all such constants.

var (
	rankType = expr.Type{Kind: expr.Int}
	boolType = expr.Type{Kind: expr.Bool}
)

func rewrite(root *expr.Node, replace func(*expr.Node) *expr.Node) *expr.Node {
	done := map[*expr.Node]*expr.Node{}
	var visit func(*expr.Node) *expr.Node
	visit = func(n *expr.Node) *expr.Node {
		if done[n] == nil {
			args := make([]*expr.Node, len(n.Args))
			for i, arg := range n.Args {
				args[i] = visit(arg)
			}
			done[n] = replace(n.WithArgs(args))
		}
		return done[n]
	}
	return visit(root)
}

func truthOf(op expr.Op, args ...*expr.Node) *expr.Node {
	return (&expr.Node{Op: op, Type: boolType}).WithArgs(args)
}

// prefixAsRange spells out the range of texts to which starts_with, or a LIKE that begins with plain text, keeps.
func prefixAsRange(n *expr.Node) *expr.Node {
	column, constant := columnAndConstant(n)
	if n.Op != expr.OpStartsWith && n.Op != expr.OpLike || column != n.Args[0] {
		return n
	}
	prefix, onlyPrefix := constant.Value.Text, true
	if n.Op == expr.OpLike {
		end := strings.IndexAny(prefix+"%", `%_\`)
		prefix, onlyPrefix = prefix[:end], prefix[end:] == "%"
	}
	past, exists := PastPrefix(prefix)
	if !exists {
		return n
	}
	text := func(s string) *expr.Node {
		return &expr.Node{Op: expr.OpConst, Type: column.Type, Value: expr.Value{Text: s}}
	}
	parts := []*expr.Node{truthOf(expr.OpLe, text(prefix), column), truthOf(expr.OpLt, column, text(past))}
	if !onlyPrefix {
		parts = append(parts, n)
	}
	return truthOf(expr.OpAnd, parts...)
}

func comparedText(n *expr.Node) (column, constant *expr.Node) {
	if n.Op < expr.OpEq || n.Op > expr.OpSame || n.Args[0].Type.Kind != expr.Text {
		return nil, nil
	}
	return columnAndConstant(n)
}

// rankTexts rewrites the comparisons of text columns with constants.
func (j *Judge) rankTexts(predicate *expr.Node) *expr.Node {
	predicate = rewrite(rewrite(predicate, prefixAsRange), func(n *expr.Node) *expr.Node {
		if column, constant := comparedText(n); column != nil {
			j.texts = append(j.texts, constant.Value.Text)
		}
		return n
	})
	slices.Sort(j.texts)
	j.texts = slices.Compact(j.texts)
	return rewrite(predicate, func(n *expr.Node) *expr.Node {
		column, constant := comparedText(n)
		if column == nil {
			return n
		}
		// The name keeps the rank apart from the column itself.
		ranks := expr.NewColumn(expr.Left, column.Path, rankType, "rank of "+column.String())
		j.ranked[ranks.String()] = column
		args := []*expr.Node{ranks, {Op: expr.OpConst, Type: rankType, Value: j.rank(constant.Value)}}
		if column != n.Args[0] {
			slices.Reverse(args)
		}
		return truthOf(n.Op, args...)
	})
}

func (j *Judge) rank(v expr.Value) expr.Value {
	below, found := slices.BinarySearch(j.texts, v.Text)
	if found {
		return expr.Value{Int: 2*int64(below) + 1}
	}
	return expr.Value{Int: 2 * int64(below)}
}
