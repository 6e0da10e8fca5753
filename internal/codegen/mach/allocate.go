package mach

import (
	"math"
	"slices"
)

// Machine describes the registers that a function may use, and how one moves to and from the stack frame.
type Machine struct {
	Registers   [classes][]int
	SlotBytes   [classes]int
	Spill, Fill func(r *Reg, offset int)
}

// scratchCount is the most registers of one class that an instruction reads.
const scratchCount = 3

// Write allocates registers by linear scan, writes the instructions, and returns the size of the frame.
// When registers run out, the values that are used least for their lifetime live in the frame,
// and pass through scratch registers.
func (f *Func) Write(m Machine) (frameBytes int) {
	code := slices.Concat(f.prologue, f.body)
	regs := lifetimes(code)
	var scratch [classes][]int
	for _, class := range []Class{Vector, Predicate, General} {
		own := slices.DeleteFunc(slices.Clone(regs), func(r *Reg) bool { return r.Class != class })
		free := m.Registers[class]
		if scan(own, free) {
			continue
		}
		scratch[class] = free[len(free)-scratchCount:]
		scan(own, free[:len(free)-scratchCount])
		frameBytes = placeInFrame(own, frameBytes, m.SlotBytes[class])
	}
	for _, in := range code {
		write(in, m, scratch)
	}
	return frameBytes
}

// lifetimes sets the first and last instruction of each register, and the cost of spilling it: its uses, which count
// 16 times more in each loop, over its length of life. It returns the registers in order of first appearance.
func lifetimes(code []*Inst) (regs []*Reg) {
	position := map[*Inst]int{}
	for i, in := range code {
		position[in] = i
		for _, r := range slices.Concat(in.Reads, in.Writes) {
			if !r.seen {
				r.seen, r.first = true, i
				regs = append(regs, r)
				if len(in.Reads) > 0 {
					r.hint = in.Reads[0]
				}
			}
			r.last = i
			r.cost += math.Pow(16, float64(in.depth))
		}
		if in.loopStart != nil {
			// What a loop takes from outside is needed again in its next round.
			start := position[in.loopStart]
			for _, r := range regs {
				if r.first < start && r.last > start {
					r.last = i
				}
			}
		}
	}
	for _, r := range regs {
		r.cost /= float64(r.last - r.first + 1)
	}
	return regs
}

// scan gives each value a register, in order of first appearance. It prefers that of the first operand of the value's
// instruction, which spares a move. When none is free, the cheapest of the live values is spilled for its whole life.
// It reports whether every value got a register.
func scan(regs []*Reg, available []int) (fits bool) {
	fits = true
	holder := map[int]*Reg{}
	for _, r := range regs {
		r.spilled = false
		isFree := func(number int) bool { return holder[number] == nil || holder[number].last <= r.first }
		if h := r.hint; h != nil && h.Class == r.Class && !h.spilled && isFree(h.number) {
			r.number = h.number
		} else if i := slices.IndexFunc(available, isFree); i >= 0 {
			r.number = available[i]
		} else {
			fits = false
			cheapest := r
			for _, number := range available {
				if holder[number].cost < cheapest.cost {
					cheapest = holder[number]
				}
			}
			cheapest.spilled = true
			if cheapest == r {
				continue
			}
			r.number = cheapest.number
		}
		holder[r.number] = r
	}
	return fits
}

// placeInFrame gives each spilled value a slot, reusing those of dead ones, and returns the frame's new size.
func placeInFrame(regs []*Reg, frameBytes, slotBytes int) int {
	var slots []*Reg
	for _, r := range regs {
		if !r.spilled {
			continue
		}
		if i := slices.IndexFunc(slots, func(old *Reg) bool { return old.last < r.first }); i >= 0 {
			r.slot, slots[i] = slots[i].slot, r
			continue
		}
		r.slot = frameBytes
		frameBytes += slotBytes
		slots = append(slots, r)
	}
	return frameBytes
}

func write(in *Inst, m Machine, scratch [classes][]int) {
	var used [classes]int
	for i, r := range in.Reads {
		if r.spilled && !slices.Contains(in.Reads[:i], r) {
			r.number = scratch[r.Class][used[r.Class]]
			used[r.Class]++
			m.Fill(r, r.slot)
		}
	}
	for _, r := range in.Writes {
		if r.spilled && !slices.Contains(in.Reads, r) {
			r.number = scratch[r.Class][0]
		}
	}
	if in.Write != nil && (!in.Copy || in.Reads[0].number != in.Writes[0].number) {
		in.Write()
	}
	for _, r := range in.Writes {
		if r.spilled {
			m.Spill(r, r.slot)
		}
	}
}
