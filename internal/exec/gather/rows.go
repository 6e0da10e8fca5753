package gather

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/weft/weft/internal/exec/move"
)

// form is how a piece of a row list is written.
type form uint8

const (
	formIndexes form = iota
	formRepeat
	formRange
	formMask
	formNulls
)

const (
	// A piece of fewer rows costs less as indexes than as a kernel call of its own.
	shortPiece = 8
	// So does a mask with fewer set bits to a word.
	sparseWord = 4
	// Longer masks are split, so that finding a piece's n-th row is quick.
	maxMaskWords = 256
)

// Rows is a list of row numbers, in any order and with any repeats. It keeps long repeats, ranges and masks as such,
// because they are gathered much faster than indexes. The zero value is an empty list.
type Rows struct {
	pieces  []piece
	indexes []uint32
	masks   []uint64
	length  int
	err     error // the first bad argument, for Fit and Gather to report
}

type piece struct {
	form  form
	words uint16 // a mask's length; its last word is not zero
	first uint32
	at    int // where its indexes or its mask begin
	end   int // the length of the list up to and with this piece
}

// Reset empties the list and keeps its memory.
func (r *Rows) Reset() {
	*r = Rows{pieces: r.pieces[:0], indexes: r.indexes[:0], masks: r.masks[:0]}
}

// Len returns the number of rows listed.
func (r *Rows) Len() int { return r.length }

// AppendIndexes adds a copy of rows.
func (r *Rows) AppendIndexes(rows []uint32) {
	if r.accept(len(rows)) {
		r.indexes = append(r.indexes, rows...)
		r.extend(formIndexes, len(rows))
	}
}

// AppendRepeat adds row, count times.
func (r *Rows) AppendRepeat(row uint32, count int) {
	switch {
	case !r.accept(count):
	case count < shortPiece:
		for range count {
			r.indexes = append(r.indexes, row)
		}
		r.extend(formIndexes, count)
	default:
		r.add(piece{form: formRepeat, first: row}, count)
	}
}

// AppendRange adds count consecutive rows.
func (r *Rows) AppendRange(first uint32, count int) {
	switch {
	case !r.accept(count) || !r.acceptRow(uint64(first)+uint64(count)-1):
	case count < shortPiece:
		for i := range uint32(count) {
			r.indexes = append(r.indexes, first+i)
		}
		r.extend(formIndexes, count)
	default:
		r.add(piece{form: formRange, first: first}, count)
	}
}

// AppendMask adds row first+i for each set bit i of mask, counted from the lowest bit of mask[0]. It copies the mask.
func (r *Rows) AppendMask(first uint32, mask []uint64) {
	for word := 0; word < len(mask); {
		if mask[word] == 0 {
			word++
			continue
		}
		end := min(word+maxMaskWords, len(mask))
		r.appendMaskPiece(uint64(first)+64*uint64(word), mask[word:end])
		word = end
	}
}

// appendMaskPiece takes a mask whose first word is not zero.
func (r *Rows) appendMaskPiece(first uint64, mask []uint64) {
	for mask[len(mask)-1] == 0 {
		mask = mask[:len(mask)-1]
	}
	count := move.Count(mask)
	switch {
	case !r.accept(count) || !r.acceptRow(first+uint64(maskSpan(mask))-1):
	case count < max(shortPiece, sparseWord*len(mask)):
		for i, word := range mask {
			for ; word != 0; word &= word - 1 {
				r.indexes = append(r.indexes, uint32(first)+uint32(64*i+bits.TrailingZeros64(word)))
			}
		}
		r.extend(formIndexes, count)
	default:
		r.add(piece{form: formMask, first: uint32(first), at: len(r.masks), words: uint16(len(mask))}, count)
		r.masks = append(r.masks, mask...)
	}
}

// AppendNulls adds count rows that are NULL in every column.
func (r *Rows) AppendNulls(count int) {
	if r.accept(count) {
		r.extend(formNulls, count)
	}
}

// accept reports whether count is a number of rows to add.
func (r *Rows) accept(count int) bool {
	if uint(count) > uint(math.MaxInt-r.length) {
		r.refuse("cannot add %d rows to a list of rows", int64(count))
		return false
	}
	return count > 0
}

func (r *Rows) acceptRow(row uint64) bool {
	if row > math.MaxUint32 {
		r.refuse("row %d is out of range for any table", int64(min(row, math.MaxInt64)))
		return false
	}
	return true
}

func (r *Rows) refuse(format string, number int64) {
	if r.err == nil {
		r.err = fmt.Errorf(format, number)
	}
}

func (r *Rows) add(p piece, count int) {
	r.length += count
	p.end = r.length
	r.pieces = append(r.pieces, p)
}

// extend adds NULLs, or indexes that are already stored, to the last piece if it has their form.
func (r *Rows) extend(f form, count int) {
	if last := len(r.pieces) - 1; last >= 0 && r.pieces[last].form == f {
		r.length += count
		r.pieces[last].end = r.length
		return
	}
	r.add(piece{form: f, at: len(r.indexes) - count}, count)
}

// check reports a bad argument to an earlier call, or bounds that are not those of a part of the list.
func (r *Rows) check(from, to int) error {
	if r.err == nil && (from < 0 || from > to || to > r.length) {
		return fmt.Errorf("[%d:%d] is out of range for a list of %d rows", from, to, r.length)
	}
	return r.err
}
