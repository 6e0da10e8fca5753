// Package arm64 is the NEON back end. An instruction that Go's assembler has is named and ordered as that does.
// The others are in lower case, and in GNU's syntax. An operand's Format takes its register's number.
package arm64

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/codegen/mach"
	"github.com/weft/weft/internal/compile/lane"
)

// Variant is NEON, as a mach.Backend.
type Variant struct {
	Lookup   func(lane.Op, lane.Type) Lowering
	Sequence func(lane.Op) ir.Sequence
}

// Target implements mach.Backend.
func (v Variant) Target() ir.Target {
	return ir.Target{
		Name: "neon", VectorBytes: 16, Registers: 32, Sequence: v.Sequence,
		MaskVectors: func(t lane.Type) int { return min(4, t.Bytes()) },
		Has:         func(op lane.Op, t lane.Type) bool { return v.Lookup(op, t) != nil },
	}
}

// Translate implements mach.Backend.
func (v Variant) Translate(kernel *ir.Func, data *mach.Data) mach.Listing {
	e := &Emitter{Variant: v, data: data, params: kernel.Params}
	e.code.Translate(kernel.Body, e)
	if kernel.Result == "" {
		e.code.Emit("RET")
	}
	frameBytes := e.code.Write(e.machine())
	return mach.Listing{Lines: e.code.Lines, FrameBytes: frameBytes}
}

// SpareRegister is never allocated. Code that is made at run time has its arguments and its frame there.
const SpareRegister = 26

func (e *Emitter) machine() mach.Machine {
	var general, vectors []int
	for i := range 32 {
		vectors = append(vectors, i)
		// Left out: the linker's R16 and R17, the platform's R18, and Go's own from R26 on.
		if i < 16 || i > 18 && i < SpareRegister {
			general = append(general, i)
		}
	}
	slot := func(at int) mach.Arg {
		return mach.Arg{Operand: mach.Operand{Kind: mach.Slot, Format: offsetFormat, Value: int64(at)}}
	}
	moves := [...]string{mach.General: "MOVD", mach.Vector: "FMOVQ"}
	return mach.Machine{
		Registers: [...][]int{general, vectors, nil},
		SlotBytes: [...]int{8, 16, 0},
		Spill:     func(r *mach.Reg, at int) { e.code.Put(moves[r.Class], whole(r), slot(at)) },
		Fill:      func(r *mach.Reg, at int) { e.code.Put(moves[r.Class], slot(at), whole(r)) },
	}
}

// Emitter translates one kernel.
type Emitter struct {
	Variant
	code   mach.Func
	data   *mach.Data
	params []*ir.Value
}

func register(r *mach.Reg, format string) mach.Arg {
	return mach.Arg{Operand: mach.Operand{Format: format}, Reg: r, Reads: true}
}

// whole is a general register, or a vector register as loads and stores name it.
func whole(r *mach.Reg) mach.Arg {
	if r.Class == mach.Vector {
		return register(r, "F%d")
	}
	return register(r, "R%d")
}

var sizeLetters = [...]string{1: "B", 2: "H", 4: "S", 8: "D"}

// lanes is a vector register as count lanes of a size.
func lanes(r *mach.Reg, size, count int) mach.Arg {
	return register(r, "V%d."+sizeLetters[size]+strconv.Itoa(count))
}

func full(r *mach.Reg, size int) mach.Arg { return lanes(r, size, 16/size) }

func element(r *mach.Reg, size, index int) mach.Arg {
	return register(r, "V%d."+sizeLetters[size]+"["+strconv.Itoa(index)+"]")
}

func within(before string, a mach.Arg, after string) mach.Arg {
	a.Format = before + a.Format + after
	return a
}

// offsetFormat takes an offset, and then a register.
const offsetFormat = "%d(R%d)"

func param(name string, number int) mach.Arg {
	return mach.Arg{Operand: mach.Operand{Kind: mach.Param, Format: offsetFormat, Name: name, Value: int64(8 * number)}}
}

// immediate is part of its instruction's form, since most have encodings that do not follow from their bits.
func immediate(n int64) mach.Arg {
	return mach.Arg{Operand: mach.Operand{Kind: mach.Literal, Format: "$" + strconv.FormatInt(n, 10)}}
}

func addend(n int64) mach.Arg {
	return mach.Arg{Operand: mach.Operand{Kind: mach.Immediate, Format: "$%d", Value: n}}
}

// goHas lists the vector instructions that Go's assembler knows, as V and the name, with operands in reverse.
var goHas = []string{"add", "sub", "and", "orr", "eor", "cmeq", "addp", "uzp1", "cnt", "bsl"}

// vector appends an instruction on vector registers, given as Arm's manual does: the result first.
func (e *Emitter) vector(name string, registers ...mach.Arg) {
	if slices.Contains(goHas, name) {
		slices.Reverse(registers)
		e.code.Emit("V"+strings.ToUpper(name), registers...)
		return
	}
	for i := range registers {
		// V%d.S4 becomes v%d.4s.
		format := registers[i].Format
		registers[i].Format = "v%d." + format[5:] + strings.ToLower(format[4:5])
	}
	in := e.code.Emit(name, registers...)
	// The last source is read first, as in the instructions that Go's assembler has.
	slices.Reverse(in.Reads)
}

// result appends an instruction in Go's syntax whose last operand is a new register.
func (e *Emitter) result(class mach.Class, name string, operands ...mach.Arg) *mach.Reg {
	r := mach.NewReg(class)
	e.code.Emit(name, append(operands, whole(r).Set())...)
	return r
}

// Move implements mach.Selector.
func (e *Emitter) Move(to, from *mach.Reg) {
	if to.Class == mach.Vector {
		e.code.Emit("VMOV", full(from, 1), full(to, 1).Set()).Copy = true
	} else {
		e.code.Emit("MOVD", whole(from), whole(to).Set()).Copy = true
	}
}

func (e *Emitter) copyOf(r *mach.Reg) *mach.Reg {
	copied := mach.NewReg(r.Class)
	e.Move(copied, r)
	return copied
}

func (e *Emitter) table(bytes []byte) *mach.Reg {
	return e.result(mach.General, "MOVD", e.data.Arg("table", bytes))
}

func (e *Emitter) constant(bytes []byte) *mach.Reg {
	return e.code.Once(string(bytes), func() *mach.Reg {
		return e.result(mach.Vector, "FMOVQ", within("(", whole(e.table(bytes)), ")"))
	})
}

// Reg returns the register that holds a value.
func (e *Emitter) Reg(v *ir.Value) *mach.Reg {
	if v.Immediate {
		return e.result(mach.General, "MOVD", immediate(v.Imm))
	}
	if i := slices.Index(e.params, v); i >= 0 {
		return e.code.Once(v.Name, func() *mach.Reg {
			return e.result(mach.General, "MOVD", param(v.Name, i))
		})
	}
	return e.code.RegOf(v)
}

// integer returns an operand that may be immediate.
func (e *Emitter) integer(v *ir.Value) mach.Arg {
	if v.Immediate {
		return immediate(v.Imm)
	}
	return whole(e.Reg(v))
}

func (e *Emitter) indexed(base, index *mach.Reg, scale int) *mach.Reg {
	return e.result(mach.General, "ADD", within("", whole(index), fmt.Sprint("<<", bits.TrailingZeros(uint(scale)))), whole(base))
}

// split returns a register and an offset that add up to an address.
func (e *Emitter) split(at ir.Address) (*mach.Reg, int) {
	scale, offset := at.Bytes()
	if at.Index == nil {
		return e.Reg(at.Base), offset
	}
	return e.indexed(e.Reg(at.Base), e.Reg(at.Index), scale), offset
}

func (e *Emitter) address(at ir.Address) mach.Arg {
	base, offset := e.split(at)
	return mach.Arg{Operand: mach.Operand{Kind: mach.Memory, Format: offsetFormat, Value: int64(offset)}, Reg: base, Reads: true}
}

// pointer is for the instructions that take no offset.
func (e *Emitter) pointer(at ir.Address) *mach.Reg {
	base, offset := e.split(at)
	if offset == 0 {
		return base
	}
	return e.result(mach.General, "ADD", addend(int64(offset)), whole(base))
}

// Jump implements mach.Selector.
func (e *Emitter) Jump(label string) { e.code.Emit("B", mach.LabelArg(label)) }

// Branch implements mach.Selector.
func (e *Emitter) Branch(condition ir.Condition, wanted bool, label string) {
	first := whole(e.Reg(condition[0]))
	if len(condition) == 1 {
		e.code.Emit(map[bool]string{true: "CBNZ", false: "CBZ"}[wanted], first, mach.LabelArg(label))
		return
	}
	e.code.Emit("CMP", e.integer(condition[1]), first)
	e.code.Emit(map[bool]string{true: "BLT", false: "BGE"}[wanted], mach.LabelArg(label))
}
