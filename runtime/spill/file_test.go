package spill

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// hooked passes the outcome of each read and write through a test's function.
type hooked struct {
	Device
	read, write func(data []byte) (int, error)
}

func (h hooked) ReadAt(data []byte, offset int64) (int, error) {
	if n, err := h.Device.ReadAt(data, offset); err != nil || h.read == nil {
		return n, err
	}
	return h.read(data)
}

func (h hooked) WriteAt(data []byte, offset int64) (int, error) {
	if n, err := h.Device.WriteAt(data, offset); err != nil || h.write == nil {
		return n, err
	}
	return h.write(data)
}

func (h hooked) option() Option {
	return WithWrapper(func(device Device) (Device, error) { h.Device = device; return h, nil })
}

func newFile(t *testing.T, limit int64, options ...Option) *File {
	file := NewStore(t.TempDir(), limit, options...).NewFile()
	t.Cleanup(func() {
		if err := file.Close(); err != nil || file.store.Used() != 0 {
			t.Errorf("Close gave %v, and left %d bytes", err, file.store.Used())
		}
	})
	return file
}

func write(t *testing.T, file *File, data []byte) Extent {
	t.Helper()
	extent, err := file.Write(data)
	if err != nil {
		t.Error(err)
	}
	return extent
}

func expect(t *testing.T, file *File, extent Extent, want []byte) {
	t.Helper()
	got := make([]byte, extent.Len())
	if err := file.Read(extent, got); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%d bytes did not come back: %v", len(want), err)
	}
}

func TestLargeWritesAreSplitAndHaveNoName(t *testing.T) {
	bounded := func(data []byte) (int, error) { return min(len(data), maxTransfer), nil }
	file, data := newFile(t, 0, hooked{read: bounded, write: bounded}.option()), bytes.Repeat([]byte("abcdefg"), 1<<20)
	expect(t, file, write(t, file, data), data)
	if names, _ := os.ReadDir(file.store.dir); len(names) > 0 && runtime.GOOS != "windows" || file.store.Written() != 7<<20 {
		t.Errorf("the folder has %v, and %d bytes were written", names, file.store.Written())
	}
}

func TestFreedSpaceIsReused(t *testing.T) {
	const workers, held, longest = 4, 16, 100_000
	for _, limit := range []int64{0, 1 << 30} {
		file := newFile(t, limit)
		var group sync.WaitGroup
		for worker := range uint64(workers) {
			group.Go(func() {
				random := rand.New(rand.NewPCG(worker, 1))
				var extents [held]Extent
				var contents [held][]byte
				for step := range 400 {
					i := random.IntN(held)
					expect(t, file, extents[i], contents[i])
					old := extents[i]
					file.Free(old)
					contents[i] = bytes.Repeat([]byte{byte(worker), byte(step)}, random.IntN(longest/2))
					extents[i] = write(t, file, contents[i])
					file.Free(old)
				}
			})
		}
		group.Wait()
		if file.space.end > 2*workers*held*longest {
			t.Errorf("the file grew to %d bytes", file.space.end)
		}
	}
}

func TestHolesMergeBeforeTheyArePunched(t *testing.T) {
	var s space
	a, b, c := s.take(10), s.take(10), s.take(10)
	for _, start := range []int64{a, c} {
		if from, to := s.give(start, 10, 25); from != to {
			t.Errorf("%d to %d is punched too early", from, to)
		}
	}
	if from, to := s.give(b, 10, 25); from != 0 || to != 30 || s.take(25) != 0 || s.take(6) != 30 || s.take(5) != 25 {
		t.Errorf("%d to %d is punched, or the hole is not reused", from, to)
	}
}

func TestQuota(t *testing.T) {
	file, data := newFile(t, 2*blockBytes), make([]byte, blockBytes+1)
	first := write(t, file, data)
	if _, err := file.Write(data[:1]); !errors.Is(err, ErrQuota) {
		t.Errorf("got %v", err)
	}
	file.Free(first)
	expect(t, file, write(t, file, data), data)
	if file.Read(first, data) == nil {
		t.Error("a freed extent was read")
	}
}

func TestFaultsNameTheFolderAndTheCause(t *testing.T) {
	gives := func(n int, err error) func([]byte) (int, error) { return func([]byte) (int, error) { return n, err } }
	for name, fault := range map[string]struct {
		option Option
		want   error
	}{
		"create":      {WithWrapper(func(Device) (Device, error) { return nil, syscall.EMFILE }), syscall.EMFILE},
		"full disk":   {hooked{write: gives(2, syscall.ENOSPC)}.option(), syscall.ENOSPC},
		"short write": {hooked{write: gives(2, nil)}.option(), io.ErrShortWrite},
		"failed read": {hooked{read: gives(0, syscall.EIO)}.option(), syscall.EIO},
		"short read":  {hooked{read: gives(2, nil)}.option(), ErrCorrupt},
		"early end":   {hooked{read: gives(2, io.EOF)}.option(), ErrCorrupt},
		"flipped bit": {hooked{read: func(data []byte) (int, error) { data[1] ^= 4; return len(data), nil }}.option(), ErrCorrupt},
		"panic":       {hooked{read: func([]byte) (int, error) { panic(syscall.EIO) }}.option(), syscall.EIO},
	} {
		file := newFile(t, 0, fault.option)
		extent, err := file.Write([]byte("rows"))
		if err == nil {
			err = file.Read(extent, make([]byte, 4))
			file.Free(extent)
		}
		if !errors.Is(err, fault.want) || errors.Is(err, io.EOF) || !strings.Contains(err.Error(), file.store.dir) || file.store.Used() != 0 {
			t.Errorf("%s: got %v, with %d bytes used", name, err, file.store.Used())
		}
	}
	if _, err := NewStore(filepath.Join(t.TempDir(), "missing"), 0).NewFile().Write([]byte{1}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing folder: got %v", err)
	}
}

func TestCloseWaitsForNothing(t *testing.T) {
	for _, during := range []string{"create", "write"} {
		var file *File
		closeNow := func(stage string) (err error) {
			if stage == during {
				err = file.Close()
			}
			return err
		}
		file = newFile(t, 0, WithWrapper(func(device Device) (Device, error) {
			return hooked{Device: device, write: func(data []byte) (int, error) { return len(data), closeNow("write") }}, closeNow("create")
		}))
		extent, err := file.Write([]byte{1})
		if err == nil {
			err = file.Read(extent, []byte{0})
		}
		if file.Free(extent); !errors.Is(err, fs.ErrClosed) {
			t.Errorf("closed during %s: got %v", during, err)
		}
	}
}
