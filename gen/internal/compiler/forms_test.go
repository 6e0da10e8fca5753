package compiler

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	genamd64 "github.com/weft/weft/gen/internal/amd64"
	genarm64 "github.com/weft/weft/gen/internal/arm64"
	"github.com/weft/weft/internal/codegen/amd64"
	"github.com/weft/weft/internal/codegen/arm64"
	"github.com/weft/weft/internal/codegen/forms"
	"github.com/weft/weft/internal/codegen/mach"
	"github.com/weft/weft/internal/codegen/optable"
)

// varied repeats each line without a label or a table, with operands that draw fills in.
func varied(t *testing.T, times int, draw func(*mach.Line, *mach.Operand), backends ...mach.Backend) (lines []mach.Line) {
	each, err := linesOf(backends...)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range slices.Repeat(each, times) {
		if slices.ContainsFunc(line.Operands, func(o mach.Operand) bool { return o.Format == "label" || o.Format == "table" }) {
			continue
		}
		line.Operands = slices.Clone(line.Operands)
		for i, o := range line.Operands {
			line.Operands[i] = mach.Operand{Kind: o.InBlock(0).Kind, Format: o.Format}
			draw(&line, &line.Operands[i])
		}
		lines = append(lines, line)
	}
	return lines
}

// disassembled has binutils spell some x86 code, since one instruction may have several encodings.
func disassembled(t *testing.T, code []byte) (texts []string) {
	path := filepath.Join(t.TempDir(), "code")
	if err := os.WriteFile(path, code, 0o600); err != nil {
		t.Fatal(err)
	}
	listing, err := exec.CommandContext(t.Context(), "objdump", "-D", "-b", "binary", "-m", "i386:x86-64", "--no-show-raw-insn", path).Output()
	if err != nil {
		t.Skipf("binutils' objdump for x86 is needed: %v", err)
	}
	for line := range strings.Lines(string(listing)) {
		if _, text, isInstruction := strings.Cut(line, ":\t"); isInstruction {
			texts = append(texts, strings.Join(strings.Fields(strings.NewReplacer("{evex}", "", "rex ", "").Replace(text)), " "))
		}
	}
	return texts
}

func TestX86FormsAgreeWithTheAssembler(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		known    []amd64.Form
		backends []mach.Backend
	}{{forms.AVX2, []mach.Backend{optable.AVX2}}, {forms.AVX512, []mach.Backend{optable.AVX512, optable.AVX512Popcount}}} {
		general := func() int { return []int{0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15}[random.IntN(14)] }
		lines := varied(t, 25, func(_ *mach.Line, o *mach.Operand) {
			switch o.Number = general(); o.Format {
			case "x", "y", "z":
				o.Number = random.IntN(c.backends[0].Target().Registers)
			case "k":
				o.Number = 1 + random.IntN(7)
			case "m":
				o.Kind, o.Value = mach.Memory, int64(random.IntN(300)-150)<<random.IntN(8)*int64(min(1, random.IntN(5)))
				if o.Scale = 1 << random.IntN(5) / 2; o.Scale > 0 {
					o.Index = general()
				}
			case "i8":
				o.Value = 2 + random.Int64N(6)
			case "i32":
				o.Value = -1 - random.Int64N(1<<random.IntN(31))
			}
		}, c.backends...)
		theirs, err := genamd64.Assemble(lines)
		if err != nil {
			t.Fatal(err)
		}
		ours, err := amd64.Encode(c.known, mach.Listing{Lines: lines}, new(mach.Data))
		if err != nil {
			t.Fatal(err)
		}
		got, want := disassembled(t, ours), disassembled(t, slices.Concat(theirs...))
		for i, line := range lines {
			if got[i] != want[i] {
				t.Fatalf("%+v is encoded as %s, and assembled as %s", line, got[i], want[i])
			}
		}
	}
}

func TestNEONFormsAgreeWithTheAssemblers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	lines := varied(t, 4, func(line *mach.Line, o *mach.Operand) {
		if o.Number = random.IntN(32); strings.Contains(o.Format, "R%d") {
			o.Number = []int{random.IntN(16), 19 + random.IntN(8)}[random.IntN(2)]
		}
		if f, err := mach.FindForm(forms.NEON, func(f arm64.Form) string { return f.Name }, *line); err == nil {
			o.Value = min(random.Int64N(5000), 4095) * int64(f.Unit)
		}
	}, optable.NEON)
	want, err := genarm64.Assemble(lines)
	if errors.Is(err, ErrNoAssembler) {
		t.Skip(err)
	}
	got, encodeErr := arm64.Encode(forms.NEON, mach.Listing{Lines: lines}, new(mach.Data))
	if err != nil || encodeErr != nil {
		t.Fatal(err, encodeErr)
	}
	for i, line := range lines {
		if word := binary.LittleEndian.Uint32(got[4*i:]); word != want[i] {
			t.Errorf("%+v is encoded as %08x, and assembled as %08x", line, word, want[i])
		}
	}
}
