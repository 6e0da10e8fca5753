//go:build purego || !linux || !(amd64 || arm64)

package pages

import "unsafe"

// Supported says that this build has Map.
const Supported = false

// Map always fails in this build.
func Map([]byte) (*Code, error) { return nil, ErrUnsupported }

// Unmap has nothing to do in this build.
func (*Code) Unmap() {}

func call(_, _ unsafe.Pointer) {}
