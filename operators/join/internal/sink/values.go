package sink

import (
	"encoding/binary"
	"math"
	"math/big"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/weft/weft/internal/exec/gather"
	"github.com/weft/weft/internal/expr"
)

// The first byte of an encoded value says what follows.
const (
	nullValue = iota
	errorValue
	presentValue
)

// appendValue encodes an exact value that a row carries through a spill. Only this process reads it.
func appendValue(encoded []byte, v *expr.Value, known *failures) []byte {
	switch {
	case v.Err != nil:
		return binary.AppendVarint(append(encoded, errorValue), int64(known.number(v.Err)))
	case v.Null:
		return append(encoded, nullValue)
	}
	var sign int
	var magnitude []byte
	if v.Big != nil {
		sign, magnitude = v.Big.Sign(), v.Big.Bytes()
	}
	encoded = append(encoded, presentValue)
	for _, number := range [...]int64{
		v.Int, int64(math.Float64bits(v.Float)), int64(v.Months), int64(v.Days), int64(sign), int64(len(magnitude)), int64(len(v.Text)),
	} {
		encoded = binary.AppendVarint(encoded, number)
	}
	return append(append(encoded, magnitude...), v.Text...)
}

// readValue is the inverse of appendValue.
func readValue(encoded []byte, known *failures) (v expr.Value, rest []byte) {
	kind, rest := encoded[0], encoded[1:]
	next := func() int64 {
		number, length := binary.Varint(rest)
		rest = rest[length:]
		return number
	}
	switch kind {
	case errorValue:
		v.Err = known.byNumber(int(next()))
		return v, rest
	case nullValue:
		return expr.Value{Null: true}, rest
	}
	v.Int = next()
	v.Float = math.Float64frombits(uint64(next()))
	v.Months = int32(next())
	v.Days = int32(next())
	sign := next()
	magnitudeBytes := next()
	textBytes := next()
	if sign != 0 {
		v.Big = new(big.Int).SetBytes(rest[:magnitudeBytes])
	}
	if sign < 0 {
		v.Big.Neg(v.Big)
	}
	v.Text = string(rest[magnitudeBytes:][:textBytes])
	return v, rest[magnitudeBytes+textBytes:]
}

// carriedBytes is the output.Part of a binary column. Row i has the bytes from starts[i] to starts[i+1].
type carriedBytes struct {
	memory memory.Allocator
	bytes  []byte
	starts []int
}

func (c *carriedBytes) size(from, to int) int64 {
	return int64(4*(to-from) + c.starts[to] - c.starts[from])
}

func (c *carriedBytes) Fit(_ *gather.Gatherer, from, to int, maxBytes int64) (end int, bytes int64, err error) {
	end = from + max(1, sort.Search(to-from, func(i int) bool { return c.size(from, from+i+1) > maxBytes }))
	return end, c.size(from, end), nil
}

func (c *carriedBytes) Append(_ *gather.Gatherer, arrays []arrow.Array, from, to int) ([]arrow.Array, error) {
	column := array.NewBinaryBuilder(c.memory, arrow.BinaryTypes.Binary)
	defer column.Release()
	column.Reserve(to - from)
	column.ReserveData(c.starts[to] - c.starts[from])
	for row := from; row < to; row++ {
		column.Append(c.bytes[c.starts[row]:c.starts[row+1]])
	}
	return append(arrays, column.NewArray()), nil
}
