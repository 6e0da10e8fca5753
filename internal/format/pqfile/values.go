package pqfile

import (
	"context"
	"encoding/binary"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/weft/weft/internal/exec/move"
)

// output is an array that is being written.
type output struct {
	rows, done, nulls, offset int
	// values holds the offsets of texts, of which textBytes are written.
	validity, values, text *memory.Buffer
	textBytes              int
	bytes                  int64
}

func (o *output) release() {
	for _, buffer := range []*memory.Buffer{o.validity, o.values, o.text} {
		if buffer != nil {
			buffer.Release()
		}
	}
}

// allocate returns a buffer for an output, which stays reserved for as long as arrays may wait for delivery.
func (c *flatColumn) allocate(o *output, size int64) (*memory.Buffer, error) {
	if size > maxBufferBytes {
		return nil, errTooLarge
	}
	o.bytes += size
	if err := c.delivered.atLeast(o.bytes * c.budget.Batches); err != nil {
		return nil, err
	}
	return c.budget.Pool.Buffer(int(size)), nil
}

func (c *flatColumn) Read(ctx context.Context, spans []Span, rows int) (_ arrow.Array, err error) {
	o := &output{rows: rows}
	defer o.release()
	if err := c.seek(ctx, spans[0].Start); err != nil {
		return nil, err
	}
	if len(spans) == 1 && spans[0].End <= c.end && c.canShare(rows) {
		err = c.share(o)
	} else {
		err = c.copySpans(ctx, o, spans)
	}
	if err == nil && c.convert != nil {
		err = c.convertValues(o, int64(rows)*int64(c.convertedWidth), c.convert)
	} else if err == nil && c.large {
		err = c.convertValues(o, 8*int64(rows+1), widenOffsets)
	}
	if err != nil {
		return nil, err
	}
	buffers := []*memory.Buffer{o.validity, o.values}
	if c.width == 0 {
		o.text.ResizeNoShrink(o.textBytes)
		buffers = append(buffers, o.text)
	}
	data := array.NewData(c.arrowType, rows, buffers, nil, o.nulls, o.offset)
	defer data.Release()
	return array.MakeFromData(data), nil
}

func (c *flatColumn) convertValues(o *output, size int64, convert func(dst, src []byte)) (err error) {
	stored := o.values
	defer stored.Release()
	if o.values, err = c.allocate(o, size); err == nil {
		convert(o.values.Bytes(), stored.Bytes())
	}
	return err
}

// canShare reports whether the next rows lie in the page just as Arrow wants them.
func (c *flatColumn) canShare(rows int) bool {
	// A few rows should not keep a whole page alive.
	return !c.coded && c.width > 0 && c.convert == nil && c.valid == nil && int64(rows) >= (c.end-c.first)/16 &&
		uintptr(unsafe.Pointer(unsafe.SliceData(c.values)))%8 == 0
}

func (c *flatColumn) share(o *output) error {
	// The array is a slice of all the page's values, by which its holder can tell its share of the memory.
	page := c.page.buffer
	o.offset = int(c.row - c.first)
	size := o.offset*c.width + len(c.values)
	if _, err := c.takePlain(o.rows); err != nil {
		return err
	}
	c.row += int64(o.rows)
	o.values = memory.SliceBuffer(page, page.Len()-size, size)
	// A batch that waits may outlast the page's own reservation.
	return c.delivered.atLeast(min(c.budget.Batches-1, 1) * int64(page.Len()))
}

func (c *flatColumn) copySpans(ctx context.Context, o *output, spans []Span) (err error) {
	size := int64(o.rows) * int64(c.width)
	if c.width == 0 {
		size = 4 * int64(o.rows+1)
	}
	if o.values, err = c.allocate(o, size); err != nil {
		return err
	}
	if c.width == 0 {
		clear(o.values.Bytes()[:4])
		if err := c.growText(o, c.guessText(o.rows)); err != nil {
			return err
		}
	}
	for _, span := range spans {
		for row := span.Start; row < span.End; row = c.row {
			if err := c.seek(ctx, row); err != nil {
				return err
			}
			if err := c.copyRows(o, int(min(span.End, c.end)-row)); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyRows appends the next n rows of the page.
func (c *flatColumn) copyRows(o *output, n int) (err error) {
	present := c.countValid(n)
	if c.width == 0 {
		err = c.copyTexts(o, present)
	} else {
		err = c.copyFixed(o.values.Bytes()[o.done*c.width:], present)
	}
	if err == nil && present < n {
		err = c.spread(o, n, present)
	}
	o.done, c.row = o.done+n, c.row+int64(n)
	return err
}

var booleans = [][]byte{append(make([]byte, 0, 2+move.Slack), 0, 1)}

func (c *flatColumn) copyFixed(dst []byte, n int) error {
	if !c.coded {
		values, err := c.takePlain(n)
		copy(dst, values)
		return err
	}
	data, count := c.dictionary.data, c.dictionary.header.values
	if c.physical == parquet.Types.Boolean {
		data, count = booleans, 2
	}
	for w := c.width; n > 0; n -= pickRows {
		picks, err := c.pick(min(n, pickRows), count)
		if err != nil {
			return err
		}
		if w&(w-1) == 0 && w <= 32 {
			move.Gather(c.budget.Kernels, dst, data, w, picks)
		} else {
			for i, index := range picks.Offsets {
				copy(dst[i*w:][:w], data[0][int(index)*w:])
			}
		}
		dst = dst[len(picks.Offsets)*w:]
	}
	return nil
}

// spread moves the values that were just written to their places among n rows, and marks the others NULL.
func (c *flatColumn) spread(o *output, n, present int) (err error) {
	if o.validity == nil {
		if o.validity, err = c.allocate(o, bitutil.BytesForBits(int64(o.rows))); err != nil {
			return err
		}
		memory.Set(o.validity.Bytes(), 0xFF)
	}
	first, values := int(c.row-c.first), o.values.Bytes()
	bitutil.CopyBitmap(c.valid, first, n, o.validity.Bytes(), o.done)
	o.nulls += n - present
	switch w := c.width; w {
	case 0:
		offsets := arrow.GetData[int32](values)[o.done:]
		for row := n; row > present; row-- {
			offsets[row] = offsets[present]
			present -= bitAt(c.valid, first+row-1)
		}
	case 1:
		spreadNumbers(values[o.done:][:n], present, c.valid, first)
	case 4:
		spreadNumbers(arrow.GetData[uint32](values)[o.done:][:n], present, c.valid, first)
	case 8:
		spreadNumbers(arrow.GetData[uint64](values)[o.done:][:n], present, c.valid, first)
	default:
		values = values[o.done*w:]
		for row := n - 1; row >= present; row-- {
			if bitAt(c.valid, first+row) == 0 {
				clear(values[row*w:][:w])
			} else {
				present--
				copy(values[row*w:][:w], values[present*w:])
			}
		}
	}
	return nil
}

func bitAt(bitmap []byte, i int) int { return int(bitmap[i>>3] >> (i & 7) & 1) }

// spreadNumbers has no branch that depends on the data, and leaves zero under each NULL.
func spreadNumbers[T uint8 | uint32 | uint64](values []T, present int, valid []byte, first int) {
	for row := len(values) - 1; row >= present; row-- {
		bit := bitAt(valid, first+row)
		present -= bit
		values[row] = values[present] & -T(bit)
	}
}

// textSize reads the length that starts a plain text, and reports whether so much follows.
func textSize(data []byte) (int, bool) {
	if len(data) < 4 {
		return 0, false
	}
	size := binary.LittleEndian.Uint32(data)
	return int(size), uint64(size) <= uint64(len(data)-4)
}

func (c *flatColumn) skipTexts(n int) error {
	data := c.values
	for n > 0 {
		size, ok := textSize(data)
		if !ok {
			return errValuesEnd
		}
		// While texts have one length, the place of the next does not wait for a load.
		at, stride := 4+size, 4+size
		for n--; n > 0 && stride <= len(data)-at && int(binary.LittleEndian.Uint32(data[at:])) == size; n-- {
			at += stride
		}
		data = data[at:]
	}
	c.values = data
	return nil
}

// guessText estimates the length of so many texts from the current page.
func (c *flatColumn) guessText(rows int) int64 {
	if d := &c.dictionary; c.coded {
		count := int64(max(1, d.header.values))
		return int64(rows) * ((int64(d.offsets[0][d.header.values]) + count - 1) / count)
	}
	left := c.end - c.row
	bytes := max(0, int64(len(c.values))-4*int64(c.countValid(int(left))))
	return min(int64(rows)*((bytes+left-1)/left), max(bytes, c.budget.ArrayBytes))
}

// growText makes room for more bytes of text.
func (c *flatColumn) growText(o *output, more int64) error {
	size := int64(o.textBytes) + more
	if o.text != nil {
		if size <= int64(o.text.Len()) {
			return nil
		}
		o.bytes -= int64(o.text.Len())
		size = max(size, min(int64(o.text.Len())*3/2, maxBufferBytes))
	}
	grown, err := c.allocate(o, size)
	if err != nil {
		return err
	}
	if o.text != nil {
		copy(grown.Bytes(), o.text.Bytes()[:o.textBytes])
		o.text.Release()
	}
	o.text = grown
	return nil
}

// copyTexts appends n texts, with their offsets side by side.
func (c *flatColumn) copyTexts(o *output, n int) error {
	if n == 0 {
		return nil
	}
	offsets := arrow.GetData[int32](o.values.Bytes())[o.done:][:n+1]
	if c.coded {
		return c.lookUpTexts(o, offsets)
	}
	for ends := offsets[1:]; ; {
		var count, read int
		count, read, o.textBytes = copyPlainTexts(ends, o.text.Bytes(), o.textBytes, c.values)
		if ends, c.values = ends[count:], c.values[read:]; len(ends) == 0 {
			return nil
		}
		size, ok := textSize(c.values)
		if !ok {
			return errValuesEnd
		}
		if err := c.growText(o, int64(size)); err != nil {
			return err
		}
	}
}

// copyPlainTexts copies texts to dst from a place on, until ends is full or one does not fit in dst or src.
// Both must have slack, since short texts move as 16 or 32 bytes.
func copyPlainTexts(ends []int32, dst []byte, at int, src []byte) (count, read, end int) {
	_, _ = dst[:len(dst)+32], src[:len(src)+32]
	to, from := unsafe.Pointer(unsafe.SliceData(dst)), unsafe.Pointer(unsafe.SliceData(src))
	for i := range ends {
		size := int64(uint32(load(from, uint64(read))))
		if size > int64(len(src)-read-4) || size > int64(len(dst)-at) {
			return i, read, at
		}
		if size > 32 {
			copy(dst[at:], src[read+4:][:size])
		} else {
			*(*[16]byte)(unsafe.Add(to, at)) = *(*[16]byte)(unsafe.Add(from, read+4))
			if size > 16 {
				*(*[16]byte)(unsafe.Add(to, at+16)) = *(*[16]byte)(unsafe.Add(from, read+20))
			}
		}
		read, at = read+4+int(size), at+int(size)
		ends[i] = int32(at)
	}
	return len(ends), read, at
}

func (c *flatColumn) lookUpTexts(o *output, offsets []int32) error {
	d, kernels := &c.dictionary, c.budget.Kernels
	for len(offsets) > 1 {
		n := min(len(offsets)-1, pickRows)
		picks, err := c.pick(n, d.header.values)
		if err != nil {
			return err
		}
		raw, err := c.starts.scratch(4 * pickRows)
		if err != nil {
			return err
		}
		starts, base := arrow.GetData[int32](raw), offsets[0]
		total := move.Spans(kernels, offsets, starts, d.offsets, picks)
		if err := c.growText(o, total); err != nil {
			return err
		}
		move.CopySpans(kernels, o.text.Bytes()[o.textBytes:], d.data, offsets, starts, picks)
		for i := range offsets[:n+1] {
			offsets[i] += base
		}
		offsets, o.textBytes = offsets[n:], o.textBytes+int(total)
	}
	return nil
}
