package machine

import (
	"testing"
	"testing/fstest"
)

func TestFreeMemory(t *testing.T) {
	const v1, v2 = "rss 1\ntotal_cache 900\ntotal_rss 300\ntotal_shmem 200\n", "anon 300\nfile 900\nshmem 100\n"
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"nothing known": {nil, 10_000},
		"a machine":     {map[string]string{"proc/meminfo": "MemFree: 1 kB\nMemAvailable:    4 kB\n"}, 4096},
		"a container": {map[string]string{
			"proc/meminfo": "MemAvailable: 4000 kB\n", "proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.stat": v2,
		}, 9600},
		"a service": {map[string]string{
			"proc/self/cgroup": "0::/a/b:c\n", "sys/fs/cgroup/a/b:c/memory.stat": v2, "sys/fs/cgroup/memory.stat": "anon 9000\n",
		}, 9600},
		"a container under cgroup v1": {map[string]string{
			"proc/self/cgroup": "5:cpu:/x\n4:memory:/docker/abc\n0::/\n", "sys/fs/cgroup/memory/memory.stat": v1,
		}, 9500},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := freeMemory(root, 10_000); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
	if free := FreeMemory(); free <= 0 || free > Memory() {
		t.Errorf("%d of this machine's %d bytes are free", free, Memory())
	}
}
