package arm64

import (
	"encoding/binary"
	"fmt"
	"math/bits"

	"github.com/weft/weft/internal/codegen/mach"
)

// Form is the encoding of an instruction with some kinds of operands. go generate learns it from the assemblers.
type Form struct {
	// Name is what mach.Line.Form gives.
	Name string
	// Word is the instruction with all of its numbers 0.
	Word uint32
	// Registers has, for each operand, what its register's number is multiplied by and added.
	Registers [4]uint32
	// An offset, an addend or a distance is counted in Units of some bytes, and goes into the bits of Field.
	Field, Unit uint32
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
		if err == nil {
			err = f.encode(&code, line.Operands)
		}
		if err != nil {
			return nil, err
		}
	}
	err := code.Link(data)
	return code.Bytes, err
}

func (f *Form) encode(code *mach.Code, operands []mach.Operand) error {
	word, start := f.Word, len(code.Bytes)
	for i, o := range operands {
		word += uint32(o.InBlock(SpareRegister).Number) * f.Registers[i]
	}
	code.Bytes = binary.LittleEndian.AppendUint32(code.Bytes, word)
	for _, o := range operands {
		switch o = o.InBlock(SpareRegister); o.Kind {
		case mach.Label, mach.Table:
			code.Refer(o, start, func(instruction []byte, from, to int) error { return f.put(instruction, int64(to-from), true) })
		case mach.Memory, mach.Immediate:
			return f.put(code.Bytes[start:], o.Value, false)
		}
	}
	return nil
}

func (f *Form) put(instruction []byte, value int64, signed bool) error {
	shift := bits.TrailingZeros32(f.Field)
	least, greatest := int64(0), int64(f.Field>>shift)
	if signed {
		least, greatest = -greatest/2, greatest/2
	}
	units := value / int64(f.Unit)
	if value%int64(f.Unit) != 0 || units < least || units > greatest {
		return fmt.Errorf("%s cannot hold %d", f.Name, value)
	}
	binary.LittleEndian.PutUint32(instruction, binary.LittleEndian.Uint32(instruction)|uint32(units)<<shift&f.Field)
	return nil
}
