//go:build !unix

package kerneltest

import "testing"

// HasGuards says whether a Fence catches a stray access on this system.
const HasGuards = false

func guarded(_ testing.TB, size int) []byte { return make([]byte, (size/64+1)*64) }
