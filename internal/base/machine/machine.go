// Package machine tells how much memory the process may use: the machine's or its container's, whichever is less.
package machine

import (
	"math"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// unknownMemory stands in where the system does not tell how much it has.
	unknownMemory = 4 << 30
	// addressable is the most that a 32-bit process can count on.
	addressable = math.MaxInt - math.MaxInt/4
)

// Memory returns the size of the memory in bytes. It asks the system once.
var Memory = sync.OnceValue(func() int64 { return leastKnown(memlimit.FromSystem, memlimit.FromCgroup) })

// DefaultLimit returns the memory limit for those who name none. The rest is for other programs and the page cache.
func DefaultLimit() int64 { return Memory() / 2 }

// leastKnown returns the least size of memory that a provider knows.
func leastKnown(providers ...memlimit.Provider) int64 {
	var least uint64
	for _, provider := range providers {
		bytes, err := provider()
		if err == nil && bytes > 0 && (least == 0 || bytes < least) {
			least = bytes
		}
	}
	if least == 0 {
		least = unknownMemory
	}
	return int64(min(least, addressable))
}
