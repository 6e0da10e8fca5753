package machine

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// FreeMemory returns how much of Memory can be taken now before some process is killed. Cached files count as free.
func FreeMemory() int64 { return freeMemory(os.DirFS("/"), Memory()) }

func freeMemory(root fs.FS, size int64) int64 {
	free := size - heldByGroup(root)
	available, known := figures(root, "proc/meminfo")["MemAvailable:"]
	if known {
		free = min(free, available<<10)
	}
	return free
}

// heldByGroup returns the memory of the process's control group that the kernel cannot drop: heaps and tmpfs files.
func heldByGroup(root fs.FS) int64 {
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // Without the file there is no group.
	var held int64
	for line := range strings.Lines(string(groups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		switch {
		case controllers == "":
			stat := groupFigures(root, "sys/fs/cgroup", group)
			held = max(held, stat["anon"]+stat["shmem"])
		case slices.Contains(strings.Split(controllers, ","), "memory"): // cgroup v1
			stat := groupFigures(root, "sys/fs/cgroup/memory", group)
			held = max(held, stat["total_rss"]+stat["total_shmem"])
		}
	}
	return held
}

func groupFigures(root fs.FS, mount, group string) map[string]int64 {
	stat := figures(root, path.Join(mount, group, "memory.stat"))
	if len(stat) == 0 {
		// A container may have its own group at the top of the mount, and yet know it by the host's name.
		return figures(root, path.Join(mount, "memory.stat"))
	}
	return stat
}

// figures reads lines of a name and a number. A file that cannot be read has none.
func figures(root fs.FS, name string) map[string]int64 {
	text, _ := fs.ReadFile(root, name)
	found := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		words := strings.Fields(line)
		if len(words) >= 2 {
			found[words[0]], _ = strconv.ParseInt(words[1], 10, 64)
		}
	}
	return found
}
