//go:build darwin || freebsd

package spill

import "golang.org/x/sys/unix"

func measureRoom(dir string) room {
	var stat unix.Statfs_t
	if unix.Statfs(dir, &stat) != nil {
		return room{}
	}
	block := int64(stat.Bsize)
	return room{disk: capacity{size: int64(stat.Blocks) * block, free: int64(stat.Bavail) * block}}
}
