package expr

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/weft/weft/internal/sqltext"
)

const (
	secondsPerDay = 86400
	nanosPerDay   = secondsPerDay * int64(time.Second)
	daysPerMonth  = 30 // where intervals are compared

	// The calendar repeats itself after a cycle, so package time serves for dates of any size.
	cycleYears = 400
	cycleDays  = 146097
)

func dayLength(scale int) Value { return multiply(Value{Int: secondsPerDay}, powerOfTen(scale)) }

// civil splits days since 1970 into whole cycles and a date in the first cycle.
func civil(days Value) (cycles Value, date time.Time) {
	cycles, rest := floorDivide(days, Value{Int: cycleDays})
	return cycles, time.Unix(rest.Int*secondsPerDay, 0).UTC()
}

// IntervalLength is in nanoseconds.
func IntervalLength(v Value) Value {
	days := Value{Int: int64(v.Months)*daysPerMonth + int64(v.Days)}
	return add(multiply(days, Value{Int: nanosPerDay}), Value{Int: v.Int})
}

func newInterval(months, days, nanos Value) (Value, bool) {
	small := func(v Value) bool { return v.Big == nil && v.Int >= math.MinInt32 && v.Int <= math.MaxInt32 }
	return Value{Months: int32(months.Int), Days: int32(days.Int), Int: nanos.Int}, small(months) && small(days) && nanos.Big == nil
}

// combineInterval adds an interval to x, or multiplies x by an integer.
func combineInterval(op Op, x, y Value) (Value, bool) {
	months, days, nanos := Value{Int: int64(x.Months)}, Value{Int: int64(x.Days)}, Value{Int: x.Int}
	if op == OpMulInterval {
		return newInterval(multiply(months, y), multiply(days, y), multiply(nanos, y))
	}
	return newInterval(add(months, Value{Int: int64(y.Months)}), add(days, Value{Int: int64(y.Days)}), add(nanos, Value{Int: y.Int}))
}

// moveByInterval adds months, then days, then time. The scale of t holds the interval's nanoseconds.
func moveByInterval(v Value, t Type, interval Value) Value {
	day := dayLength(t.Scale)
	clock := shiftScale(Value{Int: interval.Int}, nanoScale, t.Scale)
	if t.Kind == Time {
		_, v = floorDivide(add(v, clock), day)
		return v
	}
	shift := int64(interval.Days)
	if interval.Months != 0 {
		days, _ := floorDivide(v, day)
		_, from := civil(days)
		year, month, dayOfMonth := from.Date()
		monthEnd := time.Date(year+int(interval.Months/12), month+time.Month(interval.Months%12)+1, 0, 0, 0, 0, 0, time.UTC)
		shift += (monthEnd.Unix()-from.Unix())/secondsPerDay - int64(max(monthEnd.Day()-dayOfMonth, 0))
	}
	return add(add(v, multiply(Value{Int: shift}, day)), clock)
}

const clockSyntax = `(\d{1,2}):(\d{1,2})(?::(\d{1,2})(?:\.(\d+))?)?`

var (
	momentPattern = sqltext.LazyPattern(`^(-?\d{1,6})[-/](\d{1,2})[-/](\d{1,2})(?:(?:T| +)` + clockSyntax +
		` *(?:Z|UTC|([-+])([01]\d|2[0-3])(?::?([0-5]\d))?)?)?$`)
	clockPattern = sqltext.LazyPattern(`^` + clockSyntax + `$`)
	// intervalPart is a time such as -1:30:00, or an amount and its unit.
	intervalPart = sqltext.LazyPattern(`^(?:([-+]?)(\d{1,9}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?|([-+]?[\d.]+) *([a-z]*))[ ,]*`)
)

// small reads a few digits that a pattern has matched, or none as 0.
func small(digits string) int {
	if digits == "" {
		return 0
	}
	n, _ := strconv.Atoi(digits)
	return n
}

// parseClock takes the four groups of clockSyntax, and drops digits beyond the scale.
func parseClock(groups []string, scale int) (Value, bool) {
	hour, minute, second := small(groups[0]), small(groups[1]), small(groups[2])
	fraction := small((groups[3] + "000000000")[:scale])
	v := Value{Int: int64(hour*3600+minute*60+second)*powerOfTen(scale).Int + int64(fraction)}
	return v, minute < 60 && second < 60 && v.Int <= dayLength(scale).Int
}

// parseMoment reads a Date, a Timestamp or a Time.
func parseMoment(text string, to Type) (Value, bool) {
	if to.Kind == Time {
		if groups := clockPattern().FindStringSubmatch(text); groups != nil {
			return parseClock(groups[1:], to.Scale)
		}
	}
	groups := momentPattern().FindStringSubmatch(text)
	if groups == nil {
		v, isInfinite := parseInfinity(strings.ToLower(text))
		return v, isInfinite && to.Kind != Time
	}
	month, day := time.Month(small(groups[2])), small(groups[3])
	date := time.Date(small(groups[1]), month, day, 0, 0, 0, 0, time.UTC)
	clock, ok := parseClock(groups[4:8], to.Scale)
	ok = ok && date.Month() == month && date.Day() == day
	switch to.Kind {
	case Date:
		return Value{Int: date.Unix() / secondsPerDay}, ok
	case Time:
		return clock, ok
	}
	offset := int64(small(groups[9])*3600 + small(groups[10])*60)
	if groups[8] == "-" {
		offset = -offset
	}
	return add(multiply(Value{Int: date.Unix() - offset}, powerOfTen(to.Scale)), clock), ok
}

// statesOffset reports whether the text of a timestamp ends in a zone.
func statesOffset(text string) bool {
	text = strings.TrimSpace(text)
	groups := momentPattern().FindStringSubmatch(text)
	return groups != nil && (groups[8] != "" || strings.HasSuffix(text, "Z") || strings.HasSuffix(text, utc))
}

// unit is a number of months or of nanoseconds.
type unit struct{ months, nanos int64 }

var units = map[string]unit{
	"millennium": {months: 12000}, "millennia": {months: 12000}, "century": {months: 1200}, "centuries": {months: 1200},
	"decade": {months: 120}, "year": {months: 12}, "yr": {months: 12}, "y": {months: 12},
	"quarter": {months: 3}, "month": {months: 1}, "mon": {months: 1},
	"week": {nanos: 7 * nanosPerDay}, "w": {nanos: 7 * nanosPerDay}, "day": {nanos: nanosPerDay}, "d": {nanos: nanosPerDay},
	"hour": {nanos: 3600e9}, "hr": {nanos: 3600e9}, "h": {nanos: 3600e9},
	"minute": {nanos: 60e9}, "min": {nanos: 60e9}, "m": {nanos: 60e9},
	"second": {nanos: 1e9}, "sec": {nanos: 1e9}, "s": {nanos: 1e9},
	"millisecond": {nanos: 1e6}, "msec": {nanos: 1e6}, "ms": {nanos: 1e6},
	"microsecond": {nanos: 1e3}, "usec": {nanos: 1e3}, "us": {nanos: 1e3},
	"nanosecond": {nanos: 1}, "ns": {nanos: 1},
}

func findUnit(name string) (unit, bool) {
	name = strings.ToLower(name)
	u, ok := units[name]
	if !ok {
		u, ok = units[strings.TrimSuffix(name, "s")]
	}
	return u, ok
}

// parseInterval reads text such as "1 month 2.5 days 03:00 ago". A bare number counts seconds.
func parseInterval(text string) (Value, bool) {
	const places = 18 // to which amounts are read
	text, ago := strings.CutSuffix(strings.ToLower(text), " ago")
	var months, nanos Value
	for first := true; first || text != ""; first = false {
		groups := intervalPart().FindStringSubmatch(text)
		if groups == nil {
			return Value{}, false
		}
		text = text[len(groups[0]):]
		sign := groups[1]
		parts := [][2]string{{groups[5], groups[6]}}
		if groups[2] != "" {
			parts = [][2]string{{sign + groups[2], "h"}, {sign + groups[3], "m"}, {sign + "0" + groups[4], "s"}}
		} else if first && text == "" && groups[6] == "" {
			parts[0][1] = "s"
		}
		for _, part := range parts {
			d, isNumber := parseNumeral(part[0])
			amount, fits := d.at(places)
			u, isUnit := findUnit(part[1])
			if !isNumber || !fits || !isUnit {
				return Value{}, false
			}
			if ago {
				amount = subtract(Value{}, amount)
			}
			whole, rest := divide(multiply(amount, Value{Int: u.months}), powerOfTen(places))
			months = add(months, whole)
			if u.months == 1 { // a fraction of a longer unit counts only in whole months
				amount, u.nanos = rest, daysPerMonth*nanosPerDay
			}
			nanos = add(nanos, multiply(amount, Value{Int: u.nanos}))
		}
	}
	days, nanos := divide(shiftScale(nanos, places, 0), Value{Int: nanosPerDay})
	return newInterval(months, days, nanos)
}
