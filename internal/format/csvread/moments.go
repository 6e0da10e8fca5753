package csvread

import (
	"strings"
	"time"
)

// moment is a date, perhaps with a time of day. Unless monthKnown, first and second may be either way round.
type moment struct {
	year, first, second   int
	monthKnown, shortYear bool
	clock                 time.Duration // since midnight in UTC, or in no zone
	hasClock, zoned       bool
}

// cursor takes the parts of a date or a time from the start of a text.
type cursor struct{ rest string }

// digits takes up to so many digits, and returns their value and number.
func (c *cursor) digits(most int) (value, width int) {
	for ; width < most && width < len(c.rest) && isDigit(c.rest[width]); width++ {
		value = 10*value + int(c.rest[width]-'0')
	}
	c.rest = c.rest[width:]
	return value, width
}

// one takes and returns one of some characters, or returns 0.
func (c *cursor) one(of string) byte {
	for i := 0; i < len(of) && c.rest != ""; i++ {
		if c.rest[0] == of[i] {
			c.rest = c.rest[1:]
			return of[i]
		}
	}
	return 0
}

func (c *cursor) letters() string {
	n := 0
	for n < len(c.rest) && isLetter(c.rest[n]) {
		n++
	}
	return c.rest[:n]
}

// word takes one of some words in any case, and returns its number from 1, or 0.
func (c *cursor) word(words ...string) int {
	found := c.letters()
	for i, word := range words {
		if len(found) == len(word) && strings.EqualFold(found, word) {
			c.rest = c.rest[len(found):]
			return i + 1
		}
	}
	return 0
}

// name is like word, but three letters or more of a name will do.
func (c *cursor) name(names []string) int {
	found := c.letters()
	for i, name := range names {
		if 3 <= len(found) && len(found) <= len(name) && found[0]|0x20 == name[0] && strings.EqualFold(found, name[:len(found)]) {
			c.rest = c.rest[len(found):]
			return i + 1
		}
	}
	return 0
}

// gap takes what stands between the parts of a date that has a month's name.
func (c *cursor) gap() {
	c.one(".,-/")
	c.rest = strings.TrimLeft(c.rest, " ")
}

var (
	monthNames = strings.Fields("january february march april may june july august september october november december")
	dayNames   = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")
)

func parseMoment(text string) (m moment, ok bool) {
	c := cursor{text}
	return m, c.date(&m) && (c.rest == "" || !m.hasClock && c.clockOfDate(&m) && c.rest == "")
}

func (c *cursor) date(m *moment) bool {
	if c.rest != "" && !isDigit(c.rest[0]) && c.name(dayNames) > 0 {
		c.gap()
	}
	start := *c
	if c.numericDate(m) {
		return true
	}
	*c = start
	return c.namedDate(m)
}

func (c *cursor) numericDate(m *moment) bool {
	a, aWidth := c.digits(5)
	separator := c.one("-/.")
	b, bWidth := c.digits(3)
	if aWidth == 0 || bWidth == 0 || bWidth > 2 || separator == 0 || c.one("-/.") != separator {
		return false
	}
	last, lastWidth := c.digits(5)
	if aWidth == 4 {
		*m = moment{year: a, first: b, second: last, monthKnown: true}
		// 2024.1.5 is more likely a version.
		return lastWidth == 2 && (separator != '.' || bWidth == 2) || lastWidth == 1 && separator != '.'
	}
	*m = moment{first: a, second: b}
	return aWidth <= 2 && m.setYear(last, lastWidth)
}

// namedDate takes a date such as 31 Jan 2024, January 31st, 2024 or 2024-Jan-31.
func (c *cursor) namedDate(m *moment) bool {
	*m = moment{monthKnown: true}
	before, beforeWidth := c.day(4)
	c.gap()
	if m.first = c.name(monthNames); m.first == 0 || beforeWidth == 3 {
		return false
	}
	c.gap()
	switch beforeWidth {
	case 4:
		m.year = before
		m.second, _ = c.day(2)
		return m.second > 0
	case 0:
		if m.second, _ = c.day(2); digits(c.rest) > 0 {
			return false
		}
		c.gap()
		// C's ctime has the time before the year.
		if strings.HasPrefix(c.rest[digits(c.rest):], ":") && (!c.zonedClock(m) || c.one(" ") == 0) {
			return false
		}
	default:
		m.second = before
	}
	return m.setYear(c.digits(5))
}

func (c *cursor) day(most int) (value, width int) {
	if value, width = c.digits(most); width > 0 {
		c.word("st", "nd", "rd", "th")
	}
	return value, width
}

func (m *moment) setYear(year, width int) bool {
	m.year = year
	if m.shortYear = width == 2; m.shortYear {
		m.year = 1969 + (year+31)%100 // as in POSIX
	}
	return width == 2 || width == 4
}

func (c *cursor) clockOfDate(m *moment) bool {
	c.one(",")
	return c.one(" Tt:") != 0 && c.zonedClock(m)
}

func (c *cursor) zonedClock(m *moment) bool {
	if m.clock, m.hasClock = c.clock(); !m.hasClock || c.rest == "" {
		return m.hasClock
	}
	zone := *c
	zone.one(" ")
	m.zoned = zone.word("Z", "UTC", "GMT") > 0
	if sign := zone.one("+-"); sign != 0 {
		hours, hoursWidth := zone.digits(2)
		colon := zone.one(":") != 0
		minutes, minutesWidth := zone.digits(2)
		if hoursWidth != 2 || minutesWidth == 1 || colon && minutesWidth == 0 || hours > 24 || minutes > 59 {
			return false
		}
		offset := time.Duration(60*hours+minutes) * time.Minute
		if sign == '-' {
			offset = -offset
		}
		m.clock, m.zoned = m.clock-offset, true
		// Go writes the zone's name after its offset.
		if name := (cursor{strings.TrimPrefix(zone.rest, " ")}); len(name.rest) >= 3 && len(name.rest) <= 5 && name.letters() == name.rest {
			zone.rest = ""
		}
	}
	if m.zoned {
		*c = zone
	}
	return true
}

func parseClock(text string) (clock time.Duration, ok bool) {
	c := cursor{text}
	clock, ok = c.clock()
	return clock, ok && c.rest == ""
}

// clock takes a time of day, such as 9:05, 17:30:00.25 or 5:30 pm.
func (c *cursor) clock() (clock time.Duration, ok bool) {
	hours, width := c.digits(2)
	if width == 0 || c.one(":") == 0 {
		return 0, false
	}
	minutes, width := c.digits(2)
	if width != 2 || minutes > 59 {
		return 0, false
	}
	if c.one(":") != 0 {
		seconds, width := c.digits(2)
		if width != 2 || seconds > 59 {
			return 0, false
		}
		clock = time.Duration(seconds) * time.Second
		if c.one(".,") != 0 {
			nanoseconds, width := c.digits(9)
			if width == 0 {
				return 0, false
			}
			for ; width < 9; width++ {
				nanoseconds *= 10
			}
			clock += time.Duration(nanoseconds)
		}
	}
	if c.rest != "" {
		after := cursor{strings.TrimLeft(c.rest, " \u00a0\u202f")}
		if half := after.word("AM", "PM"); half > 0 {
			if hours > 12 {
				return 0, false
			}
			*c, hours = after, hours%12+12*(half-1)
		}
	}
	return clock + time.Duration(60*hours+minutes)*time.Minute, hours < 24
}

// instant reads the moment in an order, dayFirst or monthFirst, which is not needed if the month is known.
func (m *moment) instant(order trait) (t time.Time, ok bool) {
	month, day := m.first, m.second
	if !m.monthKnown && order == dayFirst {
		month, day = day, month
	}
	t = time.Date(m.year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return t.Add(m.clock), (m.monthKnown || order != 0) && 1 <= month && month <= 12 && day >= 1 && (day <= 28 || t.Day() == day)
}

func fitsNanoseconds(t time.Time) bool { return time.Unix(0, t.UnixNano()).Equal(t) }

// infinitySign is 1 or -1 for the words that PostgreSQL and DuckDB write for an open end, and else 0.
func infinitySign(text string) int64 {
	switch text {
	case "infinity", "Infinity", "+infinity":
		return 1
	case "-infinity", "-Infinity":
		return -1
	}
	return 0
}
