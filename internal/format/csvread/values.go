package csvread

import (
	"strconv"
	"strings"
	"time"
)

func parseBool(text string) (value, ok bool) {
	value = strings.EqualFold(text, "true")
	return value, value || strings.EqualFold(text, "false")
}

// number is a numeral, respelled for strconv.
type number struct {
	text    string
	integer bool
	zeros   bool // it has leading zeros, as a code does
}

func digits(text string) (n int) {
	for n < len(text) && '0' <= text[n] && text[n] <= '9' {
		n++
	}
	return n
}

func cutSign(text string) string {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:]
	}
	return text
}

// parseNumber reads a numeral. With the decimal mark '.' or ',' the other may group thousands; with 0 the mark is
// a point and nothing groups.
func parseNumber(text string, decimal byte) (n number, ok bool) {
	if unsigned, typeset := strings.CutPrefix(text, "\u2212"); typeset {
		text = "-" + unsigned
	}
	rest := cutSign(text)
	switch rest {
	case "inf", "Inf", "Infinity":
		return number{text: text}, true
	case "NaN", "nan":
		return number{text: rest}, true
	}
	point, group := ".", ","
	if decimal == ',' {
		point, group = ",", "."
	}
	whole := digits(rest)
	n = number{text: text, zeros: whole > 1 && rest[0] == '0'}
	mayGroup := decimal != 0 && 1 <= whole && whole <= 3 && rest[0] != '0'
	rest = rest[whole:]
	for mayGroup && strings.HasPrefix(rest, group) && digits(rest[1:]) == 3 {
		rest = rest[4:]
	}
	n.integer = rest == ""
	fraction := 0
	if strings.HasPrefix(rest, point) {
		fraction = digits(rest[1:])
		rest = rest[1+fraction:]
	}
	if rest != "" && (rest[0] == 'e' || rest[0] == 'E') {
		if exponent := cutSign(rest[1:]); digits(exponent) > 0 {
			rest = exponent[digits(exponent):]
		}
	}
	if decimal != 0 {
		n.text = strings.Replace(strings.ReplaceAll(text, group, ""), point, ".", 1)
	}
	return n, rest == "" && whole+fraction > 0
}

// float returns the number's value, and whether that is faithful: in range and, for an integer, exact.
func (n number) float() (value float64, faithful bool) {
	value, err := strconv.ParseFloat(n.text, 64)
	switch {
	case err != nil:
		return value, false
	case n.integer && len(n.text) > 15:
		return value, cutSign(strconv.FormatFloat(value, 'f', 0, 64)) == cutSign(n.text)
	case value == 0:
		mantissa, _, _ := strings.Cut(strings.ToLower(n.text), "e")
		return value, !strings.ContainsAny(mantissa, "123456789")
	}
	return value, true
}

// moment is a date, perhaps with a time of day, whose day and month may be either way round.
type moment struct {
	year, first, second  int
	yearFirst, shortYear bool
	clock                time.Duration // since midnight in UTC, or in no zone
	hasClock, zoned      bool
}

func parseMoment(text string) (m moment, ok bool) {
	var parts, widths [3]int
	var separator byte
	for i := range parts {
		if i > 0 {
			if text == "" || !strings.Contains("-/.", text[:1]) || i == 2 && text[0] != separator {
				return m, false
			}
			separator, text = text[0], text[1:]
		}
		if widths[i] = digits(text); widths[i] == 0 || widths[i] == 3 || widths[i] > 4 {
			return m, false
		}
		parts[i], _ = strconv.Atoi(text[:widths[i]])
		text = text[widths[i]:]
	}
	switch {
	case widths[0] == 4 && widths[1] <= 2 && widths[2] <= 2 && (separator != '.' || widths[1]+widths[2] == 4):
		m = moment{year: parts[0], first: parts[1], second: parts[2], yearFirst: true}
	case widths[0] <= 2 && widths[1] <= 2 && widths[2] == 4:
		m = moment{year: parts[2], first: parts[0], second: parts[1]}
	case widths[0] <= 2 && widths[1] <= 2 && widths[2] == 2:
		// As in POSIX, two digits are a year from 1969 to 2068.
		m = moment{year: 1969 + (parts[2]+31)%100, first: parts[0], second: parts[1], shortYear: true}
	default:
		return m, false
	}
	if text == "" {
		return m, true
	}
	return m, (text[0] == ' ' || text[0] == 'T') && m.parseClock(text[1:])
}

var clockLayouts = []string{
	"15:04:05", "15:04:05Z07:00", "15:04", "15:04:05Z07", "15:04:05Z0700", "15:04Z07:00", "3:04:05 PM", "3:04 PM",
	"15:04:05 Z07:00", "15:04:05 Z0700", "15:04:05 UTC",
}

func (m *moment) parseClock(text string) bool {
	if mark := strings.IndexAny(text, ".,"); mark >= 0 && digits(text[mark+1:]) > 9 {
		return false
	}
	for _, layout := range clockLayouts {
		if clock, err := time.Parse(layout, text); err == nil {
			m.clock = clock.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC))
			m.hasClock, m.zoned = true, strings.ContainsAny(layout, "ZU")
			return true
		}
	}
	return false
}

// instant reads the moment in an order, dayFirst or monthFirst, which a date with the year first does not need.
func (m moment) instant(order trait) (t time.Time, ok bool) {
	month, day := m.first, m.second
	if !m.yearFirst && order == dayFirst {
		month, day = day, month
	}
	t = time.Date(m.year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return t.Add(m.clock), (m.yearFirst || order != 0) && int(t.Month()) == month && t.Day() == day
}

func fitsNanoseconds(t time.Time) bool { return time.Unix(0, t.UnixNano()).Equal(t) }
