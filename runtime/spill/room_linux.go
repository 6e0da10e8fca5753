package spill

import (
	"golang.org/x/sys/unix"

	"github.com/weft/weft/internal/base/machine"
)

func measureRoom(dir string) (r room) {
	var stat unix.Statfs_t
	if unix.Statfs(dir, &stat) != nil {
		return r
	}
	block := uint64(stat.Frsize)
	r.disk = capacity{size: int64(stat.Blocks * block), free: int64(stat.Bavail * block)}
	if kind := uint32(stat.Type); kind == unix.TMPFS_MAGIC || kind == unix.RAMFS_MAGIC {
		r.memory = capacity{size: machine.Memory(), free: machine.FreeMemory()}
	}
	return r
}
