//go:build !linux && !windows

package spill

import "os"

func createUnnamed(dir string) (*os.File, error) { return createAndUnlink(dir) }
