// Apicheck compares what weft promises its users with the records in api/. It runs in the module's root.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"strings"
)

// surface is one of the ways in which users depend on weft.
type surface struct {
	path     string
	describe func() (string, error)
	// breaks lists the differences between two descriptions that could stop a user's program.
	breaks func(recorded, current string) ([]string, error)
}

func main() {
	log.SetFlags(0)
	record := flag.Bool("record", false, "record compatible changes")
	flag.Parse()
	module, err := loadModule()
	if err != nil {
		log.Fatal(err)
	}
	var failures []error
	for _, s := range []surface{
		{"api/go.txt", module.describe, module.breaks},
		{"api/c.txt", describeHeader, lostLines},
		{"api/commands.txt", describeCommands, lostLines},
	} {
		failures = append(failures, s.check(*record))
	}
	if err := errors.Join(failures...); err != nil {
		log.Fatal(err)
	}
}

func (s surface) check(record bool) error {
	current, err := s.describe()
	if err != nil {
		return err
	}
	content, err := os.ReadFile(s.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	recorded := strings.ReplaceAll(string(content), "\r\n", "\n")
	if recorded == current {
		return nil
	}
	breaks, err := s.breaks(recorded, current)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", s.path, err)
	case len(breaks) > 0:
		return fmt.Errorf("%s: incompatible changes:\n  %s\nUndo them. If no release has what they change, remove the file and run 'make record-api'",
			s.path, strings.Join(breaks, "\n  "))
	case !record:
		return fmt.Errorf("%s is out of date: run 'make record-api', and commit it", s.path)
	}
	return os.WriteFile(s.path, []byte(current), 0o644)
}
