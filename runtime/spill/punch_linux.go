package spill

import (
	"os"

	"golang.org/x/sys/unix"
)

// punch gives a stretch back to the disk. Where the file system cannot, the stretch just waits to be reused.
func punch(file *os.File, start, size int64) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, start, size)
}
