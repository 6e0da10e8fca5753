package main

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/exp/apidiff"
)

const modulePath = "github.com/weft/weft"

func inModule(path string) bool   { return strings.HasPrefix(path+"/", modulePath+"/") }
func isInternal(path string) bool { return strings.Contains(path+"/", "/internal/") }

// module is weft as it compiles now.
type module struct {
	types.Importer
	public []string // the packages that users can import
}

func loadModule() (*module, error) {
	list := exec.Command("go", "list", "-deps", "-export", "-f", "{{.Name}} {{.ImportPath}} {{.Export}}", modulePath+"/...")
	list.Stderr = os.Stderr
	out, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	compiled := map[string]string{}
	m := &module{Importer: importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(compiled[path])
	})}
	for line := range strings.Lines(string(out)) {
		fields := strings.SplitN(strings.TrimRight(line, "\r\n"), " ", 3)
		name, path := fields[0], fields[1]
		if compiled[path] = fields[2]; name != "main" && inModule(path) && !isInternal(path) {
			m.public = append(m.public, path)
		}
	}
	return m, nil
}

// breaks has apidiff compare two descriptions. Its own file format would serve, but no reviewer could read that.
func (m *module) breaks(recorded, current string) (breaks []string, err error) {
	var versions [2]apidiff.Module
	for i, description := range []string{recorded, current} {
		versions[i].Path = modulePath
		if versions[i].Packages, err = m.read(description); err != nil {
			return nil, err
		}
	}
	for _, change := range apidiff.ModuleChanges(&versions[0], &versions[1]).Changes {
		if !change.Compatible {
			breaks = append(breaks, change.Message)
		}
	}
	slices.Sort(breaks)
	return breaks, nil
}

var packageClause = regexp.MustCompile(`(?m)^package \w+ // import (".*")$`)

// read type-checks the packages of a description against each other, and against today's dependencies.
func (m *module) read(description string) ([]*types.Package, error) {
	r := reader{outside: m, sources: map[string]string{}, checked: map[string]*types.Package{}}
	for _, at := range slices.Backward(packageClause.FindAllStringSubmatchIndex(description, -1)) {
		path, err := strconv.Unquote(description[at[2]:at[3]])
		if err != nil {
			return nil, err
		}
		description, r.sources[path] = description[:at[0]], description[at[0]:]
	}
	for path := range r.sources {
		if _, err := r.Import(path); err != nil {
			return nil, err
		}
	}
	return slices.Collect(maps.Values(r.checked)), nil
}

type reader struct {
	outside types.Importer
	sources map[string]string
	checked map[string]*types.Package
}

func (r reader) Import(path string) (*types.Package, error) {
	if !inModule(path) {
		return r.outside.Import(path)
	}
	if pkg := r.checked[path]; pkg != nil {
		return pkg, nil
	}
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, r.sources[path], 0)
	if err != nil {
		return nil, err
	}
	config := types.Config{Importer: r, IgnoreFuncBodies: true}
	r.checked[path], err = config.Check(path, files, []*ast.File{file}, nil)
	return r.checked[path], err
}
