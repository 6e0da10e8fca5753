package spill

import (
	"os"

	"golang.org/x/sys/unix"
)

// createUnnamed makes a file that never has a name, on the file systems that can.
func createUnnamed(dir string) (*os.File, error) {
	file, err := os.OpenFile(dir, os.O_RDWR|os.O_EXCL|unix.O_TMPFILE, 0o600)
	if err != nil {
		return createAndUnlink(dir)
	}
	return file, nil
}
