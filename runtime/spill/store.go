// Package spill keeps bytes on disk while they do not fit in memory.
//
// Its files have no name once they are open, so they vanish with the process however that ends.
// Every read is checked against a CRC-32C that stayed in memory.
package spill

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync/atomic"

	"github.com/dustin/go-humanize"
)

var (
	// ErrQuota is a write that a Store's limit refused.
	ErrQuota = errors.New("spill limit exceeded")
	// ErrNoRoom is a write that would have left too little of the disk, or of the memory that a tmpfs is kept in.
	ErrNoRoom = errors.New("there is too little room")
	// ErrCorrupt is a read that did not give back what was written.
	ErrCorrupt = errors.New("a spill file is damaged")
)

// Error is any failure of a Store's files.
type Error struct {
	Dir string
	Err error // ErrQuota, ErrNoRoom, ErrCorrupt or the system's error, under errors.Is
}

func (e *Error) Error() string { return fmt.Sprintf("spilling to %s: %v", e.Dir, e.Err) }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Device is an open file. Its methods may be called at the same time, Close included.
type Device interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

// Option changes a Store.
type Option func(*Store)

// WithWrapper passes each new file through wrap, which can count, delay or fail its reads and writes.
// An error from wrap counts as a failure to create the file.
func WithWrapper(wrap func(Device) (Device, error)) Option {
	return func(s *Store) { s.wrap = wrap }
}

// Store is a folder and a quota that files share. It is safe for concurrent use, and needs no closing.
type Store struct {
	dir           string
	limit         int64
	wrap          func(Device) (Device, error)
	used, written atomic.Int64
	guard         guard
}

// NewStore returns a store whose files may together hold limit bytes. Zero or less means no limit,
// and an empty dir means os.TempDir, or /var/tmp if TMPDIR is unset and only that is on a disk.
// A folder that is named is not looked at before the first write.
// Whatever the limit, a write that would leave too little room in the folder fails with ErrNoRoom.
func NewStore(dir string, limit int64, options ...Option) *Store {
	if dir == "" {
		dir = defaultDir()
	}
	s := &Store{dir: dir, limit: max(limit, 0), guard: guard{measure: measureRoom}}
	for _, apply := range options {
		apply(s)
	}
	return s
}

// Written returns the bytes that were ever written.
func (s *Store) Written() int64 { return s.written.Load() }

// Used returns the bytes that count against the limit now. Each write is rounded up to 4 KiB.
func (s *Store) Used() int64 { return s.used.Load() }

func (s *Store) reserve(bytes int64) error {
	for {
		used := s.used.Load()
		if s.limit > 0 && bytes > s.limit-used {
			return fmt.Errorf("%w: %s more do not fit in %s", ErrQuota, humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(s.limit)))
		}
		if s.used.CompareAndSwap(used, used+bytes) {
			return nil
		}
	}
}

func (s *Store) failure(err error) error { return &Error{Dir: s.dir, Err: err} }

// cannot drops the file's name from err, since no user can find a file of that name.
func cannot(action string, err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return fmt.Errorf("cannot %s a file: %w", action, err)
}
