package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft/gen"
)

// inEmptyFolder also hides the arm64 assembler, which is slow.
func inEmptyFolder(t *testing.T) gen.Predicate {
	t.Chdir(t.TempDir())
	t.Setenv("PATH", t.TempDir())
	return gen.Predicate{Package: "user", Name: "Near", Left: "x:float64,s:string", Right: "x:float64", Text: "l.x < r.x"}
}

func write(p gen.Predicate) error {
	_, err := p.Write(".")
	return err
}

func TestMistakes(t *testing.T) {
	good := inEmptyFolder(t)
	refused := func(p gen.Predicate, want string) {
		t.Helper()
		if err := write(p); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200v: got the error %.200v, want one with %q", fmt.Sprint(p), fmt.Sprint(err), want)
		}
		if left, err := os.ReadDir("."); err != nil || len(left) > 0 {
			t.Fatalf("a refusal left %v (%v)", left, err)
		}
	}
	for _, name := range []string{"", "_", "_x", "1x", "a-b", "../x", "func", "Größe", "init", "main", "append", "nil", "unsafe", "kernels", "t"} {
		p := good
		p.Name = name
		refused(p, strconv.Quote(name))
	}
	for _, name := range []string{"", "_", "a b", "user_test"} {
		p := good
		p.Package = name
		refused(p, strconv.Quote(name))
	}
	for columns, want := range map[string]string{"x": "list of columns", "x:real": `unknown type "real"`, "x:int8,x:int8": "twice", "y:int8": "x"} {
		p := good
		p.Right = columns
		refused(p, want)
	}
	long := repeat(600, " + ", func(i int) string { return fmt.Sprintf("l.x * (r.x + %d)", i) }) + " < 1"
	for text, want := range map[string]string{
		"": "expected", "l.x <": "expected", "l.z < r.x": "z", "l.s < r.x": "compare", "mine(l.x) < r.x": "mine",
		"l.x < 1": "nothing to fuse", "true": "nothing to fuse", long: "too long", strings.Repeat(" ", 1<<20): "limit",
	} {
		p := good
		p.Text = text
		refused(p, want)
	}
}

func TestOthersFilesAreKept(t *testing.T) {
	p := inEmptyFolder(t)
	must(t, write(p))
	must(t, write(p))
	first := read(t, ".", "near_weft.go")
	other := p
	other.Name = "NEAR"
	if err := write(other); err == nil || read(t, ".", "near_weft.go") != first {
		t.Errorf("a name that differs only in case replaced the files (%v)", err)
	}
	const own = "package user\n"
	must(t, os.WriteFile("near_weft_arm64.go", []byte(own), 0o644))
	if err := write(p); err == nil || read(t, ".", "near_weft_arm64.go") != own {
		t.Errorf("the user's own file was replaced (%v)", err)
	}
}

func TestTextStaysText(t *testing.T) {
	p := inEmptyFolder(t)
	p.Text = "l.x < r.x /* marker */ OR l.s = 'marker\"`\n*/\x00\ufeff\\'"
	must(t, write(p))
	if !strings.Contains(read(t, ".", "near_weft.go"), strconv.Quote(p.Text)) {
		t.Error("the text is not there as a string literal")
	}
	files, err := os.ReadDir(".")
	must(t, err)
	for _, file := range files {
		if strings.Contains(strings.Replace(read(t, ".", file.Name()), strconv.Quote(p.Text), "", 1), "marker") {
			t.Errorf("%s has the text outside the literal", file.Name())
		}
	}
}
