package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const sample = `package a // import "` + modulePath + `/a"

import internal_b "` + modulePath + `/internal/b"

type Env struct {
	Set *internal_b.Set
	_   struct{}
}
type Source interface{ Open() }

const Left = 1

func Join(on string) error

package b // import "` + modulePath + `/internal/b"

type Set struct {
	ISA string
}
`

// outcome checks a changed description against its record, and returns the complaint.
func outcome(t *testing.T, s surface, recorded, current string, record bool) string {
	s.path, s.describe = filepath.Join(t.TempDir(), "record"), func() (string, error) { return current, nil }
	if err := os.WriteFile(s.path, []byte(recorded), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := s.check(record); err != nil {
		return err.Error()
	}
	if err := s.check(false); err != nil {
		t.Errorf("the second check failed: %v", err)
	}
	return ""
}

func TestChanges(t *testing.T) {
	goAPI, flags := surface{breaks: new(module).breaks}, surface{breaks: lostLines}
	for _, c := range []struct {
		surface            surface
		recorded, from, to string
		breaks             bool
	}{
		{goAPI, sample, "func Join", "func join", true},
		{goAPI, sample, "on string", "on string, n int", true},
		{goAPI, sample, "Open()", "Open(); Close()", true},
		{goAPI, sample, "Left = 1", "Left = 2", true},
		{goAPI, sample, "_   struct{}", "_ func()", true},
		{goAPI, sample, "ISA string", "Name string", true},
		{goAPI, sample, "ISA string", "ISA, Name string", false},
		{goAPI, sample, "const Left", "var Right int\nconst Left", false},
		{flags, "weft --on\n", "--on", "--once", true},
		{flags, "weft --on\n", "\n", "\nweft --off\n", false},
	} {
		current := strings.Replace(c.recorded, c.from, c.to, 1)
		checking, recording := "out of date", ""
		if c.breaks {
			checking, recording = "incompatible", "incompatible"
		}
		for record, want := range map[bool]string{false: checking, true: recording} {
			if got := outcome(t, c.surface, c.recorded, current, record); !strings.Contains(got, want) || want == "" && got != "" {
				t.Errorf("%q to %q, recording %t: got %q, want %q", c.from, c.to, record, got, want)
			}
		}
	}
}
