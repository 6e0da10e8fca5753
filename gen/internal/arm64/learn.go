package arm64

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/weft/weft/gen/internal/goasm"
	backend "github.com/weft/weft/internal/codegen/arm64"
	"github.com/weft/weft/internal/codegen/mach"
)

// Assemble returns the assemblers' word for each line, or 0 if they take several. The Value of a label or of a table
// is its distance: a few instructions ahead, or one behind.
func Assemble(lines []mach.Line) ([]uint32, error) {
	const filler = "\nWORD $0\n"
	var foreign []string
	for _, l := range lines {
		if spelt := spell(l); spelt.gnu {
			foreign = append(foreign, spelt.text)
		}
	}
	slices.Sort(foreign)
	asWords, err := encode(slices.Compact(foreign))
	if err != nil {
		return nil, err
	}
	pieces, skipped := make([]string, len(lines)), make([]int, len(lines))
	for i, l := range lines {
		at := slices.IndexFunc(l.Operands, isPlace)
		if at < 0 {
			pieces[i] = cmp.Or(asWords[spell(l).text], spell(l).text)
			continue
		}
		distance := int(l.Operands[at].Value) / wordBytes
		if l.Operands[at].Kind == mach.Table {
			// The encoder puts tables next to the code.
			l.Name = "ADR"
		}
		l.Operands = slices.Clone(l.Operands)
		l.Operands[at] = mach.LabelArg("target").Operand
		if pieces[i] = spell(l).text; distance > 0 {
			pieces[i] += strings.Repeat(filler, distance-1) + "\ntarget:" + filler
		} else {
			pieces[i], skipped[i] = "target:"+filler+pieces[i], wordBytes
		}
	}
	codes, err := goasm.Assemble("arm64", pieces)
	words := make([]uint32, len(codes))
	for i, code := range codes {
		// The assembler pads a function with zeros.
		if code = code[skipped[i]:]; len(bytes.TrimRight(code, "\x00")) <= wordBytes {
			words[i] = binary.LittleEndian.Uint32(code)
		}
	}
	return words, err
}

const wordBytes = 4

func isPlace(o mach.Operand) bool { return o.Kind == mach.Label || o.Kind == mach.Table }

func hasValue(o mach.Operand) bool { return o.Kind != mach.Register && o.Kind != mach.Literal }

// Learn finds the encodings of some lines' forms. Each number is a field of the word, so it has each form assembled
// with all of them 0, and then with one changed at a time.
func Learn(lines []mach.Line) ([]backend.Form, error) {
	var (
		probes []mach.Line
		starts []int
	)
	for _, l := range lines {
		starts, probes = append(starts, len(probes)), append(probes, probesOf(l)...)
	}
	words, err := Assemble(probes)
	if err != nil {
		return nil, err
	}
	forms := make([]backend.Form, len(lines))
	for i, l := range lines {
		if forms[i] = read(l, words[starts[i]:]); forms[i].Word == 0 || forms[i].Unit == 0 {
			return nil, fmt.Errorf("%s is not one instruction with its numbers in fields", l.Form())
		}
	}
	return forms, nil
}

// An offset counts in units of its access's size, which is one of the first five here. A distance counts in instructions.
var (
	offsets   = []int64{1, 2, 4, 8, 16, 32}
	distances = []int64{3 * wordBytes, -wordBytes}
)

// probesOf lists the plain line, then one with each register set to 1, and then one with each value to try.
func probesOf(l mach.Line) []mach.Line {
	plain := func() mach.Line {
		probe := mach.Line{Name: l.Name}
		for _, o := range l.Operands {
			o = mach.Operand{Kind: o.InBlock(0).Kind, Format: o.Format}
			if isPlace(o) {
				o.Value = 2 * wordBytes
			}
			probe.Operands = append(probe.Operands, o)
		}
		return probe
	}
	probes := []mach.Line{plain()}
	for i := range l.Operands {
		probes = append(probes, plain())
		probes[1+i].Operands[i].Number = 1
	}
	at := slices.IndexFunc(l.Operands, hasValue)
	if at < 0 {
		return probes
	}
	for _, value := range map[bool][]int64{false: offsets, true: distances}[isPlace(l.Operands[at])] {
		probes = append(probes, plain())
		probes[len(probes)-1].Operands[at].Value = value
	}
	return probes
}

// read takes the words of probesOf.
func read(l mach.Line, words []uint32) backend.Form {
	f := backend.Form{Name: l.Form(), Word: words[0]}
	for i := range l.Operands {
		f.Registers[i] = words[1+i] - f.Word
	}
	tried := words[1+len(l.Operands):]
	switch at := slices.IndexFunc(l.Operands, hasValue); {
	case at < 0:
		f.Unit = 1
	case isPlace(l.Operands[at]):
		// One instruction behind sets every bit of the field.
		f.Word -= 2 * (tried[0] - f.Word)
		f.Field, f.Unit = tried[1]-f.Word, wordBytes
	default:
		const fieldBits = 12
		for i := len(offsets) - 2; i >= 0; i-- {
			if step := tried[i] - f.Word; bits.OnesCount32(step) == 1 && tried[i+1]-f.Word == 2*step {
				f.Field, f.Unit = step*(1<<fieldBits-1), uint32(offsets[i])
			}
		}
	}
	return f
}
