package lane

import (
	"fmt"
	"strconv"
	"strings"
)

// Shape is the expression that one kernel computes: a list of steps, of which the last is the result.
// Its inputs are the kernel's operands, in order.
type Shape []Step

// Step is an operand of a kernel, or an operation on earlier steps.
type Step struct {
	Op   Op
	Type Type
	Args []int
	// Scalar marks an operand that has one value for a whole row of lanes.
	Scalar bool
}

// ShapeOf returns the shape of the part of an expression that depends on both sides.
func ShapeOf(root *Node) Shape {
	var shape Shape
	position := map[*Node]int{}
	Walk([]*Node{root}, (*Node).OneSided, func(n *Node) {
		step := Step{Op: Input, Type: n.Type, Scalar: n.Sides&Build == 0}
		if !n.OneSided() {
			step.Op = n.Op
			for _, arg := range n.Args {
				step.Args = append(step.Args, position[arg])
			}
		}
		position[n] = len(shape)
		shape = append(shape, step)
	})
	return shape
}

// Result is the last step.
func (s Shape) Result() Step { return s[len(s)-1] }

// Widest is the type of the shape's widest lanes.
func (s Shape) Widest() Type {
	widest := Mask
	for _, step := range s {
		if step.Type.Bits() > widest.Bits() {
			widest = step.Type
		}
	}
	return widest
}

// String gives the form that generated code stores, such as "v.i32 s.i32 add.i32:0,1".
// Code that users generated holds such text, so its meaning must never change.
func (s Shape) String() string {
	words := make([]string, len(s))
	for i, step := range s {
		words[i] = step.name() + "." + step.Type.String()
		separator := ":"
		for _, arg := range step.Args {
			words[i] += separator + strconv.Itoa(arg)
			separator = ","
		}
	}
	return strings.Join(words, " ")
}

func (s Step) name() string {
	switch {
	case s.Op != Input:
		return s.Op.String()
	case s.Scalar:
		return "s"
	}
	return "v"
}

// Formula spells the shape for people, such as "lt(add(v0, s1), s2)". A step that is used twice gets a name.
func (s Shape) Formula() string {
	uses := make([]int, len(s))
	for _, step := range s {
		for _, arg := range step.Args {
			uses[arg]++
		}
	}
	texts, named, operands := make([]string, len(s)), "", 0
	for i, step := range s {
		if step.IsOperand() {
			texts[i] = step.name() + strconv.Itoa(operands)
			operands++
			continue
		}
		args := make([]string, len(step.Args))
		for j, arg := range step.Args {
			args[j] = texts[arg]
		}
		texts[i] = step.name() + "(" + strings.Join(args, ", ") + ")"
		if uses[i] > 1 {
			named += fmt.Sprintf("t%d = %s; ", i, texts[i])
			texts[i] = "t" + strconv.Itoa(i)
		}
	}
	return named + texts[len(s)-1]
}

// ParseShape is the inverse of Shape.String.
func ParseShape(text string) (Shape, error) {
	var shape Shape
	for word := range strings.FieldsSeq(text) {
		step, ok := parseStep(word, len(shape))
		if !ok {
			return nil, fmt.Errorf("kernel shape has an unknown step %q", word)
		}
		shape = append(shape, step)
	}
	if len(shape) == 0 {
		return nil, fmt.Errorf("kernel shape %q is empty", text)
	}
	return shape, nil
}

func parseStep(word string, earlier int) (step Step, ok bool) {
	head, args, _ := strings.Cut(word, ":")
	name, typeName, _ := strings.Cut(head, ".")
	if step.Type, ok = TypeNamed(typeName); !ok {
		return step, false
	}
	if name == Const.String() {
		step.Op = Const
		return step, args == ""
	}
	if name == "v" || name == "s" {
		step.Scalar = name == "s"
		return step, args == ""
	}
	if step.Op, ok = OpNamed(name); !ok || step.Op < Convert {
		return step, false
	}
	for arg := range strings.SplitSeq(args, ",") {
		i, err := strconv.Atoi(arg)
		if err != nil || i < 0 || i >= earlier {
			return step, false
		}
		step.Args = append(step.Args, i)
	}
	return step, true
}

// TypeNamed is the inverse of Type.String.
func TypeNamed(name string) (Type, bool) {
	for t, known := range typeTable {
		if known.name == name {
			return Type(t), true
		}
	}
	return 0, false
}
