package spill

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheDefaultFolderIsOnADisk(t *testing.T) {
	disk, tmpfs := room{disk: capacity{900, 800}}, room{capacity{100, 100}, capacity{200, 200}}
	for name, c := range map[string]struct {
		usual, other room
		subfolder    string
		moves        bool
	}{
		"a disk":                   {usual: disk, other: disk},
		"a tmpfs":                  {usual: tmpfs, other: disk, moves: true},
		"two in memory":            {usual: tmpfs, other: tmpfs},
		"a nearly full disk":       {usual: tmpfs, other: room{disk: capacity{900, 50}}},
		"a folder that is missing": {usual: tmpfs, other: disk, subfolder: "missing"},
	} {
		other := filepath.Join(t.TempDir(), c.subfolder)
		rooms := map[string]room{"usual": c.usual, other: c.other}
		if got := preferDisk("usual", other, func(dir string) room { return rooms[dir] }); (got == other) != c.moves {
			t.Errorf("%s: got %s", name, got)
		}
	}
	t.Setenv("TMPDIR", t.TempDir())
	if got := NewStore("", 0).dir; got != os.TempDir() {
		t.Errorf("TMPDIR lost to %s", got)
	}
}
