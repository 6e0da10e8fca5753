package pqfile

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// speller spells out a page's deltas or split bytes in the plain encoding.
type speller struct {
	encoding int
	width    int // of a value, or 0 for text

	numbers deltas
	texts   deltaTexts
	last    []byte // the latest text, where it was spelled out
	split   []byte
	splitAt int
}

func needsSpelling(encoding int) bool {
	return encoding == deltaNumbers || encoding == deltaLengths || encoding == deltaPrefixes || encoding == splitBytes
}

// widthOf returns the bytes of a stored value, or 0 for text.
func widthOf(column *schema.Column) int {
	switch physical := column.PhysicalType(); physical {
	case parquet.Types.ByteArray:
		return 0
	case parquet.Types.FixedLenByteArray:
		return column.TypeLength()
	default:
		return physical.ByteSize()
	}
}

// start begins with a page whose values are data.
func (s *speller) start(h *pageHeader, data []byte, physical parquet.Type, width int) (err error) {
	*s = speller{encoding: h.encoding, width: width}
	switch e, types := h.encoding, parquet.Types; {
	case e == deltaNumbers && (physical == types.Int32 || physical == types.Int64):
		s.numbers, err = newDeltas(data, h.values)
	case e == deltaLengths && width == 0, e == deltaPrefixes && (width == 0 || physical == types.FixedLenByteArray):
		s.texts, err = newDeltaTexts(data, e, h.values)
	case e == splitBytes && width > 0 && physical != types.Boolean && len(data)%width == 0:
		s.split = data
	default:
		err = damaged("a page of %s does not fit its encoding, %s", physical, parquet.Encoding(e))
	}
	return err
}

// left is the number of values to come.
func (s *speller) left() int {
	switch s.encoding {
	case splitBytes:
		return len(s.split)/s.width - s.splitAt
	case deltaNumbers:
		return s.numbers.left
	}
	return s.texts.lengths.left
}

// size returns the bytes that the next n values will take.
func (s *speller) size(n int) (int64, error) {
	size := int64(n) * int64(s.width)
	if s.encoding == splitBytes || s.encoding == deltaNumbers {
		return size, nil
	}
	trial := s.texts
	total, err := trial.next(n, nil)
	if s.width == 0 {
		return total + 4*int64(n), err
	} else if err == nil && total != size {
		err = errValuesEnd
	}
	return size, err
}

// spell writes the next n values to dst, which has their size. What the last call wrote must still be there.
func (s *speller) spell(dst []byte, n int) error {
	switch {
	case n == 0:
		return nil
	case s.encoding == splitBytes:
		return s.join(dst)
	case s.encoding == deltaNumbers && s.width == 4:
		return readDeltas(&s.numbers, arrow.GetData[int32](dst))
	case s.encoding == deltaNumbers:
		return readDeltas(&s.numbers, arrow.GetData[int64](dst))
	}
	dst = dst[:0]
	_, err := s.texts.next(n, func(prefix int, suffix []byte) {
		dst, s.last = appendText(dst, s.width == 0, s.last[:prefix], suffix)
	})
	return err
}

// join gathers the bytes of the next values from their streams.
func (s *speller) join(dst []byte) error {
	width := s.width
	n, count := len(dst)/width, len(s.split)/width
	if n > count-s.splitAt {
		return errValuesEnd
	}
	stream := func(i int) []byte { return s.split[i*count+s.splitAt:][:n] }
	if width%4 == 0 {
		words, stride := arrow.GetData[uint32](dst), width/4
		for word := range stride {
			a, b, c, d := stream(4*word), stream(4*word+1), stream(4*word+2), stream(4*word+3)
			for i := range a {
				words[i*stride+word] = uint32(a[i]) | uint32(b[i])<<8 | uint32(c[i])<<16 | uint32(d[i])<<24
			}
		}
	} else {
		for place := range width {
			for i, b := range stream(place) {
				dst[i*width+place] = b
			}
		}
	}
	s.splitAt += n
	return nil
}
