//go:build !purego && (amd64 || arm64)

package pages

import (
	"syscall"
	"unsafe"
)

// Supported says that this build has Map.
const Supported = true

// Map fails where the system allows no such pages.
func Map(code []byte) (*Code, error) {
	pages, err := syscall.Mmap(-1, 0, Bytes(len(code)), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		return nil, err
	}
	copy(pages, code)
	c := &Code{pages}
	if err := syscall.Mprotect(pages, syscall.PROT_READ|syscall.PROT_EXEC); err != nil {
		c.Unmap()
		return nil, err
	}
	publish(unsafe.Pointer(&pages[0]), len(code))
	return c, nil
}

// Unmap is for when nothing runs the code any more.
func (c *Code) Unmap() { _ = syscall.Munmap(c.pages) }

//go:noescape
func call(code, block unsafe.Pointer)

// publish makes so many bytes that were written as data reach the instruction caches.
//
//go:noescape
func publish(code unsafe.Pointer, bytes int)
