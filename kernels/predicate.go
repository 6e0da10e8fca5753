package kernels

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
}
