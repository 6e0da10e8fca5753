// Package celltext gives Arrow values of every type a text form that loses nothing.
package celltext

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/exec/keys"
)

// Column is the text of one array, which must outlive it.
type Column struct {
	// IsNull sees through dictionaries, runs and unions, unlike the array's own method.
	IsNull func(row int) bool
	// Append adds the text of a value that is not NULL. Nested values are JSON, and bytes are \x and hex digits.
	Append appender
	// literal reports whether a value's text stands in JSON without quotes.
	literal func(row int) bool
}

type appender = func(dst []byte, row int) []byte

func always(int) bool { return true }
func never(int) bool  { return false }

// Of returns the text of an array.
func Of(values arrow.Array) Column {
	switch a := values.(type) {
	case *array.Null:
		return Column{always, func(dst []byte, _ int) []byte { return dst }, never}
	case *array.Dictionary:
		entries := Of(a.Dictionary())
		return indirect(a.IsNull, func(row int) (*Column, int) { return &entries, a.GetValueIndex(row) })
	case *array.RunEndEncoded:
		runs := Of(a.Values())
		return indirect(never, func(row int) (*Column, int) { return &runs, a.GetPhysicalIndex(row) })
	case array.Union:
		return union(a)
	case array.ExtensionArray:
		if a.ExtensionType().ExtensionName() != "arrow.uuid" {
			return Of(a.Storage())
		}
	case array.ListLike:
		return Column{a.IsNull, list(a), always}
	case *array.Struct:
		return Column{a.IsNull, object(a), always}
	}
	text, literal := flat(values)
	return Column{values.IsNull, text, literal}
}

func indirect(isNull func(int) bool, find func(row int) (*Column, int)) Column {
	return Column{
		IsNull: func(row int) bool {
			if isNull(row) {
				return true
			}
			column, at := find(row)
			return column.IsNull(at)
		},
		Append:  func(dst []byte, row int) []byte { column, at := find(row); return column.Append(dst, at) },
		literal: func(row int) bool { column, at := find(row); return column.literal(at) },
	}
}

func union(a array.Union) Column {
	members := make([]Column, a.NumFields())
	for i := range members {
		members[i] = Of(a.Field(i))
	}
	dense, isDense := a.(*array.DenseUnion)
	return indirect(never, func(row int) (*Column, int) {
		if isDense {
			return &members[a.ChildID(row)], int(dense.ValueOffset(row))
		}
		return &members[a.ChildID(row)], row
	})
}

func list(a array.ListLike) appender {
	items := Of(a.ListValues())
	return func(dst []byte, row int) []byte {
		dst = append(dst, '[')
		start, end := a.ValueOffsets(row)
		for item := start; item < end; item++ {
			if item > start {
				dst = append(dst, ',')
			}
			dst = items.appendJSON(dst, int(item))
		}
		return append(dst, ']')
	}
}

func object(a *array.Struct) appender {
	keys, fields := make([][]byte, a.NumField()), make([]Column, a.NumField())
	for i, field := range a.DataType().(*arrow.StructType).Fields() {
		keys[i], fields[i] = append(quote(field.Name), ':'), Of(a.Field(i))
	}
	return func(dst []byte, row int) []byte {
		dst = append(dst, '{')
		for i, field := range fields {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = field.appendJSON(append(dst, keys[i]...), row)
		}
		return append(dst, '}')
	}
}

func (c Column) appendJSON(dst []byte, row int) []byte {
	switch {
	case c.IsNull(row):
		return append(dst, "null"...)
	case c.literal(row):
		return c.Append(dst, row)
	}
	return append(dst, quote(string(c.Append(nil, row)))...)
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // A string always marshals.
	return quoted
}

type valued[T any] interface{ Value(row int) T }

func flat(values arrow.Array) (text appender, literal func(int) bool) {
	switch a := values.(type) {
	case *array.Int64:
		return func(dst []byte, row int) []byte { return strconv.AppendInt(dst, a.Value(row), 10) }, always
	case *array.Float16:
		// arrow-go's own conversion misreads subnormal numbers.
		value := keys.Values(a)
		return floats(func(row int) float64 { return value(row).Float }, 32)
	case *array.Float32:
		return floats(func(row int) float64 { return float64(a.Value(row)) }, 32)
	case *array.Float64:
		return floats(a.Value, 64)
	case *array.Decimal32:
		return decimals(a, func(row int) *big.Int { return big.NewInt(int64(a.Value(row))) }), always
	case *array.Decimal64:
		return decimals(a, func(row int) *big.Int { return big.NewInt(int64(a.Value(row))) }), always
	case *array.Decimal128:
		return decimals(a, func(row int) *big.Int { return a.Value(row).BigInt() }), always
	case *array.Decimal256:
		return decimals(a, func(row int) *big.Int { return a.Value(row).BigInt() }), always
	case *array.Date32, *array.Date64:
		return dates(a), never
	case *array.Timestamp:
		return timestamps(a), never
	case *array.Time32:
		return timesOfDay(a.DataType().(*arrow.Time32Type).Unit, func(row int) int64 { return int64(a.Value(row)) }), never
	case *array.Time64:
		return timesOfDay(a.DataType().(*arrow.Time64Type).Unit, func(row int) int64 { return int64(a.Value(row)) }), never
	case *array.MonthInterval:
		return func(dst []byte, row int) []byte { return appendInterval(dst, int32(a.Value(row)), 0, 0) }, never
	case *array.DayTimeInterval:
		return func(dst []byte, row int) []byte {
			return appendInterval(dst, 0, a.Value(row).Days, 1e6*int64(a.Value(row).Milliseconds))
		}, never
	case *array.MonthDayNanoInterval:
		return func(dst []byte, row int) []byte {
			return appendInterval(dst, a.Value(row).Months, a.Value(row).Days, a.Value(row).Nanoseconds)
		}, never
	case valued[string]:
		return func(dst []byte, row int) []byte { return append(dst, a.Value(row)...) }, never
	case valued[[]byte]:
		return func(dst []byte, row int) []byte { return hex.AppendEncode(append(dst, `\x`...), a.Value(row)) }, never
	}
	literal = never
	if id := values.DataType().ID(); arrow.IsInteger(id) || id == arrow.BOOL {
		literal = always
	}
	return func(dst []byte, row int) []byte { return append(dst, values.ValueStr(row)...) }, literal
}

// floats writes the shortest text that reads back as the same value, and never as an integer.
func floats(value func(int) float64, bits int) (text appender, finite func(int) bool) {
	finite = func(row int) bool { return math.Abs(value(row)) <= math.MaxFloat64 }
	return func(dst []byte, row int) []byte {
		switch v := value(row); {
		case math.IsInf(v, 1):
			return append(dst, "inf"...)
		case math.IsInf(v, -1):
			return append(dst, "-inf"...)
		case v == 0 || 1e-5 <= math.Abs(v) && math.Abs(v) < 1e16:
			start := len(dst)
			if dst = strconv.AppendFloat(dst, v, 'f', -1, bits); bytes.IndexByte(dst[start:], '.') < 0 {
				dst = append(dst, ".0"...)
			}
			return dst
		default:
			return strconv.AppendFloat(dst, v, 'e', -1, bits)
		}
	}, finite
}

func decimals(a arrow.Array, unscaled func(int) *big.Int) appender {
	scale := int(a.DataType().(arrow.DecimalType).GetScale())
	return func(dst []byte, row int) []byte {
		digits, negative := strings.CutPrefix(unscaled(row).String(), "-")
		if negative {
			dst = append(dst, '-')
		}
		if scale == 0 {
			return append(dst, digits...)
		}
		if scale < 0 || scale > 100 {
			return append(dst, digits+"e"+strconv.Itoa(-scale)...)
		}
		digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
		return append(dst, digits[:len(digits)-scale]+"."+digits[len(digits)-scale:]...)
	}
}

// Printable escapes the characters that would move a terminal's cursor, change its state or not be seen.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strconv.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
