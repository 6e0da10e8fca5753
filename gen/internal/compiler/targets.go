package compiler

import (
	"cmp"
	"errors"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/weft/weft/gen/internal/amd64"
	"github.com/weft/weft/gen/internal/arm64"
	"github.com/weft/weft/gen/internal/scalar"
	"github.com/weft/weft/internal/codegen/ir"
	"github.com/weft/weft/internal/codegen/mach"
	"github.com/weft/weft/internal/codegen/optable"
	"github.com/weft/weft/internal/compile/lane"
)

const (
	kernelsPackage = "github.com/weft/weft/kernels"
	stockPackage   = "github.com/weft/weft/internal/kernels"
)

// kernel is one function, before it has a target.
type kernel struct {
	name, doc string
	build     func(*ir.Builder)
	// slot is the field of a kernels.Table that holds it.
	slot *jen.Statement
	// shape is what a kernel on lanes computes. A whole one is only for the targets with so many vector registers.
	shape     string
	whole     bool
	registers []int
}

// on builds the kernel for a target. It returns nil if the scalar kernel must serve there.
func (k kernel) on(target ir.Target, suffix string) *ir.Func {
	if k.whole && !slices.Contains(k.registers, target.Registers) {
		return nil
	}
	b := ir.NewBuilder(target, k.name+suffix, k.doc)
	if k.build(b); b.Missing != nil {
		return nil
	}
	return b.Func()
}

// countsBits reports whether a target has an instruction of its own for a kernel's counts of bits in lanes.
func (k kernel) countsBits(target ir.Target) (does bool) {
	has := target.Has
	target.Has = func(op lane.Op, t lane.Type) bool {
		does = does || op == lane.Popcount && has(op, t)
		return has(op, t)
	}
	return k.on(target, "") != nil && does
}

// variant is the kernels of one instruction set. One that it lacks is nil.
type variant struct {
	isa, suffix string
	funcs       []*ir.Func
	features    []string
}

// architecture is an assembly file, with the variants in it.
type architecture struct {
	goarch   string
	assembly []byte
	variants []variant
}

// architectures are the back ends that write assembly.
var architectures = []func(generator string, list []kernel) (architecture, error){compileAMD64, compileARM64}

func compileScalar(file *jen.File, prefix string, list []kernel) error {
	backend := &scalar.Backend{Prefix: prefix}
	for _, k := range list {
		f := k.on(backend.Target(), "")
		if f == nil {
			return errors.New(k.name + " has an operation without a scalar lowering")
		}
		file.Add(backend.Func(f)).Line()
	}
	for _, helper := range backend.Helpers() {
		file.Add(helper).Line()
	}
	return nil
}

func compileAMD64(generator string, list []kernel) (arch architecture, err error) {
	var file amd64.File
	for _, isa := range []struct {
		suffix string
		mach.Backend
		// refines says that it has only the kernels in which it differs from the one before.
		refines bool
	}{{"AVX2", optable.AVX2, false}, {"AVX512", optable.AVX512, false}, {"AVX512Popcount", optable.AVX512Popcount, true}} {
		v := variant{isa: isa.Target().Name, suffix: isa.suffix, funcs: make([]*ir.Func, len(list))}
		if isa.refines {
			v.features = slices.Clone(arch.variants[len(arch.variants)-1].features)
		}
		for i, k := range list {
			if isa.refines && !k.countsBits(isa.Target()) {
				continue
			}
			if v.funcs[i] = k.on(isa.Target(), isa.suffix); v.funcs[i] == nil {
				continue
			}
			features, err := file.Add(isa.Backend, v.funcs[i])
			if err != nil {
				return arch, err
			}
			v.features = slices.Compact(slices.Sorted(slices.Values(append(v.features, features...))))
		}
		if !isa.refines || cmp.Or(v.funcs...) != nil {
			arch.variants = append(arch.variants, v)
		}
	}
	arch.goarch = "amd64"
	arch.assembly, err = file.Bytes(generator)
	return arch, err
}

func compileARM64(generator string, list []kernel) (architecture, error) {
	var file arm64.File
	v := variant{isa: "neon", suffix: "NEON", funcs: make([]*ir.Func, len(list))}
	for i, k := range list {
		if v.funcs[i] = k.on(optable.NEON.Target(), "NEON"); v.funcs[i] != nil {
			file.Add(optable.NEON, v.funcs[i])
		}
	}
	assembly, err := file.Bytes(generator)
	return architecture{goarch: "arm64", assembly: assembly, variants: []variant{v}}, err
}

// declare adds the Go declarations of the architecture's functions.
func (a architecture) declare(file *jen.File) {
	for _, v := range a.variants {
		for _, f := range v.funcs {
			if f != nil {
				file.Add(scalar.Declaration(f, "//go:noescape")).Line()
			}
		}
	}
}

func (v variant) featureList() *jen.Statement {
	return jen.Index().String().ValuesFunc(func(g *jen.Group) {
		for _, feature := range v.features {
			g.Lit(feature)
		}
	})
}
