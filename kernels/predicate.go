// Package kernels holds the types that the code written by weftgen fills in, and the functions that it calls.
// A host only hands a [Predicate] to a join.
package kernels

import "unsafe"

// Predicate is a join predicate that weftgen compiled into fused kernels. Only generated code fills one in.
//
// Kernels change a join's speed and never its result: where none fits the data or the CPU, stock kernels run.
type Predicate struct {
	// Text is the predicate. Left and Right declare its columns, as in "x:float64,y:float64".
	Text, Left, Right string
	// Assumptions are the kinds of data for which there are kernels, the quickest first.
	Assumptions []Assumption
	Variants    []Variant
}

// Assumption is what some fused kernels take for granted about every key.
type Assumption struct {
	// Min and Max bound the integers.
	Min, Max int64
	// Nulls allows NULL. AnyFloat allows NaN, and floats beyond the range of float32.
	Nulls, AnyFloat bool
}

// Variant is a predicate's kernels for one instruction set.
type Variant struct {
	ISA string
	// Features are those that the CPU must have.
	Features []string
	Lanes    []Lane
	// Whole are kernels that do a whole program each, as those that are compiled at run time do. Their results follow
	// their operands in the list, and they ignore out and flip.
	Whole []Lane
}

// Lane is a kernel that evaluates one expression.
type Lane struct {
	// Shape is the expression, in the compiler's notation.
	Shape string
	Run   LaneFunc
}

// LaneFunc evaluates an expression on rows × lanes cells, and writes them to out row after row.
// It trusts its arguments as assembly does.
//
// in points to two pointers for each operand: to its values, and to a uint32 for each row that says where
// among them the row starts. rows is positive, and lanes is a positive multiple of 64.
// A result that is a mask is inverted where flip, which is 0 or -1, is set.
type LaneFunc func(out, in unsafe.Pointer, rows, lanes, flip int)
