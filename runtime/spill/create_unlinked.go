//go:build !windows

package spill

import "os"

// createAndUnlink leaves an empty file behind if the process is killed between its two steps.
func createAndUnlink(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "weft-spill-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
