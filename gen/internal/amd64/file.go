// Package amd64 prints the x86 back end's instructions as Go's assembly, and learns their encodings from Go's assembler.
// avo checks each instruction's form.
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

	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/codegen/mach"
)

// File is an assembly file in the making.
type File struct {
	functions []*avo.Function
	data      mach.Data
}

// Add translates a kernel, and returns the CPU features that it needs, as avo names them.
func (f *File) Add(backend mach.Backend, kernel *ir.Func) (features []string, err error) {
	out, listing := avo.NewFunction(kernel.Name), backend.Translate(kernel, &f.data)
	out.SetSignature(signature(kernel))
	if out.LocalSize = listing.FrameBytes; out.LocalSize == 0 {
		out.Attributes = attr.NOSPLIT
	}
	for _, line := range listing.Lines {
		if line.Name == "" {
			out.AddLabel(avo.Label(line.Operands[0].Name))
			continue
		}
		instruction, err := checked(line)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", kernel.Name, err)
		}
		out.AddInstruction(instruction)
	}
	f.functions = append(f.functions, out)
	err = pass.RequiredISAExtensions(out)
	// Every amd64 has the prefetches.
	return slices.DeleteFunc(slices.Clone(out.ISA), func(feature string) bool { return feature == "MMX+" }), err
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
