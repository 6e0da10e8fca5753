package gather

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/weft/weft/internal/base/storage"
)

// flatColumns sets up a column without children for one gather, in reused memory and without a pass over its values.
// Such a column cannot be measured.
type flatColumns struct {
	fixed     fixedColumn
	booleans  booleanColumn
	strings32 stringColumn[int32]
	strings64 stringColumn[int64]

	validity bitmaps
	ones     []byte
	shifted  []byte // copies of the bitmaps that start within a byte
}

// load returns nil for other layouts, and for damaged arrays. No part is empty.
func (f *flatColumns) load(dtype arrow.DataType, parts []part) column {
	for _, each := range parts {
		if each.check(dtype) != nil {
			return nil
		}
	}
	switch t := storage.Type(dtype).(type) {
	case *arrow.DictionaryType:
	case *arrow.BooleanType:
		return f.loadBooleans(dtype, parts)
	case arrow.FixedWidthDataType:
		return f.loadFixed(dtype, t.BitWidth()/8, parts)
	case *arrow.StringType, *arrow.BinaryType:
		return loadStrings(f, &f.strings32, dtype, parts)
	case *arrow.LargeStringType, *arrow.LargeBinaryType:
		return loadStrings(f, &f.strings64, dtype, parts)
	}
	return nil
}

func (f *flatColumns) loadBooleans(dtype arrow.DataType, parts []part) column {
	c := &f.booleans
	for _, each := range parts {
		values := f.bits(each, 1)
		if values == nil {
			return nil
		}
		c.values = append(c.values, values)
	}
	return f.withNode(c, &c.node, dtype, parts)
}

func (f *flatColumns) loadFixed(dtype arrow.DataType, width int, parts []part) column {
	c := &f.fixed
	c.width = width
	for _, each := range parts {
		values, err := each.slots(1, width, each.length)
		if err != nil {
			return nil
		}
		c.values = append(c.values, values)
	}
	return f.withNode(c, &c.node, dtype, parts)
}

func loadStrings[O offset](f *flatColumns, c *stringColumn[O], dtype arrow.DataType, parts []part) column {
	c.unscanned = true
	for _, each := range parts {
		offsets, err := slotsOf[O](each, 1, each.length+1)
		if err != nil {
			return nil
		}
		c.offsets, c.data = append(c.offsets, offsets), append(c.data, each.buffer(2))
	}
	return f.withNode(c, &c.node, dtype, parts)
}

// withNode completes c, whose node is n. It goes by the chunks' counts of NULLs, which arrow.NewChunked has stored.
func (f *flatColumns) withNode(c column, n *node, dtype arrow.DataType, parts []part) column {
	*n = node{dtype: dtype}
	hasNulls := func(p part) bool { return p.data.NullN() != 0 && len(p.buffer(0)) > 0 }
	if !slices.ContainsFunc(parts, hasNulls) {
		return c
	}
	for _, each := range parts {
		var bitmap []byte
		if size := bitmapBytes(each.length); !hasNulls(each) {
			if len(f.ones) < size {
				f.ones = bytes.Repeat(allOnes, size)
			}
			bitmap = f.ones
		} else if bitmap = f.bits(each, 0); bitmap == nil {
			return nil
		}
		f.validity = append(f.validity, bitmap)
	}
	n.validity = f.validity
	return c
}

// bits is part.bits in reused memory. It returns nil if the buffer is too short.
func (f *flatColumns) bits(p part, i int) []byte {
	bitmap, size := p.buffer(i), bitmapBytes(p.length)
	switch {
	case len(bitmap) < bitmapBytes(p.offset+p.length):
		return nil
	case p.offset%8 == 0:
		return bitmap[p.offset/8:][:size]
	}
	at := len(f.shifted)
	f.shifted = slices.Grow(f.shifted, size)[:at+size]
	bitutil.CopyBitmap(bitmap, p.offset, p.length, f.shifted[at:], 0)
	return f.shifted[at:]
}

func (f *flatColumns) reset() {
	f.fixed = fixedColumn{values: emptied(f.fixed.values)}
	f.booleans = booleanColumn{values: emptied(f.booleans.values)}
	f.strings32 = stringColumn[int32]{offsets: emptied(f.strings32.offsets), data: emptied(f.strings32.data)}
	f.strings64 = stringColumn[int64]{offsets: emptied(f.strings64.offsets), data: emptied(f.strings64.data)}
	f.validity, f.shifted = emptied(f.validity), f.shifted[:0]
}
