package amd64

import (
	"encoding/binary"
	"math/bits"

	"github.com/weft/weft/internal/codegen/mach"
)

// Prefix is how an instruction starts.
type Prefix uint8

// The prefixes. A Plain instruction has no operand but perhaps a label, whose distance follows its opcode.
const (
	Plain Prefix = iota
	REX
	VEX
	EVEX
)

// Where an operand goes, in the words of Intel's manual.
const (
	InReg       = 'r'
	InRM        = 'm'
	InVVVV      = 'v'
	InMask      = 'k'
	InIS4       = '4'
	InImmediate = 'i'
)

// Form is the encoding of an instruction with some kinds of operands. go generate learns it from Go's assembler.
type Form struct {
	// Name is what mach.Line.Form gives.
	Name   string
	Prefix Prefix
	// Before are the bytes before REX.
	Before, Opcode string
	// Fields says where each operand goes.
	Fields string
	// These are fields of the prefix. Digit fills the reg field if no operand does.
	W, Length, PP, Map, Digit uint8
	// Unit is what a displacement of one byte is multiplied by.
	Unit uint8
}

// Encode makes machine code of a kernel. Its arguments and its frame are to be at SpareRegister.
func Encode(forms []Form, listing mach.Listing, data *mach.Data) ([]byte, error) {
	var code mach.Code
	for _, line := range listing.Lines {
		if line.Name == "" {
			code.Mark(line.Operands[0].Name)
			continue
		}
		f, err := mach.FindForm(forms, func(f Form) string { return f.Name }, line)
		if err != nil {
			return nil, err
		}
		f.encode(&code, line.Operands)
	}
	err := code.Link(data)
	return code.Bytes, err
}

// fields are the numbers that one instruction's operands put into it.
type fields struct {
	reg, vvvv, mask byte
	rm              mach.Operand
	// bytewise says that a register is one byte, which without REX may mean another.
	bytewise bool
	tail     []byte
}

func (f *Form) fill(operands []mach.Operand) fields {
	x := fields{reg: f.Digit}
	for i, o := range operands {
		x.bytewise = x.bytewise || o.Format == "r1"
		switch f.Fields[i] {
		case InReg:
			x.reg = byte(o.Number)
		case InVVVV:
			x.vvvv = byte(o.Number)
		case InMask:
			x.mask = byte(o.Number)
		case InRM:
			x.rm = o.InBlock(SpareRegister)
		case InIS4:
			x.tail = []byte{byte(o.Number << 4)}
		default:
			if x.tail = binary.LittleEndian.AppendUint32(nil, uint32(o.Value)); o.Format == "i8" {
				x.tail = x.tail[:1]
			}
		}
	}
	return x
}

func (f *Form) encode(code *mach.Code, operands []mach.Operand) {
	start := len(code.Bytes)
	if f.Prefix == Plain {
		if code.Bytes = append(code.Bytes, f.Opcode...); len(operands) > 0 {
			code.Bytes = append(code.Bytes, 0, 0, 0, 0)
			code.Refer(operands[0], start, distanceBefore(0))
		}
		return
	}
	x := f.fill(operands)
	code.Bytes = append(f.appendPrefix(code.Bytes, &x), f.Opcode...)
	code.Bytes = append(appendAddress(code.Bytes, x.reg&7<<3, x.rm, int64(f.Unit)), x.tail...)
	if x.rm.Kind == mach.Table {
		code.Refer(x.rm, start, distanceBefore(len(x.tail)))
	}
}

// distanceBefore patches the four bytes before an instruction's last few. A distance counts from the instruction's end.
func distanceBefore(tail int) func(instruction []byte, from, to int) error {
	return func(instruction []byte, from, to int) error {
		binary.LittleEndian.PutUint32(instruction[len(instruction)-tail-4:], uint32(to-from-len(instruction)))
		return nil
	}
}

func (f *Form) appendPrefix(code []byte, x *fields) []byte {
	// The fourth bits of the registers in reg, index and rm. EVEX has the fifth of a register in rm where the index's would be.
	rxb := x.reg>>3&1<<2 | byte(x.rm.Index)>>3&1<<1 | byte(x.rm.Number)>>3&3
	// VEX and EVEX store those and vvvv inverted.
	last := f.W<<7 | ^x.vvvv&15<<3 | f.PP
	switch {
	case f.Prefix == EVEX:
		return append(code, 0x62, ^rxb<<5|^x.reg&16|f.Map, last|4, f.Length<<5|^x.vvvv&16>>1|x.mask)
	case f.Prefix == VEX && rxb&3 == 0 && f.W == 0 && f.Map == 1:
		return append(code, 0xC5, ^rxb&4<<5|last|f.Length<<2)
	case f.Prefix == VEX:
		return append(code, 0xC4, ^rxb<<5|f.Map, last|f.Length<<2)
	case rxb != 0 || f.W != 0 || x.bytewise:
		return append(append(code, f.Before...), 0x40|f.W<<3|rxb)
	}
	return append(code, f.Before...)
}

// appendAddress appends ModRM, whose reg field is given, and any SIB and displacement.
func appendAddress(code []byte, modrm byte, rm mach.Operand, unit int64) []byte {
	// In rm these do not mean SP and BP, but that SIB follows, and without a displacement, that the address is relative to the code.
	const withSIB, relative = 4, 5
	base := byte(rm.Number) & 7
	switch rm.Kind {
	case mach.Register:
		return append(code, 3<<6|modrm|base)
	case mach.Table:
		return append(code, modrm|relative, 0, 0, 0, 0)
	}
	var displacement []byte
	switch units := rm.Value / unit; {
	case rm.Value == 0 && base != relative:
	case rm.Value%unit == 0 && units == int64(int8(units)):
		modrm, displacement = modrm|1<<6, []byte{byte(units)}
	default:
		modrm, displacement = modrm|2<<6, binary.LittleEndian.AppendUint32(nil, uint32(rm.Value))
	}
	switch {
	case rm.Scale > 0:
		code = append(code, modrm|withSIB, byte(bits.TrailingZeros(uint(rm.Scale)))<<6|byte(rm.Index)&7<<3|base)
	case base == withSIB:
		code = append(code, modrm|withSIB, withSIB<<3|base)
	default:
		code = append(code, modrm|base)
	}
	return append(code, displacement...)
}
