package csvread

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

type kind uint8

const (
	textKind kind = iota
	nullKind
	boolKind
	intKind
	floatKind
	dateKind
	timestampKind
)

// column is how one column's text becomes values.
type column struct {
	name   string
	kind   kind
	forced bool // the user chose the kind, so 007 is 7 and a long integer may round to a float

	unsigned           bool
	order              trait
	zoned, nanoseconds bool
}

func (c *column) dataType() arrow.DataType {
	switch c.kind {
	case nullKind:
		return arrow.Null
	case boolKind:
		return arrow.FixedWidthTypes.Boolean
	case intKind:
		if c.unsigned {
			return arrow.PrimitiveTypes.Uint64
		}
		return arrow.PrimitiveTypes.Int64
	case floatKind:
		return arrow.PrimitiveTypes.Float64
	case dateKind:
		return arrow.FixedWidthTypes.Date32
	case timestampKind:
		timestamp := &arrow.TimestampType{Unit: arrow.Microsecond}
		if c.nanoseconds {
			timestamp.Unit = arrow.Nanosecond
		}
		if c.zoned {
			timestamp.TimeZone = "UTC"
		}
		return timestamp
	}
	return arrow.BinaryTypes.String
}

// append adds a value other than text or NULL, and reports whether it fits. A builder is of no use after a misfit.
func (c *column) append(builder array.Builder, text string, decimal byte) bool {
	switch c.kind {
	case boolKind:
		value, ok := parseBool(text)
		builder.(*array.BooleanBuilder).Append(value)
		return ok
	case intKind, floatKind:
		n, ok := parseNumber(text, decimal)
		return ok && (c.forced || !n.zeros) && c.appendNumber(builder, n)
	case dateKind, timestampKind:
		m, ok := parseMoment(text)
		return ok && c.appendMoment(builder, m)
	}
	return false
}

func (c *column) appendNumber(builder array.Builder, n number) bool {
	switch builder := builder.(type) {
	case *array.Int64Builder:
		value, err := strconv.ParseInt(n.text, 10, 64)
		builder.Append(value)
		return err == nil
	case *array.Uint64Builder:
		value, err := strconv.ParseUint(strings.TrimPrefix(n.text, "+"), 10, 64)
		builder.Append(value)
		return err == nil
	}
	n.integer = n.integer && !c.forced
	value, faithful := n.float()
	builder.(*array.Float64Builder).Append(value)
	return faithful
}

func (c *column) appendMoment(builder array.Builder, m moment) bool {
	instant, ok := m.instant(c.order)
	switch {
	case c.kind == dateKind:
		builder.(*array.Date32Builder).Append(arrow.Date32(instant.Unix() / (24 * 60 * 60)))
		return ok && m.clock == 0 && !m.zoned
	case c.nanoseconds:
		builder.(*array.TimestampBuilder).Append(arrow.Timestamp(instant.UnixNano()))
		ok = ok && fitsNanoseconds(instant)
	default:
		builder.(*array.TimestampBuilder).Append(arrow.Timestamp(instant.UnixMicro()))
		ok = ok && instant.Nanosecond()%1000 == 0
	}
	return ok && m.zoned == c.zoned
}

func (c *column) misfit(at cell, o *Options) error {
	reason := "which its first rows suggested"
	if c.forced {
		reason = "as --csv-types asks"
	}
	better := "text"
	if c.kind == intKind && o.traits(at.text).has(isFloat) {
		better = "float"
	} else if c.kind == dateKind && o.traits(at.text).has(hasClock) {
		better = "timestamp"
	}
	return fmt.Errorf("line %d, column %q: %.60q does not fit the type %s, %s: pass --csv-types %q, or --csv-null if it means NULL",
		at.line, c.name, at.text, c.dataType(), reason, c.name+"="+better)
}
