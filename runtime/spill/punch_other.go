//go:build !linux

package spill

import "os"

// punch does nothing here: freed space waits to be reused.
func punch(*os.File, int64, int64) {}
