package spill

import (
	"fmt"
	"sync"

	"github.com/dustin/go-humanize"
)

const (
	// Spilling leaves one part in diskShare of a file system free, or maxKeptDisk if that is less.
	diskShare   = 20
	maxKeptDisk = 512 << 20
	// Spilling to a tmpfs leaves one part in memoryShare of the memory free.
	memoryShare = 8
	// The room is measured again once one part in stepShare of it is written, or maxStep, since others write too.
	stepShare = 32
	maxStep   = 16 << 20
)

// capacity is the size and the free part of a disk or of memory. A size of 0 means that it is unknown.
type capacity struct{ size, free int64 }

// room is what a folder's files are kept in. Only a folder in memory has the second.
type room struct{ disk, memory capacity }

// guard stops writes while there is still room for other programs, and for the query's own output.
type guard struct {
	measure func(dir string) room

	mu        sync.Mutex
	allowance int64 // the bytes that may be written before the next measurement
}

// admit allows a write of so many bytes to a store that holds spilled bytes already.
func (g *guard) admit(dir string, bytes, spilled int64) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if bytes <= g.allowance {
		g.allowance -= bytes
		return nil
	}
	r := g.measure(dir)
	g.allowance = 0
	allowance := int64(maxStep)
	if r.disk.size > 0 {
		kept := min(r.disk.size/diskShare, maxKeptDisk)
		spare := r.disk.free - kept - bytes
		if spare < 0 {
			return fmt.Errorf("%w: after %s, its file system has %s free, and %s is kept for other programs",
				ErrNoRoom, sizeText(spilled), sizeText(r.disk.free), sizeText(kept))
		}
		allowance = min(allowance, spare/stepShare)
	}
	if r.memory.size > 0 {
		// The query needs memory to read its rows back, so the files take no more than they leave.
		spare := r.memory.free - max(r.memory.size/memoryShare, spilled) - bytes
		if spare < 0 {
			return fmt.Errorf("%w: the folder is in memory and not on a disk, and after %s only %s of the machine's or container's %s is free",
				ErrNoRoom, sizeText(spilled), sizeText(r.memory.free), sizeText(r.memory.size))
		}
		allowance = min(allowance, spare/stepShare)
	}
	g.allowance = allowance
	return nil
}

func sizeText(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
