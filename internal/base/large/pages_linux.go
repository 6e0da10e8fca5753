package large

import "syscall"

// The system may refuse either call, and then only speed is lost.

func advise(pages []byte) {
	if len(pages) > 0 {
		_ = syscall.Madvise(pages, syscall.MADV_HUGEPAGE)
	}
}

func mapped(bytes int) []byte {
	memory, _ := syscall.Mmap(-1, 0, bytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	return memory
}
