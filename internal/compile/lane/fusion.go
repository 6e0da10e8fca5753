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

// Blocked returns the Fusion for as many rows at a time as so many vector registers have room for.
func (f Fusion) Blocked(registers int) Fusion {
	var vectors, scalars, constants int
	for _, step := range f.Steps {
		switch {
		case step.Type == Mask:
		case step.Op == Const:
			constants++
		case step.Op == Input && step.Scalar:
			scalars++
		case step.Op == Input:
			vectors++
		}
	}
	// Long programs gain nothing, as they seldom wait for a load.
	const working, mostSteps = 4, 120
	for f.Rows = 4; f.Rows > 1; f.Rows /= 2 {
		if vectors > 0 && f.Rows*(scalars+len(f.Results))+vectors+constants+working <= registers && f.Rows*len(f.Steps) <= mostSteps {
			break
		}
	}
	return f
}
