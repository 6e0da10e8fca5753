package gather

import (
	"cmp"
	"slices"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/base/storage"
)

// BatchBytes returns the memory that holding batch keeps alive, with bytes that its columns share counted once.
// A slice of a larger array counts for about its own share, so that all the slices add up to the whole.
// It reads no rows.
func BatchBytes(batch arrow.RecordBatch) int64 { return batchBytes(batch, nil) }

// ArrayOverhead is about what Go's structs take for one array, however few rows it has.
const ArrayOverhead = 384

// Overhead is what a batch takes beside its BatchBytes. It counts where batches are very short or very wide.
func Overhead(schema *arrow.Schema) int64 { return ArrayOverhead * int64(schema.NumFields()) }

// Holding measures batches that are all held until it is dropped, and counts a dictionary that they share once.
// Its zero value is ready, and it is safe for concurrent use.
type Holding struct {
	mu sync.Mutex
	// ends has how far each dictionary buffer is counted, by its start. A dictionary may grow from batch to batch.
	ends map[uintptr]uintptr
}

// Add is like BatchBytes, but a dictionary counts in full for the first batch that has it, and not for the others.
func (h *Holding) Add(batch arrow.RecordBatch) int64 { return batchBytes(batch, h) }

// unseen cuts what has been counted off the buffers, and remembers the rest.
func (h *Holding) unseen(buffers footprint) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ends == nil {
		h.ends = map[uintptr]uintptr{}
	}
	for i, each := range buffers {
		end := h.ends[each.lo]
		buffers[i].lo, h.ends[each.lo] = min(max(each.lo, end), each.hi), max(end, each.hi)
	}
}

func batchBytes(batch arrow.RecordBatch, others *Holding) int64 {
	held := make(footprint, 0, 32)
	for _, c := range batch.Columns() {
		held = held.addArray(c.Data(), share{0, 1}, others)
	}
	slices.SortFunc(held, func(a, b addresses) int { return cmp.Compare(a.lo, b.lo) })
	var total int64
	var end uintptr
	for _, each := range held {
		if each.hi > end {
			total += int64(each.hi - max(each.lo, end))
			end = each.hi
		}
	}
	return total
}

type addresses struct{ lo, hi uintptr }

type footprint []addresses

// share is a part of something, in fractions of the whole.
type share struct{ lo, hi float64 }

// shareOf clamps, since the array has not been checked.
func shareOf(lo, hi float64, total int) share {
	if total <= 0 {
		return share{0, 1}
	}
	return share{min(max(lo/float64(total), 0), 1), min(max(hi/float64(total), 0), 1)}
}

// paddingBytes is how much longer than its contents a buffer may be without being part of a larger array.
const paddingBytes = 64

// addBuffer adds bytes lo to hi of buffer i, and returns their share of it. A whole buffer counts with its spare capacity.
func (f footprint) addBuffer(buffers []*memory.Buffer, i int, lo, hi float64) (footprint, share) {
	if i >= len(buffers) || buffers[i] == nil {
		return f, share{0, 1}
	}
	buffer := buffers[i]
	used, size := shareOf(lo, hi, buffer.Len()), float64(buffer.Len())
	if lo <= 0 && hi > size-paddingBytes {
		used, size = share{0, 1}, float64(buffer.Cap())
	}
	start := uintptr(unsafe.Pointer(unsafe.SliceData(buffer.Buf())))
	return append(f, addresses{start + uintptr(used.lo*size), start + uintptr(used.hi*size)}), used
}

// addArray adds a share of data's rows.
func (f footprint) addArray(data arrow.ArrayData, rows share, others *Holding) footprint {
	if data == nil {
		return f
	}
	buffers := data.Buffers()
	lo := float64(data.Offset()) + rows.lo*float64(data.Len())
	hi := float64(data.Offset()) + rows.hi*float64(data.Len())
	f, _ = f.addBuffer(buffers, 0, lo/8, hi/8)

	// What rows point at is shared out like the buffer that points at it, unless offsets tell better.
	width, offsetWidth := rowWidths(storage.Type(data.DataType()))
	f, pointers := f.addBuffer(buffers, 1, lo*width, hi*width+float64(offsetWidth))
	first, end, exact := offsetsBetween(whole(data), offsetWidth, int(lo), int(hi))
	for i := 2; i < len(buffers); i++ {
		if exact {
			f, _ = f.addBuffer(buffers, i, first, end)
		} else if buffers[i] != nil {
			size := float64(buffers[i].Len())
			f, _ = f.addBuffer(buffers, i, pointers.lo*size, pointers.hi*size)
		}
	}
	for _, child := range data.Children() {
		if child == nil {
			continue
		}
		used := pointers
		switch t := storage.Type(data.DataType()).(type) {
		case *arrow.StructType, *arrow.SparseUnionType:
			used = shareOf(lo, hi, child.Len())
		case *arrow.FixedSizeListType:
			used = shareOf(lo*float64(t.Len()), hi*float64(t.Len()), child.Len())
		case *arrow.RunEndEncodedType:
			used = shareOf(lo, hi, lastRunEnd(data.Children()[0]))
		default:
			if exact {
				used = shareOf(first, end, child.Len())
			}
		}
		f = f.addArray(child, used, others)
	}
	dictionary := dictionaryOf(data)
	if others == nil || dictionary == nil {
		return f.addArray(dictionary, pointers, nil)
	}
	before := len(f)
	f = f.addArray(dictionary, share{0, 1}, nil)
	others.unseen(f[before:])
	return f
}

// rowWidths returns the bytes that a row takes in buffer 1, and the same again if that holds consecutive offsets.
func rowWidths(layout arrow.DataType) (width float64, offsetWidth int) {
	switch t := layout.(type) {
	case *arrow.StringType, *arrow.BinaryType, *arrow.ListType, *arrow.MapType:
		return 4, 4
	case *arrow.LargeStringType, *arrow.LargeBinaryType, *arrow.LargeListType:
		return 8, 8
	case *arrow.StringViewType, *arrow.BinaryViewType:
		return viewBytes, 0
	case *arrow.ListViewType:
		return 4, 0
	case *arrow.LargeListViewType:
		return 8, 0
	case arrow.FixedWidthDataType:
		return float64(t.BitWidth()) / 8, 0
	}
	return 1, 0 // a union's type codes
}

func offsetsBetween(p part, width, lo, hi int) (first, end float64, ok bool) {
	first, hasFirst := integerAt(p.buffer(1), width, lo)
	end, hasEnd := integerAt(p.buffer(1), width, hi)
	return first, end, hasFirst && hasEnd
}

func lastRunEnd(ends arrow.ArrayData) int {
	width, _ := rowWidths(ends.DataType())
	end, _ := integerAt(whole(ends).buffer(1), int(width), ends.Offset()+ends.Len()-1)
	return int(end)
}

func integerAt(buffer []byte, width, i int) (value float64, ok bool) {
	switch {
	case width < 2 || i < 0 || i >= len(buffer)/width:
		return 0, false
	case width == 2:
		return float64(arrow.GetData[int16](buffer)[i]), true
	case width == 4:
		return float64(arrow.GetData[int32](buffer)[i]), true
	}
	return float64(arrow.GetData[int64](buffer)[i]), true
}
