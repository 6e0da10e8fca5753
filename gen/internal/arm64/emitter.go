package arm64

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/codegen/mach"
)

// Emitter translates one kernel.
type Emitter struct {
	lookup Lookup
	code   mach.Func
	data   *mach.Data
	params []*ir.Value
	lines  []line
}

// operand is a register inside some text. Each format takes its number.
type operand struct {
	reg           *mach.Reg
	plan9, gnu    string
	reads, writes bool
}

// whole is a general register, or a vector register as loads and stores name it.
func whole(r *mach.Reg) operand {
	if r.Class == mach.Vector {
		return operand{reg: r, plan9: "F%d", reads: true}
	}
	return operand{reg: r, plan9: "R%d", reads: true}
}

var sizeLetters = map[int]string{1: "B", 2: "H", 4: "S", 8: "D"}

// lanes is a vector register as count lanes of a size.
func lanes(r *mach.Reg, size, count int) operand {
	letter := sizeLetters[size]
	return operand{r, fmt.Sprintf("V%%d.%s%d", letter, count), fmt.Sprintf("v%%d.%d%s", count, strings.ToLower(letter)), true, false}
}

func full(r *mach.Reg, size int) operand { return lanes(r, size, 16/size) }

func element(r *mach.Reg, size, index int) operand {
	return operand{reg: r, plan9: fmt.Sprintf("V%%d.%s[%d]", sizeLetters[size], index), reads: true}
}

func (o operand) within(before, after string) operand {
	o.plan9 = before + o.plan9 + after
	return o
}

func (o operand) set() operand {
	o.reads, o.writes = false, true
	return o
}

func (o operand) changed() operand {
	o.writes = true
	return o
}

func immediate(n int64) string { return fmt.Sprint("$", n) }

func (e *Emitter) add(write func(), operands []any) *mach.Inst {
	in := &mach.Inst{Write: write}
	for _, o := range operands {
		if o, isRegister := o.(operand); isRegister {
			if o.reads {
				in.Reads = append(in.Reads, o.reg)
			}
			if o.writes {
				in.Writes = append(in.Writes, o.reg)
			}
		}
	}
	e.code.Add(in)
	return in
}

// native appends an instruction in Go's syntax. An operand that is not a register is a string.
func (e *Emitter) native(name string, operands ...any) *mach.Inst {
	return e.add(func() { e.print(name, operands...) }, operands)
}

func (e *Emitter) print(name string, operands ...any) {
	texts := make([]string, len(operands))
	for i, o := range operands {
		if r, isRegister := o.(operand); isRegister {
			o = fmt.Sprintf(r.plan9, r.reg.Number())
		}
		texts[i] = o.(string)
	}
	e.lines = append(e.lines, line{text: "\t" + strings.TrimSpace(name+" "+strings.Join(texts, ", "))})
}

// goHas lists the vector instructions that Go's assembler knows, as V and the name, with operands in reverse.
var goHas = strings.Fields("add sub and orr eor cmeq addp uzp1 cnt bsl")

// vector appends an instruction on vector registers, given as Arm's manual does: the result first.
func (e *Emitter) vector(name string, registers ...operand) {
	operands := make([]any, len(registers))
	for i, r := range registers {
		operands[len(operands)-1-i] = r
	}
	if slices.Contains(goHas, name) {
		e.native("V"+strings.ToUpper(name), operands...)
		return
	}
	e.add(func() {
		texts := make([]string, len(registers))
		for i, r := range registers {
			texts[i] = fmt.Sprintf(r.gnu, r.reg.Number())
		}
		e.lines = append(e.lines, line{text: name + " " + strings.Join(texts, ", "), gnu: true})
	}, operands)
}

// result appends an instruction in Go's syntax whose last operand is a new register.
func (e *Emitter) result(class mach.Class, name string, operands ...any) *mach.Reg {
	r := mach.NewReg(class)
	e.native(name, append(operands, whole(r).set())...)
	return r
}

// Move implements mach.Selector.
func (e *Emitter) Move(to, from *mach.Reg) {
	if to.Class == mach.Vector {
		e.native("VMOV", full(from, 1), full(to, 1).set()).Copy = true
	} else {
		e.native("MOVD", whole(from), whole(to).set()).Copy = true
	}
}

func (e *Emitter) copyOf(r *mach.Reg) *mach.Reg {
	copied := mach.NewReg(r.Class)
	e.Move(copied, r)
	return copied
}

func (e *Emitter) table(bytes []byte) *mach.Reg {
	return e.result(mach.General, "MOVD", "$"+e.data.Symbol(bytes)+"<>(SB)")
}

func (e *Emitter) constant(bytes []byte) *mach.Reg {
	return e.code.Once(string(bytes), func() *mach.Reg {
		return e.result(mach.Vector, "FMOVQ", whole(e.table(bytes)).within("(", ")"))
	})
}

// Reg returns the register that holds a value.
func (e *Emitter) Reg(v *ir.Value) *mach.Reg {
	if v.Immediate {
		return e.result(mach.General, "MOVD", immediate(v.Imm))
	}
	if i := slices.Index(e.params, v); i >= 0 {
		return e.code.Once(v.Name, func() *mach.Reg {
			return e.result(mach.General, "MOVD", fmt.Sprintf("%s+%d(FP)", v.Name, 8*i))
		})
	}
	return e.code.RegOf(v)
}

// integer returns an operand that may be immediate.
func (e *Emitter) integer(v *ir.Value) any {
	if v.Immediate {
		return immediate(v.Imm)
	}
	return whole(e.Reg(v))
}

func (e *Emitter) indexed(base, index *mach.Reg, scale int) *mach.Reg {
	return e.result(mach.General, "ADD", whole(index).within("", fmt.Sprint("<<", bits.TrailingZeros(uint(scale)))), whole(base))
}

// split returns a register and an offset that add up to an address.
func (e *Emitter) split(at ir.Address) (*mach.Reg, int) {
	scale, offset := at.Bytes()
	if at.Index == nil {
		return e.Reg(at.Base), offset
	}
	return e.indexed(e.Reg(at.Base), e.Reg(at.Index), scale), offset
}

func (e *Emitter) address(at ir.Address) operand {
	base, offset := e.split(at)
	return whole(base).within(fmt.Sprint(offset, "("), ")")
}

// pointer is for the instructions that take no offset.
func (e *Emitter) pointer(at ir.Address) *mach.Reg {
	base, offset := e.split(at)
	if offset == 0 {
		return base
	}
	return e.result(mach.General, "ADD", immediate(int64(offset)), whole(base))
}

// Label implements mach.Selector.
func (e *Emitter) Label(name string) {
	e.code.Add(&mach.Inst{Write: func() { e.lines = append(e.lines, line{text: name + ":"}) }})
}

// Jump implements mach.Selector.
func (e *Emitter) Jump(label string) { e.native("B", label) }

// Branch implements mach.Selector.
func (e *Emitter) Branch(condition ir.Condition, wanted bool, label string) {
	first := whole(e.Reg(condition[0]))
	if len(condition) == 1 {
		e.native(map[bool]string{true: "CBNZ", false: "CBZ"}[wanted], first, label)
		return
	}
	e.native("CMP", e.integer(condition[1]), first)
	e.native(map[bool]string{true: "BLT", false: "BGE"}[wanted], label)
}
