package spill

import (
	"os"
	"sync"
)

// defaultDir is the user's temporary folder, or else one that is on a disk: many systems keep /tmp in memory.
func defaultDir() string {
	if os.Getenv("TMPDIR") != "" {
		return os.TempDir()
	}
	return systemDir()
}

var systemDir = sync.OnceValue(func() string { return preferDisk(os.TempDir(), "/var/tmp", measureRoom) })

// preferDisk returns other if usual is in memory, and other is on a disk that has more room and takes files.
func preferDisk(usual, other string, measure func(dir string) room) string {
	first := measure(usual)
	if first.memory.size == 0 {
		return usual
	}
	second := measure(other)
	if second.memory.size > 0 || second.disk.free <= min(first.disk.free, first.memory.free/2) {
		return usual
	}
	trial, err := createUnnamed(other)
	if err != nil || trial.Close() != nil {
		return usual
	}
	return other
}
