// Package pages runs machine code that was made at run time. A page is first written, and only then made executable,
// after which it is never written again.
package pages

import (
	"errors"
	"os"
	"unsafe"
)

// ErrUnsupported is the failure of Map in a build that cannot run such code.
var ErrUnsupported = errors.New("this build cannot run code that is made at run time")

// Code is mapped machine code.
type Code struct{ pages []byte }

// Bytes is the memory that code of some length takes once it is mapped.
func Bytes(length int) int { return (length + os.Getpagesize() - 1) &^ (os.Getpagesize() - 1) }

// Call runs the code, with a block of memory in its back end's spare register. The code keeps off the stack and Go's
// own registers. It cannot be preempted, so it must be short.
func (c *Code) Call(block unsafe.Pointer) { call(unsafe.Pointer(&c.pages[0]), block) }
