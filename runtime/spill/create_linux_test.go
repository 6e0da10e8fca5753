package spill

import (
	"errors"
	"testing"

	"golang.org/x/sys/unix"
)

// A file that had a name for an instant would be left by a SIGKILL in that instant.
func TestAFileNeverHasAName(t *testing.T) {
	file := newFile(t, 0)
	trial, err := unix.Open(file.store.dir, unix.O_RDWR|unix.O_TMPFILE, 0o600)
	if err != nil {
		t.Skipf("the file system has no unnamed files: %v", err)
	}
	watcher, err := unix.InotifyInit1(unix.IN_NONBLOCK)
	if err := errors.Join(err, unix.Close(trial)); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Close(watcher) }()
	if _, err := unix.InotifyAddWatch(watcher, file.store.dir, unix.IN_CREATE); err != nil {
		t.Fatal(err)
	}
	if _, err := file.Write([]byte("rows")); err != nil {
		t.Fatal(err)
	}
	if _, err := unix.Read(watcher, make([]byte, 4096)); !errors.Is(err, unix.EAGAIN) {
		t.Errorf("a name appeared in the folder (%v)", err)
	}
}
