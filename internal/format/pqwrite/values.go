package pqwrite

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/exec/keys"
	"github.com/weft/weft/internal/format/celltext"
)

// valueReader returns the bytes that Parquet stores for a row that is not NULL, which last until the next call.
// It reports false if Parquet cannot hold the value exactly.
type valueReader func(row int) (value []byte, ok bool)

// refusal is the error for a value that its valueReader refused.
func refusal(column string, values arrow.Array, row int) error {
	reason := "it is out of range"
	switch values.DataType().ID() {
	case arrow.INTERVAL_MONTHS, arrow.INTERVAL_DAY_TIME, arrow.INTERVAL_MONTH_DAY_NANO:
		reason = "its intervals have no negative part, and whole milliseconds up to 49 days"
	case arrow.DECIMAL32, arrow.DECIMAL64, arrow.DECIMAL128, arrow.DECIMAL256:
		reason = fmt.Sprintf("it has too many digits for %s", values.DataType())
	}
	return fmt.Errorf("column %q has the value %s, which %w (%s)", column, celltext.Of(values).Append(nil, row), ErrCannotHold, reason)
}

// readerOf reads an array that has no children, as values of width bytes.
func readerOf(values arrow.Array, width int) valueReader {
	switch a := values.(type) {
	case *array.Boolean:
		choices := []byte{0, 1}
		return func(row int) ([]byte, bool) {
			if a.Value(row) {
				return choices[1:], true
			}
			return choices[:1], true
		}
	case *array.Int8:
		return integerReader[int8](a, width)
	case *array.Uint8:
		return integerReader[uint8](a, width)
	case *array.Int16:
		return integerReader[int16](a, width)
	case *array.Uint16, *array.Float16:
		return integerReader[uint16](a, width)
	case *array.Int32, *array.Uint32, *array.Float32, *array.Date32:
		return integerReader[int32](a, width)
	case *array.Date64:
		days := keys.Values(a)
		return int32Reader(func(row int) int64 { return days(row).Int })
	case *array.Time32:
		if a.DataType().(*arrow.Time32Type).Unit == arrow.Second {
			return int32Reader(func(row int) int64 { return 1000 * int64(a.Value(row)) })
		}
		return integerReader[int32](a, width)
	case *array.Timestamp:
		if a.DataType().(*arrow.TimestampType).Unit == arrow.Second {
			return secondsReader(a)
		}
		return integerReader[int64](a, width)
	case *array.Int64, *array.Uint64, *array.Float64, *array.Time64, *array.Duration:
		return integerReader[int64](a, width)
	case *array.Decimal32:
		return decimalReader(width, func(row int) [4]uint64 { return signExtended(int64(a.Value(row))) })
	case *array.Decimal64:
		return decimalReader(width, func(row int) [4]uint64 { return signExtended(int64(a.Value(row))) })
	case *array.Decimal128:
		return decimalReader(width, func(row int) [4]uint64 {
			value := a.Value(row)
			high := signExtended(value.HighBits())
			return [4]uint64{value.LowBits(), high[0], high[1], high[2]}
		})
	case *array.Decimal256:
		return decimalReader(width, func(row int) [4]uint64 { return a.Value(row).Array() })
	case *array.MonthInterval:
		return intervalReader(func(row int) arrow.MonthDayNanoInterval {
			return arrow.MonthDayNanoInterval{Months: int32(a.Value(row))}
		})
	case *array.DayTimeInterval:
		return intervalReader(func(row int) arrow.MonthDayNanoInterval {
			value := a.Value(row)
			return arrow.MonthDayNanoInterval{Days: value.Days, Nanoseconds: 1e6 * int64(value.Milliseconds)}
		})
	case *array.MonthDayNanoInterval:
		return intervalReader(a.Value)
	case interface{ Value(row int) string }:
		return func(row int) ([]byte, bool) {
			text := a.Value(row)
			return unsafe.Slice(unsafe.StringData(text), len(text)), true
		}
	}
	bytes := values.(interface{ Value(row int) []byte })
	return func(row int) ([]byte, bool) { return bytes.Value(row), true }
}

// integerReader takes the bits of an array's values as those of T, so that even a NaN's stay as they are.
func integerReader[T int8 | uint8 | int16 | uint16 | int32 | int64](a arrow.Array, width int) valueReader {
	values, buffer := arrow.GetValues[T](a.Data(), 1), make([]byte, 8)
	return func(row int) ([]byte, bool) {
		binary.LittleEndian.PutUint64(buffer, uint64(values[row]))
		return buffer[:width], true
	}
}

func int32Reader(value func(row int) int64) valueReader {
	buffer := make([]byte, 4)
	return func(row int) ([]byte, bool) {
		wide := value(row)
		binary.LittleEndian.PutUint32(buffer, uint32(wide))
		return buffer, wide == int64(int32(wide))
	}
}

// secondsReader gives milliseconds. The two ends, which stand for infinity in every unit, stay as they are.
func secondsReader(a *array.Timestamp) valueReader {
	buffer := make([]byte, 8)
	return func(row int) ([]byte, bool) {
		value := int64(a.Value(row))
		if value != math.MaxInt64 && value != -math.MaxInt64 {
			if value > math.MaxInt64/1000 || value < -math.MaxInt64/1000 {
				return nil, false
			}
			value *= 1000
		}
		binary.LittleEndian.PutUint64(buffer, uint64(value))
		return buffer, true
	}
}

func signExtended(value int64) [4]uint64 {
	sign := uint64(value >> 63)
	return [4]uint64{uint64(value), sign, sign, sign}
}

// decimalReader takes 256 bits, lowest word first. Parquet has decimals of up to 8 bytes as its integers,
// and wider ones with the highest byte first.
func decimalReader(width int, words func(row int) [4]uint64) valueReader {
	buffer := make([]byte, 32)
	return func(row int) ([]byte, bool) {
		for i, word := range words(row) {
			binary.LittleEndian.PutUint64(buffer[8*i:], word)
		}
		value, sign := buffer[:width], byte(int8(buffer[width-1])>>7)
		for _, dropped := range buffer[width:] {
			if dropped != sign {
				return nil, false
			}
		}
		if width > 8 {
			slices.Reverse(value)
		}
		return value, true
	}
}

// intervalReader gives months, days and milliseconds, as three unsigned integers.
func intervalReader(interval func(row int) arrow.MonthDayNanoInterval) valueReader {
	buffer := make([]byte, 12)
	return func(row int) ([]byte, bool) {
		value := interval(row)
		milliseconds := uint32(value.Nanoseconds / 1e6)
		binary.LittleEndian.PutUint32(buffer, uint32(value.Months))
		binary.LittleEndian.PutUint32(buffer[4:], uint32(value.Days))
		binary.LittleEndian.PutUint32(buffer[8:], milliseconds)
		return buffer, value.Months >= 0 && value.Days >= 0 && value.Nanoseconds == 1e6*int64(milliseconds)
	}
}
