package expr

import (
	"math"
	"slices"
	"strings"
)

const anyArity = -1 // one or more

var builtins = map[string]struct {
	op    Op
	arity int
}{
	"abs": {OpAbs, 1}, "least": {OpLeast, anyArity}, "greatest": {OpGreatest, anyArity}, "coalesce": {OpCoalesce, anyArity},
	"sqrt": {OpSqrt, 1}, "floor": {OpFloor, 1}, "ceil": {OpCeil, 1}, "pow": {OpPow, 2},
	"sin": {OpSin, 1}, "cos": {OpCos, 1}, "asin": {OpAsin, 1}, "radians": {OpMul, 1},
	"xor": {OpBitXor, 2}, "bit_count": {OpBitCount, 1},
	"length": {OpLength, 1}, "lower": {OpLower, 1}, "starts_with": {OpStartsWith, 2}, "contains": {OpContains, 2},
	"masklen": {OpMaskLength, 1},
}

func (c *checker) call(s *syntax) *Node {
	name := strings.ToLower(s.names[0].text)
	builtin, ok := builtins[name]
	if !ok || c.hostDefines(name) {
		return c.hostCall(s, name)
	}
	c.countArguments(s, name, builtin.arity)
	at, op, args := s.span, builtin.op, c.checkAll(s.args)
	switch op {
	case OpLeast, OpGreatest, OpCoalesce:
		if len(args) == 1 {
			return args[0]
		}
		t := c.unify(at, name, args)
		if op != OpCoalesce {
			c.requireOrder(args...)
		}
		return c.node(at, op, t, args...)
	case OpAbs:
		if args[0].Type.Kind == Interval {
			args[0] = c.cast(at, args[0], Type{Kind: Duration, Scale: nanoScale})
		}
		n := c.signed(name, args[0])
		return c.node(at, op, signedType(n.Type), n)
	case OpBitXor, OpBitCount:
		return c.onBits(at, name, op, args)
	case OpMaskLength:
		return c.node(at, op, intType, c.address(name, args[0]))
	case OpLength:
		if args[0].Type.Form == Binary {
			op = OpByteLength
		}
		return c.onText(at, name, op, intType, args)
	case OpLower:
		return c.onText(at, name, op, textType, args)
	case OpStartsWith, OpContains:
		return c.onText(at, name, op, boolType, args)
	case OpFloor, OpCeil:
		if t := args[0].Type; t.Kind == Int || t.Kind == Decimal && t.Scale <= 0 {
			return args[0]
		} else if t.Kind == Decimal {
			return c.node(at, op, Type{Kind: Decimal}, args...)
		}
	}
	return c.onFloats(at, name, op, args)
}

func (c *checker) countArguments(s *syntax, name string, want int) {
	switch got := len(s.args); {
	case want == anyArity && got == 0:
		c.fail(s.span, "%s takes at least 1 argument", name)
	case want == 1 && got != 1:
		c.fail(s.span, "%s takes 1 argument, not %d", name, got)
	case want != anyArity && got != want:
		c.fail(s.span, "%s takes %d arguments, not %d", name, want, got)
	}
}

func (c *checker) onFloats(at span, name string, op Op, args []*Node) *Node {
	for i, n := range args {
		if !isNumeric(n.Type.Kind) && n.Type.Kind != Null {
			c.fail(n.span(), "%s needs a number, not %s", name, c.describe(n))
		}
		args[i] = c.toFloat(n)
	}
	switch {
	case name == "radians":
		args = append(args, c.constant(at, doubleType, Value{Float: math.Pi / 180}))
	case op == OpPow && args[1].Op == OpConst && args[1].Value == Value{Float: 2}:
		op, args[1] = OpMul, args[0]
	}
	return c.node(at, op, doubleType, args...)
}

func (c *checker) onText(at span, user string, op Op, result Type, args []*Node) *Node {
	for i, n := range args {
		args[i] = c.require(user, n, textType)
		if result.Kind == Text {
			result.Form = max(result.Form, n.Type.Form)
		}
	}
	return c.node(at, op, result, args...)
}

func (c *checker) hostDefines(name string) bool {
	return slices.ContainsFunc(c.scope.Functions, func(f *Function) bool { return strings.ToLower(f.Name) == name })
}

func (c *checker) hostCall(s *syntax, name string) *Node {
	var others []string
	for _, f := range c.scope.Functions {
		if strings.ToLower(f.Name) != name {
			others = append(others, f.Name)
			continue
		}
		c.countArguments(s, f.Name, len(f.Params))
		args := c.checkAll(s.args)
		for i, n := range args {
			args[i] = c.cast(n.span(), n, f.Params[i])
		}
		return c.seal(s.span, &Node{Op: OpCall, Type: plainType(f.Result), Args: args, Function: f})
	}
	at := s.names[0].span
	c.fail(at, "unknown function %s%s", c.quote(at), suggestKey(name, builtins, others...))
	return nil
}
