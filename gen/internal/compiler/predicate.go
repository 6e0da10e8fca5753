package compiler

import (
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/weft/weft/internal/codegen/optable"
	"github.com/weft/weft/internal/compile/fuse"
	"github.com/weft/weft/internal/compile/lane"
	"github.com/weft/weft/internal/expr"
)

const (
	predicateGenerator = "weftgen"
	testPackage        = "github.com/weft/weft/wefttest"
)

// Predicate is gen.Predicate.
type Predicate struct{ Package, Name, Text, Left, Right string }

// Paths lists every file that Generate may give.
func (p Predicate) Paths() (paths []string) {
	for _, ending := range []string{".go", "_test.go", "_amd64.go", "_amd64.s", "_arm64.go", "_arm64.s"} {
		paths = append(paths, p.path(ending))
	}
	return paths
}

func (p Predicate) path(ending string) string { return strings.ToLower(p.Name) + "_weft" + ending }

// Generate compiles the predicate into fused kernels for each target, with a test of them.
// The notes say which kernels are missing, and why.
func (p Predicate) Generate() (files Files, notes []string, err error) {
	if err := p.checkNames(); err != nil {
		return nil, nil, err
	}
	assumed, shapes, wholes, err := p.fuse()
	if err != nil {
		return nil, nil, err
	}
	var list []kernel
	for i, shape := range shapes {
		list = append(list, laneKernel(fmt.Sprint("weft", title(p.Name), "Kernel", i), shape))
	}
	list = p.withWholes(list, wholes)
	files = Files{}
	if err := errors.Join(p.addValue(files, assumed, list), p.addTest(files)); err != nil {
		return nil, nil, err
	}
	for _, compile := range architectures {
		arch, err := compile(predicateGenerator, list)
		if errors.Is(err, ErrNoAssembler) {
			notes = append(notes, err.Error()+"; until then, arm64 runs the stock kernels")
			continue
		}
		if err == nil {
			err = p.addArchitecture(files, arch, list)
		}
		if err != nil {
			return nil, nil, err
		}
		if arch.goarch == "amd64" && slices.Contains(arch.variants[0].funcs[:len(shapes)], nil) {
			notes = append(notes, "pow, exp, logarithms, trigonometry, round and % of floats and division by large integers have no exact vector form; "+
				"where one is applied to both sides, stock kernels run, for the near ties or for all pairs")
		}
	}
	return files, notes, nil
}

// takenNames mean something to Go, or are imports or parameters that would hide the variable in the generated files.
var takenNames = strings.Fields("init main kernels wefttest testing unsafe math bits binary t")

func (p Predicate) checkNames() error {
	switch {
	case !token.IsIdentifier(p.Package) || p.Package == "_":
		return fmt.Errorf("%q is not the name of a Go package", p.Package)
	case strings.HasSuffix(p.Package, "_test"):
		return fmt.Errorf("the external test package %q cannot hold assembly; generate into an ordinary package", p.Package)
	// The go command passes over files whose names start with an underscore.
	case !token.IsIdentifier(p.Name) || p.Name[0] == '_' || strings.ContainsFunc(p.Name, func(r rune) bool { return r > '~' }):
		return fmt.Errorf("the name %q must be a Go identifier of ASCII characters that starts with a letter", p.Name)
	case types.Universe.Lookup(p.Name) != nil || slices.Contains(takenNames, p.Name):
		return fmt.Errorf("the name %q is taken by Go or by the generated code; try %s", p.Name, title(p.Name))
	}
	return nil
}

func (p Predicate) fuse() (assumed []fuse.Assumption, shapes []lane.Shape, wholes []*fuse.Whole, err error) {
	scope, err := fuse.Scope(p.Left, p.Right)
	if err != nil {
		return nil, nil, nil, err
	}
	predicate, err := expr.Compile(p.Text, expr.Scope{Left: fuse.AsRead(scope.Left), Right: fuse.AsRead(scope.Right)})
	if err != nil {
		return nil, nil, nil, err
	}
	known := map[string]bool{}
	for _, a := range assumptions(predicate, declaredBits(scope)) {
		f := fuseUnder(predicate, a)
		if slices.ContainsFunc(f.shapes, func(shape lane.Shape) bool { return len(shape) > fuse.MaxSteps }) {
			if len(shapes) == 0 {
				return nil, nil, nil, fmt.Errorf("the predicate is too long to fuse: a kernel has at most %d operations and operands", fuse.MaxSteps)
			}
			continue
		}
		for _, shape := range f.shapes {
			if !known[shape.String()] {
				known[shape.String()], shapes = true, append(shapes, shape)
			}
		}
		if len(f.shapes) > 0 {
			assumed = append(assumed, a)
		}
		// Such kernels are long, so only ordinary data gets them.
		if !a.Nulls && !a.AnyFloat {
			wholes = append(wholes, f.wholes...)
		}
	}
	if len(shapes) == 0 {
		return nil, nil, nil, errors.New("the predicate has nothing to fuse: it compares no numbers, times or text across the two sides")
	}
	return assumed, shapes, wholes, nil
}

// withWholes adds the kernels that the run-time compiler would make, where those do more than a fused shape:
// the ones that take several rows at a time, or compare in float32.
func (p Predicate) withWholes(list []kernel, wholes []*fuse.Whole) []kernel {
	for _, w := range wholes {
		for _, use := range fuse.Uses {
			for _, registers := range []int{optable.AVX2.Target().Registers, optable.NEON.Target().Registers} {
				f := w.Kernel(use, registers)
				if f.Steps == nil || f.Rows == 1 && use.Manner == fuse.Exact {
					continue
				}
				at := slices.IndexFunc(list, func(k kernel) bool { return k.shape == f.String() })
				if at < 0 {
					at, list = len(list), append(list, fusedKernel(fmt.Sprint("weft", title(p.Name), "Kernel", len(list)), f.Fusion))
				}
				list[at].whole, list[at].registers = true, append(list[at].registers, registers)
			}
		}
	}
	return list
}

// variantValue leaves out the kernels whose name is empty.
func variantValue(isa string, features *jen.Statement, list []kernel, name func(i int) string) *jen.Statement {
	fields := []jen.Code{field("ISA", jen.Lit(isa)), field("Features", features)}
	for _, kind := range []string{"Lanes", "Whole"} {
		var values []jen.Code
		for i, k := range list {
			if name(i) != "" && k.whole == (kind == "Whole") {
				values = append(values, jen.Values(field("Shape", jen.Lit(k.shape)), field("Run", jen.Id(name(i)))))
			}
		}
		if values != nil {
			fields = append(fields, field(kind, jen.Index().Qual(kernelsPackage, "Lane").Custom(oneEachLine, values...)))
		}
	}
	return jen.Values(fields...)
}

func field(name string, value jen.Code) *jen.Statement { return jen.Id(name).Op(":").Add(value) }

func (p Predicate) addValue(files Files, assumed []fuse.Assumption, list []kernel) error {
	list = slices.DeleteFunc(slices.Clone(list), func(k kernel) bool { return k.whole })
	file := newGoFile(p.Package, predicateGenerator, "")
	// The user's text goes into string literals only, never into a comment.
	file.Comment(p.Name + " is a compiled predicate, for the Compiled option of a join.")
	file.Var().Id(p.Name).Op("=").Op("&").Qual(kernelsPackage, "Predicate").Custom(oneEachLine,
		field("Text", jen.Lit(p.Text)), field("Left", jen.Lit(p.Left)), field("Right", jen.Lit(p.Right)),
		field("Assumptions", jen.Index().Qual(kernelsPackage, "Assumption").CustomFunc(oneEachLine, func(g *jen.Group) {
			for _, a := range assumed {
				g.Values(field("Min", jen.Id(fmt.Sprint(a.Min))), field("Max", jen.Id(fmt.Sprint(a.Max))),
					field("Nulls", jen.Lit(a.Nulls)), field("AnyFloat", jen.Lit(a.AnyFloat)))
			}
		})),
		field("Variants", jen.Index().Qual(kernelsPackage, "Variant").Values(
			variantValue("scalar", jen.Nil(), list, func(i int) string { return list[i].name }))),
	).Line()
	if err := compileScalar(file, "weft"+title(p.Name), list); err != nil {
		return err
	}
	return files.addGo(p.path(".go"), file)
}

func (p Predicate) addArchitecture(files Files, arch architecture, list []kernel) error {
	file := newGoFile(p.Package, predicateGenerator, "!purego")
	file.Func().Id("init").Params().BlockFunc(func(g *jen.Group) {
		for _, v := range arch.variants {
			value := variantValue(v.isa, v.featureList(), list, func(i int) string {
				if v.funcs[i] == nil {
					return ""
				}
				return v.funcs[i].Name
			})
			g.Id(p.Name).Dot("Variants").Op("=").Append(jen.Id(p.Name).Dot("Variants"), jen.Qual(kernelsPackage, "Variant").Add(value))
		}
	}).Line()
	arch.declare(file)
	files[p.path("_"+arch.goarch+".s")] = arch.assembly
	return files.addGo(p.path("_"+arch.goarch+".go"), file)
}

func (p Predicate) addTest(files Files) error {
	file := newGoFile(p.Package, predicateGenerator, "")
	file.ImportName(testPackage, "wefttest")
	file.Func().Id("Test" + title(p.Name) + "Kernels").Params(jen.Id("t").Op("*").Qual("testing", "T")).Block(
		jen.Qual(testPackage, "CheckPredicate").Call(jen.Id("t"), jen.Id(p.Name)))
	return files.addGo(p.path("_test.go"), file)
}
