// Package amd64 is the AVX2 and AVX-512 back end. avo checks each instruction's form, and prints the file.
package amd64

import (
	"encoding/binary"
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/buildtags"
	"github.com/mmcloughlin/avo/gotypes"
	avo "github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/x86"

	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/codegen/mach"
	"github.com/weft/weft/internal/compile/lane"
)

// Variant is one of the two instruction sets.
type Variant struct {
	Wide   bool // AVX-512
	Lookup func(lane.Op, lane.Type) Lowering
}

// Target describes the variant to the IR's builder, but for its sequences.
func (v Variant) Target() ir.Target {
	t := ir.Target{Name: "avx2", VectorBytes: 32, Has: func(op lane.Op, t lane.Type) bool { return v.Lookup(op, t) != nil }}
	t.MaskVectors = func(t lane.Type) int {
		if !v.Wide && (t.Bytes() == 2 || t.Bytes() == 4) {
			return t.Bytes()
		}
		return 1
	}
	if v.Wide {
		t.Name, t.VectorBytes, t.MaskRegisters = "avx512", 64, true
	}
	return t
}

// File is an assembly file in the making.
type File struct {
	functions []*avo.Function
	data      mach.Data
}

// Add translates a kernel, and returns the CPU features that it needs, as avo names them.
func (f *File) Add(v Variant, kernel *ir.Func) (features []string, err error) {
	out := avo.NewFunction(kernel.Name)
	out.SetSignature(signature(kernel))
	e := &Emitter{Variant: v, out: out, data: &f.data, params: kernel.Params}
	e.code.Translate(kernel.Body, e)
	if kernel.Result == "" {
		e.leave()
	}
	if out.LocalSize = e.code.Write(e.machine()); out.LocalSize == 0 {
		out.Attributes = attr.NOSPLIT
	}
	if e.err != nil {
		return nil, fmt.Errorf("%s: %w", kernel.Name, e.err)
	}
	f.functions = append(f.functions, out)
	err = pass.RequiredISAExtensions(out)
	return slices.Clone(out.ISA), err
}

func signature(kernel *ir.Func) *gotypes.Signature {
	var params, results []*types.Var
	for _, p := range kernel.Params {
		var t types.Type = types.Typ[types.Int]
		if p.Class == ir.Pointer {
			t = types.Typ[types.UnsafePointer]
		}
		params = append(params, types.NewParam(token.NoPos, nil, p.Name, t))
	}
	if kernel.Result != "" {
		results = append(results, types.NewParam(token.NoPos, nil, "", types.Universe.Lookup(kernel.Result).Type()))
	}
	return gotypes.NewSignature(nil, types.NewSignatureType(nil, nil, nil, types.NewTuple(params...), types.NewTuple(results...), false))
}

// Bytes prints the file.
func (f *File) Bytes(generator string) ([]byte, error) {
	file := avo.NewFile()
	file.Includes = []string{"textflag.h"}
	file.Constraints = buildtags.Not("purego").ToConstraints()
	for _, function := range f.functions {
		file.AddSection(function)
	}
	for i, table := range f.data.Tables {
		global := avo.NewStaticGlobal(mach.TableName(i))
		global.Attributes = attr.RODATA | attr.NOPTR
		for word := range slices.Chunk(table, 8) {
			global.Append(operand.U64(binary.LittleEndian.Uint64(word)))
		}
		file.AddSection(global)
	}
	return printer.NewGoAsm(printer.Config{Name: generator}).Print(file)
}

func (e *Emitter) machine() mach.Machine {
	vectors := make([]int, 16, 32)
	if e.Wide {
		vectors = vectors[:32]
	}
	for i := range vectors {
		vectors[i] = i
	}
	moves := [...]any{mach.General: x86.MOVQ, mach.Vector: e.unalignedMove(), mach.Predicate: x86.KMOVQ}
	return mach.Machine{
		// Left out: SP, BP, R14 (the goroutine) and R15 (which a shared library's access to a table overwrites).
		Registers: [...][]int{{0, 1, 2, 3, 6, 7, 8, 9, 10, 11, 12, 13}, vectors, {1, 2, 3, 4, 5, 6, 7}},
		SlotBytes: [...]int{8, e.vectorBytes(), 8},
		Spill:     func(r *mach.Reg, at int) { e.write(moves[r.Class], e.read(r), operand.NewStackAddr(at)) },
		Fill:      func(r *mach.Reg, at int) { e.write(moves[r.Class], operand.NewStackAddr(at), e.read(r)) },
	}
}
