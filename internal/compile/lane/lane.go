// Package lane is the vector IR that the kernel compiler and the run time share: operations that never fail, on lanes
// of integers, floats and truth values. A lane is one element of a vector, and so one row or one pair of rows.
// The package knows nothing of NULL or errors, which arrive here as truth values.
package lane

// Type is what one lane holds.
type Type uint8

// The types. Kernels compute in those up to Mask; the unsigned ones are only loaded.
const (
	I8 Type = iota
	I16
	I32
	I64
	F32
	F64
	Mask // one bit a lane in memory
	U8
	U16
	U32
)

var typeTable = [...]struct {
	name string
	bits int
}{
	I8: {"i8", 8}, I16: {"i16", 16}, I32: {"i32", 32}, I64: {"i64", 64}, F32: {"f32", 32}, F64: {"f64", 64},
	Mask: {"mask", 1}, U8: {"u8", 8}, U16: {"u16", 16}, U32: {"u32", 32},
}

// Ints are the integer types that kernels compute in, narrowest first.
var Ints = []Type{I8, I16, I32, I64}

func (t Type) String() string { return typeTable[t].name }

// Bits is the size of a lane in memory.
func (t Type) Bits() int { return typeTable[t].bits }

// Bytes is the size of a lane that is not a Mask.
func (t Type) Bytes() int { return t.Bits() / 8 }

// IsFloat reports whether t is F32 or F64.
func (t Type) IsFloat() bool { return t == F32 || t == F64 }

// IsUnsigned reports whether a load of t extends with zeros.
func (t Type) IsUnsigned() bool { return t >= U8 }

// Op is an operation on lanes. Integers wrap, and floats follow IEEE 754.
type Op uint8

// The operations.
const (
	Input Op = iota // number Imm
	Const           // the bits in Imm
	// Lowest and Highest are the bounds of a build-side value over a tile, NaN left out.
	// Of a Mask they say whether all lanes are set, and whether any is.
	Lowest
	Highest

	Convert // widens, or drops high bits
	Bits    // the same bits, as another type of their width
	ToFloat
	ToInt // of a whole number up to MostToInt in size

	Add
	Sub
	Mul
	Square
	Neg
	Abs
	Min // a < b ? a : b
	Max // a > b ? a : b
	Quo // the divisor is not zero
	Rem // likewise; of floats too
	MulHi
	WithSign // b < 0 ? -a : a

	And
	Or
	Xor
	Not
	Shl // the count is below the lane's width
	Shr // likewise; fills with zeros
	Popcount

	Div
	Sqrt
	Floor
	Ceil
	Trunc
	Pow
	Atan2

	Lt
	Le // of floats
	Eq
	Select // a ? b : c

	// The language's curves, such as sin and exp, are numbered from here on.
	firstCurve
	// OpCount is where the kernel compiler starts to number operations of its own.
	OpCount Op = 192
)

// MostToInt is the largest operand of ToInt.
const MostToInt = 1<<51 - 1

// Compares reports whether op turns two numbers into a Mask.
func (op Op) Compares() bool { return op == Lt || op == Le || op == Eq }

// Result is the type that op gives when its last operand has type t.
func (op Op) Result(t Type) Type {
	switch {
	case op.Compares():
		return Mask
	case op == ToFloat:
		return F64
	case op == ToInt:
		return I64
	}
	return t
}

// Commutes reports whether the operands of op on t may change places.
func (op Op) Commutes(t Type) bool {
	switch op {
	case Add, Mul, MulHi, And, Or, Xor, Eq:
		return true
	case Min, Max:
		return !t.IsFloat()
	}
	return false
}

// Sides is the set of a join's inputs on which a value depends.
type Sides uint8

// In a kernel, a build-side value varies from lane to lane, and a probe-side value from row to row.
const (
	Build Sides = 1 << iota
	Probe
	Pair = Build | Probe
)

// Node is a value in every lane. A Graph makes equal nodes once, so pointers can be compared.
type Node struct {
	Op    Op
	Type  Type
	Args  []*Node
	Imm   int64
	Sides Sides
	// Range holds in every lane, also where the value stands for a NULL and is never used.
	Range Range
	// Wraps marks integer arithmetic whose true result may lie outside int64.
	Wraps bool
}

// Walk visits each node under the roots once, operands first. It does not look inside a node that is a leaf.
func Walk(roots []*Node, leaf func(*Node) bool, visit func(*Node)) {
	seen := map[*Node]bool{}
	var walk func(*Node)
	walk = func(n *Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		if !leaf(n) {
			for _, arg := range n.Args {
				walk(arg)
			}
		}
		visit(n)
	}
	for _, root := range roots {
		walk(root)
	}
}

// OneSided reports whether n is computed once a row, or is constant.
func (n *Node) OneSided() bool { return n.Sides != Pair }

// Loaded reports whether n is read from memory, not computed.
func (n *Node) Loaded() bool { return n.Op <= Highest }
