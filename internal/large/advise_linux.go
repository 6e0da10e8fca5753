package large

import "syscall"

// A kernel without huge pages refuses, and nothing is lost.
func advise(pages []byte) { _ = syscall.Madvise(pages, syscall.MADV_HUGEPAGE) }
