package lower

import (
	"sync"

	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/expr"
)

// rule lowers an operation, given its lowered operands.
type rule func(l *Lowering, n *expr.Node, args []Number) Number

// lowering is what the Lowering cell of the language's table names.
type lowering struct {
	rule rule
	// serves picks the nodes that the rule is for, among those whose operands are all numbers. If it is nil, that is all.
	serves func(n *expr.Node) bool
}

// isTruth is the name for the operations that Lowering.Truth takes apart.
const isTruth = "truth"

// lowerings has an entry for each operation that has lanes. It is made on first use, since rules refer back to it.
var lowerings func() map[expr.Op]lowering

func init() { lowerings = sync.OnceValue(resolveLowerings) }

func resolveLowerings() map[expr.Op]lowering {
	named := map[string]lowering{
		isTruth:       {},
		"quotient":    {division(lane.Quo), worthLanes},
		"remainder":   {division(lane.Rem), worthLanes},
		"bitwise and": {rule: bitwise(lane.And)},
		"bitwise or":  {rule: bitwise(lane.Or)},
		"bitwise xor": {rule: bitwise(lane.Xor)},
		"bit count":   {rule: bitwise(lane.Popcount)},
		"shift left":  {rule: shift(lane.Shl)},
		"shift right": {rule: shift(lane.Shr)},
		"least":       {rule: extreme(lane.Min)},
		"greatest":    {rule: extreme(lane.Max)},
		"coalesce":    {rule: (*Lowering).coalesce},
		"case":        {rule: (*Lowering).chooseCase},
		"power":       {rule: (*Lowering).power},
		"rescale":     {rule: (*Lowering).rescale},
		"to float":    {(*Lowering).toFloat, convertsExactly},
		"cast":        {(*Lowering).cast, castsInLanes},
		"floor":       {rounding(lane.Floor), roundsInLanes},
		"ceil":        {rounding(lane.Ceil), roundsInLanes},
	}
	resolved := map[expr.Op]lowering{}
	for _, row := range expr.Operations() {
		if own, known := named[row.Lowering]; known {
			resolved[row.Op] = own
		} else if op, known := lane.OpNamed(row.Lowering); known {
			resolved[row.Op] = lowering{arithmetic(op), func(n *expr.Node) bool { return op.Computes(laneType(n.Type)) && worthLanes(n) }}
		}
	}
	return resolved
}

// IsNumber reports whether lanes can hold values of a type.
func IsNumber(t expr.Type) bool { return t.Kind.Exact() || t.Kind == expr.Float || t.Kind == expr.Bool }

func laneType(t expr.Type) lane.Type {
	if t.Kind == expr.Float {
		return lane.F64
	}
	return lane.I64
}

// hasLanes reports whether the operation at the top of n is done in lanes.
func hasLanes(n *expr.Node) bool {
	if n.Op == expr.OpIsNull {
		return true
	}
	for _, arg := range n.Args {
		if !IsNumber(arg.Type) {
			return false
		}
	}
	found, known := lowerings()[n.Op]
	return known && (found.serves == nil || found.serves(n))
}

// worthLanes turns down one side's arithmetic on uint64. Half of those values would be in doubt for every pair,
// and the exact evaluator can settle them once a row.
func worthLanes(n *expr.Node) bool {
	return paired(n) || !n.Args[0].Type.Unsigned && !n.Args[len(n.Args)-1].Type.Unsigned
}

// convertsExactly turns down one side's values that may have more digits than a float, for the same reason.
func convertsExactly(n *expr.Node) bool {
	from := n.Args[0]
	return from.Type.Kind == expr.Int || paired(n) || from.Op == expr.OpColumn && from.Type.Kind == expr.Decimal && from.Type.Precision <= exactDigits
}

func isChoice(op expr.Op) bool {
	return op == expr.OpLeast || op == expr.OpGreatest || op == expr.OpCoalesce || op == expr.OpCase
}

func isComparison(op expr.Op) bool {
	return op == expr.OpEq || op == expr.OpLt || op == expr.OpLe || op == expr.OpSame
}
