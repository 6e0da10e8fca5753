package lane

import (
	"strconv"
	"strings"
)

// Fusion is a whole program as one kernel. Unlike a lone Shape it may have several results, lanes of several widths,
// and operands whose Op is Const: those have one value for all rows. Its results follow its operands in the kernel's list.
type Fusion struct {
	Steps Shape
	// Results are steps.
	Results []int
	// Rows rows meet each vector that is loaded, so they must all start at one place. The kernel takes a multiple of so many.
	Rows int
}

// Role is how a node enters a Fusion.
type Role uint8

// The roles.
const (
	Computed Role = iota
	VectorOperand
	ScalarOperand
	ConstantOperand
)

// Fuse returns the Fusion of some roots, for one row at a time, and the node of each of its operands.
func Fuse(roots []*Node, role func(*Node) Role) (f Fusion, operands []*Node) {
	position := map[*Node]int{}
	Walk(roots, func(n *Node) bool { return role(n) != Computed }, func(n *Node) {
		step := Step{Op: n.Op, Type: n.Type}
		if r := role(n); r != Computed {
			step.Op, step.Scalar, operands = Input, r == ScalarOperand, append(operands, n)
			if r == ConstantOperand {
				step.Op = Const
			}
		} else {
			for _, arg := range n.Args {
				step.Args = append(step.Args, position[arg])
			}
		}
		position[n], f.Steps = len(f.Steps), append(f.Steps, step)
	})
	for _, root := range roots {
		f.Results = append(f.Results, position[root])
	}
	f.Rows = 1
	return f, operands
}

// IsOperand reports whether the caller supplies the step's value.
func (s Step) IsOperand() bool { return s.Op == Input || s.Op == Const }

// String gives the form that generated code stores, such as "4 rows of 2: v.i32 s.i32 lt.mask:0,1".
// Code that users generated holds such text, so its meaning must never change.
func (f Fusion) String() string {
	text := strconv.Itoa(f.Rows) + " rows of"
	for _, result := range f.Results {
		text += " " + strconv.Itoa(result)
	}
	return text + ": " + f.Steps.String()
}

// ParseFusion is the inverse of Fusion.String.
func ParseFusion(text string) (f Fusion, ok bool) {
	head, steps, _ := strings.Cut(text, ": ")
	rows, results, _ := strings.Cut(head, " rows of ")
	var rowsErr, stepsErr error
	f.Rows, rowsErr = strconv.Atoi(rows)
	f.Steps, stepsErr = ParseShape(steps)
	for result := range strings.FieldsSeq(results) {
		step, err := strconv.Atoi(result)
		if err != nil || step < 0 || step >= len(f.Steps) {
			return f, false
		}
		f.Results = append(f.Results, step)
	}
	return f, rowsErr == nil && stepsErr == nil && f.Rows > 0 && len(f.Results) > 0
}

// CountsByte reports whether a step counts the bits of a vector's bytes, each combined with a scalar.
// A table of the scalar's own can do both at once. It also returns the step that combines them.
func (f Fusion) CountsByte(step Step) (combined Step, counts bool) {
	if step.Op != Popcount || step.Type != I8 {
		return combined, false
	}
	if combined = f.Steps[step.Args[0]]; !combined.Op.IsBitLogic() {
		return combined, false
	}
	vector, scalar := f.Steps[combined.Args[0]], f.Steps[combined.Args[1]]
	return combined, vector.Op == Input && !vector.Scalar && scalar.Op == Input && scalar.Scalar
}

// IsBitLogic reports whether each bit of the result depends on that bit of two operands alone.
func (op Op) IsBitLogic() bool { return op == And || op == Or || op == Xor }

// Blocked returns the Fusion for as many rows at a time as so many vector registers have room for.
func (f Fusion) Blocked(registers int) Fusion {
	var vectors, scalars, constants, counts int
	for _, step := range f.Steps {
		switch _, isCount := f.CountsByte(step); {
		case isCount:
			counts++
		case step.Type == Mask:
		case step.Op == Const:
			constants++
		case step.Op == Input && step.Scalar:
			scalars++
		case step.Op == Input:
			vectors++
		}
	}
	// Long programs gain nothing, as they seldom wait for a load. A count of bytes keeps its operands in memory.
	const working, mostSteps, stepsOfCount = 4, 120, 5
	each, shared, steps := max(0, scalars-counts)+len(f.Results), max(0, vectors-counts)+constants+working, len(f.Steps)-stepsOfCount*counts
	for f.Rows = 4; f.Rows > 1; f.Rows /= 2 {
		if vectors > 0 && f.Rows*each+shared <= registers && f.Rows*steps <= mostSteps {
			break
		}
	}
	return f
}
