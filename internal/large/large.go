// Package large allocates arrays of many megabytes that are filled at once and then read at random.
package large

import "unsafe"

const hugePage = 2 << 20

// Make is make, with a hint that spares most page faults and TLB misses where the system takes it.
func Make[T int64 | uint64 | uint32](n int) []T {
	values := make([]T, n)
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), n*int(unsafe.Sizeof(T(0))))
	// Only the pages that lie wholly within the array are advised.
	skip := int(-uintptr(unsafe.Pointer(unsafe.SliceData(values))) % hugePage)
	if whole := (len(bytes) - skip) / hugePage * hugePage; whole > 0 {
		advise(bytes[skip : skip+whole])
	}
	return values
}
