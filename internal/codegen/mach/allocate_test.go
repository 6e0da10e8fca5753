package mach

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// program is made-up code in two forms: on virtual registers, and as the allocator writes it for a machine.
// Each instruction mixes all that it reads into its result, so the two agree only if no value is lost or confused.
type program struct {
	Func
	random *rand.Rand
	// virtual and real have a step for each instruction. A step returns the one to go to, or next.
	virtual, real []func(*state) int
	spills, moves int
}

const next = -1

// state has the values of virtual registers, of real ones, of frame bytes and of loop counters, by any key.
type state struct {
	values map[any]uint64
	output []uint64
}

type realRegister struct {
	class  Class
	number int
}

type frameByte int

var slotBytes = [classes]int{General: 8, Vector: 32, Predicate: 8}

func run(steps []func(*state) int) []uint64 {
	s := &state{values: map[any]uint64{}}
	for at := 0; at < len(steps); {
		if to := steps[at](s); to != next {
			at = to
		} else {
			at++
		}
	}
	return s.output
}

// add takes an instruction's effect in terms of the places that it reads and writes.
func (p *program) add(in *Inst, effect func(s *state, reads, writes []any)) {
	step := func(place func(*Reg) any) func(*state) int {
		var reads, writes []any
		for _, r := range in.Reads {
			reads = append(reads, place(r))
		}
		for _, r := range in.Writes {
			writes = append(writes, place(r))
		}
		return func(s *state) int {
			effect(s, reads, writes)
			return next
		}
	}
	p.virtual = append(p.virtual, step(func(r *Reg) any { return r }))
	in.Write = func() {
		if in.Copy {
			p.moves++
		}
		p.real = append(p.real, step(func(r *Reg) any { return realRegister{r.Class, r.Number()} }))
	}
	p.Add(in)
}

func (p *program) compute(to *Reg, from ...*Reg) *Reg {
	salt := p.random.Uint64()
	p.add(&Inst{Reads: from, Writes: []*Reg{to}}, func(s *state, reads, writes []any) {
		mixed := salt
		for _, place := range reads {
			mixed = (mixed ^ s.values[place] ^ mixed>>29) * 0x9e3779b97f4a7c15
		}
		s.values[writes[0]] = mixed
	})
	return to
}

func (p *program) move(from *Reg) *Reg {
	to := NewReg(from.Class)
	p.add(&Inst{Reads: []*Reg{from}, Writes: []*Reg{to}, Copy: true}, func(s *state, reads, writes []any) { s.values[writes[0]] = s.values[reads[0]] })
	return to
}

func (p *program) show(r *Reg) {
	p.add(&Inst{Reads: []*Reg{r}}, func(s *state, reads, _ []any) { s.output = append(s.output, s.values[reads[0]]) })
}

func (p *program) thrice(body func()) {
	counter := new(int)
	back := func(to int) func(*state) int {
		return func(s *state) int {
			if s.values[counter]++; s.values[counter]%3 != 0 {
				return to
			}
			return next
		}
	}
	p.Loop(func() {
		virtualStart, realStart := len(p.virtual), 0
		p.Add(&Inst{Write: func() { realStart = len(p.real) }})
		body()
		p.virtual = append(p.virtual, back(virtualStart))
		p.Add(&Inst{Write: func() { p.real = append(p.real, back(realStart)) }})
	})
}

// block adds random instructions that read the live values and their own results.
func (p *program) block(live []*Reg, depth int) {
	some := func() *Reg { return live[p.random.IntN(len(live))] }
	for range 4 + p.random.IntN(20) {
		switch p.random.IntN(10) {
		case 0:
			if depth > 0 {
				p.thrice(func() { p.block(slices.Clone(live), depth-1) })
			}
		case 1:
			live = append(live, p.move(some()))
		case 2, 3:
			changed := some()
			p.compute(changed, changed, some())
		case 4:
			p.show(some())
		default:
			from := []*Reg{some(), some(), some()}[:p.random.IntN(scratchCount+1)]
			live = append(live, p.compute(NewReg(Class(p.random.IntN(int(classes)))), from...))
		}
	}
	for _, r := range live {
		if p.random.IntN(2) == 0 {
			p.show(r)
		}
	}
}

func (p *program) allocate(t *testing.T, registers int) (frameBytes int) {
	m, end := Machine{SlotBytes: slotBytes}, 0
	for class := range classes {
		// The numbers start above 0, so that a register that was never given one shows.
		for i := range registers {
			m.Registers[class] = append(m.Registers[class], 1+i)
		}
	}
	m.Spill = func(r *Reg, offset int) {
		from := realRegister{r.Class, r.Number()}
		p.spills, end = p.spills+1, max(end, offset+slotBytes[r.Class])
		p.real = append(p.real, func(s *state) int {
			for i := range slotBytes[from.class] {
				s.values[frameByte(offset+i)] = s.values[from]
			}
			return next
		})
	}
	m.Fill = func(r *Reg, offset int) {
		to := realRegister{r.Class, r.Number()}
		p.real = append(p.real, func(s *state) int {
			s.values[to] = s.values[frameByte(offset)]
			if s.values[frameByte(offset+slotBytes[to.class]-1)] != s.values[to] {
				t.Errorf("another slot overlaps that at %d", offset)
			}
			return next
		})
	}
	if frameBytes = p.Write(m); end > frameBytes {
		t.Errorf("a slot ends at %d, in a frame of %d bytes", end, frameBytes)
	}
	return frameBytes
}

func newProgram(seed uint64) *program { return &program{random: rand.New(rand.NewPCG(seed, 0))} }

func TestAllocationKeepsEveryValue(t *testing.T) {
	const programs = 400
	spilling := 0
	for seed := range uint64(programs) {
		p := newProgram(seed)
		p.block([]*Reg{p.compute(NewReg(General)), p.compute(NewReg(Vector))}, 2)
		if p.allocate(t, scratchCount+1+p.random.IntN(8)) > 0 {
			spilling++
		}
		if !slices.Equal(run(p.real), run(p.virtual)) {
			t.Fatalf("seed %d: the allocated code gives other values", seed)
		}
	}
	if spilling < programs/5 || spilling > programs*4/5 {
		t.Errorf("%d of %d programs spill", spilling, programs)
	}
}

func TestAChainTakesOneRegisterAndNoMove(t *testing.T) {
	p := newProgram(0)
	r := p.compute(NewReg(Vector))
	for range 50 {
		r = p.compute(NewReg(Vector), p.move(r))
	}
	if frame := p.allocate(t, 1); frame != 0 || p.moves != 0 {
		t.Errorf("it takes a frame of %d bytes and %d moves", frame, p.moves)
	}
}

func TestWhatALoopUsesStaysInRegisters(t *testing.T) {
	p := newProgram(0)
	var idle []*Reg
	for range 10 {
		idle = append(idle, p.compute(NewReg(General)))
	}
	total, step := p.compute(NewReg(General)), p.compute(NewReg(General))
	p.thrice(func() { p.compute(total, total, step) })
	for _, r := range append(idle, total) {
		p.show(r)
	}
	if p.allocate(t, scratchCount+2); total.spilled || step.spilled || p.spills != len(idle) {
		t.Errorf("the loop's values are spilled: %t and %t, with %d spills in all", total.spilled, step.spilled, p.spills)
	}
}
