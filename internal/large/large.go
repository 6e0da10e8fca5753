// Package large allocates arrays in huge pages, which spares most page faults and TLB misses.
package large

import "unsafe"

const hugePage = 2 << 20

// Make is make, for an array that is filled at once.
func Make[T int64 | uint64 | uint32](n int) []T {
	size := n * int(unsafe.Sizeof(T(0)))
	if block := FromStart(size); block != nil {
		return unsafe.Slice((*T)(unsafe.Pointer(&block[0])), n)
	}
	values := make([]T, n)
	advise(wholePages(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), size)))
	return values
}

// wholePages returns the huge pages that lie wholly within some memory.
func wholePages(memory []byte) []byte {
	memory = memory[min(len(memory), int(-uintptr(unsafe.Pointer(unsafe.SliceData(memory)))%hugePage)):]
	return memory[:len(memory)/hugePage*hugePage]
}
