//go:build linux || darwin

package main

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/weft/weft/internal/testing/manual"
)

func TestTheExamplesInTheManualRun(t *testing.T) {
	pages, err := manual.Read(os.DirFS("../.."))
	if err != nil {
		t.Fatal(err)
	}
	compared := 0
	for _, page := range pages {
		home := commandHome(t)
		if err := os.CopyFS(filepath.Join(home, "examples"), os.DirFS("../../examples")); err != nil {
			t.Fatal(err)
		}
		for _, block := range page.Blocks {
			if block.Language != "sh" || block.NotRun {
				continue
			}
			t.Run(block.Place, func(t *testing.T) {
				got := onTerminal(t, home, strings.ReplaceAll(block.Text, "go run ./cmd/weft", "weft"))
				if block.Output != "" && !shows(block.Output, got, strings.Contains(block.Text, "--ordered")) {
					t.Errorf("%sprints\n%sbut the page shows\n%s", block.Text, got, block.Output)
				}
			})
			compared += len(block.Output)
		}
	}
	if compared == 0 {
		t.Error("the manual shows no output")
	}
}

// onTerminal returns what a script prints for a reader who types it in, which is not what it writes to a pipe.
func onTerminal(t *testing.T, home, script string) string {
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = screen.Close() }()
	printed := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(screen) // On Linux it ends in an error, once the terminal is closed.
		printed <- text
	}()
	var stderr bytes.Buffer
	command := shell(t, home, script)
	command.Stdout, command.Stderr = terminal, &stderr
	err = command.Run()
	_ = terminal.Close()
	got := strings.ReplaceAll(string(<-printed), "\r\n", "\n")
	if err != nil || stderr.Len() > 0 {
		t.Fatalf("%s%v: %s", script, err, &stderr)
	}
	return got
}

// shows reports whether a page's output has the lines that were printed. A line of three dots stands for any others.
func shows(shown, printed string, ordered bool) bool {
	left, elided := strings.Split(printed, "\n"), false
	for line := range strings.SplitSeq(shown, "\n") {
		i := slices.Index(left, line)
		switch {
		case line == "...":
			elided = true
		case i < 0 || ordered && !elided && i > 0:
			return false
		case ordered:
			left = left[i+1:]
		default:
			left = slices.Delete(left, i, i+1)
		}
	}
	return elided || len(left) == 0
}

func TestShows(t *testing.T) {
	for shown, want := range map[string][2]bool{ // in any order, and ordered
		"a\nb\nc\n": {true, true}, "b\na\nc\n": {true, false}, "a\n...\nc\n": {true, true}, "...\nc\nb\n": {true, false},
		"a\nb\n": {}, "a\nb\nb\nc\n": {}, "a\n...\nd\n": {},
	} {
		if got := [2]bool{shows(shown, "a\nb\nc\n", false), shows(shown, "a\nb\nc\n", true)}; got != want {
			t.Errorf("%q: got %v, want %v", shown, got, want)
		}
	}
}
