package lane

import "math"

// floatOps computes an operation as kernels do. One with a single operand ignores the second.
var floatOps = map[Op]func(a, b float64) float64{
	Add:    func(a, b float64) float64 { return a + b },
	Sub:    func(a, b float64) float64 { return a - b },
	Mul:    func(a, b float64) float64 { return a * b },
	Div:    func(a, b float64) float64 { return a / b },
	Square: func(a, _ float64) float64 { return a * a },
	Neg:    func(a, _ float64) float64 { return -a },
	Abs:    func(a, _ float64) float64 { return math.Abs(a) },
	Sqrt:   func(a, _ float64) float64 { return math.Sqrt(a) },
	Min: func(a, b float64) float64 {
		if a < b {
			return a
		}
		return b
	},
	Max: func(a, b float64) float64 {
		if a > b {
			return a
		}
		return b
	},
}

// OnFloats returns the function that op computes in one lane of F64, for the operations that a Graph folds.
// For the others it returns nil.
func (op Op) OnFloats() func(a, b float64) float64 {
	if curve := op.Curve(); curve != nil {
		return func(a, _ float64) float64 { return curve.F(a) }
	}
	return floatOps[op]
}

// isNaN reports whether n is the constant NaN.
func (n *Node) isNaN() bool { return n.Op == Const && n.Range.NaN }

// IsSumOfSquares reports whether a float is two or more squares, added up as floats or as integers.
func (n *Node) IsSumOfSquares() bool {
	if n.Op == ToFloat {
		n = n.Args[0]
	}
	isPart := func(m *Node) bool { return m.Op != Add }
	all := n.Op == Add
	Walk([]*Node{n}, isPart, func(m *Node) { all = all && !m.Wraps && (m.Op == Add || m.Op == Square) })
	return all
}
