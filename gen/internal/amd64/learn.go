package amd64

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/gen/internal/goasm"
	backend "github.com/weft/weft/internal/codegen/amd64"
	"github.com/weft/weft/internal/codegen/mach"
)

// Assemble returns Go's machine code for each line. A jump goes over so many bytes that it has its long form.
func Assemble(lines []mach.Line) ([][]byte, error) {
	pieces := make([]string, len(lines))
	for i, line := range lines {
		var texts []string
		for _, o := range line.Operands {
			texts = append(texts, operandOf(o).Asm())
		}
		if pieces[i] = line.Name + " " + strings.Join(texts, ", "); jumps(line) {
			pieces[i] += strings.Repeat("\nBYTE $0x90", jumpedBytes) + "\n" + texts[0] + ":\nBYTE $0x90"
		}
	}
	codes, err := goasm.Assemble("amd64", pieces)
	for i, code := range codes {
		if jumps(lines[i]) {
			codes[i] = code[:len(code)-jumpedBytes-1]
		}
	}
	return codes, err
}

const jumpedBytes = 200

func jumps(line mach.Line) bool {
	return len(line.Operands) == 1 && line.Operands[0].Kind == mach.Label
}

// Learn finds the encodings of some lines' forms. It has each assembled with operands that it can tell apart,
// and sees where those went. With wide, vector registers are among those that only EVEX can name.
func Learn(lines []mach.Line, wide bool) ([]backend.Form, error) {
	const farAway, near = 0x12345, 64
	var probes []mach.Line
	for _, line := range lines {
		probes = append(probes, probe(line, wide, farAway), probe(line, wide, near))
	}
	codes, err := Assemble(probes)
	if err != nil {
		return nil, err
	}
	forms := make([]backend.Form, len(lines))
	for i, line := range lines {
		forms[i], err = read(probes[2*i], codes[2*i])
		if err != nil {
			return nil, fmt.Errorf("%s, which is %x: %w", line.Form(), codes[2*i], err)
		}
		if f, code := &forms[i], codes[2*i+1]; len(code) < len(codes[2*i]) {
			f.Unit = near / code[len(code)-1-tailBytes(line, f.Fields)]
		}
	}
	return forms, nil
}

// probe gives each register a number of its own. All but the masks need a prefix's extra bit.
func probe(line mach.Line, wide bool, displacement int64) mach.Line {
	line.Operands = slices.Clone(line.Operands)
	for i := range line.Operands {
		o := &line.Operands[i]
		number := []int{1, 2, 3, 5}[i]
		switch o.Format {
		case "k":
			o.Number = number
		case "x", "y", "z":
			if o.Number = number + 8; wide {
				o.Number += 16
			}
		case "m":
			*o = mach.Operand{Kind: mach.Memory, Format: "m", Number: number + 8, Value: displacement}
		case "i8":
			o.Value = 7
		case "i32":
			// Positive and small ones have other forms.
			o.Value = -0x1234567
		default:
			o.Number = number + 8
		}
	}
	return line
}

func tailBytes(line mach.Line, fields string) (bytes int) {
	for i, o := range line.Operands {
		if bytes += map[string]int{"i8": 1, "i32": 4}[o.Format]; i < len(fields) && fields[i] == backend.InIS4 {
			bytes++
		}
	}
	return bytes
}

// read takes an instruction apart, as chapter 2 of volume 2 of Intel's manual lays it out.
func read(line mach.Line, code []byte) (backend.Form, error) {
	f := backend.Form{Name: line.Form(), Unit: 1}
	if len(line.Operands) == 0 || jumps(line) {
		f.Opcode = string(code[:len(code)-4*len(line.Operands)])
		return f, nil
	}
	found, rest := readPrefix(&f, code)
	opcodeBytes := 1
	if f.Prefix == backend.REX && rest[0] == 0x0F {
		opcodeBytes = 2
	}
	modrm := rest[opcodeBytes]
	f.Opcode, f.Digit = string(rest[:opcodeBytes]), modrm>>3&7
	found[backend.InReg] |= modrm >> 3 & 7
	found[backend.InRM] |= modrm & 7
	if len(line.Operands) == 4 && tailBytes(line, "") == 0 && f.Prefix == backend.VEX {
		found[backend.InIS4] = code[len(code)-1] >> 4
	}
	for _, o := range line.Operands {
		var places []byte
		for field, number := range found {
			if int(number) == o.Number {
				places = append(places, field)
			}
		}
		if o.Kind == mach.Immediate {
			places = []byte{backend.InImmediate}
		}
		if len(places) != 1 {
			return f, fmt.Errorf("register %d is in %d fields", o.Number, len(places))
		}
		if f.Fields += string(places); places[0] == backend.InReg {
			f.Digit = 0
		}
	}
	return f, nil
}

// readPrefix returns what the prefix has of each field, and the bytes after it.
func readPrefix(f *backend.Form, code []byte) (found map[byte]byte, rest []byte) {
	if code[0] == 0xC5 {
		code = append([]byte{0xC4, code[1]&0x80 | 0x61, code[1] & 0x7F}, code[2:]...)
	}
	if code[0] != 0xC4 && code[0] != 0x62 {
		at := slices.IndexFunc(code, func(b byte) bool { return b&0xF0 == 0x40 })
		f.Prefix, f.Before, f.W = backend.REX, string(code[:at]), code[at]>>3&1
		return map[byte]byte{backend.InReg: code[at] & 4 << 1, backend.InRM: code[at] & 1 << 3}, code[at+1:]
	}
	first, second := ^code[1], code[2]
	f.Map, f.W, f.PP = code[1]&7, second>>7, second&3
	found = map[byte]byte{backend.InReg: first >> 7 << 3, backend.InRM: first >> 5 & 3 << 3, backend.InVVVV: ^second >> 3 & 15}
	if code[0] == 0xC4 {
		f.Prefix, f.Length = backend.VEX, second>>2&1
		return found, code[3:]
	}
	f.Prefix, f.Length = backend.EVEX, code[3]>>5&3
	found[backend.InReg] |= first & 16
	found[backend.InVVVV] |= ^code[3] & 8 << 1
	found[backend.InMask] = code[3] & 7
	return found, code[4:]
}
