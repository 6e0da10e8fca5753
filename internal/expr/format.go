package expr

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// formatValue writes a value as a cast to text does.
func formatValue(v Value, t Type) string {
	switch {
	case t.Form == UUID:
		return formatUUID(v.Text)
	case t.Form == Inet:
		return formatInet(v.Text)
	case isTemporal(t.Kind) && infiniteSign(&v) > 0:
		return "infinity"
	case isTemporal(t.Kind) && infiniteSign(&v) < 0:
		return "-infinity"
	}
	switch t.Kind {
	case Bool:
		return strconv.FormatBool(v.Int != 0)
	case Int, Decimal:
		return formatDecimal(v, t.Scale)
	case Float:
		return formatFloat(v.Float, widthOf(t))
	case Date:
		return formatDate(v)
	case Timestamp, Time:
		return trimFraction(formatMoment(v, t))
	case Duration:
		days, rest := divide(v, dayLength(t.Scale))
		return formatInterval(0, days, rest, t.Scale)
	case Interval:
		return formatInterval(v.Months, Value{Int: int64(v.Days)}, Value{Int: v.Int}, nanoScale)
	}
	return v.Text
}

func formatDecimal(v Value, scale int) string {
	if scale < 0 {
		v, scale = shiftScale(v, scale, 0), 0
	}
	digits := strconv.FormatInt(v.Int, 10)
	if v.Big != nil {
		digits = v.Big.String()
	}
	if scale == 0 {
		return digits
	}
	digits, negative := strings.CutPrefix(digits, "-")
	digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
	digits = digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
	if negative {
		return "-" + digits
	}
	return digits
}

func formatFloat(f float64, width int) string {
	width = max(width, 32)
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "nan"
	case math.IsInf(f, 1):
		return "inf"
	case math.IsInf(f, -1):
		return "-inf"
	case size != 0 && (size < roundFloat(1e-4, width) || size >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, width)
	}
	text := strconv.FormatFloat(f, 'f', -1, width)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

func formatDate(days Value) string {
	cycles, date := civil(days)
	year := add(multiply(cycles, Value{Int: cycleYears}), Value{Int: int64(date.Year())})
	return fmt.Sprintf("%04d-%02d-%02d", toBig(&year), int(date.Month()), date.Day())
}

// formatMoment writes a Timestamp or a Time with as many decimal places as its scale.
func formatMoment(v Value, t Type) string {
	if t.Kind == Time {
		return formatClock(v, t.Scale)
	}
	days, rest := floorDivide(v, dayLength(t.Scale))
	return formatDate(days) + " " + formatClock(rest, t.Scale)
}

func formatClock(v Value, scale int) string {
	if signOf(&v) < 0 {
		return "-" + formatClock(subtract(Value{}, v), scale)
	}
	seconds, fraction := divide(v, powerOfTen(scale))
	hours, rest := divide(seconds, Value{Int: 3600})
	return fmt.Sprintf("%02d:%02d:%02d%s", toBig(&hours), rest.Int/60, rest.Int%60, formatDecimal(fraction, scale)[1:])
}

func trimFraction(text string) string {
	if !strings.Contains(text, ".") {
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

func formatInterval(months int32, days, clock Value, scale int) string {
	var parts []string
	count := func(v Value, name string) {
		if signOf(&v) == 0 {
			return
		}
		if v.Big != nil || v.Int != 1 && v.Int != -1 {
			name += "s"
		}
		parts = append(parts, formatDecimal(v, 0)+" "+name)
	}
	count(Value{Int: int64(months / 12)}, "year")
	count(Value{Int: int64(months % 12)}, "month")
	count(days, "day")
	if signOf(&clock) != 0 || parts == nil {
		parts = append(parts, trimFraction(formatClock(clock, scale)))
	}
	return strings.Join(parts, " ")
}
