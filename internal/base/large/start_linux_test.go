package large

import (
	"slices"
	"testing"
	"unsafe"
)

func TestTheStartIsHandedOutOnceAndThenTheHeapServes(t *testing.T) {
	Start(hugePage)
	if FromStart(leastFromStart-1) != nil || FromStart(mostFromStart+1) != nil {
		t.Error("a block of another size came from the start")
	}
	const words = 100_001
	var arrays [][]uint32
	for i := range 20 {
		fits, a := len(start.free) >= 4*words, Make[uint32](words)
		if len(a) != words || cap(a) != words || fits && slices.Max(a) != 0 || uintptr(unsafe.Pointer(&a[0]))%64 != 0 || i == 0 && !fits {
			t.Fatalf("array %d has %d of %d words at %p, up to %d; it fitted the start: %t", i, len(a), cap(a), a, slices.Max(a), fits)
		}
		for j := range a {
			a[j] = uint32(i + 1)
		}
		arrays = append(arrays, a)
	}
	for i, a := range arrays {
		if slices.Min(a) != uint32(i+1) || slices.Max(a) != uint32(i+1) {
			t.Errorf("array %d shares its memory", i)
		}
	}
	if FromStart(4*words) != nil {
		t.Error("the start never ran out")
	}
}

func TestAPoolGetsNoMoreHugePagesThanItHasInUse(t *testing.T) {
	const size = 1 << 20
	start.free = nil
	held := int64(2 * size)
	if Extend(8*size, func() int64 { return held }); len(start.more) == 0 {
		t.Skip("this system has no huge pages")
	}
	defer Extend(0, nil)
	for _, want := range []int{2, 0, 3} {
		got := 0
		for ForPool(size) != nil {
			got++
		}
		if got != want {
			t.Errorf("%d blocks with %d bytes in use, want %d", got, held, want)
		}
		if want == 0 {
			held += 3 * size
		}
	}
}
