package spill

import (
	"errors"
	"runtime"
	"strings"
	"testing"
)

func TestWritesStopWhileThereIsRoom(t *testing.T) {
	const mib, piece = 1 << 20, 64 << 10
	for name, c := range map[string]struct {
		before room
		fits   int64
		text   string
	}{
		"a small disk":                {room{disk: capacity{20 * mib, 9 * mib}}, 8 * mib, "1.0 MiB is kept"},
		"a large disk":                {room{disk: capacity{1 << 40, maxKeptDisk + 3*mib}}, 3 * mib, "512 MiB is kept"},
		"a full disk":                 {room{disk: capacity{1 << 40, mib}}, 0, "1.0 MiB free"},
		"a small tmpfs":               {room{capacity{20 * mib, 9 * mib}, capacity{1 << 30, 1 << 30}}, 8 * mib, "file system"},
		"a tmpfs in a container":      {room{capacity{1 << 40, 1 << 40}, capacity{16 * mib, 12 * mib}}, 6 * mib, "in memory"},
		"a tmpfs in a full container": {room{memory: capacity{64 * mib, 9 * mib}}, mib, "in memory"},
	} {
		file := newFile(t, 0)
		file.store.guard.measure = func(string) room {
			now := c.before
			now.disk.free -= file.store.Used()
			now.memory.free -= file.store.Used()
			return now
		}
		var extents []Extent
		extent, err := file.Write(make([]byte, piece))
		for ; err == nil && file.store.Used() < 2*c.fits; extent, err = file.Write(make([]byte, piece)) {
			extents = append(extents, extent)
		}
		if !errors.Is(err, ErrNoRoom) || !strings.Contains(err.Error(), c.text) || !strings.Contains(err.Error(), file.store.dir) {
			t.Errorf("%s: got %v", name, err)
		}
		if used := file.store.Used(); used > c.fits || used < c.fits-2*piece {
			t.Errorf("%s: %d bytes were written, and %d fit", name, used, c.fits)
		}
		if len(extents) > 0 {
			file.Free(extents[0])
			if _, err := file.Write(make([]byte, piece)); err != nil {
				t.Errorf("%s: freed room is not used: %v", name, err)
			}
		}
	}
}

func TestAnotherWriterIsNoticed(t *testing.T) {
	file, free := newFile(t, 0), int64(1<<40)
	file.store.guard.measure = func(string) room { return room{disk: capacity{1 << 40, free}} }
	var err error
	for err == nil && file.store.Used() <= 2*maxStep {
		_, err = file.Write(make([]byte, 1<<20))
		free = 0
	}
	if !errors.Is(err, ErrNoRoom) {
		t.Errorf("got %v after %d bytes", err, file.store.Used())
	}
}

func TestTheSystemTellsTheRoom(t *testing.T) {
	if !strings.Contains("linux darwin freebsd windows", runtime.GOOS) {
		t.Skip("the room is unknown on this system")
	}
	if disk := measureRoom(t.TempDir()).disk; disk.free <= 0 || disk.free > disk.size {
		t.Errorf("the temporary folder has %+v", disk)
	}
	if shared := measureRoom("/dev/shm"); runtime.GOOS == "linux" && shared.disk.size > 0 && shared.memory.free <= 0 {
		t.Errorf("/dev/shm is not taken for memory: %+v", shared)
	}
}
