package large

import "sync"

// A process that lives for milliseconds spends up to half of them faulting in fresh memory, a small page at a time.
// So the command starts with a region of huge pages outside Go's heap, which is handed out once and never freed.
var start struct {
	sync.Mutex
	free []byte
}

// Blocks of other sizes are left to Go: small ones share pages there, and large ones get huge pages of their own.
const (
	leastFromStart = 16 << 10
	mostFromStart  = 2 * hugePage
)

// Start sets that region aside, where the system has huge pages. Only a program's main function may call it.
func Start(bytes int) {
	start.Lock()
	defer start.Unlock()
	start.free = wholePages(mapped(bytes + hugePage))
	advise(start.free)
}

// FromStart returns zeroed bytes that are aligned to 64, or nil if the region does not serve them.
func FromStart(size int) (block []byte) {
	if size < leastFromStart || size > mostFromStart {
		return nil
	}
	start.Lock()
	defer start.Unlock()
	if taken := (size + 63) &^ 63; taken <= len(start.free) {
		block, start.free = start.free[:size:size], start.free[taken:]
	}
	return block
}
