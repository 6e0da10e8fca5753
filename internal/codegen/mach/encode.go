package mach

import (
	"fmt"
	"slices"
	"strings"
)

// ArgumentBytes is the room that a kernel's arguments have before its frame, in code that is made at run time.
const ArgumentBytes = 64

// InBlock turns an argument or a slot into what it is in code that is made at run time: memory at a register.
func (o Operand) InBlock(register int) Operand {
	switch o.Kind {
	case Slot:
		o.Value += ArgumentBytes
		fallthrough
	case Param:
		o.Kind, o.Number = Memory, register
	}
	return o
}

// Code is machine code in the making.
type Code struct {
	Bytes  []byte
	labels map[string]int
	uses   []use
}

// use is an instruction, from start to end, that has yet to learn where a label or a table is.
type use struct {
	of         Operand
	start, end int
	patch      func(instruction []byte, from, to int) error
}

// Mark puts a label at the end of the code.
func (c *Code) Mark(label string) {
	if c.labels == nil {
		c.labels = map[string]int{}
	}
	c.labels[label] = len(c.Bytes)
}

// Refer notes that the last instruction, which starts at some place, uses a label or a table.
// patch later gets the instruction, its place and that of the target.
func (c *Code) Refer(to Operand, start int, patch func(instruction []byte, from, to int) error) {
	c.uses = append(c.uses, use{to, start, len(c.Bytes), patch})
}

// Link appends the tables, and completes the instructions that use those or labels.
func (c *Code) Link(data *Data) error {
	const cacheLine = 64
	places := make([]int, len(data.Tables))
	for i, table := range data.Tables {
		c.Bytes = append(c.Bytes, make([]byte, -len(c.Bytes)&(min(len(table), cacheLine)-1))...)
		places[i], c.Bytes = len(c.Bytes), append(c.Bytes, table...)
	}
	for _, u := range c.uses {
		target := c.labels[u.of.Name]
		if u.of.Kind == Table {
			target = places[u.of.Value]
		}
		if err := u.patch(c.Bytes[u.start:u.end], u.start, target); err != nil {
			return err
		}
	}
	return nil
}

// FindForm looks a line up in a list that is sorted by the forms' names.
func FindForm[F any](forms []F, name func(F) string, l Line) (*F, error) {
	wanted := l.Form()
	at, found := slices.BinarySearchFunc(forms, wanted, func(f F, wanted string) int { return strings.Compare(name(f), wanted) })
	if !found {
		return nil, fmt.Errorf("the encoder has no form %q", wanted)
	}
	return &forms[at], nil
}
