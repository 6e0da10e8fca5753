//go:build unix

package kerneltest

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// HasGuards says whether a Fence catches a stray access on this system.
const HasGuards = true

func guarded(t testing.TB, size int) []byte {
	t.Helper()
	page := os.Getpagesize()
	end := page + (size/page+1)*page
	mapping, err := unix.Mmap(-1, 0, end+page, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := unix.Munmap(mapping); err != nil {
			t.Error(err)
		}
	})
	if err := errors.Join(unix.Mprotect(mapping[:page], unix.PROT_NONE), unix.Mprotect(mapping[end:], unix.PROT_NONE)); err != nil {
		t.Fatal(err)
	}
	return mapping[page:end:end]
}
