package celltext

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/weft/weft/internal/exec/keys"
)

// appendInfinity writes the word for a date or a timestamp at either end of its range, as DuckDB means it.
func appendInfinity(dst []byte, value int64) []byte {
	if value < 0 {
		return append(dst, "-infinity"...)
	}
	return append(dst, "infinity"...)
}

func dates(a arrow.Array) appender {
	value := keys.Values(a)
	return func(dst []byte, row int) []byte {
		days := value(row).Int
		if days == math.MaxInt32 || days == -math.MaxInt32 {
			return appendInfinity(dst, days)
		}
		return time.Unix(days*86_400, 0).UTC().AppendFormat(dst, time.DateOnly)
	}
}

// timestamps writes a zoned time in UTC, which needs no time zone database.
func timestamps(a *array.Timestamp) appender {
	kind := a.DataType().(*arrow.TimestampType)
	layout := time.DateTime + ".999999999"
	if kind.TimeZone != "" {
		layout += "Z07:00"
	}
	return func(dst []byte, row int) []byte {
		value := a.Value(row)
		if value == math.MaxInt64 || value == -math.MaxInt64 {
			return appendInfinity(dst, int64(value))
		}
		return value.ToTime(kind.Unit).UTC().AppendFormat(dst, layout)
	}
}

func timesOfDay(unit arrow.TimeUnit, value func(row int) int64) appender {
	return func(dst []byte, row int) []byte { return appendClock(dst, value(row), unit) }
}

// appendClock writes hours, minutes and seconds, and a fraction if there is one. Hours do not wrap, so 24:00:00 stays.
func appendClock(dst []byte, value int64, unit arrow.TimeUnit) []byte {
	ticks := uint64(value)
	if value < 0 {
		dst, ticks = append(dst, '-'), -ticks
	}
	perSecond := uint64(time.Second / unit.Multiplier())
	seconds := ticks / perSecond
	dst = fmt.Appendf(dst, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	if ticks%perSecond == 0 {
		return dst
	}
	return bytes.TrimRight(fmt.Appendf(dst, ".%0*d", 3*int(unit), ticks%perSecond), "0")
}

// appendInterval writes as SQL engines do, and as ::INTERVAL reads: 1 year 2 months 3 days 04:05:06.7.
func appendInterval(dst []byte, months, days int32, nanoseconds int64) []byte {
	start := len(dst)
	for _, part := range []struct {
		count int32
		unit  string
	}{{months / 12, "year"}, {months % 12, "month"}, {days, "day"}} {
		switch part.count {
		case 0:
		case 1, -1:
			dst = fmt.Appendf(dst, "%d %s ", part.count, part.unit)
		default:
			dst = fmt.Appendf(dst, "%d %ss ", part.count, part.unit)
		}
	}
	if nanoseconds == 0 && len(dst) > start {
		return dst[:len(dst)-1]
	}
	return appendClock(dst, nanoseconds, arrow.Nanosecond)
}
