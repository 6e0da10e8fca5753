package spill

import "golang.org/x/sys/windows"

func measureRoom(dir string) room {
	var free, size uint64
	name, err := windows.UTF16PtrFromString(dir + `\`) // The top of a network share needs the slash.
	if err != nil || windows.GetDiskFreeSpaceEx(name, &free, &size, nil) != nil {
		return room{}
	}
	return room{disk: capacity{size: int64(size), free: int64(free)}}
}
