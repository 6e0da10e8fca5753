package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/weft/weft/gen"
	// This puts what the generated tests import into the module cache, and a change to it reruns this test.
	_ "github.com/weft/weft/wefttest"
)

const (
	weftModule = "github.com/weft/weft"
	nearLine   = `//go:generate go tool weftgen -name Near -left x:float64,y:float64 -right x:float64,y:float64 ` +
		`"(l.x-r.x)*(l.x-r.x) + (l.y-r.y)*(l.y-r.y) < 0.01"`
)

// module is a user's module that has weftgen as a tool.
type module struct{ folder, weftgen string }

func newModule(t *testing.T) module {
	t.Helper()
	checkout, err := filepath.Abs("../..")
	must(t, err)
	m := module{folder: t.TempDir()}
	for _, name := range []string{"go.mod", "go.sum"} {
		must(t, os.WriteFile(filepath.Join(m.folder, name), []byte(read(t, checkout, name)), 0o644))
	}
	m.goCommand(t, nil, "mod", "edit", "-module=example.com/user", "-require="+weftModule+"@v0.0.0",
		"-replace="+weftModule+"="+checkout, "-tool="+weftModule+"/cmd/weftgen")
	must(t, os.WriteFile(filepath.Join(m.folder, "user.go"), []byte("package user\n\n"+nearLine+"\n"), 0o644))
	m.weftgen = filepath.Join(t.TempDir(), "weftgen.exe")
	m.goCommand(t, nil, "build", "-o", m.weftgen, weftModule+"/cmd/weftgen")
	return m
}

func (m module) run(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = m.folder
	command.Env = append(append(command.Environ(), "GOPROXY=off", "GOSUMDB=off", "GOWORK=off"), env...)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
	return string(output)
}

func (m module) goCommand(t *testing.T, env []string, args ...string) string {
	t.Helper()
	return m.run(t, env, "go", args...)
}

func (m module) generate(t *testing.T, p gen.Predicate, withNEON bool) {
	t.Helper()
	var env []string
	if !withNEON {
		env = []string{"PATH=" + t.TempDir()}
	}
	output := m.run(t, env, m.weftgen, "-package", "user", "-name", p.Name, "-left", p.Left, "-right", p.Right, "--", p.Text)
	_, err := os.Stat(filepath.Join(m.folder, strings.ToLower(p.Name)+"_weft_arm64.s"))
	if advised := strings.Contains(output, "apt-get install binutils-aarch64-linux-gnu"); advised == withNEON || (err == nil) != withNEON {
		t.Errorf("%s, with an assembler: %t; the NEON file: %v; weftgen said %q", p.Name, withNEON, err, output)
	}
}

// hasAssembler also puts the NEON encoder into the module cache.
func hasAssembler(t *testing.T) bool {
	notes, err := gen.Predicate{Package: "p", Name: "P", Text: "l.x < r.x", Left: "x:int8", Right: "x:int8"}.Write(t.TempDir())
	must(t, err)
	return len(notes) == 0
}

// TestUsersModule runs the generated tests on this CPU. WEFT_TEST_ISA picks one variant, which must then run,
// and WEFT_TEST_EXEC names an emulator for it.
func TestUsersModule(t *testing.T) {
	if testing.Short() {
		t.Skip("builds another module")
	}
	isa, assembler := os.Getenv("WEFT_TEST_ISA"), hasAssembler(t)
	m := newModule(t)
	m.goCommand(t, nil, "generate")
	if !assembler && isa == "neon" {
		t.Fatal("there is no arm64 assembler")
	}
	// Generating again without the assembler must not leave the earlier NEON kernels behind.
	stale := gen.Predicate{Name: "Stale", Left: "x:int8", Right: "x:int8", Text: "l.x < r.x"}
	m.generate(t, stale, assembler)
	stale.Text = "l.x * r.x > 7"
	m.generate(t, stale, false)

	names := []string{"Near"}
	for i, p := range predicates() {
		// An emulator is slow, so it gets the kernels that spill registers, and a few others.
		if os.Getenv("WEFT_TEST_EXEC") != "" && !strings.HasPrefix(p.Name, "Many") && i%6 != 0 {
			continue
		}
		m.generate(t, p, assembler && (isa == "neon" || isa == "" && i%8 == 7))
		names = append(names, p.Name)
	}
	m.checkSpills(t, isa == "neon")

	goarch := cmp.Or(map[string]string{"neon": "arm64", "avx2": "amd64", "avx512": "amd64"}[isa], runtime.GOARCH)
	target := []string{"GOARCH=" + goarch}
	m.goCommand(t, target, "vet")
	if isa == "" {
		m.goCommand(t, []string{"GOARCH=arm64"}, "build")
	}
	output := m.goCommand(t, target, "test", "-short", "-v", "-vet=off", "-exec="+os.Getenv("WEFT_TEST_EXEC"), "-run=/"+isa)
	for _, name := range names {
		if passed := fmt.Sprintf("--- PASS: Test%sKernels/%s ", name, cmp.Or(isa, "scalar")); !strings.Contains(output, passed) {
			t.Fatalf("the output lacks %q:\n%s", passed, output)
		}
	}
}

// checkSpills looks for a kernel that has a frame, and stores a register of the class that should have run out in it.
func (m module) checkSpills(t *testing.T, withNEON bool) {
	t.Helper()
	spills := []struct{ file, isa, store string }{
		{"manyvectors_weft_amd64.s", "AVX2", `Y\d+, \d*\(SP\)`},
		{"manyvectors_weft_amd64.s", "AVX512", `Z\d+, \d*\(SP\)`},
		{"manycolumns_weft_amd64.s", "AVX2", `MOVQ\s+\w+, \d*\(SP\)`},
		{"manycolumns_weft_amd64.s", "AVX512", `MOVQ\s+\w+, \d*\(SP\)`},
		{"manymasks_weft_amd64.s", "AVX512", `K\d, \d*\(SP\)`},
		{"manyvectors_weft_arm64.s", "NEON", `FMOVQ\s+F\d+, .*SP\)`},
		{"manycolumns_weft_arm64.s", "NEON", `MOVD\s+R\d+, .*SP\)`},
	}
	for _, s := range spills {
		if s.isa == "NEON" && !withNEON {
			continue
		}
		pattern := regexp.MustCompile(`(?s)^\S+` + s.isa + `\(SB\),[^$]*\$[1-9]\d*-.*(?-s:` + s.store + `)`)
		found := false
		for kernel := range strings.SplitSeq(read(t, m.folder, s.file), "\nTEXT ") {
			found = found || pattern.MatchString(kernel)
		}
		if !found {
			t.Errorf("no %s kernel in %s spills with %s", s.isa, s.file, s.store)
		}
	}
}

func read(t *testing.T, folder, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(folder, name))
	must(t, err)
	return string(content)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
